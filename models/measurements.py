"""A user's table and space, checked and reduced to the arrays that every method starts from."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from models.arrays import UNKNOWN, Codes, Floats, match_rows, row_ids, stacked
from models.errors import ModelError, listing
from models.levels import Levels, as_text, distinct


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
    disturbed: Codes  # how many of a row's trials ran beside other work
    table: pd.DataFrame = field(repr=False)  # as it was given, with the rows that are left out

    @cached_property
    def is_one_sided(self) -> bool:
        """Whether all values are above zero or all below, so that ratios of them have a meaning."""
        return bool((self.trial_value > 0).all() or (self.trial_value < 0).all())

    @cached_property
    def _numbered(self) -> tuple[Codes, Codes, Codes]:
        """The space's distinct positions, a number for each, and that number for each row."""
        ids = np.unique(row_ids(np.concatenate([self.space, self.codes])), return_inverse=True)[1]
        first = np.sort(np.unique(ids[: len(self.space)], return_index=True)[1])
        return first, ids[first], ids[len(self.space) :]

    def only(self, rows: Codes) -> "Measurements":
        """These rows alone, which must be in order. Levels and machines keep their codes."""
        is_kept = np.zeros(len(self.mean), dtype=bool)
        is_kept[rows] = True
        trials = is_kept[self.trial_row]
        by_row = ("codes", "machine", "mean", "count", "variance", "disturbed")
        return replace(
            self,
            **{name: getattr(self, name)[rows] for name in by_row},
            left_out=0,
            trial_row=np.searchsorted(rows, self.trial_row[trials]),
            trial_value=self.trial_value[trials],
        )

    def mean_size(self, machine: int) -> float:
        """What the errors of a metric that reaches zero are shares of."""
        sizes = np.abs(self.mean[self.rows(machine)]), np.abs(self.mean)
        return float(sizes[0].mean() or sizes[1].mean() or 1)

    def require_positive(self, who: str) -> None:
        if count := int((self.trial_value <= 0).sum()):
            raise ModelError(
                f"{who} needs positive values, and {count:,} of {len(self.trial_value):,} values "
                f"of {self.metric} are zero or less; the method joint can predict them"
            )

    def encode(self, configurations: pd.DataFrame) -> Codes:
        """(rows, options) codes, with UNKNOWN for a level in neither the space nor the table."""
        require(configurations, "the configurations", [option.name for option in self.options])
        columns = [option.encode(configurations[option.name]) for option in self.options]
        return stacked(columns, len(configurations))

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
            raise unmeasured_machine(self.metric, machine, self.machines.texts)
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
        first, in_space, in_rows = self._numbered
        return first[~np.isin(in_space, in_rows[self.rows(machine)])]


def clean(table: pd.DataFrame, space: pd.DataFrame, metric: str = "time_s") -> Measurements:
    """Average the repeats, and leave out failed trials and rows without a value."""
    require(space, "the space", [])
    names = list(space.columns)
    require(space, "the space", names)
    for reserved in ("machine", metric):
        if reserved in names:
            raise ModelError(f"the space has a column {reserved!r}; it may hold only options")
    require(table, "the table", [])
    if len(table) == 0:
        table = pd.DataFrame(columns=["machine", *names, metric])
    require(table, "the table", ["machine", *names, metric])

    usable, values = _usable(table, metric, has_status="status" not in names)
    machines, machine, _ = _number_levels(table["machine"], usable)
    if "" in machines.texts:
        row = table.index[usable][machine == machines.code("")][0]
        raise ModelError(f"row {row} of the table names no machine")
    numbered = [_number_levels(table[name], usable, space[name]) for name in names]
    codes = stacked([machine, *(column for _, column, _ in numbered)], len(values))

    _, first, group, count = np.unique(
        row_ids(codes), return_index=True, return_inverse=True, return_counts=True
    )
    mean = np.bincount(group, values) / count
    squares = np.bincount(group, (values - mean[group]) ** 2)
    return Measurements(
        metric=metric,
        options=tuple(levels for levels, _, _ in numbered),
        machines=machines,
        space=stacked([column for _, _, column in numbered], len(space)),
        codes=codes[first, 1:],
        machine=machine[first],
        mean=mean,
        count=count,
        variance=squares / np.where(count > 1, count - 1, np.nan),
        left_out=len(table) - len(values),
        trial_row=group,
        trial_value=values,
        disturbed=np.bincount(group[_disturbed(table)[usable]], minlength=len(mean)),
        table=table,
    )


def measured(
    table: pd.DataFrame, configurations: pd.DataFrame, machine: object, metric: str
) -> Floats:
    """The mean of each configuration on a machine, or NaN."""
    data = clean(table, configurations, metric)
    return data.lookup(data.space, data.machines.code(machine))


def only_failed(
    table: pd.DataFrame, configurations: pd.DataFrame, machine: object
) -> NDArray[np.bool_]:
    """Which of the configurations were tried on the machine, and never had the status ok."""
    if "status" not in table or "status" in configurations or (is_ok := _is_ok(table)).all():
        return np.zeros(len(configurations), dtype=bool)
    machines, codes, _ = _number_levels(table["machine"], np.ones(len(table), dtype=bool))
    own = codes == machines.code(machine)
    numbered = [_number_levels(table[name], own, configurations[name]) for name in configurations]
    tried = stacked([column for _, column, _ in numbered], own.sum())
    asked = stacked([column for _, _, column in numbered], len(configurations))
    was_tried = match_rows(asked, tried) != UNKNOWN
    return np.asarray(was_tried & (match_rows(asked, tried[is_ok[own]]) == UNKNOWN))


def unmeasured_machine(metric: str, machine: object, known: Sequence[str]) -> ModelError:
    others = f"there are some on {listing(known)}; " if known else ""
    return ModelError(
        f"there is no measurement of {metric} on {as_text(machine)!r}; {others}"
        "`harness suggest` says what to measure on a new machine"
    )


def measure_more(count: int, machine: str, flags: str = "") -> str:
    """The fix for too small a sample, for a message."""
    command = f"harness suggest DATA {flags}--target {shlex.quote(machine)} -n {count}"
    return f"measure {count} more on {machine}, such as those from `{command}`"


def require(frame: object, what: str, names: Sequence[object]) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise ModelError(f"{what} must be a DataFrame, not {type(frame).__name__}")
    columns = list(frame.columns)
    for name in names:
        if name not in columns:
            raise ModelError(f"no column {name!r} in {what}; there are: {listing(columns, 30)}")
        if columns.count(name) > 1:
            raise ModelError(f"the column {name!r} is in {what} more than once")


def _is_ok(table: pd.DataFrame) -> NDArray[np.bool_]:
    require(table, "the table", ["status"])
    positions, statuses = distinct(table["status"])
    ok = [as_text(status).strip().lower() in ("ok", "") for status in statuses]
    return np.array(ok, dtype=bool)[positions]


def _disturbed(table: pd.DataFrame) -> NDArray[np.bool_]:
    if "trial.disturbed" not in table:
        return np.zeros(len(table), dtype=bool)
    return table["trial.disturbed"].isin([True]).to_numpy(dtype=bool)


def _usable(table: pd.DataFrame, metric: str, has_status: bool) -> tuple[NDArray[np.bool_], Floats]:
    """Which rows count, and their values."""
    column = table[metric]
    usable = ~column.isna().to_numpy()
    if column.dtype.kind not in "fiu":
        usable &= (column.astype(str).str.strip() != "").to_numpy()
        column = pd.to_numeric(column.astype(object), errors="coerce")
    if has_status and "status" in table.columns:
        usable &= _is_ok(table)
    values = column.to_numpy(dtype=float, na_value=np.nan)
    bad = np.flatnonzero(usable & ~np.isfinite(values))
    if len(bad):
        row = table.iloc[bad[0]]
        raise ModelError(
            f"{metric} is {as_text(row[metric])!r} in row {row.name} (machine "
            f"{as_text(row['machine'])}); only a metric whose values are all finite numbers "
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
