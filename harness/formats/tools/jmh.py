"""JMH's `-rf json`: a trial for each measured iteration of each fork."""

import re
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, TypeAdapter

from harness.errors import InputError
from harness.formats.tools.table import Cells, ToolResult, ToolTable, means_note, metric_name
from harness.formats.units import PER_SECOND, is_rate, per_second

_PERCENTILE = re.compile(r"p[01]\.\d+$")


class _Metric(BaseModel):
    score: float
    unit: Annotated[str, Field(alias="scoreUnit")]
    forks: Annotated[list[list[float]], Field(alias="rawData")] = []
    histograms: Annotated[list[list[list[tuple[float, int]]]], Field(alias="rawDataHistogram")] = []

    def scores(self) -> list[float]:
        """Sampling gives an iteration a histogram of times, whose mean is its score."""
        return list(chain(*self.forks)) or [
            sum(time * count for time, count in bins) / samples
            for bins in chain(*self.histograms)
            if (samples := sum(count for _, count in bins))
        ]


class _Benchmark(BaseModel):
    benchmark: str
    mode: str
    threads: int = 1
    params: dict[str, str] = {}
    primary: Annotated[_Metric, Field(alias="primaryMetric")]
    secondary: Annotated[dict[str, _Metric], Field(alias="secondaryMetrics")] = {}


def is_own(first: dict[str, Any]) -> bool:
    return "primaryMetric" in first


def read(path: Path, objects: list[object]) -> ToolTable:
    found = TypeAdapter(list[_Benchmark]).validate_python(objects)
    has_times = any(per_second(each.primary.unit) for each in found)
    results = [
        ToolResult(
            each.benchmark,
            {"name": each.benchmark, "mode": each.mode, "threads": str(each.threads)},
            each.params,
            _trials(path, each, has_times),
        )
        for each in found
    ]
    means = [each.benchmark for each in found if not each.primary.scores()]
    return ToolTable(path, results, means_note(means, "leave jmh.json.rawData on"))


def _trials(path: Path, benchmark: _Benchmark, has_times: bool) -> list[Cells]:
    unit, scores = benchmark.primary.unit, benchmark.primary.scores() or [benchmark.primary.score]
    if scale := per_second(unit):
        columns = {"time_s": [score / scale for score in scores]}
    elif is_rate(unit):
        rates = [score * PER_SECOND[unit.strip().lower().rpartition("/")[2]] for score in scores]
        columns = {"ops_per_s": rates}
        if has_times:  # so that one objective covers the whole file
            columns["time_s"] = [rate and benchmark.threads / rate for rate in rates]
    else:
        raise InputError(f"{path}: {benchmark.benchmark} has the unknown unit '{unit}'")
    for name, metric in benchmark.secondary.items():
        if len(metric.scores()) == len(scores) and not _PERCENTILE.search(name):
            columns.setdefault(metric_name(f"{name} {metric.unit}"), metric.scores())
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
