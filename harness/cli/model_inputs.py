"""Checks the names that a model's command is given, and fits its advice to that command."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from harness.cli.model_arguments import Method
from harness.cli.output import warn
from harness.columns import MEASUREMENTS
from harness.config.document import closest
from harness.errors import InputError
from harness.results import Results, load
from models.errors import ModelError


def load_measured(data: Path, benchmark: str | None, metric: str) -> Results:
    results = load(data, benchmark)
    if results.trials.empty:
        raise InputError(f"{data} has no trial of {results.benchmark}; `harness run` measures it")
    check_metric(results, metric)
    if results.table[metric].isna().all():
        raise InputError(
            f"no successful trial of {results.benchmark} has {metric}; "
            "`harness show` says what was measured and what failed"
        )
    return results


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


def check_source(results: Results, source: str | None, method: Method) -> None:
    if source is None or results.trials.empty:
        return
    check_machine(results, source)
    if method is not Method.cart:
        warn(f"--source matters only to --method cart; {method} learns from every machine")


def only_failed(results: Results, configurations: pd.DataFrame, machine: str) -> "pd.Series[bool]":
    """Which of the configurations were tried on the machine, and never succeeded."""
    trials = results.trials[results.trials["machine"] == machine]
    is_ok = trials["status"] == "ok"

    def levels(rows: pd.DataFrame) -> list[tuple[str, ...]]:
        return list(map(tuple, rows[results.options].to_numpy().tolist()))

    failed = set(levels(trials[~is_ok])) - set(levels(trials[is_ok]))
    found = [each in failed for each in levels(configurations)]
    return pd.Series(found, index=configurations.index, dtype=bool)


@contextmanager
def advising(data: Path, results: Results, metric: str) -> Iterator[Callable[[str], str]]:
    """Models know no file, so their messages say `harness suggest DATA`. This fills it in."""
    words = ["harness", "suggest", str(data), "-b", results.benchmark]
    command = shlex.join(words if metric == "time_s" else [*words, "--metric", metric])

    def complete(message: str) -> str:
        return message.replace("harness suggest DATA", command)

    try:
        yield complete
    except ModelError as error:
        raise InputError(complete(str(error))) from error
