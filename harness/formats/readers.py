"""Opens a file of measurements with the reader that its content calls for."""

import io
import itertools
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from harness.errors import InputError
from harness.formats.records import json_records, parquet_table, table_of
from harness.formats.tables import DelimitedTable, TextTable
from harness.formats.tools import go, read_tool_csv, read_tool_json

_UNREADABLE = {
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "is a workbook; save its sheet as CSV"),
    **dict.fromkeys((".gz", ".xz", ".zst", ".bz2", ".zip"), "is compressed; unpack it first"),
    ".db": "is a store; import what `harness export` writes from it",
}
_HEAD_BYTES = 1 << 18
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')


@contextmanager
def open_measurements(
    path: Path, columns: Mapping[str, str], encoding: str, decimal: str | None
) -> Iterator[TextTable]:
    """`columns` has the file's names for `machine`, `time_s` and other fields."""
    ending = path.suffix.lower()
    if ending in _UNREADABLE:
        raise InputError(f"{path} {_UNREADABLE[ending]}")
    # It is opened once and not rewound, since it may be a pipe.
    with io.BufferedReader(io.FileIO(path), _HEAD_BYTES) as raw:
        if ending == ".parquet" or raw.peek().startswith(b"PAR1\x15"):
            yield parquet_table(path)
            return
        try:
            head = raw.peek().decode(encoding, "ignore")
            file = io.TextIOWrapper(raw, encoding, newline="")
            if "\0" in head[:100]:
                raise UnicodeError
            if not _JSON_START.match(head) and go.is_own(head):
                yield go.read(path, file)
            elif _JSON_START.match(head) or ending in (".json", ".jsonl", ".ndjson"):
                records = json_records(path, file)
                first = next(records, None)
                tool_table = read_tool_json(path, first, records)
                yield tool_table or table_of(path, itertools.chain([first], records))
            else:
                table = DelimitedTable(path, file, [*columns.values()], decimal)
                yield read_tool_csv(table, columns["time_s"])
        except UnicodeError as error:
            name = encoding.upper().removesuffix("-SIG")
            fix = "save it as UTF-8, or name its encoding with --encoding"
            raise InputError(f"{path} is not {name} text; {fix}") from error
