"""Writes a row per trial, streaming, so that memory does not grow with the store."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from types import NoneType
from typing import IO, Any

from pydantic_core import to_json

from harness.errors import InputError
from harness.formats.cells import are_plain, csv_cell
from harness.store.table import Columns, Table, column_names

_BATCHES_IN_ROW_GROUP = 40


class Export:
    """The rows of one or more benchmarks, under the union of their columns."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self._tables = tables
        self.options = list(dict.fromkeys(name for table in tables for name in table.options))
        self.metrics = list(dict.fromkeys(name for table in tables for name in table.metrics))
        for name in set(self.options) & set(self.metrics):
            raise InputError(f"'{name}' is an option here and a metric there; name one with -b")
        self.names = [*column_names(self.options, self.metrics), "export.options", "export.metrics"]
        self.count = 0

    def __iter__(self) -> Iterator[Columns]:
        for table in self._tables:
            for columns in table:
                count = len(columns["machine"])
                self.count += count
                columns["export.options"] = [_listed(table.options)] * count
                columns["export.metrics"] = [_listed(table.metrics)] * count
                yield {name: columns.get(name) or [None] * count for name in self.names}


def _listed(names: list[str]) -> str:
    return json.dumps(names, ensure_ascii=False, separators=(",", ":"))


def _joined(
    columns: Columns, label: Callable[[str], str], encode: Callable[[Any], str], between: str
) -> str:
    """Cells with commas between them, and rows with `between`."""
    # Fixed text and varying cells take turns, so what all rows share is encoded once.
    row: list[str] = [""]
    varying: list[Iterable[str]] = []
    for name, column in columns.items():
        row[-1] += label(name)
        if column[0] == column[-1] and column.count(column[0]) == len(column):
            row[-1] += encode(column[0]) + ","
        else:
            row += ["", ","]
            varying.append(_cells(column, encode))
    row[-1] = row[-1].removesuffix(",") + between
    parts = row * len(columns["machine"])
    for index, cells in enumerate(varying):
        parts[2 * index + 1 :: len(row)] = cells
    parts[-1] = parts[-1].removesuffix(between)
    return "".join(parts)


def _cells(column: Sequence[Any], encode: Callable[[Any], str]) -> Iterable[str]:
    if not isinstance(column[0], str) and set(map(type, column)) <= {int, float, NoneType}:
        # It prints numbers exactly, and ten times as fast as repr.
        return to_json(column)[1:-1].decode().replace("null", encode(None)).split(",")
    distinct = set(column)
    if encode is csv_cell and are_plain(distinct):
        return column
    return map({each: encode(each) for each in distinct}.__getitem__, column)


def write_csv(export: Export, file: IO[bytes]) -> None:
    file.write((",".join(map(csv_cell, export.names)) + "\n").encode())
    for columns in export:
        file.write(_joined(columns, lambda _: "", csv_cell, "\n").encode())
        file.write(b"\n")


def _json_objects(columns: Columns, separator: str) -> bytes:
    objects = _joined(columns, lambda name: json.dumps(name) + ":", json.dumps, f"}}{separator}{{")
    return f"{{{objects}}}".encode()


def write_jsonl(export: Export, file: IO[bytes]) -> None:
    for columns in export:
        file.write(_json_objects(columns, "\n") + b"\n")


def write_json(export: Export, file: IO[bytes]) -> None:
    file.write(b"[")
    for index, columns in enumerate(export):
        file.write((b",\n" if index else b"\n") + _json_objects(columns, ",\n"))
    file.write(b"\n]\n")


def write_parquet(export: Export, file: IO[bytes]) -> None:
    import pyarrow.parquet

    from harness.store.arrow import schema_of, to_batch

    schema = schema_of(export.names, export.options, export.metrics)
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        batches = (to_batch(columns, schema) for columns in export)
        while group := list(islice(batches, _BATCHES_IN_ROW_GROUP)):
            writer.write_table(pyarrow.Table.from_batches(group))


WRITERS = {"csv": write_csv, "jsonl": write_jsonl, "json": write_json, "parquet": write_parquet}
