"""JMH's JSON, with a trial for each measured iteration of each fork, and its CSV of summaries."""

import math
import re
from itertools import chain, compress, zip_longest
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, TypeAdapter

from harness.errors import InputError
from harness.formats.summaries import STAND_IN, stand_ins
from harness.formats.tables import TextTable
from harness.formats.tools.table import (
    Cells,
    ToolResult,
    ToolTable,
    csv_rows,
    means_note,
    metric_name,
)
from harness.formats.units import PER_SECOND, is_rate, per_second

_PERCENTILE = re.compile(r"p[01][.,]\d+$")
_CSV_COLUMNS = "benchmark|mode|threads|samples|score|score_error.*|unit"


class _Metric(BaseModel):
    score: float
    error: Annotated[float | None, Field(alias="scoreError")] = None
    """Half of the 99.9% interval."""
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

    def stand_ins(self, count: int) -> list[float]:
        from scipy.special import stdtrit

        if count < 2 or self.error is None:
            return [self.score]
        return stand_ins(
            self.score, self.error * math.sqrt(count) / stdtrit(count - 1, 0.9995), count
        )


class _Benchmark(BaseModel):
    benchmark: str
    mode: str
    threads: int = 1
    forks: int = 1
    iterations: Annotated[int, Field(alias="measurementIterations")] = 1
    params: dict[str, str] = {}
    primary: Annotated[_Metric, Field(alias="primaryMetric")]
    secondary: Annotated[dict[str, _Metric], Field(alias="secondaryMetrics")] = {}


def is_own(first: dict[str, Any]) -> bool:
    return "primaryMetric" in first


def read(path: Path, objects: list[object]) -> ToolTable:
    found = TypeAdapter(list[_Benchmark]).validate_python(objects)
    return _table(path, [(each, {}) for each in found])


def is_own_csv(names: set[str]) -> bool:
    return names >= {"benchmark", "mode", "threads", "samples", "score", "unit"}


def read_csv(table: TextTable) -> ToolTable:
    """The rows NAME:LABEL after a benchmark's own are its secondary metrics, as from -prof."""
    found: list[tuple[_Benchmark, Cells]] = []
    errors = next((name for name in table.header if name.lower().startswith("score error")), "")
    for row in csv_rows(table):
        name, _, label = row.text("benchmark").partition(":")
        score = row.number("score") if label else row.required("score")
        if score is None:
            continue
        metric = _Metric.model_validate(
            {"score": score, "scoreError": row.number(errors), "scoreUnit": row.text("unit")}
        )
        if not label:
            params, shared = row.rest(_CSV_COLUMNS, "param: ")
            facts = {
                "benchmark": name,
                "mode": row.text("mode"),
                "threads": round(row.required("threads")),
                "measurementIterations": round(row.required("samples")),
                "params": params,
                "primaryMetric": metric,
            }
            found.append((_Benchmark.model_validate(facts), shared))
        elif found and found[-1][0].benchmark == name:
            found[-1][0].secondary[label] = metric
        else:
            raise InputError(f"{table.path}: {name}:{label} must follow its row of {name}")
    read = _table(table.path, found)
    read.names_benchmarks = True
    read.aliases = {"Score": "time_s" if "time_s" in read.header else "ops_per_s"}
    return read


def _table(path: Path, found: list[tuple[_Benchmark, Cells]]) -> ToolTable:
    has_times = any(per_second(each.primary.unit) for each, _ in found)
    results = [
        ToolResult(
            each.benchmark,
            {"name": each.benchmark, "mode": each.mode, "threads": str(each.threads)},
            each.params,
            _trials(path, each, has_times),
            shared,
        )
        for each, shared in found
    ]
    summed = compress(results, (not each.primary.scores() for each, _ in found))
    return ToolTable(path, results, means_note(summed, "-rf json has every iteration"))


def _trials(path: Path, benchmark: _Benchmark, has_times: bool) -> list[Cells]:
    unit, raw = benchmark.primary.unit, benchmark.primary.scores()
    count = max(benchmark.forks, 1) * benchmark.iterations
    scores = raw or benchmark.primary.stand_ins(count)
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
        own = metric.scores() if raw else metric.stand_ins(count)
        if (len(own) == len(scores) or not raw) and not _PERCENTILE.search(name):
            own = own if len(own) <= len(scores) else [metric.score]
            columns.setdefault(metric_name(f"{name} {metric.unit}"), own)
    mark = {"trial.warning": STAND_IN} if not raw and len(scores) > 1 else {}
    return [dict(zip(columns, row, strict=True)) | mark for row in zip_longest(*columns.values())]
