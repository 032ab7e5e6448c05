"""The lab as machines against cases: what is measured, what that predicts, and what to measure."""

import heapq
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from models.arrays import Flags, Floats
from models.errors import listing
from models.lab.case_levels import Cell, Level
from models.lab.choice import telling_gaps
from models.lab.completion import complete, complete_linked, linked_parts, row_share
from models.lab.peers import Filled, Peers
from models.lab.replay import Check, replay
from models.lab.strangers import stranger_variance
from models.threads import one_thread

OTHER_BENCHMARKS = "other benchmarks"
"""The basis of a value in a case that its machine never ran."""

_FEWEST_FOR_SCATTER = 3
NORMAL_REACH = 1.645
_ASSUMED = Check(reach=2.02, error=0.95, machines=0)  # Student's t with 5 degrees of freedom
_Column = tuple[str, tuple[tuple[str, str], ...]]


@dataclass(frozen=True)
class ExpectedLevel:
    """Of a cell's level."""

    value: float
    margin: float
    """Half of its 90% interval."""
    error: float
    """The mean relative error to expect."""
    checked_on: int


@dataclass(frozen=True)
class Grounds:
    """What an answer rests on, where its machine has no trial of the case."""

    machine: str
    benchmarks: list[str]
    """Those that the machine has measured, in any case."""
    cases: int
    """How many cases of them."""
    machines: list[str]
    """Those that have measured what is asked."""
    checked_on: int
    """How many machines were left out in turn to find the error. With none, it is assumed."""
    error: float
    """The mean relative error to expect."""

    def __str__(self) -> str:
        own = listing(self.benchmarks, 6)
        own = own if self.cases == len(self.benchmarks) else f"{self.cases:,} cases of {own}"
        check = "is assumed, as the lab has too few such machines to check it"
        if self.checked_on:
            check = f"was found on {self.checked_on:,} left-out machine" + (
                "s" if self.checked_on > 1 else ""
            )
        return (
            f"what {self.machine} did in {own}, and this benchmark's trials on "
            f"{listing(self.machines, 6)}; the expected error of {self.error:.1%} {check}"
        )


class Grid:
    """Nothing is fitted until it is needed."""

    def __init__(
        self,
        levels: Mapping[Cell, Level],
        seed: int = 0,
        more: Iterable[Cell] = (),
        barred: Mapping[Cell, str] | None = None,
    ) -> None:
        """`more` adds machines and cases that may have no measurement.

        `barred` says why some cells that have trials have no level. They are not predicted.
        """
        self.levels, self.barred, self._seed = levels, barred or {}, seed
        self._never_ran = set(map(_pair, self.barred)).difference(map(_pair, levels))
        cells = [*levels, *more]
        self.machines = sorted({cell.case.machine for cell in cells})
        self._rows = {name: at for at, name in enumerate(self.machines)}
        self._columns = {key: at for at, key in enumerate(sorted(set(map(_column, cells))))}
        shape = len(self._rows), len(self._columns)
        self._values, self._noise = np.full(shape, np.nan), np.zeros(shape)
        for cell, level in levels.items():
            place = self._place(cell)
            self._values[place], self._noise[place] = level.value, level.variance
        self._seen = ~np.isnan(self._values)
        self._checks: dict[tuple[int, bool], Check] = {}

    def is_barred(self, cell: Cell) -> bool:
        """A benchmark that has failed in every case that a machine tried may fail in the rest."""
        return cell in self.barred or _pair(cell) in self._never_ran

    def links(self, cell: Cell) -> bool:
        """Whether measurements lead from the cell's machine to its case, and it may run."""
        if (
            self.is_barred(cell)
            or cell.case.machine not in self._rows
            or _column(cell) not in self._columns
        ):
            return False
        return bool(self._parts[self._place(cell)] >= 0)

    def forecast(self, cell: Cell) -> ExpectedLevel:
        """Of a gap that is linked."""
        place = self._place(cell)
        spread = float(np.sqrt(self._filled.variance[place]))
        check = self._check(int(self._parts[place]), bool(self._by_machine[place]))
        value, least = float(self._filled.mean[place]), float(np.sqrt(self._strangers[place]))
        if _ASSUMED.reach * least > check.reach * spread:
            check, spread = _ASSUMED, least
        return ExpectedLevel(value, check.reach * spread, check.error * spread, check.machines)

    def scatter(self, cell: Cell) -> float:
        """Half of a 90% interval for what no pattern explains of a measured cell, or NaN."""
        if cell not in self.levels:
            return np.nan
        return float(self._scatters[self._place(cell)[1]])

    def has_others(self, cell: Cell) -> bool:
        """Whether the cell's machine has measured another benchmark."""
        columns, own = list(self._columns), self._seen[self._rows[cell.case.machine]]
        return any(columns[at][0] != cell.benchmark for at in np.flatnonzero(own))

    def apart_from(self, cell: Cell) -> tuple[float, float]:
        """What the other cells say of a measured one, and the variance of that; or NaN."""
        place, values = self._place(cell), self._values.copy()
        values[place] = np.nan
        with one_thread():
            filled = complete(values, self._noise, np.isnan(values) & self._seen)
            variance = max(filled.variance[place], stranger_variance(values)[place])
        return float(filled.mean[place]), float(variance)

    def grounds(self, cells: Sequence[Cell], error: float) -> Grounds:
        """Of some linked gaps of one machine."""
        machine, columns = cells[0].case.machine, list(self._columns)
        own = [columns[at][0] for at in np.flatnonzero(self._seen[self._rows[machine]])]
        others = self._seen[:, [self._place(cell)[1] for cell in cells]].any(axis=1)
        machines = [self.machines[at] for at in np.flatnonzero(others)]
        checked_on = min(self.forecast(cell).checked_on for cell in cells)
        return Grounds(machine, list(dict.fromkeys(own)), len(own), machines, checked_on, error)

    def telling(self, gaps: Sequence[Cell], count: int) -> list[Cell]:
        """Those of the gaps that would teach the most. They may name new machines and cases."""
        grid = Grid(self.levels, self._seed, gaps)
        cells = {grid._place(cell): cell for cell in gaps}
        offered = np.zeros(grid._seen.shape, dtype=bool)
        offered[tuple(np.transpose(list(cells)))] = True
        with one_thread():
            return [cells[at] for at in telling_gaps(grid._values, grid._noise, offered, count)]

    def _place(self, cell: Cell) -> tuple[int, int]:
        return self._rows[cell.case.machine], self._columns[_column(cell)]

    @cached_property
    def _parts(self) -> Floats:
        """For each cell, the number of its linked part, or -1."""
        parts = np.full(self._seen.shape, -1.0)
        for number, (rows, columns) in enumerate(linked_parts(self._seen)):
            parts[np.ix_(rows, columns)] = number
        return parts

    @cached_property
    def _filled(self) -> Filled:
        with one_thread():
            return complete(self._values, self._noise)

    @cached_property
    def _strangers(self) -> Floats:
        with one_thread():
            return stranger_variance(self._values)

    @cached_property
    def _by_machine(self) -> Flags:
        """Which cells are predicted mostly from the other machines, not from the other cases."""
        found = np.zeros(self._seen.shape, dtype=bool)
        for rows, columns in linked_parts(self._seen):
            found[np.ix_(rows, columns)] = row_share(self._seen[np.ix_(rows, columns)]) >= 0.5
        return found

    @cached_property
    def _scatters(self) -> Floats:
        found = np.full(len(self._columns), np.nan)
        for rows, columns in linked_parts(self._seen):
            values, noise = (each[np.ix_(rows, columns)] for each in (self._values, self._noise))
            if min(values.shape) >= _FEWEST_FOR_SCATTER:
                with one_thread():
                    peers = Peers(values, *complete_linked(values, noise, False))
                    found[columns] = NORMAL_REACH * np.sqrt(peers.expectation()[1])
        return found

    def _check(self, part: int, by_machine: bool) -> Check:
        if (key := (part, by_machine)) not in self._checks:
            inside = self._parts == part
            at = np.ix_(inside.any(axis=1), inside.any(axis=0))
            gaps = (~self._seen & (self._by_machine == by_machine))[at]
            rng = np.random.default_rng(self._seed)
            with one_thread():
                self._checks[key] = replay(self._values[at], self._noise[at], gaps, by_machine, rng)
        return self._checks[key]


@dataclass(frozen=True)
class Surroundings:
    """What lies around one benchmark."""

    benchmark: str
    machines: Collection[str]
    """All that may have measured anything."""
    grid: Callable[[str], Grid]
    """Of a metric, with the benchmark's own cells. It may be slow, the first time."""


class Offer(NamedTuple):
    """How many configurations a cell has measured, and how many more it can."""

    measured: int
    left: int


def turns(offers: Mapping[Cell, Offer], count: int, grid: Callable[[], Grid]) -> list[Cell]:
    """Where each of the next measurements goes.

    First come the gaps that teach the most, and then the cells with the fewest configurations.
    """
    gaps = [cell for cell, offer in offers.items() if offer.left and not offer.measured]
    first = grid().telling(gaps, count) if len(gaps) > count else []
    every = (
        (offers[cell].measured + turn, at, cell)
        for at, cell in enumerate(dict.fromkeys([*first, *offers]))
        for turn in range(min(count, offers[cell].left))
    )
    return [cell for _, _, cell in heapq.nsmallest(count, every)]


def _pair(cell: Cell) -> tuple[str, str]:
    return cell.benchmark, cell.case.machine


def _column(cell: Cell) -> _Column:
    return cell.benchmark, cell.case.levels
