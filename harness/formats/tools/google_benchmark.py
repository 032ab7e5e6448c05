"""Google Benchmark's JSON and CSV: a trial for each repetition."""

import contextlib
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from harness.errors import InputError
from harness.formats.tables import TextTable
from harness.formats.tools.table import (
    Cells,
    Source,
    ToolResult,
    ToolTable,
    csv_rows,
    means_note,
    metric_name,
    split_name,
    summary_trials,
)
from harness.formats.units import per_second
from harness.text import some

_AGGREGATE = re.compile(r".*_(stddev|cv|BigO|RMS)")
_CSV_COLUMNS = "name|iterations|real_time|cpu_time|time_unit|label|error_occurred|error_message"
_NO_COUNTERS = (
    *("per_family_instance_index", "repetitions", "repetition_index", "threads"),
    *("label", "skip_message"),
)


class _Run(BaseModel, extra="allow"):
    name: str
    run_name: str | None = None
    run_type: str | None = None
    family_index: int = 0
    real_time: float | None = None
    cpu_time: float | None = None
    iterations: float | None = None
    """Of a statistic: the repetitions."""
    time_unit: str = "ns"
    error_occurred: bool = False
    error_message: str | None = None
    skipped: bool = False


class _Context(BaseModel):
    host_name: str | None = None
    num_cpus: int | None = None
    mhz_per_cpu: float | None = None
    date: str | None = None
    commit: str | None = None  # from --benchmark_context
    git_commit: str | None = None


class _Document(BaseModel):
    context: _Context
    benchmarks: list[_Run]


def is_own(first: dict[str, Any]) -> bool:
    return "context" in first and isinstance(first.get("benchmarks"), list)


def read(path: Path, document: object) -> ToolTable:
    found = _Document.model_validate(document)
    host = found.context
    machine = {"machine": host.host_name, "cpus": host.num_cpus, "cpu_mhz": host.mhz_per_cpu}
    source = Source(host.commit or host.git_commit, None, host.date)
    return _table(path, [(run, {}, machine) for run in found.benchmarks], source)


def is_own_csv(names: set[str]) -> bool:
    return names >= {"name", "iterations", "real_time", "time_unit"}


def read_csv(table: TextTable) -> ToolTable:
    table.least_cells = table.column("time_unit") + 1  # A row with an error has no counters.
    runs = []
    for row in csv_rows(table):
        added, shared = row.rest(_CSV_COLUMNS)
        # A column in front of the tool's own is no counter, but one that a user added.
        counters = {
            name: str(row.number(name))
            for name in added
            if not table.column(name) < table.column("name") < table.column("time_unit")
            and name.lower() != "revision"
            and re.fullmatch(r"[-+]?(\d[\d.,]*(e[-+]?\d+)?|nan|inf)", added[name], re.IGNORECASE)
        }
        added = {name: text for name, text in added.items() if name not in counters}
        run = _Run(
            name=row.text("name"),
            iterations=row.number("iterations"),
            real_time=row.number("real_time"),
            cpu_time=row.number("cpu_time"),
            time_unit=row.text("time_unit"),
            error_occurred=row.text("error_occurred").lower() == "true",
            error_message=row.text("error_message"),
            skipped=row.text("error_occurred").lower() == "false" and not row.text("real_time"),
        )
        runs.append((run.model_copy(update=counters), added, shared))
    found = _table(table.path, runs, Source())
    found.aliases = {"real_time": "time_s", "cpu_time": "cpu_time_s"}
    return found


def _table(path: Path, runs: list[tuple[_Run, dict[str, str], Cells]], source: Source) -> ToolTable:
    by_name = {run.name: run for run, _, _ in runs}
    results: dict[object, ToolResult] = {}
    statistics: dict[object, dict[str, _Run]] = defaultdict(dict)
    skipped: dict[str, None] = {}
    for run, added, shared in runs:
        is_statistic = _is_statistic(run, by_name)
        label = run.run_name or (run.name.rpartition("_")[0] if is_statistic else run.name)
        name, parameters = split_name(re.sub(r"/repeats:\d+", "", label), ":")
        key = run.family_index, label, *added.items(), shared.get("machine")
        blank = ToolResult(label, {"name": name}, parameters | added, [], shared, source)
        result = results.setdefault(key, blank)
        if is_statistic:
            statistics[key][run.name.rpartition("_")[2]] = run
        elif run.skipped:
            skipped[label] = None
        elif run.error_occurred:
            result.trials.append({"status": "failed", "trial.error": run.error_message})
        else:
            result.trials.append(_measurements(path, run))
    summed = []
    for which, own in statistics.items():
        if "mean" in own and not results[which].trials:
            deviations = _measurements(path, own["stddev"]) if "stddev" in own else {}
            count = round(own["mean"].iterations or 0)
            results[which].trials = summary_trials(
                _measurements(path, own["mean"]), deviations, count
            )
            summed.append(results[which])
    notes = means_note(summed, "without --benchmark_report_aggregates_only it has every repetition")
    notes += [f"left out {some(skipped)}, which the program skipped"] if skipped else []
    return ToolTable(path, list(results.values()), notes)


def _is_statistic(run: _Run, by_name: dict[str, _Run]) -> bool:
    """Without a `run_type`, NAME_mean may be a benchmark. A statistic has NAME_stddev beside it."""
    if run.run_type:
        return run.run_type == "aggregate"
    stem, _, ending = run.name.rpartition("_")
    deviation = by_name.get(f"{stem}_stddev")
    return bool(
        _AGGREGATE.fullmatch(run.name)
        or (deviation and deviation.iterations == run.iterations)
        or (ending in ("mean", "median") and deviation)
    )


def _measurements(path: Path, run: _Run) -> dict[str, float]:
    if not (scale := per_second(run.time_unit)):
        raise InputError(f"{path}: {run.name} has the unknown unit '{run.time_unit}'")
    times = {"time_s": run.real_time, "cpu_time_s": run.cpu_time}
    cells = {name: time / scale for name, time in times.items() if time is not None}
    for name, value in (run.model_extra or {}).items():
        if name not in _NO_COUNTERS and isinstance(value, str):
            with contextlib.suppress(ValueError):
                cells.setdefault(metric_name(name), float(value))
    return cells
