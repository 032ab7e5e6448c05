"""The text of `go test -bench`, also inside `-json`: a trial for each line of results."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, TypeAdapter

from harness.errors import InputError
from harness.formats.tools.table import Cells, ToolResult, ToolTable, metric_name, split_name
from harness.formats.units import per_second

_NAME = r"Benchmark(?![a-z])\S*"
_VALUES = r"\d+(?:\s+(?:[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?|NaN|[-+]Inf)\s+[^\s\d]\S*)+\s*"
_SETTING = re.compile(r"([a-z][^\sA-Z:]*):(?:\s+(.*))?")
_PROCS = re.compile(r"(.*?)(?:-(\d+))?")


class _Line(NamedTuple):
    name: str
    settings: dict[str, str]
    cells: Cells


class _Event(BaseModel):
    Package: str = ""
    Output: str = ""


def is_own(head: str) -> bool:
    start = rf"^(?:goos: \w+\s*\ngoarch: \w+\s*$|{_NAME}\s+(?=.*\d \S+/op){_VALUES}$)"
    return bool(re.search(start, head.replace("\r", "\n"), re.MULTILINE))


def is_event(first: dict[str, Any]) -> bool:
    return "Action" in first and ("Package" in first or "ImportPath" in first)


def read_events(path: Path, objects: list[object]) -> ToolTable:
    """A line may be split over several events, and those of packages may be mixed."""
    texts = defaultdict(list)
    for event in TypeAdapter(list[_Event]).validate_python(objects):
        texts[event.Package].append(event.Output)
    return read(path, [line for parts in texts.values() for line in "".join(parts).splitlines()])


def read(path: Path, text: Iterable[str]) -> ToolTable:
    notes: list[str] = []
    lines = list(_lines(path, text, notes))
    # A benchmark is reported as failed along with the part of it that failed.
    parents = {line.name[: cut.start()] for line in lines for cut in re.finditer("/", line.name)}
    lines = [line for line in lines if "status" not in line.cells or line.name not in parents]
    keys, names = _telling_keys(lines), _without_procs(lines)
    results: dict[object, ToolResult] = {}
    for line in lines:
        base, procs = names[line.name]
        name, parameters = split_name(base.removeprefix("Benchmark") or base, "=")
        levels = {"name": name, **{key: line.settings.get(key, "") for key in keys}}
        machine = {"cpu_model": line.settings.get("cpu")}
        blank = ToolResult(line.name, levels | {"gomaxprocs": procs}, parameters, [], machine)
        identity = base, *blank.levels.values(), *machine.values()
        results.setdefault(identity, blank).trials.append(line.cells)
    return ToolTable(path, list(results.values()), notes)


def _lines(path: Path, text: Iterable[str], notes: list[str]) -> Iterator[_Line]:
    settings: dict[str, str] = {}
    name = None
    for number, line in enumerate(map(str.strip, text), 1):
        if failure := re.search(rf"--- FAIL: ({_NAME})", line):
            yield _Line(failure[1], settings, {"status": "failed"})
            name = None
            continue
        if re.match(r"--- |(PASS|FAIL|ok)\b", line):
            name = None
        # What a benchmark prints comes between its name and its values.
        if start := re.match(rf"({_NAME})\s*", line):
            name, line = start[1], line[start.end() :]
        if name and re.fullmatch(_VALUES, line):
            yield _Line(name, settings, _cells(line.split()[1:]))
            name = None
        elif start and re.match(r"\d+(\s+[\d.,]+(\s|$)|$)", line):
            raise InputError(f"{path}, line {number}: expected a unit after each number of {name}")
        elif line.startswith(("panic: ", "FAIL\t")) and not notes:
            notes.append(f"go test failed (line {number}), so later benchmarks may be missing")
        elif not start and (setting := _SETTING.fullmatch(line)) and not name:
            settings = settings | {setting[1]: setting[2] or ""}


def _cells(fields: list[str]) -> Cells:
    cells = {}
    for value, unit in zip(map(float, fields[::2]), fields[1::2], strict=True):
        if unit.endswith("/op") and (scale := per_second(unit)) and "time_s" not in cells:
            cells["time_s"] = value / scale
        else:
            cells[metric_name(unit)] = value
    return cells


def _telling_keys(lines: list[_Line]) -> list[str]:
    """`pkg`, and the settings that differ between lines of one benchmark."""
    first: dict[tuple[str, str | None], dict[str, str]] = {}
    keys = {"pkg"} if any("pkg" in line.settings for line in lines) else set()
    for line in lines:
        other = first.setdefault((line.name, line.settings.get("pkg")), line.settings)
        keys.update(key for key, _ in other.items() ^ line.settings.items())
    return sorted(keys - {"cpu", "name"})


def _without_procs(lines: list[_Line]) -> dict[str, tuple[str, str]]:
    """Go adds -8 to a name for GOMAXPROCS=8, but nothing for 1, nor to most failures."""
    parts = {line.name: match.groups() for line in lines if (match := _PROCS.fullmatch(line.name))}
    passed = {line.name for line in lines if "status" not in line.cells}
    endings = {parts[name][1] for name in passed}
    usual = next(iter(endings)) if len(endings) == 1 else None
    names = {}
    for name, (base, procs) in parts.items():
        has_procs = procs and (procs in endings if None not in endings else base in passed)
        names[name] = (base, procs) if has_procs else (name, usual or "1")
    return names
