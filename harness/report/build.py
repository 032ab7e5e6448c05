"""From a store to the chapters of a page. Call it within `drawing.style()`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.errors import InputError
from harness.report import palette
from harness.report.content import Answer, Chapter, Section, missing
from harness.report.sections import (
    best,
    coverage,
    effects,
    machines,
    next_steps,
    predictions,
    provenance,
    spread,
    tradeoffs,
    transfer,
    tree,
)
from harness.report.study import Request, Study
from harness.report.wording import counted, slugs
from harness.results import benchmark_names, load
from models.measurements import listing

# Anchor, title, builder, and whether it needs a successful trial.
_SECTIONS: list[tuple[str, str, Callable[[Study], Section], bool]] = [
    ("machines", "Machines", machines.section, False),
    ("best", "Best configurations", best.section, True),
    ("coverage", "Coverage and failures", coverage.section, False),
    ("spread", "Spread between repeats", spread.section, True),
    ("effects", "Option effects", effects.section, True),
    ("tradeoffs", "Trade-offs", tradeoffs.section, True),
    ("predictions", "Predicted against measured", predictions.section, True),
    ("transfer", "Transfer between machines", transfer.section, True),
    ("tree", "The tree", tree.section, True),
    ("next", "What to measure next", next_steps.section, False),
    ("provenance", "How this was made", provenance.section, False),
]


@dataclass(frozen=True)
class Report:
    chapters: list[Chapter]
    looks: dict[str, palette.Look]


def build(
    data: Path,
    benchmarks: Sequence[str],
    request: Request,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Report:
    """Without `benchmarks`, all that the store has."""
    names: list[str | None] = list(dict.fromkeys(benchmarks or benchmark_names(data)))
    studies = [Study(load(data, name), request) for name in names or [None]]
    _check(request, studies)
    wanted = [study.source for study in studies if study.ranking]
    wanted += [request.target] if request.target else []
    looks = palette.assign([study.ranking for study in studies], wanted)
    chapters: list[Chapter] = []
    for study, slug in zip(studies, slugs(s.results.benchmark for s in studies), strict=True):
        study.looks = looks
        sections: dict[tuple[str, str], Section] = {}
        answers: list[tuple[str, Answer]] = []
        for anchor, title, make, needs_times in _SECTIONS:
            if needs_times and not study.ranking:
                section = Section([missing("This needs a successful trial; harness run makes it.")])
            else:
                section = make(study)
            sections[anchor, title] = section
            answers += [(anchor, section.answer)] if section.answer else []
            progress(len(chapters) * len(_SECTIONS) + len(sections), len(studies) * len(_SECTIONS))
        chapters.append(Chapter(study.results.benchmark, slug, _extent(study), sections, answers))
    return Report(chapters, looks)


def _check(request: Request, studies: list[Study]) -> None:
    known = list(dict.fromkeys(name for study in studies for name in study.measured.index))
    for flag, name in ("--source", request.source), ("--target", request.target):
        if name is not None and name not in known:
            others = f"; there are some on {listing(known)}" * bool(known)
            raise InputError(f"{flag}: there is no successful trial on '{name}'{others}")
    if request.source and request.source == request.target:
        raise InputError("--source and --target must be different machines")
    metrics = list(dict.fromkeys(name for study in studies for name in study.results.metrics))
    for name in request.maximize:
        if name not in metrics:
            others = f"; there are: {listing(metrics)}" * bool(metrics)
            raise InputError(f"--maximize: there is no further metric '{name}'{others}")


def _extent(study: Study) -> str:
    results = study.results
    tried = study.numbers(results.trials).nunique()
    configurations = counted(results.space_size, "configuration")
    if tried < results.space_size:
        configurations = f"{tried:,} of {configurations}"
    machines = counted(len(study.everyone), "machine")
    flawed = {"failed": results.left_out, "disturbed": results.trials["trial.disturbed"].sum()}
    trials = counted(len(results.trials), "trial")
    if flaws := ", ".join(f"{count:,} {flaw}" for flaw, count in flawed.items() if count):
        trials += f" ({flaws})"
    return f"{trials} · {machines} · {configurations}"
