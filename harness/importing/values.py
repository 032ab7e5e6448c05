"""Reads the cells of one row as a trial's values. A bad one is refused with its row."""

import json
from collections.abc import Callable, Collection
from typing import Any

from harness.benchmark.columns import MEASUREMENTS, SPEC_COLUMNS, STORED_FIELDS
from harness.formats.summaries import STAND_IN, stand_ins
from harness.formats.tables import TextTable
from harness.formats.units import is_rate, per_second
from harness.importing.conventions import MISSING
from harness.importing.doubts import Extremes
from harness.importing.layout import RAM_UNITS, FileLayout
from harness.store.rows import Trial

_STATUSES = {"": "ok", "ok": "ok", "failed": "failed", "timeout": "timeout"}
_TRUTHS = {"true": True, "1": True, "false": False, "0": False, "": None}
_DISTURBANCES = {True: "disturbed", False: "", None: None}

Parse = Callable[[str, int, int], Any]
"""From a cell's text, its line and its column."""


VALUES = Trial._fields[Trial._fields.index("repeat") :]
REPEAT, STATUS, TIME, METRICS, STARTED_AT, DISTURBANCE = map(
    VALUES.index, ("repeat", "status", "time_s", "metrics", "started_at", "disturbance")
)
_WARNING = VALUES.index("warning")


class RowReader:
    def __init__(
        self,
        table: TextTable,
        layout: FileLayout,
        is_plain: bool,
        is_timed: bool,
        failed: Collection[float],
    ) -> None:
        """An export or a known tool's file is not plain. `is_timed` if time is the objective."""
        self._table, self._fields, self._metrics = table, layout.fields, layout.metrics
        self._layout, self._is_plain = layout, is_plain
        self._watched = watched = {
            name: (layout.fields | layout.metrics)[name] for name in layout.measured
        }
        self.extremes = {n: Extremes(table.header[c]) for n, c in watched.items() if is_plain}
        has_others = len(layout.measured) > 1 or layout.declared.objective is not None
        self._may_lack_times = has_others and not (is_plain and is_timed)
        self._failed = failed
        self.marked = 0
        """How many rows count as failed by another column than `status`."""
        self.has_times = False
        self._parsers: dict[type, Parse] = {int: self._whole, float: self._real, str: self._text}
        self._parsers[bool] = self._truth
        self._present = [
            (
                VALUES.index(name),
                layout.fields[field.column],
                self._status if name == "status" else self._parsers[field.type],
            )
            for name, field in STORED_FIELDS.items()
            if field.column in layout.fields and name != "time_s"
        ]
        self._blank: list[Any] = [Trial._field_defaults.get(name) for name in VALUES]
        self._blank[STATUS] = "ok"
        names = [*SPEC_COLUMNS, "trial.node", *RAM_UNITS]
        self.specs = {name: layout.fields[name] for name in names if name in layout.fields}

    def values(self, cells: list[str], line: int) -> list[Any]:
        """The fields of a `Trial` from `repeat` on. A list is twice as quick to make and stage."""
        values = self._blank.copy()
        for place, column, parse in self._present:
            values[place] = parse(cells[column], line, column)
        for mark in self._layout.failure_marks:
            if values[STATUS] == "ok" and mark.applies(cells):
                values[STATUS] = mark.status
                self.marked += 1
        if self._failed and (marks := self._marking_failure(cells, line)):
            cells = ["" if column in marks else cell for column, cell in enumerate(cells)]
            values[STATUS] = "failed" if values[STATUS] == "ok" else values[STATUS]
            for place, column, _ in self._present:
                values[place] = None if column in marks else values[place]
        values[TIME] = self._time(cells, line, values[STATUS])
        found = {}
        if self._metrics:
            found = {
                name: number
                for name, column in self._metrics.items()
                if (number := self._real(cells[column], line, column)) is not None
            }
            values[METRICS] = json.dumps(found)
        if values[STATUS] == "ok" and self._is_plain:
            for name, number in found.items():
                self.extremes[name].add(number)
        if "trial.disturbed" in self._fields and not values[DISTURBANCE]:
            values[DISTURBANCE] = _DISTURBANCES[self.truth(cells, line, "trial.disturbed")]
        return values

    def trials(self, cells: list[str], line: int, values: list[Any]) -> list[list[Any]]:
        """Those that a summary stands for. Only the first has its other measurements."""
        spread = self._layout.spread
        if not spread or values[STATUS] != "ok" or values[TIME] is None:
            return [values]
        deviation = self._real(cells[spread.deviation], line, spread.deviation)
        if deviation and deviation < 0:
            raise self._table.error(line, f"{self._table.header[spread.deviation]} is negative")
        scale = spread.per_second or self._per_second(cells, line)
        scale = 100 / values[TIME] if spread.is_percent else scale
        count = self._whole(cells[spread.count], line, spread.count)
        times = stand_ins(values[TIME], deviation and deviation / scale, count)
        if len(times) == 1:
            return [values]
        values[REPEAT], values[_WARNING] = None, STAND_IN
        bare = [
            None if name in MEASUREMENTS else each
            for name, each in zip(VALUES, values, strict=True)
        ]
        bare[METRICS] = values[METRICS] and "{}"
        trials = [values, *(bare.copy() for _ in times[1:])]
        for trial, time_s in zip(trials, times, strict=True):
            trial[TIME] = time_s
        return trials

    def _marking_failure(self, cells: list[str], line: int) -> set[int]:
        return {
            column
            for column in self._watched.values()
            if self._real(cells[column], line, column) in self._failed
        }

    def is_blank(self, cells: list[str], values: list[Any]) -> bool:
        """Whether a row is ok and yet holds no measurement, like a row of units."""
        if not self._is_plain or values[TIME] is not None or values[STATUS] != "ok":
            return False
        return all(cells[column].strip().lower() in MISSING for column in self._watched.values())

    def machine_specs(self, cells: list[str], line: int) -> dict[str, Any]:
        specs = {}
        for name, column in self.specs.items():
            key, text = name.rpartition(".")[2], cells[column]
            if name in RAM_UNITS:
                key, value = "ram_bytes", self._real(text, line, column)
                value = value and self._bounded(value * RAM_UNITS[name], line, column)
            else:
                value = self._parsers[SPEC_COLUMNS.get(name, str)](text, line, column)
            if value is not None:
                specs[key] = value
        return specs

    def truth(self, cells: list[str], line: int, name: str) -> bool | None:
        column = self._fields.get(name)
        return None if column is None else self._truth(cells[column], line, column)

    def _truth(self, text: str, line: int, column: int) -> bool | None:
        if (key := text.strip().lower()) not in _TRUTHS:
            name = self._table.header[column]
            raise self._table.error(line, f"{name} is '{text}'; expected True or False")
        return _TRUTHS[key]

    def _time(self, cells: list[str], line: int, status: str) -> float | None:
        if (column := self._fields.get("time_s")) is None:
            return None
        text = cells[column]
        if (status != "ok" or self._may_lack_times) and text.strip().lower() in MISSING:
            return None
        number = self._table.number(text, line, column)
        if number <= 0 and status != "ok":
            return 0.0 if number == 0 and self._table.verbatim else None
        if number <= 0:
            problem = f"{self._table.header[column]} is {text}; a time must be above zero"
            fix = f"If that stands for a failure, add --failed={number:g}"
            raise self._table.error(line, f"{problem}. {fix}")
        self.has_times |= status == "ok" or not self._is_plain
        if status == "ok" and self._is_plain:
            self.extremes["time_s"].add(number)
        return number / self._per_second(cells, line)

    def _per_second(self, cells: list[str], line: int) -> float:
        if (column := self._layout.unit) is None:
            return self._layout.per_second
        if scale := per_second(cells[column]):
            return scale
        fix = "expected ns, us, ms or s"
        if is_rate(cells[column]):
            fix = "that is a throughput, so name its column with --maximize"
        raise self._table.error(line, f"{self._table.header[column]} is '{cells[column]}'; {fix}")

    def _status(self, text: str, line: int, column: int) -> str:
        if (status := _STATUSES.get(text.strip().lower())) is None:
            raise self._table.error(line, f"status is '{text}'; expected ok, failed or timeout")
        return status

    def _text(self, text: str, line: int, column: int) -> Any:
        return text or None

    def _real(self, text: str, line: int, column: int) -> Any:
        if text.isdecimal() and len(text) < 16:
            return int(text)
        if text.strip().lower() in MISSING:
            return None
        return self._table.number(text, line, column)

    def _whole(self, text: str, line: int, column: int) -> int | None:
        if (number := self._real(text, line, column)) is None or type(number) is int:
            return number
        if number % 1:
            name = self._table.header[column]
            raise self._table.error(line, f"{name} is {text}; expected a whole number")
        return self._bounded(number, line, column)

    def _bounded(self, number: float, line: int, column: int) -> int:
        if abs(number) >= 2**63:
            raise self._table.error(line, f"{self._table.header[column]} is too large")
        return round(number)
