"""What the readers of other tools' files have in common: results in, a row for each trial out."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.benchmark.columns import RESERVED, column_types
from harness.errors import InputError
from harness.formats.tables import TextRow, TextTable
from harness.text import counted, some

Cells = Mapping[str, float | str | None]
"""By the name of an export's column. Any other name is a metric's."""

_FIELDS = column_types()
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


@dataclass
class ToolResult:
    """One configuration, with its repeats."""

    label: str
    """What the tool calls it."""
    levels: dict[str, str]
    """The options that the reader names, such as `name`. The first tells namesakes apart."""
    parameters: dict[str, str]
    """The options that the tool's user named."""
    trials: list[Cells]
    machine: Cells = field(default_factory=dict)


class ToolTable(TextTable):
    def __init__(
        self, path: Path, results: Sequence[ToolResult], notes: Iterable[str] = ()
    ) -> None:
        super().__init__(path, [], self._trial_rows())
        self.notes += notes
        self.command: str | None = None
        """What all results ran, with {parameter} for each level, if no option holds that."""
        self.is_suite = True
        """Whether another file of the same benchmark may have other parameters."""
        self._drop_zeros(results)
        self.results = [result for result in results if result.trials]
        if not self.results:
            raise InputError("; ".join([f"{path} holds no measurement", *self.notes]))
        self._number_namesakes()
        cells = (each for result in self.results for each in (*result.trials, result.machine))
        self._columns = list(
            dict.fromkeys(name for each in cells for name in each if _text(each[name]))
        )
        self.metrics = [name for name in self._columns if name not in _FIELDS]
        self._own = list(dict.fromkeys(name for each in self.results for name in each.levels))
        self._named = list(dict.fromkeys(n for each in self.results for n in each.parameters))
        self.options = list(self._own)
        for name in self._named:
            name = name.replace(".", "_")
            while name.lower() in RESERVED or name in (*self.options, *self.metrics):
                name = f"parameter_{name}"
            self.options.append(name)
        self.header = [*self.options, *self._columns]

    def place(self, line: int) -> str:
        for result in self.results:
            if line < len(result.trials):
                return f"{self.path}, run {line + 1} of '{result.label}'"
            line -= len(result.trials)
        return str(self.path)

    def _trial_rows(self) -> Iterator[TextRow]:
        line = 0
        for result in self.results:
            levels = [result.levels.get(name, "") for name in self._own]
            levels += [result.parameters.get(name, "") for name in self._named]
            for trial in result.trials:
                cells = {**result.machine, **trial}
                yield line, [*levels, *(_text(cells.get(name)) for name in self._columns)]
                line += 1

    def _drop_zeros(self, results: Sequence[ToolResult]) -> None:
        dropped: Counter[str] = Counter()
        for result in results:
            kept = [t for t in result.trials if t.get("time_s") != 0 or t.get("status") == "failed"]
            dropped[result.label] += len(result.trials) - len(kept)
            result.trials = kept
        if dropped := +dropped:
            self.notes.append(
                f"left out {counted(dropped.total(), 'run')} with a time of 0, of {some(dropped)}. "
                "That work is too short for the tool to time, so its other times are doubtful too"
            )

    def _number_namesakes(self) -> None:
        keys = [
            (frozenset(each.levels.items()), frozenset(each.parameters.items()))
            for each in self.results
        ]
        counts, seen = Counter(keys), Counter[object]()
        for key, result in zip(keys, self.results, strict=True):
            if counts[key] > 1:
                seen[key] += 1
                result.levels[next(iter(result.levels))] += f" ({seen[key]})"
                if seen[key] == 2:
                    self.notes.append(
                        f"{counts[key]} results are called '{result.label}'. They may have been "
                        "measured differently, so they stay apart, numbered in the file's order"
                    )


def _text(value: float | str | None) -> str:
    return (
        "" if value is None or (type(value) is float and not math.isfinite(value)) else str(value)
    )


def split_name(name: str, sign: str) -> tuple[str, dict[str, str]]:
    """`Sort/quick/1000/order=up` gives `Sort/quick`, and the parameters `arg1` and `order`."""
    first, *parts = name.split("/")
    kept, numbers, parameters = [first], 0, dict[str, str]()
    for part in parts:
        pair = re.fullmatch(rf"(\w[-\w .]*){sign}(?!{sign})(.+)", part)
        if pair and pair[1] not in parameters:
            parameters[pair[1]] = pair[2]
        elif _NUMBER.fullmatch(part):
            numbers += 1
            parameters[f"arg{numbers}"] = part
        else:
            kept.append(part)
    return "/".join(kept), parameters


def metric_name(text: str) -> str:
    """A name that limits and flags can hold: `MB/s` gives `mb_per_s`."""
    text = re.sub(r"\bB/", "bytes/", text).replace("/", "_per_").replace("%", "_pct")
    name = re.sub(r"\W+", "_", text).strip("_").lower()
    return f"metric_{name}" if name in RESERVED or not name.isidentifier() else name


def means_note(labels: Sequence[str], fix: str) -> list[str]:
    """The warning about results that have a mean and no repeats, if there are any."""
    if not labels:
        return []
    return [f"the file has only the mean of {some(labels)}, which is one trial each; {fix}"]
