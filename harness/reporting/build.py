"""From a store to the chapters of a page. Call it within `drawing.style()`."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from harness.analysis.question import Question, Topic, open_question
from harness.analysis.study.base import REVISION, TIME, Focus, RankedLab, check_focus
from harness.analysis.study.lab import lab_table
from harness.benchmark.needs_text import NEEDS_TITLE
from harness.config.locate import Data, store_path
from harness.reporting import palette
from harness.reporting.background import in_background, standing_by
from harness.reporting.content import Answer, Block, Chapter, Chart, Section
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
    search,
    spread,
    suite,
    tradeoffs,
)
from harness.reporting.styled import Reach, StyledStudy
from harness.reporting.wording import slugs
from harness.text import counted


def _revisions(study: StyledStudy) -> Section | None:
    if REVISION not in study.results.conditions:
        return None
    from harness.reporting.sections import revisions

    return revisions.section(study)


def _transfer(study: StyledStudy) -> Section | None:
    from harness.reporting.sections import transfer

    return transfer.section(study)


def _tree(study: StyledStudy) -> Section | None:
    from harness.reporting.sections import tree

    return tree.section(study)


# For a large benchmark, each of these groups gets a process. Only the first needs scikit-learn.
_PAPER, _APART = ("transfer", "tree"), ("effects", "coverage", "spread", "tradeoffs")
_MOST_PLAIN = 30
_WORTH_A_PROCESS = 500  # measured means
_MANY_FIGURES = 6
_Sections = dict[str, Section | None]

# Anchor, title, builder, and whether it needs a successful trial.
SECTIONS: list[tuple[str, str, Callable[[StyledStudy], Section | None], bool]] = [
    ("revisions", "Revisions", _revisions, False),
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
    titles = slugs(study.results.benchmark for study in studies)
    large = [each for each in studies if may_fork and len(each.cells.means) >= _WORTH_A_PROCESS]

    def paper(at: int, ranked: RankedLab, looks: dict[str, palette.Look]) -> _Sections:
        studies[at].lab, studies[at].looks = ranked, looks
        return _drawn_apart(studies[at], titles[at], is_page_only, _PAPER)

    # scikit-learn takes about as long to import as the machines take to rank.
    standby = partial(standing_by, paper, partial(import_module, "models.cart"))
    chapters: list[Chapter] = []
    with ExitStack() as stack:
        start = stack.enter_context(standby()) if large else None
        _assign_looks(studies, focus)
        for at, (study, slug) in enumerate(zip(studies, titles, strict=True)):
            before, total = at * len(SECTIONS), len(studies) * len(SECTIONS)
            made: _Sections = {}
            waits = []
            if study in large:
                start = start or stack.enter_context(standby())
                work = partial(_drawn_apart, study, slug, is_page_only, _APART)
                waits = [
                    start(at, study.lab, study.looks),
                    stack.enter_context(in_background(work)),
                ]
            for anchor, _, make, needs_values in SECTIONS:
                if not (waits and anchor in _PAPER + _APART):
                    made[anchor] = make(study) if study.lab.ranking or not needs_values else None
                    progress(before + len(made), total)
            if waits:
                made, start = _drawn(made, slug), None
                for wait in waits:
                    made |= wait()
                stack.close()
            progress(before + len(made), total)
            chapters.append(_chapter(study, slug, made))
    warnings = [text for topic in topics for text in topic.warnings]
    return Report(chapters, warnings, whole)


def _assign_looks(studies: Sequence[StyledStudy], focus: Focus) -> None:
    if studies:
        check_focus(focus, studies)
    wanted = [study.case.source for study in studies if study.lab.ranking]
    wanted = [name for name in (focus.source, focus.target, *wanted) if name]
    assigned = palette.assign([study.lab.ranking for study in studies], wanted)
    for study, looks in zip(studies, assigned, strict=True):
        study.looks = looks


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


def _drawn_apart(
    study: StyledStudy, slug: str, is_page_only: bool, anchors: Sequence[str]
) -> _Sections:
    # Handing a figure to another process takes nearly as long as drawing it.
    changes = {"figure": Figure()} if is_page_only else {}
    made = {anchor: make(study) for anchor, _, make, _ in SECTIONS if anchor in anchors}
    return _drawn(made, slug, **changes)


def _drawn(made: _Sections, slug: str, **changes: Any) -> _Sections:
    """With their figures' markup. If the figures are many, another process draws half of them."""

    def draw(charts: Sequence[Chart]) -> dict[str, str]:
        return {each.name: inline_svg(each, slug) for each in charts}

    def marked(block: Block) -> Block:
        return (
            replace(block, markup=markup[block.name], **changes)
            if isinstance(block, Chart)
            else block
        )

    charts = [x for own in made.values() if own for x in own.blocks if isinstance(x, Chart)]
    if len(charts) < _MANY_FIGURES:
        markup = draw(charts)
    else:
        with in_background(partial(draw, charts[1::2])) as wait:
            markup = draw(charts[::2]) | wait()
    return {
        anchor: own and replace(own, blocks=list(map(marked, own.blocks)))
        for anchor, own in made.items()
    }


def _chapter(study: StyledStudy, slug: str, made: _Sections) -> Chapter:
    sections: dict[tuple[str, str], Section] = {}
    answers: list[tuple[str, Answer]] = []
    for anchor, title, _, _ in SECTIONS:
        if section := made[anchor]:
            case = section.case or study.case_text(_REACH[anchor])
            sections |= {(anchor, title): replace(section, case=case)} if section.blocks else {}
            answers += [(anchor, replace(section.answer, case=case))] if section.answer else []
    name, extent = study.results.benchmark, coverage.extent(study)
    revisions = study.levels_of(REVISION) if REVISION in study.results.conditions else []
    return Chapter(name, slug, extent, sections, answers, study.looks, revisions)
