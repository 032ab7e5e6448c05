"""From a store to the chapters of a page. Call it within `drawing.style()`."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from harness.analysis.question import Question, Topic, open_question
from harness.analysis.study.base import REVISION, TIME, Focus, check_focus
from harness.analysis.study.lab import lab_table
from harness.benchmark.needs_text import NEEDS_TITLE
from harness.config.locate import Data, store_path
from harness.reporting import palette
from harness.reporting.background import in_background
from harness.reporting.content import Answer, Chapter, Chart, Section
from harness.reporting.figures import inline_svg
from harness.reporting.sections import (
    best,
    conditions,
    coverage,
    effects,
    explorer,
    lab,
    machines,
    next_steps,
    predictions,
    provenance,
    revisions,
    search,
    spread,
    suite,
    tradeoffs,
)
from harness.reporting.styled import Reach, StyledStudy
from harness.reporting.wording import slugs
from harness.text import counted


def _transfer(study: StyledStudy) -> Section | None:
    from harness.reporting.sections import transfer

    return transfer.section(study)


def _tree(study: StyledStudy) -> Section | None:
    from harness.reporting.sections import tree

    return tree.section(study)


# They are half of the work, and nothing else needs scikit-learn, which is slow to import.
_APART = _transfer, _tree, effects.section
_MOST_PLAIN = 30
_WORTH_A_PROCESS = 500  # measured means

# Anchor, title, builder, and whether it needs a successful trial.
SECTIONS: list[tuple[str, str, Callable[[StyledStudy], Section | None], bool]] = [
    ("revisions", "Revisions", revisions.section, False),
    ("suite", "The suite", suite.section, True),
    ("search", "The search", search.section, False),
    ("machines", "Machines", machines.section, False),
    ("best", "Best configurations", best.section, True),
    ("needs", NEEDS_TITLE, best.needs_section, True),
    ("conditions", "The best in each case", conditions.section, True),
    ("explorer", "Look up a configuration", explorer.section, True),
    ("coverage", "Coverage and failures", coverage.section, False),
    ("spread", "Spread between repeats", spread.section, True),
    ("effects", "Average effect", effects.section, True),
    ("tradeoffs", "Trade-offs", tradeoffs.section, True),
    ("predictions", "Predicted against measured", predictions.section, True),
    ("transfer", "Transfer between machines", _transfer, True),
    ("tree", "The tree", _tree, True),
    ("next", "What to measure next", next_steps.section, False),
    ("provenance", "How this was made", provenance.section, False),
]
# The cases that each section is about.
_REACH: dict[str, Reach] = {
    **dict.fromkeys(("search", "machines", "best", "needs", "effects"), "overall"),
    **dict.fromkeys(("suite", "conditions"), "newest"),
    **dict.fromkeys(("tradeoffs", "transfer", "tree"), "one"),
    **dict.fromkeys(("explorer", "coverage", "spread", "predictions", "next", "provenance"), "all"),
    "revisions": "all",
}


@dataclass(frozen=True)
class Report:
    chapters: list[Chapter]
    warnings: Sequence[str] = ()
    lab: Chapter | None = None
    """Of all the benchmarks together."""

    @property
    def every_chapter(self) -> list[Chapter]:
        return [*self.chapters, self.lab] if self.lab else self.chapters


def build(
    data: Data,
    benchmarks: Sequence[str],
    focus: Focus,
    progress: Callable[[int, int], None] = lambda done, total: None,
    is_page_only: bool = False,
    may_fork: bool = False,
) -> Report:
    """Without `benchmarks`, all that the store has. With `is_page_only`, figures may be blank."""
    question = Question(data, metric=focus.metric, maximize=focus.maximize, seed=focus.seed)
    with open_question(question, benchmarks) as topics:
        name = (store_path(data) if isinstance(data, Mapping) else Path(data)).name
        whole = _whole_lab(topics, focus, name)
        told = _with_chapters(topics, whole) if whole and not benchmarks else topics
        studies = [StyledStudy(topic, focus, name, benchmarks) for topic in told]
    if studies:
        check_focus(focus, studies)
    wanted = [study.case.source for study in studies if study.lab.ranking]
    wanted = [name for name in (focus.source, focus.target, *wanted) if name]
    assigned = palette.assign([study.lab.ranking for study in studies], wanted)
    chapters: list[Chapter] = []
    titles = slugs(study.results.benchmark for study in studies)
    for study, slug, looks in zip(studies, titles, assigned, strict=True):
        study.looks = looks
        before, total = len(chapters) * len(SECTIONS), len(studies) * len(SECTIONS)
        made: dict[str, Section | None] = {}
        work = partial(_drawn_apart, study, slug, is_page_only)
        is_large = may_fork and len(study.cells.means) >= _WORTH_A_PROCESS
        with in_background(work) if is_large else nullcontext(dict) as wait:
            for anchor, _, make, needs_values in SECTIONS:
                if not (is_large and make in _APART):
                    made[anchor] = make(study) if study.lab.ranking or not needs_values else None
                    made[anchor] = _drawn(made[anchor], slug) if is_large else made[anchor]
                    progress(before + len(made), total)
            made |= wait()
        progress(before + len(made), total)
        chapters.append(_chapter(study, slug, made))
    warnings = [text for topic in topics for text in topic.warnings]
    return Report(chapters, warnings, whole)


def _with_chapters(topics: list[Topic], whole: Chapter) -> list[Topic]:
    """A large suite's benchmarks without options are told by their rows in the whole lab."""
    listed = {cell["benchmark"] for cell in whole.answers[0][1].facts["cells"]}
    plain = {each.benchmark for each in topics if not each.definition.options} & listed
    return [each for each in topics if len(plain) <= _MOST_PLAIN or each.benchmark not in plain]


def _whole_lab(topics: Sequence[Topic], focus: Focus, data: str) -> Chapter | None:
    """Unless one benchmark's own chapter has all there is to say."""
    names = Counter(topic.metric.name for topic in topics)
    name = focus.metric or (TIME if len(names) > 1 else next(iter(names)))
    if not (first := next((each for each in topics if name in each.metrics), None)):
        return None
    if not first.lab.around(first.definition):
        return None
    metric, grid = first.metrics[name], first.lab.grid(first.definition, name)
    table = lab_table(grid, [topic.definition for topic in topics], metric.maximize)
    has_several = table.cells["benchmark"].nunique() > 1 or "name" in first.definition.conditions
    if table.cells.empty or len(grid.machines) < 2 or not (has_several or table.rests_on):
        return None
    section = lab.section(table, metric, data)
    answers = [("lab", section.answer)] if section.answer else []
    extent = counted(table.cells["benchmark"].nunique(), "benchmark")
    # No benchmark's slug has a dash.
    return Chapter(
        "The whole lab", "whole-lab", extent, {("lab", lab.TITLE): section}, answers, {}, []
    )


def _drawn_apart(study: StyledStudy, slug: str, is_page_only: bool) -> dict[str, Section | None]:
    # Handing a figure to another process takes nearly as long as drawing it.
    changes = {"figure": Figure()} if is_page_only else {}
    apart = ((anchor, make) for anchor, _, make, _ in SECTIONS if make in _APART)
    return {anchor: _drawn(make(study), slug, **changes) for anchor, make in apart}


def _drawn(section: Section | None, slug: str, **changes: Any) -> Section | None:
    """With its figures' markup, so that both processes draw while the other works."""
    if section is None:
        return None
    blocks = [
        replace(each, markup=inline_svg(each, slug), **changes) if isinstance(each, Chart) else each
        for each in section.blocks
    ]
    return replace(section, blocks=blocks)


def _chapter(study: StyledStudy, slug: str, made: dict[str, Section | None]) -> Chapter:
    sections: dict[tuple[str, str], Section] = {}
    answers: list[tuple[str, Answer]] = []
    for anchor, title, _, _ in SECTIONS:
        if section := made[anchor]:
            case = study.case_text(_REACH[anchor]) if anchor in _REACH else ""
            sections |= {(anchor, title): replace(section, case=case)} if section.blocks else {}
            answers += [(anchor, replace(section.answer, case=case))] if section.answer else []
    name, extent = study.results.benchmark, coverage.extent(study)
    revisions = study.levels_of(REVISION) if REVISION in study.results.conditions else []
    return Chapter(name, slug, extent, sections, answers, study.looks, revisions)
