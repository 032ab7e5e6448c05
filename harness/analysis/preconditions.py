"""Checks that a question for a model can be answered, and says what to do if it cannot."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from harness.analysis.loading import load_for_answering
from harness.analysis.results import Results, warned_trials
from harness.benchmark.columns import MEASUREMENTS
from harness.benchmark.metric import Metric
from harness.benchmark.objective import Objective
from harness.config.locate import Data, label, store_path
from harness.errors import InputError
from harness.text import closest, command
from models.errors import ModelError


def load_measured(
    data: Data, benchmark: str | None, metric: str | None
) -> tuple[Results, list[str]]:
    """Also gives the reasons to doubt the trials."""
    results, warnings = load_for_answering(data, benchmark)
    results = results.without_bisect()
    check_measured(data, results, metric)
    return results, [*warnings, *warned_trials(results.table)]


def check_measured(data: Data, results: Results, metric: str | None) -> None:
    if results.trials.empty:
        raise InputError(
            f"{label(data)} has no trial of {results.benchmark}; `harness run` measures it"
        )
    metric = objective_for(results, metric).metric
    if results.table[metric].isna().all():
        raise InputError(
            f"no successful trial of {results.benchmark} has {metric}; "
            "`harness show` says what was measured and what failed"
        )


def objective_for(results: Results, metric: str | None) -> Objective:
    """The benchmark's own objective, unless `--metric` names another metric."""
    if metric is None or metric == results.objective.metric:
        return results.objective
    check_metric(results, metric)
    return Objective(metric, Metric.named(metric).maximize)


def check_metric(results: Results, metric: str) -> None:
    known = [*MEASUREMENTS, *results.metrics]
    if metric not in known:
        raise InputError(f"{results.benchmark} has no metric '{metric}'; {closest(metric, known)}")


def check_machine(results: Results, machine: str) -> None:
    known = list(results.machines.index)
    if machine not in known:
        raise InputError(
            f"{results.benchmark} has no trial on '{machine}'; {closest(machine, known)}"
        )


@contextmanager
def advising(data: Data, results: Results, metric: str) -> Iterator[Callable[[str], str]]:
    """Models know no file, so their messages say `harness suggest DATA`. This fills it in."""
    path = store_path(data) if isinstance(data, Mapping) else label(data)
    flags = [] if metric == results.objective.metric else ["--metric", metric]
    suggest = command("suggest", path, "-b", results.benchmark, *flags)

    def complete(message: str) -> str:
        return message.replace("harness suggest DATA", suggest)

    try:
        yield complete
    except ModelError as error:
        raise InputError(complete(str(error))) from error
