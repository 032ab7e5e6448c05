"""Where an answer is sought: the choices, and the cases under which each must do well.

A choice is a level for each option that is not a condition. A case is one for each condition.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from models.arrays import UNKNOWN, Codes, Flags
from models.errors import ModelError, listing
from models.levels import as_text
from models.limits import Limit
from models.measurements import Measurements
from models.spaces import Lattice, SearchSpace, lattice_of

_SURVEYED = 2000


class Scope:
    def __init__(
        self,
        space: pd.DataFrame | SearchSpace,
        conditions: Sequence[str] = (),
        limits: Sequence[Limit] = (),
    ) -> None:
        """`limits` are on options and conditions."""
        self._space, self._limits, self.conditions = space, list(limits), list(conditions)
        self.lattice = lattice_of(space, limits=limits)
        if unknown := [name for name in conditions if name not in self.lattice.names]:
            options = listing(self.lattice.names)
            raise ModelError(f"the condition {unknown[0]!r} is no option; there are: {options}")
        self.options = [name for name in self.lattice.names if name not in conditions]

    def narrowed(self, limits: Sequence[Limit]) -> "Scope":
        return Scope(self._space, self.conditions, [*self._limits, *limits]) if limits else self

    @cached_property
    def listed(self) -> pd.DataFrame | None:
        """Every configuration, unless there are too many."""
        codes = self.lattice.listed()
        return None if codes is None else self.lattice.frame(codes)

    @cached_property
    def cases(self) -> pd.DataFrame:
        if self.listed is not None:
            return distinct_rows(self.listed, self.conditions)
        every = self._survey(0)[self.conditions].drop_duplicates()
        return distinct_rows(every.sort_values(self.conditions), self.conditions)

    @cached_property
    def choices(self) -> pd.DataFrame | None:
        """Those that the space has under every case, unless there are too many."""
        if self.listed is None:
            return None
        choices = distinct_rows(self.listed, self.options)
        is_complete = len(choices) * len(self.cases) == len(self.listed)
        # As one array of plain objects, a few rows of many columns are quick to take.
        choices = pd.DataFrame(choices.to_numpy(object), columns=choices.columns, dtype=object)
        return choices if is_complete else choices[self.has(choices)].reset_index(drop=True)

    def expand(self, choices: pd.DataFrame) -> pd.DataFrame:
        """Each choice under every case, choice by choice."""
        return self._every if choices is self.choices else self._expanded(choices)

    @cached_property
    def _every(self) -> pd.DataFrame:
        assert self.choices is not None
        return self._expanded(self.choices)

    def _expanded(self, choices: pd.DataFrame) -> pd.DataFrame:
        if not self.conditions:
            return choices if list(choices) == self.options else choices[self.options]
        return choices[self.options].merge(self.cases, how="cross")

    def has(self, choices: pd.DataFrame) -> Flags:
        valid = _valid(self.lattice, self.lattice.encode(self._expanded(choices)))
        return np.asarray(valid.reshape(len(choices), len(self.cases)).all(axis=1))

    def varies(self, name: str) -> bool:
        return len(self.lattice.choices[self.lattice.names.index(name)]) > 1

    def by_case(self) -> list["Scope"]:
        return [
            self.narrowed([Limit(name, "=", level) for name, level in case.items()])
            for case in as_texts(self.cases)
        ]

    @cached_property
    def first_case(self) -> Lattice:
        """One configuration for each choice, to search through."""
        return self.by_case()[0].lattice if self.conditions else self.lattice

    def codes(self, data: Measurements, seed: int) -> Codes:
        """The configurations, or a sample of them, as `data` numbers their levels."""
        codes = data.encode(self._survey(seed) if self.listed is None else self.listed)
        known: Codes = codes[(codes != UNKNOWN).all(axis=1)]
        return known

    def membership(self, data: Measurements) -> "Membership | None":
        """None if `codes` are all that there is."""
        return Membership(self.lattice, data) if self.listed is None else None

    def _survey(self, seed: int) -> pd.DataFrame:
        return self.lattice.frame(self.lattice.sample(_SURVEYED, np.random.default_rng(seed)))


class Membership:
    """Says which configurations, in the codes of some measurements, are in a space."""

    def __init__(self, lattice: Lattice, data: Measurements) -> None:
        self._lattice = lattice
        self._recoded = [
            np.array([ours.code(text) for text in theirs.texts])
            for ours, theirs in zip(lattice.options, data.options, strict=True)
        ]

    def __call__(self, codes: Codes) -> Flags:
        columns = [new[column] for new, column in zip(self._recoded, codes.T, strict=True)]
        return _valid(self._lattice, np.column_stack(columns))


def as_texts(cases: pd.DataFrame) -> list[dict[str, str]]:
    rows = cases.to_numpy(dtype=object)
    return [dict(zip(cases.columns, map(as_text, row), strict=True)) for row in rows]


def distinct_rows(rows: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """The different rows of these columns. Without columns, all rows are the same one."""
    return (rows[names].drop_duplicates() if names else rows[[]][:1]).reset_index(drop=True)


def _valid(lattice: Lattice, codes: Codes) -> Flags:
    valid: Flags = np.asarray((codes != UNKNOWN).all(axis=1))
    valid[valid] = lattice.valid(codes[valid])
    return valid
