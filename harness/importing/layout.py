"""Decides what each column of a file holds."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

from harness.columns import RESERVED
from harness.errors import InputError
from harness.formats.tables import Table
from harness.importing.request import Request
from harness.store.table import column_names

RAM_UNITS = {"ram_bytes": 1, "ram_kib": 2**10, "ram_mib": 2**20, "ram_gib": 2**30}
_FIELDS = column_names((), ())
_OWN_PREFIXES = ("trial.", "spec.", "export.")
_ROW_NUMBERS = re.compile(r"|Unnamed: \d+")


@dataclass(frozen=True)
class Layout:
    """Column numbers by name."""

    fields: dict[str, int]
    options: dict[str, int]
    metrics: dict[str, int]


def read_layout(table: Table, request: Request, declared: tuple[str, str]) -> Layout:
    """`declared` is a row's `export.options` and `export.metrics`, or empty texts."""
    options = _chosen(table, request.options, declared[0], "--options")
    metrics = _chosen(table, request.metrics, declared[1], "--metrics") or {}
    # A measurement with a column of its own is a metric without being named as one.
    for name in ("user_s", "system_s", "max_rss_bytes"):
        if name in metrics and metrics[name] == table.find(name):
            del metrics[name]
    fields = _fields(table, request, {*(options or {}).values(), *metrics.values()})
    if options is None:
        options = _remaining(table, {*fields.values(), *metrics.values()})
    uses: dict[int, str] = {}
    for kind, columns in ("", fields), ("an option", options), ("a metric", metrics):
        for name, index in columns.items():
            if kind and (name in RESERVED or name.startswith(_OWN_PREFIXES)):
                raise InputError(
                    f"'{name}' is a reserved name; to take it as {kind}, write NEW_NAME={name}"
                )
            if (other := uses.setdefault(index, kind or name)) != (kind or name):
                column = table.header[index]
                raise InputError(f"column '{column}' cannot be both {other} and {kind or name}")
    for name in options.keys() & metrics.keys():
        raise InputError(f"'{name}' cannot name both an option and a metric")
    return Layout(fields, options, metrics)


def _chosen(
    table: Table, typed: list[str] | None, declared: str, flag: str
) -> dict[str, int] | None:
    if typed is not None:
        pairs = (
            text.split("=", 1) if "=" in text and table.find(text) is None else (text, text)
            for text in typed
        )
        return {name: table.column(column, f"Check {flag}") for name, column in pairs}
    if not declared:
        return None
    try:
        names = json.loads(declared)
    except ValueError:
        names = None
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InputError(f"{table.path}: {declared} is no list of columns; name them with {flag}")
    return {name: table.column(name, f"Name the others with {flag}") for name in names}


def _fields(table: Table, request: Request, taken: set[int]) -> dict[str, int]:
    for name in request.columns.keys() - {*_FIELDS, *RAM_UNITS}:
        known = ", ".join([*(each for each in _FIELDS if "." not in each), *list(RAM_UNITS)[1:]])
        raise InputError(f"--column cannot set '{name}'; it sets {known}, and spec.* or trial.*")
    fields = {name: table.column(column) for name, column in request.columns.items()}
    taken = taken | set(fields.values())
    for name in _FIELDS:
        if name not in fields and (index := table.find(name)) is not None and index not in taken:
            fields[name] = index
    if "time_s" not in fields:
        fields["time_s"] = table.column("time_s", "Name the times with --time-column")
    if request.machine is None and "machine" not in fields:
        fix = "Name the machine with --machine, or its column with --machine-column"
        fields["machine"] = table.column("machine", fix)
    elif request.machine is not None and "machine" in fields:
        raise InputError(
            f"{table.path} names its machines itself; in place of --machine, use --rename OLD=NEW"
        )
    return fields


def _remaining(table: Table, taken: Iterable[int]) -> dict[str, int]:
    options: dict[str, int] = {}
    for index in sorted(set(range(len(table.header))).difference(taken)):
        name = table.header[index]
        is_own = name.lower() in RESERVED or name.lower().startswith(_OWN_PREFIXES)
        if is_own or _ROW_NUMBERS.fullmatch(name):
            continue
        if options.setdefault(name, index) != index:
            raise InputError(
                f"{table.path} has two columns named '{name}'; rename one, "
                "or name the columns that are options with --options"
            )
    return options
