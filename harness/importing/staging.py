"""Reads and checks a whole file, and parks its trials on disk until the store can take them."""

import marshal
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from operator import itemgetter
from typing import IO, Any

from harness.benchmark.columns import EXPORT_COLUMNS, REVISION_COLUMN
from harness.errors import InputError
from harness.formats.dates import timestamp
from harness.formats.numbers import readings
from harness.formats.tables import TextTable
from harness.formats.tools.table import ToolTable
from harness.importing.declared import Declared, read_declared, read_revision
from harness.importing.doubts import column_doubts, row_doubts
from harness.importing.layout import FileLayout, read_layout
from harness.importing.request import ImportRequest
from harness.importing.values import STARTED_AT, RowReader
from harness.text import counted, some

_BATCH = 5000
_MOST_STRETCHES = 2000
_SUMMARY_ROWS = frozenset(("total", "grand total", "sum", "average", "mean", "median"))
_COMMA_DECIMAL = re.compile(r"[-+]?\d+,\d+")

Staged = tuple[int, int, list[Any]]
"""A trial's place in `StagedRows.groups`, its place in `StagedRows.settings`, and its values."""


Occasion = tuple[str, str]
"""A revision and a day."""


@dataclass(frozen=True)
class StagedMachine:
    """The machine, as some rows describe it."""

    machine: str
    specs: dict[str, Any]
    is_current: bool
    place: str
    occasion: Occasion
    """Of its first row."""
    is_dated: bool
    """Whether its rows are part of a history that another tool has measured."""


@dataclass(frozen=True, slots=True)
class Setting:
    """A configuration, as some rows describe it."""

    levels: tuple[str, ...]
    workload: str
    is_current: bool


class StagedRows:
    """The rows of one benchmark."""

    def __init__(
        self, table: TextTable, request: ImportRequest, layout: FileLayout, spool: IO[bytes]
    ) -> None:
        self.layout, self.path, self.is_export = layout, table.path, table.verbatim
        self.revision_dates: dict[str, dict[str, str]] = {}
        self.places = {name: at for at, name in enumerate(layout.declared.revisions or ())}
        """Of the revisions in an export, from the oldest."""
        self._about_revision = table.find(REVISION_COLUMN)
        self.groups: list[StagedMachine] = []
        self.settings: list[Setting] = []
        self.count = 0
        self._table, self._request, self._spool = table, request, spool
        self.options = [*layout.options, *request.labels]
        self.tool = table if isinstance(table, ToolTable) else None
        self._is_plain = not self.tool and not table.verbatim
        is_timed = not request.objective or request.objective.metric == "time_s"
        self._reader = RowReader(table, layout, self._is_plain, is_timed, request.failed)
        self._skipped = self._rows = 0
        self._bad_date: tuple[int, str] | None = None
        self._has_dates = "revision" in self.options and "started_at" in layout.fields
        self._has_dates &= layout.declared.revisions is None and self._about_revision is None
        for source in dict.fromkeys(each.source for each in self.tool.results) if self.tool else ():
            if date := timestamp(source.committed):
                revision = request.labels.get("revision", source.revision)
                self.revision_dates[revision] = {"committed": date}
        self._blank_lines: list[int] = []
        self._group_key = self._getter("machine", "trial.current", *self._reader.specs)
        self._setting_key = self._getter("trial.workload", "trial.current", *layout.options)
        self._group_ids: dict[object, int] = {}
        self._setting_ids: dict[object, int] = {}
        self._batch: list[Staged] = []
        self._extents: list[tuple[int, int]] = []
        has_commas = table.decimal_mark(_measured_column(layout)) == ","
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

    def measured(self) -> list[str]:
        """What can be the objective, the likeliest first."""
        return [name for name in self.layout.measured if name != "time_s" or self._reader.has_times]

    def notes(self) -> Iterator[str]:
        """Warnings about how the rows were read."""
        layout, header = self.layout, self._table.header
        yield from (*self._table.notes, *layout.notes)
        if self._skipped:
            yield f"left out {counted(self._skipped, 'row')}, as --skip says"
        if layout.spread:
            columns = f"{header[layout.spread.deviation]} and {header[layout.spread.count]}"
            yield f"going by {columns}, each row is stored as a few trials of the same weight"
        if (
            self.tool
            and "revision" in layout.options
            and any(each.source.is_dirty for each in self.tool.results)
        ):
            yield (
                "a file was measured with uncommitted changes. All such files of one commit count "
                "as one revision, COMMIT-dirty; --set revision=NAME keeps them apart"
            )
        if lines := self._blank_lines:
            first = self._table.place(lines[0])
            yield f"left out {counted(len(lines), 'row')} with no measurement, first {first}"
        if self._reader.marked:
            marks = some(header[mark.column] for mark in layout.failure_marks)
            yield f"took {counted(self._reader.marked, 'row')} as failed, going by {marks}"
        if self.tool and len(self.settings) < len(self.tool.results) and len(self.groups) == 1:
            yield "some of the file's results have the same levels, so they count as repeats"

    def refuse_doubts(self) -> None:
        doubts, request = list[str](), self._request
        kept = [value for text in request.keep for value in readings(text).values()]
        for name, extremes in self._reader.extremes.items():
            doubts += extremes.doubts(name == "time_s", kept)
        for index, name in enumerate(self.layout.options if self._is_plain else ()):
            levels = {each.levels[index] for each in self.settings}
            doubts += row_doubts(
                name, levels, [each for each in levels if _matches(each, request.keep)]
            )
            if request.options is None and name.casefold() not in {*request.settled, "revision"}:
                first = self.layout.first_cells[name]
                doubts += column_doubts(name, levels, self._rows, list(self.layout.options), first)
        if doubts:
            raise InputError(f"{self.path}: {'. '.join(doubts[:5])}")
        if self._bad_date and "revision" in self.layout.options and len(self.revision_dates) > 1:
            line, text = self._bad_date
            fix = "write it as 2026-01-31 or 2026-01-31T12:00:00Z, or remove the column"
            raise self._table.error(line, f"revisions go by date, but '{text}' is unclear; {fix}")

    def add(self, cells: list[str], line: int) -> None:
        if (skip := self._request.skip) and any(
            _matches(cells[column], skip) for column in self.layout.options.values()
        ):
            self._skipped += 1
            return
        if self._reader.is_blank(cells, values := self._reader.values(cells, line)):
            self._blank_lines.append(line)
            return
        if (group := self._group_ids.get(key := self._group_key(cells))) is None:
            # A store lists trials group by group, so an export keeps its order
            # only if a machine that comes up again opens a new group.
            if self._table.verbatim and len(self.groups) < _MOST_STRETCHES:
                self._group_ids.clear()
            group = self._group_ids[key] = len(self.groups)
            self.groups.append(self._group(cells, line, values[STARTED_AT]))
        if (setting := self._setting_ids.get(key := self._setting_key(cells))) is None:
            setting = self._setting_ids[key] = len(self.settings)
            self.settings.append(self._setting(cells, self.groups[group].is_current))
            if self._about_revision is not None:
                self._describe(self._revision(cells), cells[self._about_revision])
        if self._has_dates and values[STARTED_AT]:
            self._note_date(self._revision(cells), values[STARTED_AT], line)
        self._rows += 1
        for trial in self._reader.trials(cells, line, values):
            self._batch.append((group, setting, trial))
            self.count += 1
        if len(self._batch) >= _BATCH:
            start = self._spool.tell()
            self._extents.append((start, self._spool.write(marshal.dumps(self._batch))))
            self._batch = []

    def _revision(self, cells: list[str]) -> str:
        column = self.layout.options.get("revision")
        return self._request.labels.get("revision", "") if column is None else cells[column]

    def _describe(self, revision: str, text: str) -> None:
        if text and revision not in self.revision_dates:
            self.places[revision], self.revision_dates[revision] = read_revision(self._table, text)

    def _note_date(self, revision: str, text: str, line: int) -> None:
        dates = self.revision_dates.setdefault(revision, {})
        if date := timestamp(text):
            dates["measured"] = min(date, dates.get("measured", date))
        else:
            self._bad_date = self._bad_date or (line, text)

    def _getter(self, *names: str) -> Callable[[list[str]], object]:
        known = self.layout.fields | self.layout.options
        columns = [known[name] for name in names if name in known]
        return itemgetter(*columns) if columns else lambda cells: ()

    def _group(self, cells: list[str], line: int, started_at: str | None) -> StagedMachine:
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
        workload, commit = _cells(cells, [fields.get("trial.workload"), fields.get("trial.commit")])
        return StagedMachine(
            machine=self._request.renames.get(machine, machine),
            specs=self._reader.machine_specs(cells, line),
            is_current=self._reader.truth(cells, line, "trial.current") is not False,
            place=self._table.place(line),
            occasion=(revision := self._revision(cells), (started_at or "")[:10]),
            is_dated=bool(revision and (started_at or commit) and not workload),
        )

    def _setting(self, cells: list[str], is_current: bool) -> Setting:
        levels = [
            cells[column].replace(",", ".")
            if column in self._with_decimal_commas and _COMMA_DECIMAL.fullmatch(cells[column])
            else cells[column]
            for column in self.layout.options.values()
        ]
        levels += self._request.labels.values()
        column = self.layout.fields.get("trial.workload")
        return Setting(tuple(levels), "" if column is None else cells[column], is_current)


def stage(table: TextTable, request: ImportRequest, spool: IO[bytes]) -> dict[str, StagedRows]:
    """The parts of a file by the name in its `benchmark` column, or under an empty name."""
    declaring = list(map(table.find, EXPORT_COLUMNS))
    table.verbatim = declaring[0] is not None
    declared = Declared()
    if isinstance(table, ToolTable):
        declared = Declared(table.options, table.metrics, better=table.better, exact=table.exact)
    if not table.verbatim:
        layout = read_layout(table, request, declared)
        needed = [layout.fields.get(name, 0) for name in ("machine", "status")]
        table.least_cells = max(*needed, _measured_column(layout), *layout.options.values()) + 1
        naming = layout.fields.get("benchmark")
    else:
        naming = table.find(request.columns.get("benchmark", "benchmark"))
    describing = [column for column in (naming, *declaring) if column is not None]
    key_of = itemgetter(*describing) if describing else lambda cells: ()
    parts: dict[str, StagedRows] = {}
    by_key: dict[object, StagedRows] = {}
    for line, cells in table:
        if not any(cells):
            continue
        if (part := by_key.get(key := key_of(cells))) is None:
            name, *texts = _cells(cells, [naming, *declaring])
            if naming is not None and not name.strip():
                raise table.error(line, "the benchmark is empty; fill it in, or remove the row")
            layout = read_layout(
                table, request, read_declared(table, texts) if any(texts) else declared
            )
            part = by_key[key] = parts.setdefault(name, StagedRows(table, request, layout, spool))
            if part.layout != layout:
                raise table.error(line, f"{name} has other options or metrics than in earlier rows")
        part.add(cells, line)
    if not parts:
        raise InputError(f"{table.path} has a header but no rows")
    if not any(part.count for part in parts.values()):
        raise InputError(f"{table.path} has no row with a measurement")
    return parts


def _matches(level: str, patterns: list[str]) -> bool:
    return any(level == each or fnmatchcase(level, each) for each in patterns)


def _measured_column(layout: FileLayout) -> int:
    return (layout.fields | layout.metrics)[layout.measured[0]]


def _cells(cells: list[str], columns: Sequence[int | None]) -> list[str]:
    return ["" if column is None else cells[column] for column in columns]
