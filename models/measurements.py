"""A user's table and space, checked and reduced to the arrays that every method starts from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from models.arrays import UNKNOWN, Codes, Floats, match_rows, row_ids, stacked
from models.cells import Cells
from models.errors import MeasureMore, ModelError, listing
from models.evidence import Evidence, Observations
from models.levels import Levels, as_text, distinct
from models.outcomes import marked, require, runs_of, statuses, with_columns


@dataclass(frozen=True)
class Measurements:
    """One row for each configuration measured on each machine, sorted by machine and levels."""

    metric: str
    options: tuple[Levels, ...]  # the levels of the space and of the table
    machines: Levels  # those with a usable row
    space: Codes  # (rows of the space, options), in the space's order
    codes: Codes  # (rows, options)
    machine: Codes
    evidence: Evidence  # of the successful trials, with a cell for each row
    left_out: int
    table: pd.DataFrame = field(repr=False)  # as it was given, with the rows that are left out

    @property
    def mean(self) -> Floats:
        return self.evidence.mean

    @property
    def count(self) -> Codes:
        return self.evidence.count

    @property
    def trial_row(self) -> Codes:
        return self.evidence.trials.cell

    @property
    def trial_value(self) -> Floats:
        return self.evidence.trials.value

    @cached_property
    def is_one_sided(self) -> bool:
        """Whether all values are above zero or all below, so that ratios of them have a meaning."""
        return self.evidence.is_positive or bool((self.trial_value < 0).all())

    @cached_property
    def configurations(self) -> Codes:
        """Those that any machine has measured, each once."""
        return np.unique(self.codes, axis=0)

    def table_of(self, machine: object) -> pd.DataFrame:
        """The machine's rows of `table`, also if none of them has a value."""
        names, codes = self._table_machines
        return self.table.iloc[np.flatnonzero(codes == names.code(machine))]

    @cached_property
    def _table_machines(self) -> tuple[Levels, Codes]:
        return _number_levels(self.table["machine"], np.ones(len(self.table), dtype=bool))[:2]

    @cached_property
    def _numbered(self) -> tuple[Codes, Codes, Codes]:
        """The space's distinct positions, a number for each, and that number for each row."""
        ids = np.unique(row_ids(np.concatenate([self.space, self.codes])), return_inverse=True)[1]
        first = np.sort(np.unique(ids[: len(self.space)], return_index=True)[1])
        return first, ids[first], ids[len(self.space) :]

    def only(self, rows: Codes) -> "Measurements":
        """These rows alone, which must be in order. Levels and machines keep their codes."""
        trials = self.evidence.trials.only(np.isin(self.trial_row, rows))
        trials = trials._replace(cell=np.searchsorted(rows, trials.cell))
        evidence = Evidence(trials, self.machine[rows])
        return replace(
            self, codes=self.codes[rows], machine=evidence.machine, evidence=evidence, left_out=0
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
        texts = np.empty(codes.shape[::-1], dtype=object)
        for column, option, own in zip(texts, self.options, codes.T, strict=True):
            column[:] = np.array(option.texts, dtype=object)[own]
        return pd.DataFrame(texts.T, columns=self._names, dtype=object, copy=False)

    @cached_property
    def _names(self) -> "pd.Index[Any]":
        names: pd.Index[Any] = pd.Index([option.name for option in self.options])
        return names

    def cells(self, machine: str) -> Cells:
        """All that a machine has tried, with its failures too. The levels are text."""
        codes = self.encode(table := self.table_of(machine))
        levels = self.decode(codes[is_known := (codes != UNKNOWN).all(axis=1)])
        table = table[is_known].reset_index(drop=True).assign(machine=machine)
        table[list(levels)] = levels
        return Cells(table, list(levels.columns), self.metric)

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
    """Weigh the repeats, and leave out failed trials and rows without a value."""
    require(space, "the space", [])
    names = list(space.columns)
    require(space, "the space", names)
    for reserved in ("machine", metric):
        if reserved in names:
            raise ModelError(f"the space has a column {reserved!r}; it may hold only options")
    table = with_columns(table, ["machine", *names, metric])

    usable, values = _usable(table, metric, names)
    machines, machine, _ = _number_levels(table["machine"], usable)
    if "" in machines.texts:
        row = table.index[usable][machine == machines.code("")][0]
        raise ModelError(f"row {row} of the table names no machine")
    numbered = [_number_levels(table[name], usable, space[name]) for name in names]
    codes = stacked([machine, *(column for _, column, _ in numbered)], len(values))

    _, first, group = np.unique(row_ids(codes), return_index=True, return_inverse=True)
    marks = runs_of(table)[usable], marked(table, "trial.disturbed")[usable]
    return Measurements(
        metric=metric,
        options=tuple(levels for levels, _, _ in numbered),
        machines=machines,
        space=stacked([column for _, _, column in numbered], len(space)),
        codes=codes[first, 1:],
        machine=machine[first],
        evidence=Evidence(Observations(group, values, *marks), machine[first]),
        left_out=len(table) - len(values),
        table=table,
    )


def only_failed(
    table: pd.DataFrame, configurations: pd.DataFrame, machine: object
) -> NDArray[np.bool_]:
    """Which of the configurations were tried on the machine, and never had the status ok."""
    if (is_ok := statuses(table, list(configurations.columns))[0]).all():
        return np.zeros(len(configurations), dtype=bool)
    machines, codes, _ = _number_levels(table["machine"], np.ones(len(table), dtype=bool))
    own = codes == machines.code(machine)
    numbered = [_number_levels(table[name], own, configurations[name]) for name in configurations]
    tried = stacked([column for _, column, _ in numbered], own.sum())
    asked = stacked([column for _, _, column in numbered], len(configurations))
    was_tried = match_rows(asked, tried) != UNKNOWN
    return np.asarray(was_tried & (match_rows(asked, tried[is_ok[own]]) == UNKNOWN))


def unmeasured_machine(metric: str, machine: object, known: Sequence[str]) -> ModelError:
    others = f"; there are some on {listing(known)}" if known else ""
    problem = f"there is no measurement of {metric} on {as_text(machine)!r}{others}"
    return ModelError(problem, MeasureMore(10, as_text(machine)))


def _usable(
    table: pd.DataFrame, metric: str, options: list[str]
) -> tuple[NDArray[np.bool_], Floats]:
    """Which rows count, and their values."""
    column = table[metric]
    usable = ~column.isna().to_numpy()
    if column.dtype.kind not in "fiu":
        usable &= (column.astype(str).str.strip() != "").to_numpy()
        column = pd.to_numeric(column.astype(object), errors="coerce")
    usable &= statuses(table, options)[0]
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
