"""pytest-benchmark's `--benchmark-json` and saved runs: a trial for each round."""

import json
import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from harness.formats.tables import TextTable
from harness.formats.tools.table import (
    Cells,
    Source,
    ToolResult,
    ToolTable,
    csv_rows,
    means_note,
    summary_trials,
)

_CSV_COLUMNS = "name|min|max|mean|stddev|median|iqr|outliers|ops|rounds|iterations"
_MOST_ROUNDS = 10
"""A test gets as many rounds as fill a set time, so its summaries weigh about alike."""


class _Stats(BaseModel):
    mean: float
    stddev: float | None = None
    rounds: int | None = None
    data: list[float] = []  # seconds for one call, whatever the iterations in a round


class _Test(BaseModel):
    fullname: str
    params: dict[str, Any] | None = None
    param: str | None = None
    stats: _Stats


class _Cpu(BaseModel):
    brand_raw: str | None = None
    count: int | None = None


class _Host(BaseModel):
    node: str | None = None
    machine: str | None = None
    cpu: _Cpu = _Cpu()


class _Commit(BaseModel):
    id: str | None = None
    time: str | None = None
    dirty: bool = False


class _Document(BaseModel):
    commit_info: _Commit = _Commit()
    datetime: str | None = None
    machine_info: _Host
    benchmarks: list[_Test]


def is_own(first: dict[str, Any]) -> bool:
    return "machine_info" in first and isinstance(first.get("benchmarks"), list)


def read(path: Path, document: object) -> ToolTable:
    found = _Document.model_validate(document)
    host, cpu = found.machine_info, found.machine_info.cpu
    machine: Cells = {
        "machine": host.node,
        "arch": host.machine,
        "cpu_model": cpu.brand_raw,
        "cpus": cpu.count,
    }
    commit = found.commit_info
    known = None if commit.id in ("unversioned", "unknown") else commit.id
    source = Source(known, commit.time, found.datetime, commit.dirty)
    return _table(path, [(test, {}, machine) for test in found.benchmarks], source)


def is_own_csv(names: set[str]) -> bool:
    return names >= {"name", "mean", "stddev", "rounds", "iterations"}


def read_csv(table: TextTable) -> ToolTable:
    """From `pytest-benchmark compare --csv`."""
    tests = []
    for row in csv_rows(table):
        added, shared = row.rest(f"{_CSV_COLUMNS}|param:.*")
        params = row.rest("(?!param:).*", "param:")[0]
        stats = _Stats(
            mean=row.required("mean"),
            stddev=row.number("stddev"),
            rounds=round(row.required("rounds")),
        )
        name = row.text("name")
        param = name.partition("[")[2].removesuffix("]") if name.endswith("]") else None
        tests.append((_Test(fullname=name, params=params, param=param, stats=stats), added, shared))
    found = _table(table.path, tests, Source())
    found.aliases = {"mean": "time_s"}
    return found


def _table(
    path: Path, tests: list[tuple[_Test, dict[str, str], Cells]], source: Source
) -> ToolTable:
    results, summed = [], []
    for test, added, shared in tests:
        stats, parameters = test.stats, _parameters(test)
        name = test.fullname.removesuffix(f"[{test.param}]") if parameters else test.fullname
        trials: list[Cells] = [{"time_s": each} for each in stats.data]
        trials = trials or summary_trials(
            {"time_s": stats.mean}, {"time_s": stats.stddev}, stats.rounds, _MOST_ROUNDS
        )
        levels = {"name": name}
        results.append(
            ToolResult(test.fullname, levels, parameters | added, trials, shared, source)
        )
        if not stats.data:
            summed.append(results[-1])
    return ToolTable(path, results, means_note(summed, "--benchmark-save-data keeps every round"))


def _parameters(test: _Test) -> dict[str, str]:
    """Those that the test's id spells out, and the id itself unless they make up all of it.

    Any other value may differ between two runs of one test, as a path or an address does.
    """
    if not test.param:
        return {}
    spelled = {
        name: value
        for name, value in (test.params or {}).items()
        if re.search(f"(^|-){re.escape(str(value))}(-|$)", test.param)
    }
    levels = {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in spelled.items()
    }
    is_whole = sorted("-".join(map(str, spelled.values()))) == sorted(test.param)
    return levels if is_whole else levels | {"param": test.param}
