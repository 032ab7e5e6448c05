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
from harness.importing.conventions import FailureMark, Spread
from harness.importing.declared import Declared
from harness.importing.request import ImportRequest
from harness.text import some

RAM_UNITS = {"ram_bytes": 1, "ram_kib": 2**10, "ram_mib": 2**20, "ram_gib": 2**30}
_FIELDS = column_types()
_OF_SPREAD = ("stddev", "count")
_OWN_PREFIXES = ("trial.", "spec.", "export.")
_TICKS = re.compile(r"[\W_](cycles|ticks|clocks|jiffies|instructions)\W*$", re.IGNORECASE)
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
    per_second: float = 1.0
    unit: int | None = None
    """The column with each row's unit of time, which takes the place of `per_second`."""
    spread: Spread | None = None
    failure_marks: list[FailureMark] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    first_cells: dict[str, list[str]] = field(default_factory=dict)
    """Of each option, in a plain table."""


def read_layout(table: TextTable, request: ImportRequest, declared: Declared) -> FileLayout:
    is_plain = not table.verbatim and not isinstance(table, ToolTable)
    options = _chosen(table, request.options, declared.options, "--options")
    metrics = _chosen(table, request.metrics, declared.metrics, "--metrics") or {}
    if request.metrics is None:  # --time-column may pick one of them
        picked = set(map(table.find, request.columns.values()))
        metrics = {name: at for name, at in metrics.items() if at not in picked}
    if isinstance(table, ToolTable):
        options = _tool_options(table, request, options or {})
    wanted = request.objective.metric if request.objective else "time_s"
    if wanted != "time_s" and wanted not in metrics:
        metrics[wanted] = table.column(wanted, "Check --maximize or --minimize")
    measured = list(metrics)
    # A measurement with a column of its own is a metric without being named as one.
    for name in MEASUREMENTS:
        if name in metrics and metrics[name] == table.find(name):
            del metrics[name]
    fields = _fields(table, request, {*(options or {}).values(), *metrics.values()})
    if "time_s" in fields:
        measured.insert(0, "time_s")
    elif not measured:
        fix = "Name the times with --time-column, or another measurement with --metrics"
        table.column("time_s", fix)
    layout = FileLayout(fields, options or {}, metrics, declared, measured)
    taken = {*fields.values(), *metrics.values(), *layout.options.values()}
    free = [column for column in range(len(table.header)) if column not in taken]
    if is_plain:
        free = _follow_conventions(table, request, layout, free)
    elif request.time_unit not in (None, "s"):
        raise InputError(f"{table.path} states its unit of time; leave --time-unit out")
    if options is None:
        layout.options = _remaining(table, layout, free)
    if is_plain:
        _name_revision(table, request, layout)
        layout.first_cells = {name: table.sample(at) for name, at in layout.options.items()}
    _check_names(table, request, layout)
    return layout


def _follow_conventions(
    table: TextTable, request: ImportRequest, layout: FileLayout, free: list[int]
) -> list[int]:
    """Returns the columns that are still free."""
    if "status" not in layout.fields:
        codes = [column for name, column in layout.fields.items() if name == "trial.exit_code"]
        unsettled = [each for each in free if table.header[each].casefold() not in request.settled]
        layout.failure_marks = [
            *conventions.failure_marks(table, unsettled),
            *(FailureMark(column, (), "failed") for column in codes),
        ]
    if (time := layout.fields.get("time_s")) is not None:
        layout.unit = conventions.unit_column(table, time, free)
        named = unit_in(table.header[time])
        layout.per_second = PER_SECOND[request.time_unit or named or "s"]
        if named and per_second(named) != layout.per_second:
            layout.notes.append(
                f"read {table.header[time]} in {request.time_unit}, as --time-unit says, "
                f"though its name says {named}"
            )
        if not request.time_unit and _TICKS.search(name := table.header[time]):
            raise InputError(
                f"{table.path}: {name} is in no unit of time; import it with --metrics, or give "
                "its unit with --time-unit"
            )
        if not request.time_unit and layout.unit is None and _MIN.search(table.header[time]):
            raise InputError(
                f"{table.path}: {table.header[time]} may be in minutes, or the least of several "
                "times; give its unit with --time-unit, as in --time-unit min"
            )
    used = {layout.unit, *(mark.column for mark in layout.failure_marks)}
    free = [column for column in free if column not in used]
    unsettled = [each for each in free if table.header[each].casefold() not in request.settled]
    used.update(counters := conventions.repeat_counters(table, unsettled))
    if counters:
        layout.notes.append(
            f"took {table.header[counters[0]]} as a count of repeats. "
            "If it is an option, name it in --options"
        )
    if (
        "started_at" not in layout.fields
        and (date := conventions.date_column(table, unsettled)) is not None
    ):
        layout.fields["started_at"] = date
        used.add(date)
    if time is not None and (
        spread := _spread(table, request, layout, [each for each in free if each not in used])
    ):
        layout.spread = spread
        used.update((spread.deviation, spread.count))
    return [column for column in free if column not in used]


def _spread(
    table: TextTable, request: ImportRequest, layout: FileLayout, free: list[int]
) -> Spread | None:
    deviation, count = (
        table.column(request.columns[name]) if name in request.columns else None
        for name in _OF_SPREAD
    )
    if deviation is None:
        unsettled = [each for each in free if table.header[each].casefold() not in request.settled]
        deviation = conventions.deviation_column(table, layout.fields["time_s"], unsettled)
    if deviation is None and count is not None:
        raise InputError("--column count needs a standard deviation; add --column stddev=COLUMN")
    if deviation is None:
        return None
    if count is None:
        others = {deviation, *conventions.statistics_columns(table, free)}
        keys = [each for each in free if each not in others]
        unsettled = [each for each in keys if table.header[each].casefold() not in request.settled]
        keys += [at for name, at in layout.fields.items() if name in ("machine", "benchmark")]
        found = conventions.count_columns(table, unsettled, [*keys, *layout.options.values()])
        sure = [each for each in found if table.header[each].lower() not in ("n", "iterations")]
        if len(sure) != 1 and found and request.options is None:
            name = table.header[found[0]]
            raise InputError(
                f"{table.path}: {name} may count the trials behind each mean. If so, add "
                f"--column count={name}; if it is an option, name all options with --options"
            )
        if len(sure) != 1:
            return None
        count = sure[0]
    name = table.header[deviation]
    return Spread(deviation, count, per_second(unit_in(name) or ""), "%" in name)


def _tool_options(
    table: ToolTable, request: ImportRequest, options: dict[str, int]
) -> dict[str, int]:
    """The file's own commit is its revision, unless --set names another."""
    fields = set(map(table.find, request.columns.values())) if request.options is None else ()
    options = {name: at for name, at in options.items() if at not in fields}
    if table.has_commit and "revision" in request.labels:
        options.pop("revision", None)
    elif table.has_commit and (column := table.column("revision")) not in options.values():
        options["revision"] = column
    return options


def _name_revision(table: TextTable, request: ImportRequest, layout: FileLayout) -> None:
    """A column `commit` is the trials' commit, and their revision unless they have another."""
    names = {name: "revision" for name in layout.options if name.casefold() == "revision"}
    commit = next((n for n, at in layout.options.items() if conventions.is_commit(table, at)), "")
    is_free = request.options is None and commit.casefold() not in request.settled
    if commit and is_free and "trial.commit" not in layout.fields:
        layout.fields["trial.commit"] = layout.options[commit]
        if names or "revision" in request.labels:
            del layout.options[commit]
        else:
            names[commit] = "revision"
    if len(names) == 1:
        layout.options = {names.get(name, name): at for name, at in layout.options.items()}


def _check_names(table: TextTable, request: ImportRequest, layout: FileLayout) -> None:
    uses: dict[int, str] = {}
    fields = {name: at for name, at in layout.fields.items() if name != "trial.commit"}
    kinds = ("", fields), ("an option", layout.options), ("a metric", layout.metrics)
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


def _fields(table: TextTable, request: ImportRequest, taken: set[int]) -> dict[str, int]:
    for name in request.columns.keys() - {*_FIELDS, *RAM_UNITS, *_OF_SPREAD}:
        names = ", ".join(
            [*(each for each in _FIELDS if "." not in each), *list(RAM_UNITS)[1:], *_OF_SPREAD]
        )
        raise InputError(f"--column cannot set '{name}'; it sets {names}, and spec.* or trial.*")
    fields = {
        name: table.column(column)
        for name, column in request.columns.items()
        if name not in _OF_SPREAD
    }
    taken = taken | set(fields.values())
    for name in _FIELDS:
        if name not in fields and (index := table.find(name)) is not None and index not in taken:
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
        if options.setdefault(name, index) != index:
            raise InputError(
                f"{table.path} has two columns named '{name}'; rename one, "
                "or name the columns that are options with --options"
            )
    return options
