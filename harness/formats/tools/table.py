"""What the readers of other tools' files have in common: results in, a row for each trial out."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

from harness.benchmark.columns import RESERVED, column_types
from harness.errors import InputError
from harness.formats.dates import timestamp
from harness.formats.summaries import MOST_STAND_INS, STAND_IN, stand_ins
from harness.formats.tables import TextRow, TextTable
from harness.text import counted, some

Cells = Mapping[str, float | str | None]
"""By the name of an export's column. Any other name is a metric's."""

_FIELDS = column_types()
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


@dataclass(frozen=True)
class Source:
    """What a file says of the code that it measured, and when."""

    commit: str | None = None
    committed: str | None = None
    measured: str | None = None
    is_dirty: bool = False

    @property
    def revision(self) -> str:
        return f"{self.commit}-dirty" if self.commit and self.is_dirty else self.commit or ""

    def cells(self) -> Cells:
        date = timestamp(self.measured) or timestamp(self.committed)
        return {"trial.commit": self.commit, "started_at": date}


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
    shared: Cells = field(default_factory=dict)
    """What all of its trials have, such as the machine."""
    source: Source = Source()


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
        self.better: dict[str, str] = {}
        self.exact: list[str] = []
        """As in a benchmark's definition."""
        self.guessed: list[str] = []
        """Options whose level the file does not show. A stored level is likelier."""
        self.aliases: dict[str, str] = {}
        """Columns by their names in the tool's own CSV."""
        self.names_benchmarks = False
        """Whether the tool's column of names is called `benchmark`, as that of an export is."""
        self._drop_zeros(results)
        self.results = [result for result in results if result.trials]
        if not self.results:
            raise InputError("; ".join([f"{path} holds no measurement", *self.notes]))
        columns: dict[str, None] = {}
        for result in self.results:
            result.shared = {**result.source.cells(), **result.shared}
            if result.source.revision and "revision" not in result.parameters:
                result.levels["revision"] = result.source.revision
            for each in (*result.trials, result.shared):
                columns.update((n, None) for n in each if n not in columns and _text(each[n]))
        if all(each.get("status") == "failed" for r in self.results for each in r.trials):
            columns["time_s"] = None
        self._columns = list(columns)
        self._number_namesakes()
        self.metrics = [name for name in self._columns if name not in _FIELDS]
        self._own = list(dict.fromkeys(name for each in self.results for name in each.levels))
        self._named = list(dict.fromkeys(n for each in self.results for n in each.parameters))
        self.options = list(self._own)
        self.has_commit = "revision" in self._own
        for name in self._named:
            name = name.replace(".", "_")
            while name.lower() in RESERVED or name in (*self.options, *self.metrics):
                name = f"parameter_{name}"
            self.options.append(name)
        self.header = [*self.options, *self._columns]

    def by_benchmark(self) -> "ToolTable":
        """With each test as a benchmark of its own."""
        for result in self.results:
            result.shared = {**result.shared, "benchmark": result.levels.pop("name")}
        table = ToolTable(self.path, self.results, self.notes)
        table.aliases = self.aliases
        return table

    def find(self, name: str) -> int | None:
        found = super().find(name)
        return super().find(self.aliases[name]) if found is None and name in self.aliases else found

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
                cells = {**result.shared, **trial}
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
            (
                frozenset(each.levels.items()),
                frozenset(each.parameters.items()),
                *map(each.shared.get, ("benchmark", "machine")),
            )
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


def summary_trials(
    means: Mapping[str, float],
    deviations: Mapping[str, float | None],
    count: int | None,
    most: int = MOST_STAND_INS,
) -> list[Cells]:
    """A measurement with no deviation is given to the first trial alone."""
    columns = {
        name: stand_ins(mean, deviations.get(name), count, most) for name, mean in means.items()
    }
    rows = list(zip_longest(*columns.values()))
    mark: Cells = {"trial.warning": STAND_IN} if len(rows) > 1 else {}
    return [{**dict(zip(columns, row, strict=True)), **mark} for row in rows]


def means_note(results: Iterable[ToolResult], fix: str) -> list[str]:
    """The warning about results that have a summary and no repeats, if there are any."""
    sizes = [(each.label, len(each.trials)) for each in results]
    notes = {
        "one trial each": [label for label, size in sizes if size == 1],
        "stored as a few trials of the same weight": [label for label, size in sizes if size > 1],
    }
    return [
        f"the file has only a summary of {some(labels)}, which is {fate}; {fix}"
        for fate, labels in notes.items()
        if labels
    ]


class CsvRow:
    """A row of a tool's CSV. Its columns are found in any letter case."""

    def __init__(self, table: TextTable, line: int, cells: list[str]) -> None:
        self._table, self._line, self._cells = table, line, cells

    def text(self, name: str) -> str:
        column = self._table.find(name)
        return "" if column is None else self._cells[column]

    def number(self, name: str) -> float | None:
        if (text := self.text(name)).lower().lstrip("+-") in ("", "nan", "inf", "infinity"):
            return None
        return self._table.number(text, self._line, self._table.column(name))

    def required(self, name: str) -> float:
        return self._table.number(self.text(name), self._line, self._table.column(name))

    def rest(self, own: str, prefix: str = "") -> tuple[dict[str, str], Cells]:
        """The parameters, and the fields such as `machine`, in the columns that are not `own`."""
        parameters, fields = {}, {}
        for name, text in zip(self._table.header, self._cells, strict=True):
            if re.fullmatch(own, name.replace(" ", "_"), re.IGNORECASE):
                continue
            if name.lower() in _FIELDS:
                fields[name.lower()] = text
            elif text:
                parameters[re.sub(f"^{prefix}", "", name, flags=re.IGNORECASE)] = text
        return parameters, fields


def csv_rows(table: TextTable) -> list[CsvRow]:
    return [CsvRow(table, line, cells) for line, cells in table]
