"""One JSON list, with an object on each line."""

from collections.abc import Iterable
from typing import IO

from harness.benchmark.columns import Columns, ColumnTypes
from harness.formats.export.jsonl_file import objects


def write(types: ColumnTypes, batches: Iterable[Columns], file: IO[bytes]) -> None:
    file.write(b"[")
    for index, batch in enumerate(batches):
        file.write((b",\n" if index else b"\n") + b",\n".join(objects(batch)))
    file.write(b"\n]\n")
