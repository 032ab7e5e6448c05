"""hyperfine's JSON, with a trial for each run, and its CSV of means. Versions 1 and 2 differ."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from harness.errors import InputError
from harness.formats.tables import TextTable
from harness.formats.tools.table import (
    Cells,
    CsvRow,
    Source,
    ToolResult,
    ToolTable,
    csv_rows,
    means_note,
    metric_name,
)
from harness.formats.units import per_second

_COLUMNS = {
    "time_wall_clock": "time_s",
    "time_cpu": "cpu_time_s",
    "time_user": "user_s",
    "time_system": "system_s",
    "memory_peak_resident": "max_rss_bytes",
}
_SIZES = {
    **dict.fromkeys(("B", "byte"), 1),
    **{f"{letter}B": 1000**power for power, letter in enumerate("kMGT", 1)},
    **{f"{letter}iB": 1024**power for power, letter in enumerate("KMGT", 1)},
}
_COUNTERS = ("cpu_cycles", "instructions", "cache_references", "cache_misses", "branch_misses")
_COUNTS = {"": 1, "count": 1, "k": 1e3, "M": 1e6, "B": 1e9}
_CSV_COLUMNS = "command|user|system|(?!parameter_)(.*_)?(unit|mean|stddev|median|min|max)"


class _Result(BaseModel):
    """Its `user` and `system` are means, so no trial gets them."""

    command: str
    mean: float | None = None
    times: list[float] | None = None
    exit_codes: list[int | None] | None = None
    memory_usage_byte: list[int] | None = None
    parameters: dict[str, str] = {}
    parameter: str | None = None  # older versions had one, without a name


class _Document(BaseModel):
    results: list[_Result]


class _Quantity(BaseModel):
    value: float
    unit: str = ""


class _Parameter(BaseModel):
    value: str


class _Result2(BaseModel):
    command: str
    name: str | None = None
    measurements: list[dict[str, _Quantity | int | None]]
    parameters: dict[str, _Parameter] = {}


class _Metadata(BaseModel):
    start_time: str | None = None
    platform: dict[str, Any] = {}


class _Document2(BaseModel):
    schema_version: Literal["2"]
    metadata: _Metadata = _Metadata()
    results: list[_Result2]


def is_own(first: dict[str, Any]) -> bool:
    return isinstance(first.get("results"), list)


def read(path: Path, document: dict[str, Any]) -> ToolTable:
    if "schema_version" in document:
        return _read_version_2(path, _Document2.model_validate(document))
    found = _Document.model_validate(document).results
    peaks = [peak for each in found for peak in each.memory_usage_byte or ()]
    results, highest, never_falls = [], 0, peaks == sorted(peaks)
    for each in found:
        parameters = each.parameters if each.parameter is None else {"parameter": each.parameter}
        trials = _trials(path, each, highest if never_falls else 0)
        results.append(ToolResult(each.command, {}, parameters, trials))
        highest = max([highest, *(each.memory_usage_byte or ())])
    means = (result for result, each in zip(results, found, strict=True) if not each.times)
    notes = means_note(means, "'times' is missing")
    kept = sum(bool(trial["max_rss_bytes"]) for result in results for trial in result.trials)
    if kept < sum(map(bool, peaks)):
        notes.append(
            "left out the peak memory where it may be an earlier command's, since hyperfine 1 "
            "keeps the highest so far; use hyperfine 2, or run it once for each command"
        )
    return _table(path, results, notes)


def _read_version_2(path: Path, document: _Document2) -> ToolTable:
    shared = {"arch": document.metadata.platform.get("architecture")}
    results, source = [], Source(measured=document.metadata.start_time)
    for each in document.results:
        trials: list[Cells] = []
        for run in each.measurements:
            code = found if isinstance(found := run.get("exit_code", 0), int) else None
            quantities = ((n, q.value, q.unit) for n, q in run.items() if isinstance(q, _Quantity))
            trials.append({**_in_base_units(path, quantities), **_outcome(code)})
        parameters = {name: level.value for name, level in each.parameters.items()}
        results.append(
            ToolResult(each.name or each.command, {}, parameters, trials, shared, source)
        )
    return _table(path, results, [])


def is_own_csv(names: set[str]) -> bool:
    is_second = any({f"{name}_unit", f"{name}_mean"} <= names for name in (*_COLUMNS, *_COUNTERS))
    return "command" in names and (is_second or names >= {"mean", "median", "user", "system"})


def read_csv(table: TextTable) -> ToolTable:
    results = []
    for row in csv_rows(table):
        parameters, shared = row.rest(_CSV_COLUMNS, "parameter[_ ]")
        results.append(
            ToolResult(row.text("command"), {}, parameters, [_means(table, row)], shared)
        )
    found = _table(table.path, results, means_note(results, "--export-json has every run"))
    found.aliases = {"mean": "time_s", "time_wall_clock_mean": "time_s"}
    found.aliases |= {"user": "user_s", "system": "system_s"}
    return found


def _means(table: TextTable, row: CsvRow) -> Cells:
    if table.find("mean") is not None:
        others = {f"{name}_s": row.number(name) for name in ("user", "system")}
        return {"time_s": row.required("mean"), **others}
    names = (
        name[:-5].lower().replace(" ", "_")
        for name in table.header
        if name.lower()[-5:] in ("_unit", " unit")
    )
    means = ((name, row.number(f"{name}_mean"), row.text(f"{name}_unit")) for name in names)
    return _in_base_units(table.path, means)


def _in_base_units(path: Path, quantities: Iterable[tuple[str, float | None, str]]) -> Cells:
    cells: dict[str, float | None] = {}
    for name, value, unit in quantities:
        if value is None:
            continue
        if name.startswith("time_") and (scale := per_second("hr" if unit == "h" else unit)):
            cells[_COLUMNS.get(name, f"{name}_s")] = value / scale
        elif name.startswith("memory_") and unit in _SIZES:
            cells[_COLUMNS.get(name, f"{name}_bytes")] = round(value * _SIZES[unit]) or None
        elif name not in _COLUMNS and unit in _COUNTS:
            cells[metric_name(name)] = value * _COUNTS[unit]
        else:
            raise InputError(f"{path}: {name} has the unknown unit '{unit}'")
    return cells


def _table(path: Path, results: list[ToolResult], notes: list[str]) -> ToolTable:
    sweeps = _sweeps(results)
    templates = [template_of([(each.label, each.parameters) for each in own]) for own in sweeps]
    is_one_sweep = len(sweeps) == 1 and bool(results[0].parameters)
    for sweep, template in zip(sweeps, templates, strict=True):
        for each in () if is_one_sweep else sweep:
            each.levels["command"] = template or each.label
    table = ToolTable(path, results, notes)
    table.is_suite = False
    table.command = templates[0] if is_one_sweep else None
    return table


def _outcome(code: int | None) -> Cells:
    return {"status": "ok" if code == 0 else "failed", "trial.exit_code": code}


def _trials(path: Path, result: _Result, earlier_peak: int) -> list[Cells]:
    times = result.times or ([] if result.mean is None else [result.mean])
    codes = result.exit_codes or [0] * len(times)
    if not result.times:
        codes = [code for code in codes if code != 0][:1] or [0] * len(times)
    peaks = (result.times and result.memory_usage_byte) or [0] * len(times)
    if not len(times) == len(codes) == len(peaks):
        raise InputError(f"{path}: '{result.command}' lacks an exit code or memory for some times")
    return [
        {"time_s": time_s, "max_rss_bytes": peak if peak > earlier_peak else None, **_outcome(code)}
        for time_s, code, peak in zip(times, codes, peaks, strict=True)
    ]


def _sweeps(results: list[ToolResult]) -> list[list[ToolResult]]:
    """The results of each command as typed. hyperfine runs them all, in order, for each level."""
    seen: Counter[object] = Counter()
    sweeps = defaultdict(list)
    for result in results:
        seen[key := (frozenset(result.parameters.items()), result.shared.get("machine"))] += 1
        sweeps[frozenset(result.parameters), seen[key]].append(result)
    return list(sweeps.values())


def template_of(sweep: Sequence[tuple[str, Mapping[str, str]]]) -> str | None:
    """From commands and their parameters, the one as typed. None if each has a name of its own."""
    commands = [command for command, _ in sweep]
    slots = {f"{{{n}}}": [parameters[n] for _, parameters in sweep] for n in sweep[0][1]}
    waiting, tried = [("", (0,) * len(sweep))], set()
    while waiting:
        text, places = waiting.pop()
        if places == tuple(map(len, commands)):
            return text
        letter = commands[0][places[0] : places[0] + 1]
        for piece, fills in [(letter, [letter] * len(sweep)), *slots.items()]:
            after = tuple(at + len(fill) for at, fill in zip(places, fills, strict=True))
            fits = all(map(str.startswith, commands, fills, places))
            if fits and after != places and after not in tried:
                tried.add(after)
                waiting.append((text + piece, after))
    return None
