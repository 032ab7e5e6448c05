"""A machine under one level of each condition, as a machine of its own.

An input changes what the options do much as a machine does. So a model of machines covers an input
with few trials from the other inputs, with no second mechanism.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from models.arrays import Codes, groups
from models.errors import ModelError, listing
from models.levels import Levels, distinct
from models.outcomes import require


@dataclass(frozen=True)
class Case:
    """A machine, with a level for each condition."""

    machine: str
    levels: tuple[tuple[str, str], ...] = ()

    @property
    def given(self) -> str:
        return ", ".join(f"{name}={level}" for name, level in self.levels)

    @property
    def name(self) -> str:
        """Such as "pi4 (input=text)". Without conditions it is the machine's own."""
        return f"{self.machine} ({self.given})" if self.levels else self.machine


class Folded:
    """`table` has a case's name as its machine, and `space` has no condition."""

    def __init__(self, table: pd.DataFrame, space: pd.DataFrame, conditions: Sequence[str]) -> None:
        self.conditions = list(conditions)
        self.table, self.space = table, space
        self.cases: dict[str, Case] = {}
        """Those that have a row in the table, by name."""
        require(space, "the space", self.conditions)
        require(table, "the table", ["machine", *self.conditions] if len(table) else [])
        self._levels = {
            name: Levels(name, [v for f in (table, space) if len(f) for v in distinct(f[name])[1]])
            for name in self.conditions
        }
        self._machines = Levels("machine", distinct(table["machine"])[1] if len(table) else [])
        if not self.conditions:
            self.cases = {name: Case(name) for name in self._machines.texts}
            return
        self.space = without(space, self.conditions)
        if len(table):
            names = np.empty(len(table), dtype=object)
            for code, rows in groups(self._machines.encode(table["machine"])[:, None]):
                for case, part in self.split(table.iloc[rows], self._machines.texts[code[0]]):
                    self.cases[case.name] = case
                    names[rows[part]] = case.name
            self.table = table.drop(columns=self.conditions).assign(machine=names)

    def case(self, machine: object, levels: Mapping[str, object]) -> Case:
        """`levels` has every condition, and may have options too."""
        if missing := [name for name in self.conditions if name not in levels]:
            raise ModelError(f"give a level for {listing(missing)}")
        given = tuple((name, self._levels[name].text(levels[name])) for name in self.conditions)
        return Case(self._machines.text(machine), given)

    def on(self, machine: object) -> list[Case]:
        """The machine's cases that have a row in the table."""
        name = self._machines.text(machine)
        return [case for case in self.cases.values() if case.machine == name]

    def split(self, configurations: pd.DataFrame, machine: object) -> Iterator[tuple[Case, Codes]]:
        """Each case among the configurations, with the positions of its rows."""
        require(configurations, "the configurations", self.conditions)
        codes = np.zeros((len(configurations), len(self.conditions)), dtype=np.intp)
        for at, name in enumerate(self.conditions):
            codes[:, at] = distinct(configurations[name])[0]
        columns = {name: configurations[name].array for name in self.conditions}
        for _, rows in groups(codes):
            levels = {name: column[rows[0]] for name, column in columns.items()}
            yield self.case(machine, levels), rows


def conditions_of(
    table: pd.DataFrame, space: pd.DataFrame, given: Sequence[str] | None
) -> list[str]:
    """Unless they are given: those that `harness.load` marked, or else `input` and `revision`."""
    require(table, "the table", [])
    require(space, "the space", [])
    if given is not None:
        return [given] if isinstance(given, str) else list(given)
    marked = table.attrs.get("conditions", space.attrs.get("conditions", ("input", "revision")))
    for name in marked:
        if name in table and name not in space and table[name].nunique() > 1:
            raise ModelError(
                f"the table has several levels of {name}, which would be taken for repeats",
                f"add {name} to the space, or keep the rows of one level",
            )
    return [name for name in marked if name in space]


def without(space: pd.DataFrame, conditions: Sequence[str]) -> pd.DataFrame:
    """The different configurations of the other options, each under the index of its first row."""
    if not conditions:
        return space
    rest = space.drop(columns=list(conditions))
    return rest.drop_duplicates() if len(rest.columns) else rest[:1]
