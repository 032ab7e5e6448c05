"""The type of each result column, for DataFrames and Parquet."""

from collections.abc import Collection, Sequence

import pyarrow as pa

from harness.store.table import Columns

_WHOLE = ("repeat", "cpus", "spec.physical_cores", "trial.exit_code", "trial.environment_size")
_REAL = ("time_s", "user_s", "system_s", "cpu_mhz")


def schema_of(
    names: Sequence[str], options: Collection[str], metrics: Collection[str]
) -> pa.Schema:
    def kind(name: str) -> pa.DataType:
        if name in options:
            return pa.string()
        if name in metrics or name in _REAL:
            return pa.float64()
        if name in _WHOLE or name == "trial.pass" or name.endswith("_bytes"):
            return pa.int64()
        return pa.bool_() if name in ("trial.disturbed", "trial.current") else pa.string()

    return pa.schema([(name, kind(name)) for name in names])


def to_batch(columns: Columns, schema: pa.Schema) -> pa.RecordBatch:
    absent = [None] * len(columns["machine"])
    arrays = [pa.array(columns.get(field.name, absent), field.type) for field in schema]
    return pa.record_batch(arrays, schema=schema)
