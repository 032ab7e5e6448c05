"""pyperf's `-o FILE`: a trial for each value. Warm-ups and calibration are left out."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from harness.formats.tools.table import Cells, Source, ToolResult, ToolTable

_COLUMNS = {"second": "time_s", "byte": "memory_bytes", "integer": "count"}


class _Metadata(BaseModel):
    name: str
    unit: Literal["second", "byte", "integer"] = "second"
    hostname: str | None = None
    cpu_model_name: str | None = None
    cpu_count: int | None = None
    date: str | None = None
    commit_id: str | None = None  # from pyperformance
    commit_date: str | None = None


class _Run(BaseModel):
    metadata: dict[str, Any] = {}
    values: list[float] = []  # already divided by the loops


class _Benchmark(BaseModel):
    metadata: dict[str, Any] = {}
    runs: list[_Run]


class _Document(BaseModel):
    version: Literal["1.0", "6"]
    metadata: dict[str, Any] = {}
    benchmarks: list[_Benchmark]


def is_own(first: dict[str, Any]) -> bool:
    benchmarks = first.get("benchmarks")
    return isinstance(benchmarks, list) and any(
        isinstance(each, dict) and "runs" in each for each in benchmarks
    )


def read(path: Path, document: object) -> ToolTable:
    suite = _Document.model_validate(document)
    results = []
    for benchmark in filter(lambda each: each.runs, suite.benchmarks):
        # What runs, or benchmarks, have in common is written once, a level further up.
        facts = _Metadata.model_validate(
            suite.metadata | benchmark.metadata | benchmark.runs[0].metadata
        )
        machine: Cells = {
            "machine": facts.hostname,
            "cpu_model": facts.cpu_model_name,
            "cpus": facts.cpu_count,
        }
        column = _COLUMNS[facts.unit]
        trials: list[Cells] = [{column: value} for run in benchmark.runs for value in run.values]
        source = Source(facts.commit_id, facts.commit_date, facts.date)
        results.append(ToolResult(facts.name, {"name": facts.name}, {}, trials, machine, source))
    return ToolTable(path, results)
