"""How each row of a table ended: with a value, too slow to finish, or broken."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from models.arrays import Codes, Flags, Floats
from models.errors import ModelError, listing
from models.levels import as_text, distinct


@dataclass(frozen=True)
class RowOutcomes:
    value: Floats  # NaN where there is none; for a timeout, what it had reached
    failed: Flags
    timed_out: Flags


def row_outcomes(table: pd.DataFrame, options: Collection[str], metric: str) -> RowOutcomes:
    value, (is_ok, timed_out) = numbers_in(table, metric), statuses(table, options)
    failed = ~timed_out & (~is_ok | np.isnan(value))
    return RowOutcomes(np.where(failed, np.nan, value), failed, timed_out)


def statuses(table: pd.DataFrame, options: Collection[str]) -> tuple[Flags, Flags]:
    """Which rows are ok, and which timed out. Without a `status`, all are ok."""
    if "status" not in table or "status" in options:
        return np.ones(len(table), dtype=bool), np.zeros(len(table), dtype=bool)
    require(table, "the table", ["status"])
    positions, texts = distinct(table["status"])
    words = np.array([as_text(text).strip().lower() or "ok" for text in texts], dtype=object)
    return (words == "ok")[positions], (words == "timeout")[positions]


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
    require(table, "the table", [])
    if len(table) == 0:
        return pd.DataFrame(columns=list(dict.fromkeys(names)))
    require(table, "the table", names)
    return table


def require(frame: object, what: str, names: Sequence[object]) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise ModelError(f"{what} must be a DataFrame, not {type(frame).__name__}")
    columns = list(frame.columns)
    for name in names:
        if name not in columns:
            raise ModelError(f"no column {name!r} in {what}; there are: {listing(columns, 30)}")
        if columns.count(name) > 1:
            raise ModelError(f"the column {name!r} is in {what} more than once")


def marked(table: pd.DataFrame, column: str) -> Flags:
    """Where a column such as `trial.disturbed` is true. A table may lack it."""
    if column not in table:
        return np.zeros(len(table), dtype=bool)
    return table[column].isin([True]).to_numpy(dtype=bool)


def runs_of(table: pd.DataFrame) -> Codes:
    """A table that names no runs is one run."""
    if "trial.run" not in table:
        return np.zeros(len(table), dtype=np.intp)
    return distinct(table["trial.run"])[0]
