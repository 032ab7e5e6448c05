"""Reads and checks a whole file, and parks its trials on disk until the store can take them."""

import marshal
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import IO, Any

from harness.errors import InputError
from harness.formats.tables import Table
from harness.importing.layout import Layout, read_layout
from harness.importing.request import Request
from harness.importing.values import RowReader

_BATCH = 5000
_MOST_STRETCHES = 2000
_SUMMARY_ROWS = frozenset(("total", "grand total", "sum", "average", "mean", "median"))
_COMMA_DECIMAL = re.compile(r"[-+]?\d+,\d+")

Staged = tuple[int, int, list[Any]]
"""A trial's place in `Part.groups`, its place in `Part.settings`, and its values."""


@dataclass(frozen=True)
class Group:
    """The machine, as some rows describe it."""

    machine: str
    specs: dict[str, Any]
    is_current: bool
    place: str


@dataclass(frozen=True, slots=True)
class Setting:
    """A configuration, as some rows describe it."""

    levels: tuple[str, ...]
    workload: str
    is_current: bool


class Part:
    """The rows of one benchmark."""

    def __init__(self, table: Table, request: Request, layout: Layout, spool: IO[bytes]) -> None:
        self.layout = layout
        self.groups: list[Group] = []
        self.settings: list[Setting] = []
        self.count = 0
        self._table, self._request, self._spool = table, request, spool
        self._reader = RowReader(table, layout, request.time_unit)
        self._group_key = self._getter("machine", "trial.current", *self._reader.specs)
        self._setting_key = self._getter("trial.workload", "trial.current", *layout.options)
        self._group_ids: dict[object, int] = {}
        self._setting_ids: dict[object, int] = {}
        self._batch: list[Staged] = []
        self._extents: list[tuple[int, int]] = []
        has_commas = table.decimal_mark(layout.fields["time_s"]) == ","
        self._with_decimal_commas = {
            column
            for column in layout.options.values()
            if has_commas and not table.has_lists(column)
        }

    def __iter__(self) -> Iterator[Staged]:
        for start, size in self._extents:
            self._spool.seek(start)
            yield from marshal.loads(self._spool.read(size))
        yield from self._batch

    def add(self, cells: list[str], line: int) -> None:
        if (group := self._group_ids.get(key := self._group_key(cells))) is None:
            # A store lists trials group by group, so an export keeps its order
            # only if a machine that comes up again opens a new group.
            if self._table.verbatim and len(self.groups) < _MOST_STRETCHES:
                self._group_ids.clear()
            group = self._group_ids[key] = len(self.groups)
            self.groups.append(self._group(cells, line))
        if (setting := self._setting_ids.get(key := self._setting_key(cells))) is None:
            setting = self._setting_ids[key] = len(self.settings)
            self.settings.append(self._setting(cells, self.groups[group].is_current))
        self._batch.append((group, setting, self._reader.values(cells, line)))
        self.count += 1
        if len(self._batch) == _BATCH:
            start = self._spool.tell()
            self._extents.append((start, self._spool.write(marshal.dumps(self._batch))))
            self._batch = []

    def _getter(self, *names: str) -> Callable[[list[str]], object]:
        known = self.layout.fields | self.layout.options
        columns = [known[name] for name in names if name in known]
        return itemgetter(*columns) if columns else lambda cells: ()

    def _group(self, cells: list[str], line: int) -> Group:
        fields = self.layout.fields
        machine = self._request.machine or cells[fields["machine"]]
        if not machine.strip():
            raise self._table.error(line, "the machine is empty; fill it in, or remove the row")
        is_vouched = (
            self._table.verbatim or self._request.machine or machine in self._request.renames
        )
        if machine.lower().rstrip(":") in _SUMMARY_ROWS and not is_vouched:
            fix = f"remove the row, or, if it is a machine, pass --rename '{machine}={machine}'"
            raise self._table.error(line, f"'{machine}' looks like a summary, not a trial; {fix}")
        return Group(
            machine=self._request.renames.get(machine, machine),
            specs=self._reader.machine_specs(cells, line),
            is_current=self._reader.truth(cells, line, "trial.current") is not False,
            place=self._table.place(line),
        )

    def _setting(self, cells: list[str], is_current: bool) -> Setting:
        levels = [
            cells[column].replace(",", ".")
            if column in self._with_decimal_commas and _COMMA_DECIMAL.fullmatch(cells[column])
            else cells[column]
            for column in self.layout.options.values()
        ]
        column = self.layout.fields.get("trial.workload")
        return Setting(tuple(levels), "" if column is None else cells[column], is_current)


def stage(table: Table, request: Request, spool: IO[bytes]) -> dict[str, Part]:
    """The parts of a file by the name in its `benchmark` column, or under an empty name."""
    declaring = [table.find("export.options"), table.find("export.metrics")]
    table.verbatim = declaring[0] is not None
    if not table.verbatim:
        layout = read_layout(table, request, ("", ""))
        needed = [layout.fields.get("machine", 0), layout.fields["time_s"]]
        table.least_cells = (
            max(*needed, *layout.options.values(), layout.fields.get("status", 0)) + 1
        )
        naming = layout.fields.get("benchmark")
    else:
        naming = table.find(request.columns.get("benchmark", "benchmark"))
    describing = [column for column in (naming, *declaring) if column is not None]
    key_of = itemgetter(*describing) if describing else lambda cells: ()
    parts: dict[str, Part] = {}
    by_key: dict[object, Part] = {}
    for line, cells in table:
        if not any(cells):
            continue
        if (part := by_key.get(key := key_of(cells))) is None:
            name, options, metrics = _cells(cells, [naming, *declaring])
            if naming is not None and not name.strip():
                raise table.error(line, "the benchmark is empty; fill it in, or remove the row")
            layout = read_layout(table, request, (options, metrics))
            part = by_key[key] = parts.setdefault(name, Part(table, request, layout, spool))
            if part.layout != layout:
                raise table.error(line, f"{name} has other options or metrics than in earlier rows")
        part.add(cells, line)
    if not parts:
        raise InputError(f"{table.path} has a header but no rows")
    return parts


def _cells(cells: list[str], columns: Sequence[int | None]) -> list[str]:
    return ["" if column is None else cells[column] for column in columns]
