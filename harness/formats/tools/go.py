"""The text of `go test -bench`, also inside `-json`: a trial for each line of results.

go test mixes what the benchmarks print into its results, and reports a crash only by stopping.
So the text is read a package at a time, since only its end tells what its lines were.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, TypeAdapter

from harness.errors import InputError
from harness.formats.tools.table import (
    Cells,
    Source,
    ToolResult,
    ToolTable,
    metric_name,
    split_name,
)
from harness.formats.units import per_second
from harness.text import some

_NAME = r"Benchmark(?![a-z])\S*"
_NUMBER = r"(?:[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|NaN|[-+]?Inf)"
_IS_NUMBER = re.compile(_NUMBER).fullmatch
# A name follows whatever was printed without a newline, and go test puts a tab after it.
_START = re.compile(rf"({_NAME})(?: *(\t)|\s*$|\s+(?=\d+(?:\s|$)))")
_LATE_START = re.compile(rf"(?<!: )({_NAME}) *(\t)")
_SETTING = re.compile(r"(?!panic:|signal:|go: downloading)([a-z][^\sA-Z:]*):(?:\s+(.*))?")
_LOG = re.compile(r"\s+\S+\.go:\d+: ")
_END = re.compile(r"(?:PASS|FAIL)$|exit status \d+$|signal: |(?:ok|FAIL) *\t(\S+)")
_CRASH = re.compile(r"panic: |fatal error: |FAIL$|FAIL\t|exit status \d+$|signal: ")
_PROCS = re.compile(r"(.*?)(?:-(\d+))?")
_OF_SOURCE = ("commit", "commit-time", "date")
_KNOWN = {"goos", "goarch", "pkg", "cpu", *_OF_SOURCE}

_Text = list[tuple[int, str]]
"""Lines with their numbers."""


class _Line(NamedTuple):
    name: str
    settings: dict[str, str]
    cells: Cells


class _Event(BaseModel):
    Package: str = ""
    Output: str = ""
    Time: str = ""


def is_own(head: str) -> bool:
    head = head.replace("\r", "\n")
    if re.search(rf"^goos: \w+\s*\ngoarch: \w+\s*$|^--- FAIL: {_NAME}", head, re.MULTILINE):
        return True
    # A table with tabs may have such rows too, but under a header and without units.
    return any(
        (start := _START.match(line))
        and _values(line[start.end() :])
        and ("/op" in line or "\t" not in head.partition("\n")[0] or head.startswith("Benchmark"))
        for line in head.splitlines()
    ) and not re.match(r"Benchmark\t[^\d\s]", head)


def is_event(first: dict[str, Any]) -> bool:
    return "Action" in first and ("Package" in first or "ImportPath" in first)


def read_events(path: Path, objects: list[object]) -> ToolTable:
    """A line may be split over several events, and those of packages may be mixed."""
    texts, events = defaultdict(list), TypeAdapter(list[_Event]).validate_python(objects)
    for event in events:
        texts[event.Package].append(event.Output)
    lines = [line for parts in texts.values() for line in "".join(parts).splitlines()]
    return read(path, lines, next((event.Time for event in events if event.Time), None))


def read(path: Path, text: Iterable[str], date: str | None = None) -> ToolTable:
    reader = _Reader(path)
    lines = [line for package in _packages(text) for line in reader.lines(package)]
    keys, names = _telling_keys(lines), _without_procs(lines)
    results: dict[object, ToolResult] = {}
    for line in lines:
        get = line.settings.get
        source = Source(get("commit"), get("commit-time"), get("date") or date)
        base, procs = names[line.name]
        name, parameters = split_name(base.removeprefix("Benchmark") or base, "=")
        for each in procs:
            levels = {"name": name, **{key: get(key, "") for key in keys}, "gomaxprocs": each}
            blank = ToolResult(line.name, levels, parameters, [], {"cpu_model": get("cpu")}, source)
            identity = base, *levels.values(), get("cpu"), source.commit
            results.setdefault(identity, blank).trials.append({**line.cells, **source.cells()})
    if reader.skipped:
        reader.notes.append(f"left out {some(reader.skipped)}, which the program skipped")
    table = ToolTable(path, list(results.values()), reader.notes)
    table.better, table.exact = reader.better, reader.exact
    if all("status" in line.cells and names[line.name][1] == ["1"] for line in lines):
        table.guessed = ["gomaxprocs"]
    return table


def _packages(text: Iterable[str]) -> Iterator[_Text]:
    lines: _Text = []
    for number, line in enumerate(map(str.rstrip, text), 1):
        end = _END.match(line)
        if lines and not end and lines[-1][1] == "PASS":
            yield lines
            lines = []
        lines.append((number, line))
        if end and end[1]:
            yield lines
            lines = []
    yield lines


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path, self._settings = path, dict[str, str]()
        self.notes: list[str] = []
        self.skipped: dict[str, None] = {}
        self.better: dict[str, str] = {}
        self.exact: list[str] = []

    def lines(self, text: _Text) -> list[_Line]:
        """Of one package."""
        is_go_test = any(_END.match(line) for _, line in text)
        found: list[_Line] = []
        name, is_running, has_begun, headless = None, False, False, 0
        for number, line in text:
            if failure := re.search(rf"--- FAIL: ({_NAME})", line):
                found.append(_Line(failure[1], self._settings, {"status": "failed"}))
                name, headless = None, headless if has_begun else len(found)
                continue
            if re.search(r"--- (SKIP|BENCH): ", line):
                name = None
            if _LOG.match(line) or line.startswith("--- "):
                continue
            if start := _START.match(line.lstrip()) or _LATE_START.search(line.lstrip()):
                name, is_running, has_begun = start[1], bool(start[2]), True
                line = line.lstrip()[start.end() :]
            if name and (values := _values(line)) and (start or "\t" in line):
                if line.split()[0] == "0" or values[0] == "NaN":
                    self.skipped[name] = None
                else:
                    found.append(_Line(name, self._settings, _cells(values)))
                name = None
            elif start and not is_go_test and re.match(r"\s*\d+(\s+[\d.,]+(\s|$)|$)", line):
                raise InputError(
                    f"{self._path}, line {number}: expected a unit after each number of {name}"
                )
            elif not start and line.startswith("Unit "):
                self._read_unit(*line.split()[1:])
            elif not start and (setting := _SETTING.fullmatch(line)):
                has_begun = has_begun and setting[1] != "goos"
                is_printed = (name and is_running) or (has_begun and is_go_test)
                if not is_printed or (setting[1] in _KNOWN and not name):
                    self._settings = self._settings | {setting[1]: setting[2] or ""}
        crash = next((number for number, line in text if _CRASH.search(line)), None)
        if name := (name if crash or is_running else None) or _panicked(text):
            found.append(_Line(name, self._settings, {"status": "failed"}))
        if crash and (name or not found) and not self.notes:
            self.notes.append(f"go test stopped at line {crash}, so benchmarks may be missing")
        return self._placed(found, headless, text)

    def _placed(self, found: list[_Line], headless: int, text: _Text) -> list[_Line]:
        """go test prints its header only once a benchmark has passed its first round."""
        end = _END.match(text[-1][1]) if text else None
        named = {"pkg": end[1]} if end and end[1] else {}
        header = found[headless].settings if headless < len(found) else self._settings
        failed = [line.name for line in found if "status" in line.cells]
        # A benchmark is reported as failed along with the part of it that failed.
        parents = {name[: cut.start()] for name in failed for cut in re.finditer("/", name)}
        is_headed = any(line.startswith("pkg: ") for _, line in text)
        return [
            line._replace(settings=header if is_headed else header | named)
            if "status" in line.cells and (at < headless or not is_headed)
            else line
            for at, line in enumerate(found)
            if "status" not in line.cells or line.name not in parents
        ]

    def _read_unit(self, unit: str = "", *facts: str) -> None:
        name = "time_s" if _scale(unit) else metric_name(unit)
        for way in ("higher", "lower"):
            if f"better={way}" in facts and self.better.setdefault(name, way) != way:
                raise InputError(f"{self._path} gives {unit} both better=higher and better=lower")
        if "assume=exact" in facts and name not in self.exact:
            self.exact.append(name)


def _panicked(text: _Text) -> str | None:
    """A benchmark that panics in its first round is named only in the stack."""
    stack = "\n".join(line for _, line in text).partition("\ngoroutine ")[2]
    found = re.search(r"^\S+?\.(Benchmark\w*)[.(]", stack, re.MULTILINE)
    return found[1] if found and any(_CRASH.search(line) for _, line in text) else None


def _values(text: str) -> list[str]:
    """The values and units that end a line, if a count of iterations comes before them."""
    words = text.split()
    at = len(words)
    while at > 2 and _IS_NUMBER(words[at - 2]) and not _IS_NUMBER(words[at - 1]):
        at -= 2
    is_alone = at == 1 and words[0].isdecimal()
    follows_text = at > 0 and words[at - 1][-1].isdecimal() and "\t" in text and "/op" in text
    return words[at:] if is_alone or follows_text else []


def _scale(unit: str) -> float | None:
    return per_second(unit) if unit.endswith("/op") else None


def _cells(fields: list[str]) -> Cells:
    cells = {}
    for value, unit in zip(map(float, fields[::2]), fields[1::2], strict=True):
        if (scale := _scale(unit)) and "time_s" not in cells:
            cells["time_s"] = value / scale
        else:
            cells[metric_name(unit)] = value
    return cells


def _telling_keys(lines: list[_Line]) -> list[str]:
    """`pkg`, and the settings that differ between lines of one benchmark in one commit."""
    first: dict[tuple[str | None, ...], dict[str, str]] = {}
    keys = {"pkg"} if any("pkg" in line.settings for line in lines) else set()
    for line in lines:
        get = line.settings.get
        other = first.setdefault((line.name, get("pkg"), get("commit")), line.settings)
        if "status" not in line.cells:
            keys.update(key for key, _ in other.items() ^ line.settings.items())
    return sorted(keys - {"cpu", "name", *_OF_SOURCE})


def _without_procs(lines: list[_Line]) -> dict[str, tuple[str, list[str]]]:
    """Go adds -8 to a name for GOMAXPROCS=8, but nothing for 1, nor to a first round's failure.

    A name may also end in a number of its own. But every benchmark runs with each GOMAXPROCS.
    """
    parts = {line.name: match.groups() for line in lines if (match := _PROCS.fullmatch(line.name))}
    passed = {line.name for line in lines if "status" not in line.cells}
    extended = {name for name in passed if parts[name][1] and parts[name][0] in passed}
    has_one = bool(extended) or any(parts[name][1] is None for name in passed)
    roots = passed - extended if has_one else {parts[name][0] for name in passed}
    counts = Counter(parts[name][1] for name in passed if parts[name][0] in roots)
    procs = {ending for ending, count in counts.items() if ending and 2 * count > len(roots)}
    if not has_one:  # A function's own name has no hyphen.
        procs.update(ending for name, (_, ending) in parts.items() if ending and "/" not in name)
    every = ["1", *sorted(procs)] if has_one or not procs else sorted(procs)
    names = {}
    for name, (base, ending) in parts.items():
        if ending in procs and (base in passed or not has_one):
            names[name] = base, [ending]
        else:
            names[name] = name, ["1"] if name in passed else every
    return names
