"""Turns the arguments of `harness evaluate` into one table."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from itertools import product

import pandas as pd

import models
from harness.analysis.choices import AnalysisKind, Validation
from harness.analysis.prediction import left_out_warning
from harness.analysis.question import check_machine
from harness.analysis.results import Results
from harness.errors import InputError
from harness.text import closest
from models.conditions import Case, Folded
from models.measurements import clean
from models.methods import DEFAULT_METHOD

StageProgress = Callable[[str], AbstractContextManager[Callable[[int, int], None] | None]]
"""Opens a stage of the work by its name, and gives the `report(done, total)` for it."""

_SETTING = ["sample", "picks"]
_MOST_NOTES = 5
# Past this, every pair of machines would take hours and fill thousands of lines.
_MOST_MACHINES_PAIRED = 12
_CURVE_FLAGS = ("--picks", "--draws")
_FLAGS: dict[AnalysisKind, tuple[str, ...]] = {
    AnalysisKind.accuracy: ("--method", "--sample", "--picks", "--draws", "--validation"),
    AnalysisKind.options: ("--sample", "--draws"),
    AnalysisKind.curves: _CURVE_FLAGS,
    AnalysisKind.average_curves: _CURVE_FLAGS,
}


@dataclass(frozen=True)
class EvaluationRequest:
    """The arguments as typed: a list is empty, and a value None, if it was not given."""

    analysis: AnalysisKind
    methods: list[str]
    sources: list[str]
    targets: list[str]
    samples: list[str]
    picks: list[str]
    draws: int | None
    validation: Validation | None
    metric: str
    seed: int
    jobs: int | None


@dataclass(frozen=True)
class Assessment:
    table: pd.DataFrame
    notes: list[str]
    warnings: list[str]


def analyse(
    results: Results, request: EvaluationRequest, progress: StageProgress = lambda _: nullcontext()
) -> Assessment:
    _check_flags(request)
    folded = Folded(results.trials, results.space, results.conditions)
    sources, targets = (
        _named_cases(results, folded, _items(texts, [*results.machines.index, *folded.cases]))
        for texts in (request.sources, request.targets)
    )
    # From here on, a machine under each input is a machine of its own.
    results = replace(results, trials=folded.table, space=folded.space)
    trials, space, metric = results.trials, results.space, request.metric
    notes: list[str] = []
    data = clean(trials, space[:0], metric)
    warnings = [left_out_warning(data.left_out, metric)] if data.left_out else []

    if request.analysis is AnalysisKind.distributions:
        machines, first = [*sources, *targets] if targets else None, next(iter(sources), None)
        table = models.distributions(
            trials, space, machines=machines, reference=first, metric=metric
        )
        return Assessment(table, notes, warnings)
    if request.analysis is AnalysisKind.options:
        return Assessment(_option_usage(results, request, [*sources, *targets]), notes, warnings)

    names = data.machines.texts
    if not sources and not targets and len(names) > _MOST_MACHINES_PAIRED:
        sources = [names[data.most_measured()]]
        notes.append(
            f"of {len(names):,} machines, only {sources[0]} is a source; --source names others"
        )
    pairs = [
        (source, target)
        for source, target in product(sources or names, targets or names)
        if source != target or (sources and targets) or len(names) == 1
    ]
    pairs = _comparable(folded, pairs)
    if request.analysis is not AnalysisKind.accuracy:
        pairs = [pair for pair in pairs if pair[0] != pair[1]]
        return Assessment(_between_machines(results, request, pairs, progress), notes, warnings)
    table = _accuracy(results, request, pairs, progress)
    if request.validation is None and table["validation"].iloc[0] == Validation.loo:
        notes.append(
            "too little is measured to hold some out, so each configuration is left out in turn"
        )
    return Assessment(table, notes, warnings)


def pair_averages(cells: pd.DataFrame) -> pd.DataFrame | None:
    """An accuracy table's errors over the pairs of different machines, if there are several."""
    filled = cells[cells["draws"] > 0]
    # Methods are averaged over the same pairs, or the one that fills only the easy ones would win.
    methods = filled.groupby(["source", "target", *_SETTING])["method"].transform("size")
    common = filled[(methods == methods.max()) & (filled["source"] != filled["target"])]
    if len(common[["source", "target"]].drop_duplicates()) < 2:
        return None
    groups = common.groupby([*_SETTING, "method"], sort=False)
    worst: pd.DataFrame = common.loc[groups["mre_pct"].idxmax()]
    return worst[["method", *_SETTING]].assign(
        pairs=groups.size().to_numpy(),
        mre_pct=groups["mre_pct"].mean().to_numpy(),
        worst_pct=worst["mre_pct"],
        worst_pair=worst["source"] + " to " + worst["target"],
    )


def missing_results(cells: pd.DataFrame) -> list[str]:
    """Why rows of an accuracy table are empty."""
    notes = cells[cells["draws"] == 0].groupby(["method", "note"], sort=False).size()
    reasons = [
        f"{method} has no result in {count:,} of {len(cells):,} rows: {note}"
        for (method, note), count in zip(notes.index[:_MOST_NOTES], notes, strict=False)
    ]
    if rest := notes[_MOST_NOTES:].sum():
        reasons.append(f"{rest:,} more rows have no result; --format csv says why")
    return reasons


def _check_flags(request: EvaluationRequest) -> None:
    given = {
        "--method": request.methods not in ([], ["cart"]),
        "--sample": request.samples,
        "--picks": request.picks,
        "--draws": request.draws,
        "--validation": request.validation,
    }
    for flag, value in given.items():
        if value and flag not in _FLAGS.get(request.analysis, ()):
            raise InputError(f"{flag} does not apply to --analysis {request.analysis}; remove it")


def _items(texts: Sequence[str], whole: Collection[str] = ()) -> list[str]:
    """Repeated flags and lists with commas are the same, but a name may hold a comma itself."""
    parts = ([text] if text in whole else map(str.strip, text.split(",")) for text in texts)
    return list(dict.fromkeys(item for part in parts for item in part))


def _accuracy(
    results: Results,
    request: EvaluationRequest,
    pairs: list[tuple[str, str]],
    progress: StageProgress,
) -> pd.DataFrame:
    methods = [name.lower() for name in _items(request.methods)] or [DEFAULT_METHOD]

    if "cart" in methods and (few := {"0", "1", "2"} & set(_items(request.picks))):
        raise InputError(f"a line needs 3 picks, so --picks {min(few)} cannot work with cart")

    def grid(validation: Validation, sample: str) -> pd.DataFrame:
        draws = 100 if methods == ["cart"] else 10
        with progress(f"evaluating ({validation})") as report:
            return models.evaluate(
                results.trials,
                results.space,
                methods,
                pairs=pairs,
                samples=_items(request.samples) or sample,
                picks=_items(request.picks) or 10,
                draws=request.draws or (draws // 10 if validation is Validation.loo else draws),
                validation=validation.value,
                metric=request.metric,
                seed=request.seed,
                jobs=request.jobs,
                progress=report,
            )

    validation = request.validation or Validation.holdout
    cells = grid(validation, "all" if validation is Validation.loo else "3N")
    if not cells["draws"].any() and not (request.validation or request.samples or request.picks):
        validation = Validation.loo
        cells = grid(validation, "all")
    if not cells["draws"].any():
        notes = "; ".join(cells["note"].unique()[:3])
        other = "--validation loo" if validation is Validation.holdout else "measuring more"
        raise InputError(
            f"nothing can be evaluated: {notes}; try another --sample or --picks, or {other}"
        )
    return cells


def _option_usage(
    results: Results, request: EvaluationRequest, machines: list[str]
) -> pd.DataFrame:
    samples = _items(request.samples) or ["3N"]
    if len(samples) > 1:
        raise InputError("--analysis options takes one --sample")
    usage = models.option_usage(
        results.trials,
        results.space,
        machines=machines or None,
        sample=samples[0],
        draws=request.draws or 100,
        metric=request.metric,
        seed=request.seed,
    )
    if usage.empty:
        raise InputError("no machine has the 5 configurations that a tree needs; measure more")
    return usage


def _between_machines(
    results: Results,
    request: EvaluationRequest,
    pairs: list[tuple[str, str]],
    progress: StageProgress,
) -> pd.DataFrame:
    table, space, metric = results.trials, results.space, request.metric
    if request.analysis is AnalysisKind.correlations:
        found = models.rank_correlations(table, space, pairs=pairs, metric=metric)
    elif request.analysis is AnalysisKind.fits:
        found = models.transfer_fits(table, space, pairs=pairs, metric=metric)
    else:
        sizes = _items(request.picks)
        if not all(size.isdecimal() for size in sizes):
            raise InputError("for learning curves, --picks takes whole numbers, as in 5,10,15")
        with progress("learning curves") as report:
            found = models.learning_curves(
                table,
                space,
                pairs=pairs,
                sizes=[int(size) for size in sizes] or None,
                draws=request.draws or 100,
                metric=metric,
                seed=request.seed,
                progress=report,
            )
    if found.empty:
        raise InputError(
            f"--analysis {request.analysis} needs two machines with configurations in common; "
            "measure the same ones on both, as `design: {random: 30}` does"
        )
    is_averaged = request.analysis is AnalysisKind.average_curves
    return models.average_learning_curves(found) if is_averaged else found


def _named_cases(results: Results, folded: Folded, texts: Sequence[str]) -> list[str]:
    """A text is a machine, a condition's level, or one case in full."""
    by_text: dict[str, list[str]] = {}
    for name, case in folded.cases.items():
        levels = [text for c, level in case.levels for text in (f"{c}={level}", level)]
        own = [text for text in levels if text not in results.machines.index]
        for text in dict.fromkeys([name, case.machine, *own]):
            by_text.setdefault(text, []).append(name)
    for text in texts:
        if not folded.conditions:
            check_machine(results, text)
        elif text not in by_text:
            known = [text for text in by_text if text not in folded.cases]
            raise InputError(
                f"{results.benchmark} has no trial on or with '{text}'; {closest(text, known)}"
            )
    return list(dict.fromkeys(name for text in texts for name in by_text[text]))


def _comparable(folded: Folded, pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """For each target, the sources that differ from it least: a machine or an input, not both."""
    steps = [_differences(folded.cases[source], folded.cases[target]) for source, target in pairs]
    fewest: dict[str, int] = {}
    for (_, target), step in zip(pairs, steps, strict=True):
        fewest[target] = min(step, fewest.get(target, step))
    return [
        pair for pair, step in zip(pairs, steps, strict=True) if step <= max(fewest[pair[1]], 1)
    ]


def _differences(first: Case, second: Case) -> int:
    return (first.machine != second.machine) + len(set(first.levels) - set(second.levels))
