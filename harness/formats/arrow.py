"""Result columns in Arrow's types, for DataFrames and Parquet."""

import pyarrow as pa

from harness.benchmark.columns import Columns, ColumnTypes

_TYPES = {int: pa.int64(), float: pa.float64(), str: pa.string(), bool: pa.bool_()}


def schema_of(types: ColumnTypes) -> pa.Schema:
    return pa.schema([(name, _TYPES[kind]) for name, kind in types.items()])


def to_batch(columns: Columns, schema: pa.Schema) -> pa.RecordBatch:
    arrays = [pa.array(columns[field.name], field.type) for field in schema]
    return pa.record_batch(arrays, schema=schema)
