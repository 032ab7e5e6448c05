"""A JSON object on each line."""

from collections.abc import Iterable, Iterator
from typing import IO

from pydantic_core import to_json

from harness.benchmark.columns import Columns, ColumnTypes


def write(types: ColumnTypes, batches: Iterable[Columns], file: IO[bytes]) -> None:
    for batch in batches:
        file.write(b"\n".join(objects(batch)) + b"\n")


def objects(batch: Columns) -> Iterator[bytes]:
    row = dict.fromkeys(batch)
    for values in zip(*batch.values(), strict=True):
        row.update(zip(batch, values, strict=True))
        yield to_json(row)
