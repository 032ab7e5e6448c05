"""CSV. Python's `csv` cannot quote just the cells with a semicolon, and is slow with floats."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import IO, Any

from pydantic_core import to_json

from harness.benchmark.columns import Columns, ColumnTypes
from harness.formats.cells import are_plain, csv_cell


def write(types: ColumnTypes, batches: Iterable[Columns], file: IO[bytes]) -> None:
    file.write((",".join(map(csv_cell, types)) + "\n").encode())
    for batch in batches:
        columns: list[Iterable[str]] = []
        # Neighbours that are the same in every row are encoded and joined once.
        shared: list[str] = []
        for name, values in batch.items():
            if values[0] == values[-1] and values.count(values[0]) == len(values):
                if shared:
                    columns.pop()
                shared.append(csv_cell(values[0]))
                columns.append(repeat(",".join(shared), len(values)))
            else:
                shared = []
                columns.append(_cells(values, types[name]))
        file.write(("\n".join(map(",".join, zip(*columns, strict=True))) + "\n").encode())


def _cells(values: Sequence[Any], kind: type) -> Iterable[str]:
    if kind in (int, float):
        # It prints numbers exactly, and ten times as fast as repr.
        return to_json(values)[1:-1].decode().replace("null", "").split(",")
    if are_plain(values):
        return values
    return map({each: csv_cell(each) for each in set(values)}.__getitem__, values)
