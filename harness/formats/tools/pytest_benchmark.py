"""pytest-benchmark's `--benchmark-json` and saved runs: a trial for each round."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from harness.formats.tools.table import Cells, ToolResult, ToolTable, means_note


class _Stats(BaseModel):
    mean: float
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


class _Document(BaseModel):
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
    results = []
    for test in found.benchmarks:
        parameters = _parameters(test)
        name = test.fullname.removesuffix(f"[{test.param}]") if parameters else test.fullname
        trials: list[Cells] = [{"time_s": each} for each in test.stats.data or [test.stats.mean]]
        results.append(ToolResult(test.fullname, {"name": name}, parameters, trials, machine))
    means = [test.fullname for test in found.benchmarks if not test.stats.data]
    return ToolTable(path, results, means_note(means, "--benchmark-save-data keeps every round"))


def _parameters(test: _Test) -> dict[str, str]:
    """An object's text may hold its address, which differs between runs; the test's id does not."""
    plain = {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in (test.params or {}).items()
        if not isinstance(value, list | dict) and not str(value).startswith("UNSERIALIZABLE[")
    }
    return plain if len(plain) == len(test.params or {}) else plain | {"param": test.param or ""}
