"""Turns the arguments of `harness evaluate` into one table."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import product

import pandas as pd

import models
from harness.cli.model_arguments import Analysis, Validation
from harness.cli.model_inputs import check_machine
from harness.cli.output import progress, say, warn
from harness.errors import InputError
from harness.results import Results
from models.measurements import clean
from models.methods import DEFAULT_METHOD

# Past this, every pair of machines would take hours and fill thousands of lines.
_MOST_MACHINES_PAIRED = 12
_CURVE_FLAGS = ("--picks", "--draws")
_FLAGS: dict[Analysis, tuple[str, ...]] = {
    Analysis.accuracy: ("--method", "--sample", "--picks", "--draws", "--validation"),
    Analysis.options: ("--sample", "--draws"),
    Analysis.curves: _CURVE_FLAGS,
    Analysis.average_curves: _CURVE_FLAGS,
}


@dataclass(frozen=True)
class Request:
    """The arguments as typed: a list is empty, and a value None, if it was not given."""

    analysis: Analysis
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


def analyse(results: Results, request: Request) -> pd.DataFrame:
    _check_flags(request)
    table, space, metric = results.trials, results.space, request.metric
    data = clean(table, space[:0], metric)
    if data.left_out:
        warn(f"left out {data.left_out:,} trials that failed, timed out or have no {metric}")
    sources, targets = (_machines(results, each) for each in (request.sources, request.targets))

    if request.analysis is Analysis.distributions:
        machines, reference = [*sources, *targets] if targets else None, next(iter(sources), None)
        return models.distributions(
            table, space, machines=machines, reference=reference, metric=metric
        )
    if request.analysis is Analysis.options:
        return _option_usage(results, request, [*sources, *targets])

    names = data.machines.texts
    if not sources and not targets and len(names) > _MOST_MACHINES_PAIRED:
        sources = [names[data.most_measured()]]
        say(f"of {len(names):,} machines, only {sources[0]} is a source; --source names others")
    pairs = [
        (source, target)
        for source, target in product(sources or names, targets or names)
        if source != target or (sources and targets) or len(names) == 1
    ]
    if request.analysis is Analysis.accuracy:
        return _accuracy(results, request, pairs)
    return _between_machines(results, request, [pair for pair in pairs if pair[0] != pair[1]])


def _check_flags(request: Request) -> None:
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


def _machines(results: Results, texts: Sequence[str]) -> list[str]:
    names = _items(texts, list(results.machines.index))
    for name in names:
        check_machine(results, name)
    return names


def _accuracy(results: Results, request: Request, pairs: list[tuple[str, str]]) -> pd.DataFrame:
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
        say("too little is measured to hold some out, so each configuration is left out in turn")
        validation = Validation.loo
        cells = grid(validation, "all")
    if not cells["draws"].any():
        notes = "; ".join(cells["note"].unique()[:3])
        other = "--validation loo" if validation is Validation.holdout else "measuring more"
        raise InputError(
            f"nothing can be evaluated: {notes}; try another --sample or --picks, or {other}"
        )
    return cells


def _option_usage(results: Results, request: Request, machines: list[str]) -> pd.DataFrame:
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
    results: Results, request: Request, pairs: list[tuple[str, str]]
) -> pd.DataFrame:
    table, space, metric = results.trials, results.space, request.metric
    if request.analysis is Analysis.correlations:
        found = models.rank_correlations(table, space, pairs=pairs, metric=metric)
    elif request.analysis is Analysis.fits:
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
    is_averaged = request.analysis is Analysis.average_curves
    return models.average_learning_curves(found) if is_averaged else found
