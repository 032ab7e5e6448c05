"""Parquet, with a type for each column."""

from collections.abc import Iterable
from itertools import islice
from typing import IO

import pyarrow.parquet

from harness.benchmark.columns import Columns, ColumnTypes
from harness.formats.arrow import schema_of, to_batch

_BATCHES_IN_ROW_GROUP = 40


def write(types: ColumnTypes, batches: Iterable[Columns], file: IO[bytes]) -> None:
    schema = schema_of(types)
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        encoded = (to_batch(batch, schema) for batch in batches)
        while group := list(islice(encoded, _BATCHES_IN_ROW_GROUP)):
            writer.write_table(pyarrow.Table.from_batches(group))
