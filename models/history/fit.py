"""A robust regression of all rows on steps and ramps, with a term that a revision's rows share.

A loss or a price is twice a negative logarithm of a likelihood, as chi-squared is.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from models.arrays import Codes, Floats, medians
from models.history.series import HEAVY_TAILS, Series, scatter_of

_MOST_OF_ONE = 14.0
"""The loss of a single reading, however far off it is. It is below the price of any step."""
_REVISIONS_FOR_A_BURST, _LONGEST_BURST = 25, 5
BURST, SPIKE = np.log(1.1), np.log(1.25)
"""How far a disturbance is taken to move a few readings, and a single one."""
_TINY = 1e-300


@dataclass
class Break:
    rows: Codes
    price: float
    """What it has to gain in order to stay."""
    earliest: int = 0
    latest: int = 0
    """The columns between which it very likely starts."""


@dataclass
class Ramp:
    rows: Codes
    start: int
    """The last column without any of it."""
    end: int
    """The first with all of it."""
    size: Floats
    """In each of its rows."""

    def shape(self, revisions: Codes) -> Floats:
        return np.interp(revisions, revisions[[self.start, self.end]], [0, 1])


class Sizes(NamedTuple):
    """Of one change in each row."""

    size: Floats
    weight: Floats
    """One over its variance, or 0 if the row tells nothing."""

    def shrunk(self) -> tuple[Floats, float]:
        """Each is pulled towards their mean, as far as they differ only by noise.

        Also gives how many sizes that amounts to, beyond one.
        """
        told, total = np.count_nonzero(self.weight), self.weight.sum() + _TINY
        mean = self.weight @ self.size / total
        excess = self.weight @ (self.size - mean) ** 2 - told - 2 * np.sqrt(2 * told)
        between = max(excess, 0) / total
        own = between * self.weight / (1 + between * self.weight)
        return mean + own * (self.size - mean), float(own.sum())


class Fit:
    """Each row has a level of its own between its steps."""

    def __init__(self, series: Series) -> None:
        self.series, shape = series, series.value.shape
        self.steps: dict[int, Break] = {}
        """By the first column that has them."""
        self.ramps: list[Ramp] = []
        self.trend = np.zeros(shape)
        """What the ramps add to each cell."""
        self._breaks = np.zeros(shape, dtype=bool)
        self._breaks[:, 0] = True
        self._columns = np.arange(shape[1])
        self.longest_burst = min(shape[1] // _REVISIONS_FOR_A_BURST, _LONGEST_BURST)
        self.refit()

    @property
    def residual(self) -> Floats:
        return np.asarray((self.series.value - self.trend - self.level) * self.series.is_known)

    def add(self, column: int, step: Break) -> None:
        if other := self.steps.get(column):
            step.rows, step.price = np.union1d(step.rows, other.rows), min(step.price, other.price)
        self.steps[column], self._breaks[step.rows, column] = step, True

    def remove(self, column: int) -> Break:
        self._breaks[:, column] = False
        return self.steps.pop(column)

    def bounds(self) -> tuple[Codes, Codes]:
        """For each cell, the first column of its segment, and the first after it."""
        starts = np.flatnonzero(self._breaks)
        first, length = starts % len(self._columns), np.diff(starts, append=self._breaks.size)
        return first[self.segment], (first + length)[self.segment]

    def refit(self) -> None:
        series, known = self.series, self.series.is_known
        self.segment = segment = np.cumsum(self._breaks).reshape(known.shape) - 1
        size, flat = int(segment[-1, -1]) + 1, segment.ravel()
        middle = medians(segment[known], (series.value - self.trend)[known], size)
        self.level = np.nan_to_num(middle)[segment]
        self.scatter = scatter_of(series, self.residual, segment)
        for _ in range(3):
            residual = self.residual
            self.shared, self.weight = self.common(residual)
            """What each machine's rows share at each revision, and each cell's robust weight."""
            residual -= self.shared[series.machine]
            for ramp in self.ramps:
                whole = ramp.shape(series.revisions)
                shape = self._centred(whole)[ramp.rows]
                slope = _slopes(shape, residual[ramp.rows], self.weight[ramp.rows]).size
                ramp.size += slope
                self.trend[ramp.rows] += slope[:, None] * whole
                self.level[ramp.rows] += slope[:, None] * (shape - whole)
                residual[ramp.rows] -= slope[:, None] * shape
            pull = np.bincount(flat, (self.weight * residual).ravel(), size)
            self.level += (pull / (np.bincount(flat, self.weight.ravel(), size) + _TINY))[segment]
        columns = np.maximum((series.on_machine @ known > 0).sum(axis=1), 1)
        self.usual_weight = self.weight.sum(axis=1) / columns[series.machine]
        """Of each row, at one of its machine's revisions."""
        self._mass = series.on_machine @ self.weight
        self._pull = series.on_machine @ (self.weight * self.residual)

    def _centred(self, shape: Floats) -> Floats:
        flat = self.segment.ravel()
        sums = np.bincount(flat, (self.weight * shape).ravel())
        return np.asarray(
            shape - (sums / (np.bincount(flat, self.weight.ravel()) + _TINY))[self.segment]
        )

    def common(self, residual: Floats, is_shrunk: bool = True) -> tuple[Floats, Floats]:
        """`shared` and `weight` for these residuals."""
        nothing = np.zeros(self.scatter.shared_tails.shape)
        return self._common(residual, slice(None), nothing, nothing, is_shrunk)

    def _common(
        self, residual: Floats, rows: Codes | slice, mass: Floats, pull: Floats, is_shrunk: bool
    ) -> tuple[Floats, Floats]:
        """`mass` and `pull` sum up the other rows."""
        scatter, machine = self.scatter, self.series.machine[rows]
        own, tails = scatter.weight[rows], scatter.tails[rows]
        add, weight, prior = self._adding(rows), own, np.full(mass.shape, _TINY)
        for _ in range(4):
            shared = (pull + add @ (weight * residual)) / (mass + add @ weight + prior)
            weight = own / (1 + own * (residual - shared[machine]) ** 2 / tails)
            if is_shrunk:
                prior = 1 / (scatter.shared + shared**2 / scatter.shared_tails)
        return shared, weight

    def _adding(self, rows: Codes | slice) -> Floats:
        return (self.series.machine[rows] == np.arange(len(self.scatter.shared))[:, None]) * 1.0

    def others(self, rows: Codes) -> tuple[Floats, Floats]:
        """For each machine and revision, the other rows' weights, and their weighted residuals."""
        add, weight = self._adding(rows), self.weight[rows]
        residual = self.series.value[rows] - self.trend[rows] - self.level[rows]
        return np.maximum(self._mass - add @ weight, 0), self._pull - add @ (weight * residual)

    def drop_bursts(self) -> None:
        """A disturbance can last for some revisions, and a long history has met several."""
        series, flat = self.series, self.segment.ravel()
        starts = np.flatnonzero(self._breaks)
        level, columns = self.level.take(starts), len(self._columns)
        cells = np.bincount(flat, series.is_known.ravel())
        is_sure = np.bincount(flat, (self.scatter.tails > HEAVY_TAILS).ravel()) > 0
        is_brief = (
            np.diff(starts, append=flat.size) <= np.where(cells > 2, 1, 2) * self.longest_burst
        )
        is_inner = (starts % columns > 0) & np.append(starts[1:] % columns > 0, False)
        rise, fall = level - np.roll(level, 1), level - np.roll(level, -1)
        is_small = np.minimum(abs(rise), abs(fall)) < np.where(cells > 1, BURST, SPIKE)
        is_burst = is_inner & is_brief & is_small & ~is_sure & (rise * fall > 0)
        # The edge of a real step beside it stays.
        at, rise, fall = np.flatnonzero(is_burst), abs(rise[is_burst]), abs(fall[is_burst])
        self._breaks.flat[starts[np.append(at[rise < 2 * fall], at[fall < 2 * rise] + 1)]] = False
        for column, step in list(self.steps.items()):
            step.rows = np.flatnonzero(self._breaks[:, column])
            if not len(step.rows):
                del self.steps[column]
        if self._breaks.sum() < len(starts):
            self.refit()

    def around(self, column: int, rows: Codes | slice) -> tuple[Codes, Codes]:
        """For each row, its last break before the column and its first after, as columns."""
        breaks = self._breaks[rows]
        first = column - 1 - breaks[:, column - 1 :: -1].argmax(axis=1)
        later = np.column_stack([breaks[:, column + 1 :], breaks[:, 0]])
        return first[:, None], column + 1 + later.argmax(axis=1)[:, None]

    def sizes(self, column: int, rows: Codes | slice = slice(None)) -> Sizes:
        """Of a step at this column."""
        return self._sides(column, rows)[0]

    def support(self, column: int) -> Floats:
        """How many readings each row has on either side of a step. Sure ones count as many."""
        inside = self._sides(column, slice(None))[3] & self.series.is_known
        counts = inside * np.where(self.scatter.tails > HEAVY_TAILS, _LONGEST_BURST, 1.0)
        return np.column_stack([counts[:, :column].sum(axis=1), counts[:, column:].sum(axis=1)])

    def slopes(self, ramp: Ramp) -> Sizes:
        """The ramp's sizes in all rows."""
        shape = self._centred(ramp.shape(self.series.revisions))
        more = _slopes(shape, self.residual - self.shared[self.series.machine], self.weight)
        more.size[ramp.rows] += ramp.size
        return more

    def _sides(self, column: int, rows: Codes | slice) -> tuple[Sizes, Floats, Floats, Floats]:
        """With each row's mean, the share of its weight from the column on, and its cells."""
        first, end = self.around(column, rows)
        inside = (self._columns >= first) & (self._columns < end)
        weight = self.weight[rows] * inside
        values = self.series.value[rows] - self.trend[rows] - self.shared[self.series.machine[rows]]
        (before, after), (low, high) = (
            (each[:, :column].sum(axis=1), each[:, column:].sum(axis=1))
            for each in (weight, weight * values)
        )
        total = before + after + _TINY
        size = np.where(before * after > 0, high / (after + _TINY) - low / (before + _TINY), 0)
        return Sizes(size, before * after / total), (low + high) / total, after / total, inside

    def settle(self, column: int) -> bool:
        """Move a step to its likeliest place, or drop it if it gains too little. True if so."""
        step, series = self.steps[column], self.series
        rows = step.rows
        sizes, mean, share, inside = self._sides(column, rows)
        size, extra = sizes.shrunk()
        values, level = series.value[rows] - self.trend[rows], self.level[rows]
        add, (mass, pull) = self._adding(rows), self.others(rows)
        before, after = mean - share * size, mean + (1 - share) * size
        without, having, flat = (
            self._loss(values - np.where(inside, each[:, None], level), rows, mass, pull)
            for each in (before, after, mean)
        )
        losses = np.cumsum(without - having)[:-1] + having.sum()
        gain = min(flat.sum(), without.sum(), having.sum()) - losses.min() - 2 * extra
        self.remove(column)
        if gain < step.price:
            self.level[rows] = np.where(inside, mean[:, None], level)
            moved = None
        else:
            told = np.flatnonzero((series.is_known[rows] * inside).any(axis=0))
            moved, step.earliest, step.latest = self._place(losses, told)
            self.add(moved, step)
            sides = np.where(self._columns < moved, before[:, None], after[:, None])
            self.level[rows] = np.where(inside, sides, level) if moved != column else level
        if moved != column:
            residual = values - self.level[rows]
            self.weight[rows] = self._common(residual, rows, mass, pull, True)[1]
            self._mass = mass + add @ self.weight[rows]
            self._pull = pull + add @ (self.weight[rows] * residual)
        return moved != column

    def _place(self, losses: Floats, told: Codes) -> tuple[int, int, int]:
        """The median and the ends of a step's likely columns. `told` are those with its rows."""
        prior = np.ones(len(losses))
        # One commit often changes rows that no rule joins.
        prior[[column - 1 for column in self.steps]] += len(losses) / (4 * len(self.steps) + 4)
        chances = (prior * np.exp((losses.min() - losses) / 2))[told[0] : told[-1]]
        shares = np.searchsorted(chances.cumsum(), chances.sum() * np.array([0.5, 0.02, 0.98]))
        middle, earliest, latest, best = (
            told[0] + 1 + np.append(shares, chances.argmax())
        ).tolist()
        return best if best in self.steps else middle, earliest, latest

    def _loss(self, residual: Floats, rows: Codes, mass: Floats, pull: Floats) -> Floats:
        """Of each column."""
        scatter, shared = self.scatter, self._common(residual, rows, mass, pull, True)[0]
        squares = scatter.weight[rows] * (residual - shared[self.series.machine[rows]]) ** 2
        own = student(squares, scatter.tails[rows])
        own = np.where(scatter.tails[rows] > HEAVY_TAILS, own, np.minimum(own, _MOST_OF_ONE))
        common = student(shared**2 / scatter.shared, scatter.shared_tails)
        return np.asarray(own.sum(axis=0) + (common + shared * (mass * shared - 2 * pull)).sum(0))


def student(squares: Floats, tails: Floats) -> Floats:
    """The loss of squared residuals, in units of their variance."""
    return np.asarray((tails + 1) * np.log1p(squares / tails))


def _slopes(shape: Floats, values: Floats, weight: Floats) -> Sizes:
    information = (weight * shape**2).sum(axis=1)
    information[information < 1e-9] = 0
    slope = (weight * shape * values).sum(axis=1) / np.where(information > 0, information, np.inf)
    return Sizes(slope, information)
