"""A user's table and space, checked and reduced to the arrays that every method starts from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from models.errors import ModelError
from models.levels import UNKNOWN, Codes, Floats, Levels, as_text, distinct


@dataclass(frozen=True)
class Measurements:
    """One row for each configuration measured on each machine, sorted by machine and levels."""

    metric: str
    options: tuple[Levels, ...]  # the levels of the space and of the table
    machines: Levels  # those with a usable row
    space: Codes  # (rows of the space, options), in the space's order
    codes: Codes  # (rows, options)
    machine: Codes
    mean: Floats
    count: Codes
    variance: Floats  # between a row's repeats; NaN for a single one
    left_out: int
    trial_row: Codes  # for each usable row of the table, the row here that averages it
    trial_value: Floats

    def encode(self, configurations: pd.DataFrame) -> Codes:
        """(rows, options) codes, with UNKNOWN for a level in neither the space nor the table."""
        _require(configurations, "the configurations", [option.name for option in self.options])
        columns = [option.encode(configurations[option.name]) for option in self.options]
        return _stack(columns, len(configurations))

    def decode(self, codes: Codes) -> pd.DataFrame:
        """These configurations, with their levels as text."""
        columns = {
            option.name: np.array(option.texts, dtype=object)[column]
            for option, column in zip(self.options, codes.T, strict=True)
        }
        return pd.DataFrame(columns, index=range(len(codes)))

    def most_measured(self) -> int:
        """The code of the machine with the most configurations; UNKNOWN for an empty table."""
        return int(np.bincount(self.machine).argmax()) if len(self.machine) else UNKNOWN

    def machine_code(self, machine: object) -> int:
        """The code of a machine that must have measurements."""
        code = self.machines.code(machine)
        if code == UNKNOWN:
            others = f"there are some on {listing(self.machines.texts)}; " if len(self.mean) else ""
            raise ModelError(
                f"there is no measurement of {self.metric} on {as_text(machine)!r}; {others}"
                "`harness suggest` says what to measure on a new machine"
            )
        return code

    def rows(self, machine: int) -> Codes:
        """The rows of the machine with this code; none for UNKNOWN."""
        start, stop = np.searchsorted(self.machine, [machine, machine + 1])
        return np.arange(start, stop)

    def lookup(self, codes: Codes, machine: int) -> Floats:
        """The measured mean of each configuration on the machine with this code, or NaN."""
        rows = self.rows(machine)
        found = match_rows(codes, self.codes[rows])
        return np.append(self.mean[rows], np.nan)[found]

    def unmeasured(self, machine: int) -> Codes:
        """Positions in the space of the configurations that a machine lacks, each once."""
        first = np.sort(np.unique(row_ids(self.space), return_index=True)[1])
        return first[np.isnan(self.lookup(self.space[first], machine))]


def clean(table: pd.DataFrame, space: pd.DataFrame, metric: str = "time_s") -> Measurements:
    """Average the repeats, and leave out failed trials and rows without a value."""
    _require(space, "the space", [])
    names = list(space.columns)
    _require(space, "the space", names)
    for reserved in ("machine", metric):
        if reserved in names:
            raise ModelError(f"the space has a column {reserved!r}; it may hold only options")
    _require(table, "the table", [])
    if len(table) == 0:
        table = pd.DataFrame(columns=["machine", *names, metric])
    _require(table, "the table", ["machine", *names, metric])

    usable, values = _usable(table, metric, has_status="status" not in names)
    machines, machine, _ = _number_levels(table["machine"], usable)
    if "" in machines.texts:
        row = table.index[usable][machine == machines.code("")][0]
        raise ModelError(f"row {row} of the table names no machine")
    numbered = [_number_levels(table[name], usable, space[name]) for name in names]
    codes = _stack([machine, *(column for _, column, _ in numbered)], len(values))

    _, first, group, count = np.unique(
        row_ids(codes), return_index=True, return_inverse=True, return_counts=True
    )
    mean = np.bincount(group, values) / count
    squares = np.bincount(group, (values - mean[group]) ** 2)
    return Measurements(
        metric=metric,
        options=tuple(levels for levels, _, _ in numbered),
        machines=machines,
        space=_stack([column for _, _, column in numbered], len(space)),
        codes=codes[first, 1:],
        machine=machine[first],
        mean=mean,
        count=count,
        variance=squares / np.where(count > 1, count - 1, np.nan),
        left_out=len(table) - len(values),
        trial_row=group,
        trial_value=values,
    )


def measured(
    table: pd.DataFrame, configurations: pd.DataFrame, machine: object, metric: str
) -> Floats:
    """The mean of each configuration on a machine, or NaN."""
    data = clean(table, configurations, metric)
    return data.lookup(data.space, data.machines.code(machine))


def row_ids(codes: Codes) -> Codes:
    """A number for each row, equal for equal rows and in their sorted order."""
    ids = np.zeros(len(codes), dtype=np.intp)
    bound = 1
    for column in codes.T:
        size = int(column.max(initial=0)) + 2
        if bound * size >= 2**62:
            ids, bound = np.unique(ids, return_inverse=True)[1], len(codes)
        ids, bound = ids * size + column + 1, bound * size
    return ids


def match_rows(wanted: Codes, known: Codes) -> Codes:
    """For each wanted row, the position of an equal known row, or UNKNOWN."""
    _, ids = np.unique(row_ids(np.concatenate([known, wanted])), return_inverse=True)
    position = np.full(len(ids), UNKNOWN, dtype=np.intp)
    position[ids[: len(known)]] = np.arange(len(known))
    return position[ids[len(known) :]]


def listing(names: Sequence[object], most: int = 12) -> str:
    """Names for a message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def _require(frame: object, what: str, names: Sequence[object]) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise ModelError(f"{what} must be a DataFrame, not {type(frame).__name__}")
    columns = list(frame.columns)
    for name in names:
        if name not in columns:
            raise ModelError(f"no column {name!r} in {what}; there are: {listing(columns, 30)}")
        if columns.count(name) > 1:
            raise ModelError(f"the column {name!r} is in {what} more than once")


def _usable(table: pd.DataFrame, metric: str, has_status: bool) -> tuple[NDArray[np.bool_], Floats]:
    """Which rows count, and their values."""
    column = table[metric]
    usable = ~column.isna().to_numpy()
    if column.dtype.kind not in "fiu":
        usable &= (column.astype(str).str.strip() != "").to_numpy()
        column = pd.to_numeric(column.astype(object), errors="coerce")
    if has_status and "status" in table.columns:
        _require(table, "the table", ["status"])
        positions, statuses = distinct(table["status"])
        ok = [as_text(status).strip().lower() in ("ok", "") for status in statuses]
        usable &= np.array(ok, dtype=bool)[positions]
    values = column.to_numpy(dtype=float, na_value=np.nan)
    bad = np.flatnonzero(usable & ~(np.isfinite(values) & (values > 0)))
    if len(bad):
        row = table.iloc[bad[0]]
        raise ModelError(
            f"{metric} is {as_text(row[metric])!r} in row {row.name} (machine "
            f"{as_text(row['machine'])}); only a metric whose values are all positive numbers "
            f"can be modelled, and {len(bad):,} of {usable.sum():,} are not"
        )
    return usable, values[usable]


def _number_levels(
    column: "pd.Series[Any]", usable: NDArray[np.bool_], space: "pd.Series[Any] | None" = None
) -> tuple[Levels, Codes, Codes]:
    """The levels of a table's usable rows and of a space, with the codes of each."""
    rows, values = distinct(column if usable.all() else column[usable])
    space_rows, space_values = (rows[:0], []) if space is None else distinct(space)
    levels = Levels(column.name, values + space_values)
    codes = np.array([levels.code(value) for value in values + space_values], dtype=np.intp)
    return levels, codes[rows], codes[space_rows + len(values)]


def _stack(columns: list[Codes], length: int) -> Codes:
    return np.column_stack(columns) if columns else np.zeros((length, 0), dtype=np.intp)
