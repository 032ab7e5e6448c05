"""Turns the result of `hyperfine --export-json` into a row per run."""

from collections import Counter, defaultdict
from pathlib import Path

from pydantic import BaseModel, ValidationError

from harness.columns import RESERVED
from harness.errors import InputError
from harness.formats.tables import Table


class _Result(BaseModel):
    command: str
    times: list[str]
    exit_codes: list[str | None] | None = None
    parameters: dict[str, str] = {}


class _Document(BaseModel):
    results: list[_Result]


class HyperfineTable(Table):
    """Its `user` and `system` are means over all runs, so no trial gets them."""

    def __init__(self, path: Path, document: object) -> None:
        try:
            results = _Document.model_validate(document).results
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            raise InputError(f"{path} is not hyperfine's JSON: {where}: {first['msg']}") from error
        names = list(dict.fromkeys(name for result in results for name in result.parameters))
        commands = _command_levels(results)
        has_command = not names or len(set(commands)) > 1
        self._places: list[str] = []
        rows = []
        for result, command in zip(results, commands, strict=True):
            levels = [command] * has_command + [result.parameters.get(name, "") for name in names]
            codes = result.exit_codes or ["0"] * len(result.times)
            if len(codes) != len(result.times):
                raise InputError(f"{path}: '{result.command}' lacks an exit code for some times")
            for run, (time, code) in enumerate(zip(result.times, codes, strict=True), 1):
                rows.append([*levels, time, "ok" if code == "0" else "failed", code or ""])
                self._places.append(f"run {run} of '{result.command}'")
        taken = RESERVED | {"command"} if has_command else RESERVED
        options = [f"parameter_{name}" if name.lower() in taken else name for name in names]
        header = ["command"] * has_command + [*options, "time_s", "status", "trial.exit_code"]
        super().__init__(path, header, enumerate(rows))

    def place(self, line: int) -> str:
        return f"{self.path}, {self._places[line]}"


def _command_levels(results: list[_Result]) -> list[str]:
    """For each result, the command as typed, before hyperfine put the parameters in."""
    if not any(result.parameters for result in results):
        return [result.command for result in results]
    seen: Counter[frozenset[tuple[str, str]]] = Counter()
    groups = defaultdict(list)
    numbers = []
    for result in results:
        seen[key := frozenset(result.parameters.items())] += 1
        groups[seen[key]].append(result)
        numbers.append(seen[key])
    names = {number: _template(group) for number, group in groups.items()}
    if len(set(names.values())) < len(names):
        names = {number: f"{name} ({number})" for number, name in names.items()}
    return [names[number] for number in numbers]


def _template(group: list[_Result]) -> str:
    commands = [result.command.split(" ") for result in group]
    words = []
    for index, word in enumerate(commands[0]):
        for name, value in group[0].parameters.items():
            if value and all(
                each[index : index + 1] and result.parameters.get(name, "") in each[index]
                for each, result in zip(commands, group, strict=True)
            ):
                word = f"{{{name}}}".join(word.rsplit(value, 1))
        words.append(word)
    return " ".join(words)
