"""Google Benchmark's `--benchmark_format=json`: a trial for each repetition."""

import contextlib
import re
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from harness.formats.tools.table import Cells, ToolResult, ToolTable, metric_name, split_name
from harness.formats.units import PER_SECOND
from harness.text import some

AGGREGATE = re.compile(r".*_(mean|median|stddev|cv|BigO|RMS)")
"""The name of a row of statistics, where no `run_type` says what it is."""

_NO_COUNTERS = (
    *("per_family_instance_index", "repetitions", "repetition_index", "threads", "iterations"),
    *("label", "skip_message"),
)


class _Run(BaseModel, extra="allow"):
    name: str
    run_name: str | None = None
    run_type: str | None = None
    family_index: int = 0
    real_time: float | None = None
    cpu_time: float | None = None
    time_unit: Literal["ns", "us", "ms", "s"] = "ns"
    error_occurred: bool = False
    error_message: str | None = None
    skipped: bool = False


class _Context(BaseModel):
    host_name: str | None = None
    num_cpus: int | None = None
    mhz_per_cpu: float | None = None


class _Document(BaseModel):
    context: _Context
    benchmarks: list[_Run]


def is_own(first: dict[str, Any]) -> bool:
    return "context" in first and isinstance(first.get("benchmarks"), list)


def read(path: Path, document: object) -> ToolTable:
    found = _Document.model_validate(document)
    host = found.context
    machine = {"machine": host.host_name, "cpus": host.num_cpus, "cpu_mhz": host.mhz_per_cpu}
    results: dict[tuple[int, str], ToolResult] = {}
    summarised, skipped = dict[str, None](), dict[str, None]()
    for run in found.benchmarks:
        label = run.run_name or run.name
        if run.run_type == "aggregate" or (not run.run_type and AGGREGATE.fullmatch(run.name)):
            if run.name.endswith("_mean"):
                summarised[label.removesuffix("_mean") if label == run.name else label] = None
        elif run.skipped:
            skipped[label] = None
        else:
            name, parameters = split_name(re.sub(r"/repeats:\d+", "", label), ":")
            blank = ToolResult(label, {"name": name}, parameters, [], machine)
            results.setdefault((run.family_index, label), blank).trials.append(_trial(run))
    notes = [f"left out {some(skipped)}, which the program skipped"] if skipped else []
    measured = {label for _, label in results}
    if lacking := [label for label in summarised if label not in measured]:
        notes.append(
            f"left out {some(lacking)}, of which the file has only statistics; "
            "run without --benchmark_report_aggregates_only"
        )
    return ToolTable(path, list(results.values()), notes)


def _trial(run: _Run) -> Cells:
    if run.error_occurred:
        return {"status": "failed", "trial.error": run.error_message}
    times = {"time_s": run.real_time, "cpu_time_s": run.cpu_time}
    cells = {name: time and time / PER_SECOND[run.time_unit] for name, time in times.items()}
    for name, value in (run.model_extra or {}).items():
        if name not in _NO_COUNTERS and isinstance(value, str):
            with contextlib.suppress(ValueError):
                cells.setdefault(metric_name(name), float(value))
    return cells
