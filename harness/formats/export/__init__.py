"""The formats of an export. Each writes batch by batch, so memory does not grow with the store."""

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import IO, NamedTuple

from harness.benchmark.columns import Columns, ColumnTypes

Write = Callable[[ColumnTypes, Iterable[Columns], IO[bytes]], None]


class FileFormat(NamedTuple):
    module: str
    """In this folder, with a function `write`. Imported on use: pyarrow is slow to load."""
    is_binary: bool = False

    @property
    def write(self) -> Write:
        write: Write = import_module(f"{__name__}.{self.module}").write
        return write


FORMATS = {
    "csv": FileFormat("csv_file"),
    "jsonl": FileFormat("jsonl_file"),
    "json": FileFormat("json_file"),
    "parquet": FileFormat("parquet_file", is_binary=True),
}
"""By name, which is also the file's ending."""
