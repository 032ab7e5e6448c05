"""Opens a file of measurements with the reader that its ending calls for."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from harness.errors import InputError
from harness.formats.records import json_records, parquet_table, table_of
from harness.formats.tables import Table, open_table

_UNREADABLE = {
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "is a workbook; save its sheet as CSV"),
    **dict.fromkeys((".gz", ".xz", ".zst", ".bz2", ".zip"), "is compressed; unpack it first"),
    ".db": "is a store; import what `harness export` writes from it",
}


@contextmanager
def open_measurements(
    path: Path, expected: Sequence[str], encoding: str, decimal: str | None
) -> Iterator[Table]:
    ending = path.suffix.lower()
    if ending in _UNREADABLE:
        raise InputError(f"{path} {_UNREADABLE[ending]}")
    if ending == ".parquet":
        yield parquet_table(path)
    elif ending in (".json", ".jsonl", ".ndjson"):
        with path.open(encoding=encoding) as file:
            try:
                yield _json_table(path, json_records(path, file))
            except UnicodeError as error:
                raise InputError(f"{path} is not UTF-8 text; save it as that") from error
    else:
        with open_table(path, expected, encoding, decimal) as table:
            yield table


def _json_table(path: Path, records: Iterator[object]) -> Table:
    first = next(records, None)
    if not (isinstance(first, dict) and isinstance(first.get("results"), list)):
        return table_of(path, itertools.chain([first], records))
    from harness.formats.hyperfine import HyperfineTable

    if next(records, None) is not None:
        raise InputError(f"{path} joins several of hyperfine's files; import each by itself")
    return HyperfineTable(path, first)
