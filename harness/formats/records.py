"""Reads JSON lines, a JSON list and Parquet as tables of text cells, a row at a time."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from harness.errors import InputError
from harness.formats.tables import TextRow, TextTable

_CHUNK = 1 << 20
_LONGEST_RECORD = 256 * _CHUNK
_BETWEEN = re.compile(r"[\s,]*")
# Numbers stay as they were written, so that the level 1.10 is not 1.1.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def json_records(path: Path, file: IO[str]) -> Iterator[Any]:
    """The items of one JSON list, or the values that follow each other in the file."""
    text = file.read(_CHUNK).lstrip()
    in_list = text.startswith("[")
    at, count = int(in_list), 0
    while True:
        at = between.end() if (between := _BETWEEN.match(text, at)) else at
        if in_list and text.startswith("]", at):
            at, in_list = at + 1, False
            continue
        try:
            record, at = _DECODER.raw_decode(text, at)
        except (json.JSONDecodeError, RecursionError) as error:
            if len(text) - at > _LONGEST_RECORD:
                problem = f"is not valid JSON, or is over {_LONGEST_RECORD // _CHUNK} MB long"
            elif more := file.read(max(_CHUNK, len(text) - at)):
                text, at = text[at:] + more, 0
                continue
            elif at < len(text) or in_list:
                problem = f"is cut short or is not valid JSON ({getattr(error, 'msg', error)})"
            else:
                return
            raise InputError(f"{path}, row {count + 1}: {problem}") from error
        count += 1
        yield record


def table_of(path: Path, records: Iterable[Any]) -> TextTable:
    """The first record names the columns."""
    first, records = itertools.tee(records)
    names = next(first, None)
    if not isinstance(names, dict):
        raise InputError(f"{path} holds no trials; expected a JSON object for each")

    def rows() -> Iterator[TextRow]:
        for number, record in enumerate(records, 1):
            if not isinstance(record, dict):
                raise table.error(number, "expected a JSON object")
            for name in record.keys() - names.keys():
                raise table.error(number, f"has '{name}', which the first row lacks; add it there")
            yield number, [_cell(record.get(name)) for name in names]

    table = TextTable(path, list(names), rows())
    return table


def parquet_table(path: Path) -> TextTable:
    import pyarrow as pa
    import pyarrow.parquet

    def rows() -> Iterator[TextRow]:
        numbers = itertools.count(1)
        try:
            for batch in file.iter_batches(10_000):
                columns = [each.cast(pa.string()).fill_null("").to_pylist() for each in batch]
                for cells in zip(*columns, strict=True):
                    yield next(numbers), list(cells)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{path} cannot be read as a table: {error}") from error

    try:
        file = pyarrow.parquet.ParquetFile(path)
    except pa.ArrowException as error:
        raise InputError(f"{path} is not a whole Parquet file: {error}") from error
    return TextTable(path, file.schema_arrow.names, rows())


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value)
