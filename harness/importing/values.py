"""Reads the cells of one row as a trial's values. A bad one is refused with its row."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from harness.columns import FURTHER_SPECS, SPECS
from harness.formats.tables import Table
from harness.importing.layout import RAM_UNITS, Layout

PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_MISSING = frozenset(("", "-", "na", "n/a", "#n/a", "nan", "null", "none"))
_STATUSES = {"": "ok", "ok": "ok", "failed": "failed", "timeout": "timeout"}
_TRUTHS = {"true": True, "1": True, "false": False, "0": False, "": None}

Parse = Callable[[str, int, int], Any]
"""From a cell's text, its line and its column."""


class Values(NamedTuple):
    """The fields of a stored trial from its repeat on, in the store's order."""

    repeat: int | None
    status: str
    time_s: float | None
    user_s: float | None
    system_s: float | None
    max_rss_bytes: int | None
    metrics: str | None
    started_at: str | None
    exit_code: int | None
    error: str | None
    disturbance: str | None
    environment_size: int | None
    aslr: str | None


STATUS, TIME, METRICS, STARTED_AT, DISTURBANCE = map(
    Values._fields.index, ("status", "time_s", "metrics", "started_at", "disturbance")
)


class RowReader:
    def __init__(self, table: Table, layout: Layout, time_unit: str) -> None:
        self._table, self._fields, self._metrics = table, layout.fields, layout.metrics
        self._per_second = PER_SECOND[time_unit]
        parsers: dict[str, Parse] = {
            **dict.fromkeys(("repeat", "max_rss_bytes"), self._whole),
            **dict.fromkeys(("trial.exit_code", "trial.environment_size"), self._whole),
            **dict.fromkeys(("user_s", "system_s"), self._real),
            **dict.fromkeys(("started_at", "trial.error", "trial.disturbance"), self._text),
            "trial.aslr": self._text,
            "status": self._status,
        }
        self._present = [
            (Values._fields.index(name.removeprefix("trial.")), layout.fields[name], parse)
            for name, parse in parsers.items()
            if name in layout.fields
        ]
        self._blank: list[Any] = [None, "ok", *[None] * (len(Values._fields) - 2)]
        names = [*SPECS, *(f"spec.{name}" for name in FURTHER_SPECS), "trial.node", *RAM_UNITS]
        self.specs = {name: layout.fields[name] for name in names if name in layout.fields}

    def values(self, cells: list[str], line: int) -> list[Any]:
        """In the order of `Values`; a plain list is twice as quick to make and to stage."""
        values = self._blank.copy()
        for place, column, parse in self._present:
            values[place] = parse(cells[column], line, column)
        values[TIME] = self._time(cells, line, values[STATUS])
        if self._metrics:
            found = {
                name: number
                for name, column in self._metrics.items()
                if (number := self._real(cells[column], line, column)) is not None
            }
            values[METRICS] = json.dumps(found)
        if "trial.disturbed" in self._fields and not values[DISTURBANCE]:
            disturbed = self.truth(cells, line, "trial.disturbed")
            values[DISTURBANCE] = None if disturbed is None else "disturbed" * disturbed
        return values

    def machine_specs(self, cells: list[str], line: int) -> dict[str, Any]:
        specs = {}
        for name, column in self.specs.items():
            key, text = name.rpartition(".")[2], cells[column]
            if name in RAM_UNITS:
                key, value = "ram_bytes", self._real(text, line, column)
                value = value and self._bounded(value * RAM_UNITS[name], line, column)
            elif key in ("cpus", "physical_cores") or key.endswith("_bytes"):
                value = self._whole(text, line, column)
            else:
                value = (self._real if key == "cpu_mhz" else self._text)(text, line, column)
            if value is not None:
                specs[key] = value
        return specs

    def truth(self, cells: list[str], line: int, name: str) -> bool | None:
        text = cells[self._fields[name]] if name in self._fields else ""
        if (key := text.strip().lower()) not in _TRUTHS:
            raise self._table.error(line, f"{name} is '{text}'; expected True or False")
        return _TRUTHS[key]

    def _time(self, cells: list[str], line: int, status: str) -> float | None:
        text = cells[column := self._fields["time_s"]]
        if status != "ok" and text.strip().lower() in _MISSING:
            return None
        time_s = self._table.number(text, line, column) / self._per_second
        if time_s < 0 or (time_s == 0 and status == "ok"):
            name = self._table.header[column]
            raise self._table.error(line, f"{name} is {text}; a time must be above zero")
        return time_s

    def _status(self, text: str, line: int, column: int) -> str:
        if (status := _STATUSES.get(text.strip().lower())) is None:
            raise self._table.error(line, f"status is '{text}'; expected ok, failed or timeout")
        return status

    def _text(self, text: str, line: int, column: int) -> Any:
        return text or None

    def _real(self, text: str, line: int, column: int) -> Any:
        if text.isdecimal() and len(text) < 16:
            return int(text)
        if text.strip().lower() in _MISSING:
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
