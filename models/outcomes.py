"""How each row of a table ended: with a value, too slow to finish, or broken."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from models.arrays import Flags, Floats
from models.errors import ModelError, listing
from models.levels import as_text, distinct


@dataclass(frozen=True)
class RowOutcomes:
    value: Floats  # NaN where there is none; for a timeout, what it had reached
    failed: Flags
    timed_out: Flags


def row_outcomes(table: pd.DataFrame, options: Collection[str], metric: str) -> RowOutcomes:
    value = numbers_in(table, metric)
    status = np.full(len(table), "ok", dtype=object)
    if "status" in table and "status" not in options:
        positions, texts = distinct(table["status"])
        words = [as_text(text).strip().lower() or "ok" for text in texts]
        status = np.array(words, dtype=object)[positions]
    timed_out = status == "timeout"
    failed = ~timed_out & ((status != "ok") | np.isnan(value))
    return RowOutcomes(np.where(failed, np.nan, value), failed, timed_out)


def numbers_in(table: pd.DataFrame, metric: str) -> Floats:
    """A column's values, with NaN for those that are empty or infinite."""
    column = table[metric]
    if column.dtype.kind not in "fiub":
        numbers = pd.to_numeric(column.astype(object), errors="coerce")
        for row, text in column[numbers.isna()].items():
            if as_text(text).strip().lower() not in ("", "nan"):
                raise ModelError(f"{metric} is {text!r} in row {row}, which is not a number")
        column = numbers
    values = column.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def with_columns(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The table, checked to have each of these columns once. An empty one needs none."""
    if not isinstance(table, pd.DataFrame):
        raise ModelError(f"the table must be a DataFrame, not {type(table).__name__}")
    if len(table) == 0:
        return pd.DataFrame(columns=list(dict.fromkeys(names)))
    columns = list(table.columns)
    for name in names:
        if name not in columns:
            raise ModelError(f"no column {name!r} in the table; there are: {listing(columns, 30)}")
        if columns.count(name) > 1:
            raise ModelError(f"the column {name!r} is in the table more than once")
    return table
