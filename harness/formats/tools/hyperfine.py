"""`hyperfine --export-json`. Its `user` and `system` are means, so no trial gets them."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from harness.errors import InputError
from harness.formats.tools.table import Cells, ToolResult, ToolTable, means_note

_INHERITED = "the peak memory may be an earlier command's, since hyperfine keeps the highest so far"


class _Result(BaseModel):
    command: str
    mean: float | None = None
    times: list[float] | None = None
    exit_codes: list[int | None] | None = None
    memory_usage_byte: list[int] | None = None
    parameters: dict[str, str] = {}
    parameter: str | None = None  # older versions had one, without a name


class _Document(BaseModel):
    results: list[_Result]


def is_own(first: dict[str, Any]) -> bool:
    return isinstance(first.get("results"), list)


def read(path: Path, document: object) -> ToolTable:
    found = _Document.model_validate(document).results
    for each in found:
        if each.parameter is not None:
            each.parameters = {"parameter": each.parameter}
    sweeps = _sweeps(found)
    templates = {id(each): _template(sweep) for sweep in sweeps for each in sweep[:1]}
    commands = {id(each): templates[id(s[0])] or each.command for s in sweeps for each in s}
    is_one_sweep = len(sweeps) == 1 and bool(found[0].parameters)
    peaks = [peak for each in found for peak in each.memory_usage_byte or ()]
    results, highest = [], 0
    for each in found:
        levels = {} if is_one_sweep else {"command": commands[id(each)]}
        trials = _trials(path, each, highest if peaks == sorted(peaks) else 0)
        results.append(ToolResult(each.command, levels, each.parameters, trials))
        highest = max([highest, *(each.memory_usage_byte or ())])
    notes = means_note([each.command for each in found if not each.times], "'times' is missing")
    if any(trial.get("trial.warning") for result in results for trial in result.trials):
        notes.append(f"in some runs {_INHERITED}; give each command a hyperfine of its own")
    table = ToolTable(path, results, notes)
    table.is_suite = False
    table.command = templates[id(found[0])] if is_one_sweep else None
    return table


def _trials(path: Path, result: _Result, earlier_peak: int) -> list[Cells]:
    times = result.times or ([] if result.mean is None else [result.mean])
    codes = result.exit_codes or [0] * len(times)
    if not result.times:
        codes = [code for code in codes if code != 0][:1] or [0] * len(times)
    peaks = (result.times and result.memory_usage_byte) or [0] * len(times)
    if not len(times) == len(codes) == len(peaks):
        raise InputError(f"{path}: '{result.command}' lacks an exit code or memory for some times")
    return [
        {
            "time_s": time_s,
            "status": "ok" if code == 0 else "failed",
            "trial.exit_code": code,
            "max_rss_bytes": peak or None,
            "trial.warning": _INHERITED if peak and peak == earlier_peak else None,
        }
        for time_s, code, peak in zip(times, codes, peaks, strict=True)
    ]


def _sweeps(results: list[_Result]) -> list[list[_Result]]:
    """The results of each command as typed. hyperfine runs them all, in order, for each level."""
    seen: Counter[frozenset[tuple[str, str]]] = Counter()
    sweeps = defaultdict(list)
    for result in results:
        seen[key := frozenset(result.parameters.items())] += 1
        sweeps[frozenset(result.parameters), seen[key]].append(result)
    return list(sweeps.values())


def _template(sweep: list[_Result]) -> str | None:
    """The command before hyperfine put the parameters in. None if each has a name of its own."""
    commands = [result.command for result in sweep]
    slots = {f"{{{n}}}": [result.parameters[n] for result in sweep] for n in sweep[0].parameters}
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
