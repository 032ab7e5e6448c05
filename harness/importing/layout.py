"""Decides what each column of a file holds."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from harness.benchmark.columns import MEASUREMENTS, RESERVED, column_types
from harness.errors import InputError
from harness.formats.tables import TextTable
from harness.formats.tools.table import ToolTable
from harness.formats.units import PER_SECOND, per_second, unit_in
from harness.importing import conventions
from harness.importing.conventions import FailureMark, KnownHeader
from harness.importing.declared import Declared
from harness.importing.request import ImportRequest
from harness.text import some

RAM_UNITS = {"ram_bytes": 1, "ram_kib": 2**10, "ram_mib": 2**20, "ram_gib": 2**30}
_FIELDS = column_types()
_OWN_PREFIXES = ("trial.", "spec.", "export.")
_MIN = re.compile(r"[\W_]min\W*$", re.IGNORECASE)
_ROW_NUMBERS = re.compile(r"|Unnamed: \d+")


@dataclass
class FileLayout:
    """Column numbers by name."""

    fields: dict[str, int]
    options: dict[str, int]
    metrics: dict[str, int]
    declared: Declared
    measured: list[str]
    """What can be the objective, the likeliest first: `time_s` and the metrics."""
    known: KnownHeader
    per_second: float = 1.0
    unit: int | None = None
    """The column with each row's unit of time, which takes the place of `per_second`."""
    failure_marks: list[FailureMark] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_layout(table: TextTable, request: ImportRequest, declared: Declared) -> FileLayout:
    is_plain = not table.verbatim and not isinstance(table, ToolTable)
    known = conventions.known_header(table) if is_plain else KnownHeader(has_means=False)
    options = _chosen(table, request.options, declared.options, "--options")
    metrics = _chosen(table, request.metrics, declared.metrics, "--metrics") or {}
    if request.metrics is None:  # --time-column may pick one of them
        metrics = {name: at for name, at in metrics.items() if name not in request.columns.values()}
    wanted = request.objective.metric if request.objective else "time_s"
    if wanted != "time_s" and wanted not in metrics:
        metrics[wanted] = table.column(wanted, "Check --maximize or --minimize")
    measured = list(metrics)
    # A measurement with a column of its own is a metric without being named as one.
    for name in MEASUREMENTS:
        if name in metrics and metrics[name] == table.find(name):
            del metrics[name]
    fields = _fields(table, request, {*(options or {}).values(), *metrics.values()}, known)
    if "time_s" in fields:
        measured.insert(0, "time_s")
    elif not measured:
        fix = "Name the times with --time-column, or another measurement with --metrics"
        table.column("time_s", fix)
    layout = FileLayout(fields, options or {}, metrics, declared, measured, known)
    taken = {*fields.values(), *metrics.values(), *layout.options.values()}
    free = [column for column in range(len(table.header)) if column not in taken]
    if is_plain:
        free = _follow_conventions(table, request, layout, free)
    elif request.time_unit not in (None, "s"):
        raise InputError(f"{table.path} states its unit of time; leave --time-unit out")
    if options is None:
        layout.options = _remaining(table, layout, free)
    _check_names(table, request, layout)
    return layout


def _follow_conventions(
    table: TextTable, request: ImportRequest, layout: FileLayout, free: list[int]
) -> list[int]:
    """Returns the columns that are still free."""
    if "status" not in layout.fields:
        codes = [column for name, column in layout.fields.items() if name == "trial.exit_code"]
        layout.failure_marks = [
            *conventions.failure_marks(table, free),
            *(FailureMark(column, (), "failed") for column in codes),
        ]
    if (time := layout.fields.get("time_s")) is not None:
        layout.unit = conventions.unit_column(table, time, free)
        named = unit_in(table.header[time])
        layout.per_second = PER_SECOND[request.time_unit or (named or "s").removesuffix("/op")]
        if named and per_second(named) != layout.per_second:
            layout.notes.append(
                f"read {table.header[time]} in {request.time_unit}, as --time-unit says, "
                f"though its name says {named}"
            )
        if not request.time_unit and layout.unit is None and _MIN.search(table.header[time]):
            layout.notes.append(
                f"read {table.header[time]} as the least time, in seconds. If it is in minutes, "
                "end its name with _minutes, and import under another name"
            )
    used = {layout.unit, *(mark.column for mark in layout.failure_marks)}
    used.update(map(table.find, layout.known.others))
    return [column for column in free if column not in used]


def _check_names(table: TextTable, request: ImportRequest, layout: FileLayout) -> None:
    uses: dict[int, str] = {}
    kinds = ("", layout.fields), ("an option", layout.options), ("a metric", layout.metrics)
    for kind, columns in kinds:
        for name, index in columns.items():
            if kind and _is_reserved(name):
                raise InputError(
                    f"'{name}' is a reserved name; to take it as {kind}, write NEW_NAME={name}"
                )
            if (other := uses.setdefault(index, kind or name)) != (kind or name):
                column = table.header[index]
                raise InputError(f"column '{column}' cannot be both {other} and {kind or name}")
    for name in layout.options.keys() & layout.metrics.keys():
        raise InputError(f"'{name}' cannot name both an option and a metric")
    for name in request.labels:
        if _is_reserved(name):
            fix = "use --machine" if name == "machine" else "choose another"
            raise InputError(f"--set: '{name}' is a reserved name; {fix}")
        if name.casefold() in map(str.casefold, [*layout.options, *layout.metrics]):
            raise InputError(f"--set: {table.path} has a column '{name}' of its own; leave it out")


def _is_reserved(name: str) -> bool:
    return name in RESERVED or name.startswith(_OWN_PREFIXES)


def _chosen(
    table: TextTable, typed: list[str] | None, declared: list[str] | None, flag: str
) -> dict[str, int] | None:
    if typed is not None:
        return {name: table.column(c, f"Check {flag}") for name, c in _pairs(table, typed)}
    if declared is None:
        return None
    return {name: table.column(name, f"Name the others with {flag}") for name in declared}


def _pairs(table: TextTable, typed: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Names and their columns, from lists such as `a,new=b`. A column's own commas stay in it."""

    def pair(text: str) -> tuple[str, str]:
        name, sign, column = map(str.strip, text.partition("="))
        return (name, column) if sign and table.find(text) is None else (text.strip(),) * 2

    for pieces in (text.split(",") for text in typed):
        while pieces:
            joined = {n: pair(",".join(pieces[:n])) for n in range(len(pieces), 0, -1)}
            found = (n for n, (name, column) in joined.items() if name == column or "," not in name)
            count = next((n for n in found if table.find(joined[n][1]) is not None), 1)
            if joined[count][0]:
                yield joined[count]
            del pieces[:count]


def _fields(
    table: TextTable, request: ImportRequest, taken: set[int], known: KnownHeader
) -> dict[str, int]:
    for name in request.columns.keys() - {*_FIELDS, *RAM_UNITS}:
        names = ", ".join([*(each for each in _FIELDS if "." not in each), *list(RAM_UNITS)[1:]])
        raise InputError(f"--column cannot set '{name}'; it sets {names}, and spec.* or trial.*")
    fields = {name: table.column(column) for name, column in request.columns.items()}
    taken = taken | set(fields.values())
    for name, column in [*zip(_FIELDS, _FIELDS, strict=True), ("time_s", known.time or "time_s")]:
        if name not in fields and (index := table.find(column)) is not None and index not in taken:
            fields[name] = index
    if request.machine is None and "machine" not in fields:
        if isinstance(table, ToolTable):
            raise InputError(f"{table.path} does not name its machine; name it with --machine")
        fix = "Name the machine with --machine, or its column with --machine-column"
        fields["machine"] = table.column("machine", fix)
    elif request.machine is not None and "machine" in fields and not isinstance(table, ToolTable):
        raise InputError(
            f"{table.path} names its machines itself; in place of --machine, use --rename OLD=NEW"
        )
    return fields


def _remaining(table: TextTable, layout: FileLayout, free: list[int]) -> dict[str, int]:
    if statistics := conventions.statistics_columns(table, free):
        layout.notes.append(
            f"left out {some([table.header[each] for each in statistics], 10)}, as statistics of "
            "the measurements. To keep one, name it with --metrics or --options"
        )
    options: dict[str, int] = {}
    for index in free:
        name = table.header[index]
        if index in statistics or _is_reserved(name.lower()) or _ROW_NUMBERS.fullmatch(name):
            continue
        short = re.sub(f"^{layout.known.prefix}", "", name, flags=re.IGNORECASE)
        if not _is_reserved(short.lower()) and short not in table.header:
            name = short
        if options.setdefault(name, index) != index:
            raise InputError(
                f"{table.path} has two columns named '{name}'; rename one, "
                "or name the columns that are options with --options"
            )
    return options
