"""A robust regression of all rows on steps and ramps, with a term that a revision's rows share.

A loss or a price is twice a negative logarithm of a likelihood, as chi-squared is.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from models.arrays import Codes, Flags, Floats, medians
from models.history.series import BURST, HEAVY_TAILS, SPIKE, Series, scatter_of

_MOST_OF_ONE = 14.0
"""The loss of a single reading, however far off it is. It is below the price of any step."""
_REVISIONS_FOR_A_BURST, _LONGEST_BURST = 25, 5
_TINY = 1e-300


@dataclass
class Break:
    rows: Codes
    price: float
    """What it has to gain in order to stay."""
    earliest: int = 0
    latest: int = 0
    """The columns between which it very likely starts."""
    proven: tuple[int, ...] = ()
    """The rows in which fresh trials show it at this very column."""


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


class _Sides(NamedTuple):
    sizes: Sizes
    mean: Floats
    share: Floats
    """Of each row's weight, what lies after the step."""
    span: slice
    inside: Flags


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
            step.proven += other.proven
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
        return _Part(self, slice(None), slice(None), nothing, nothing).common(residual, is_shrunk)

    def part(self, rows: Codes, span: slice = slice(None)) -> "_Part":
        adding, weight = _adding(self, rows), self.weight[rows, span]
        residual = self.series.value[rows, span] - self.trend[rows, span] - self.level[rows, span]
        mass = np.maximum(self._mass[:, span] - adding @ weight, 0)
        return _Part(self, rows, span, mass, self._pull[:, span] - adding @ (weight * residual))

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

    def sizes(self, column: int, rows: Codes | slice = slice(None)) -> Sizes:
        """Of a step at this column."""
        return self._sides(column, rows).sizes

    def support(self, column: int) -> Floats:
        """How many readings each row has on either side of a step. Sure ones count as many."""
        span, inside = self._around(column, slice(None))
        is_sure = self.scatter.tails[:, span] > HEAVY_TAILS
        counts = (inside & self.series.is_known[:, span]) * np.where(is_sure, _LONGEST_BURST, 1.0)
        sides = np.split(counts, [column - span.start], axis=1)
        return np.column_stack([each.sum(axis=1) for each in sides])

    def slopes(self, ramp: Ramp) -> Sizes:
        """The ramp's sizes in all rows."""
        shape = self._centred(ramp.shape(self.series.revisions))
        more = _slopes(shape, self.residual - self.shared[self.series.machine], self.weight)
        more.size[ramp.rows] += ramp.size
        return more

    def _around(self, column: int, rows: Codes | slice) -> tuple[slice, Flags]:
        """The cells between each row's breaks before and after the column, within a span."""
        breaks = self._breaks[rows]
        first = column - 1 - breaks[:, column - 1 :: -1].argmax(axis=1)
        later = np.column_stack([breaks[:, column + 1 :], breaks[:, 0]])
        end = column + 1 + later.argmax(axis=1)
        span = slice(int(first.min()), int(end.max()))
        return span, (self._columns[span] >= first[:, None]) & (self._columns[span] < end[:, None])

    def _sides(self, column: int, rows: Codes | slice) -> _Sides:
        span, inside = self._around(column, rows)
        weight, at = self.weight[rows, span] * inside, column - span.start
        values = self.series.value[rows, span] - self.trend[rows, span]
        values -= self.shared[self.series.machine[rows], span]
        (before, after), (low, high) = (
            (each[:, :at].sum(axis=1), each[:, at:].sum(axis=1))
            for each in (weight, weight * values)
        )
        total = before + after + _TINY
        size = np.where(before * after > 0, high / (after + _TINY) - low / (before + _TINY), 0)
        sizes = Sizes(size, before * after / total)
        return _Sides(sizes, (low + high) / total, after / total, span, inside)

    def settle(self, column: int) -> bool:
        """Move a step to its likeliest place, or drop it if it gains too little. True if so."""
        step, series = self.steps[column], self.series
        if step.proven:
            return False
        rows = step.rows
        sizes, mean, share, span, inside = self._sides(column, rows)
        (size, extra), part = sizes.shrunk(), self.part(rows, span)
        values, level = series.value[rows, span] - self.trend[rows, span], self.level[rows, span]
        before, after = mean - share * size, mean + (1 - share) * size
        without, having, flat = (
            part.loss(values - np.where(inside, each[:, None], level))
            for each in (before, after, mean)
        )
        losses = np.cumsum(without - having)[:-1] + having.sum()
        gain = min(flat.sum(), without.sum(), having.sum()) - losses.min() - 2 * extra
        told = np.flatnonzero((series.is_known[rows, span] & inside).any(axis=0))
        self.remove(column)
        if gain < step.price or len(told) < 2:
            levels = mean[:, None]
        else:
            moved, step.earliest, step.latest = self._place(losses, told, span.start)
            self.add(moved, step)
            if moved == column:
                return False
            levels = np.where(self._columns[span] < moved, before[:, None], after[:, None])
        self.level[rows, span] = level = np.where(inside, levels, level)
        self.weight[rows, span] = weight = part.common(values - level, True)[1]
        self._mass[:, span] = part.mass + part.adding @ weight
        self._pull[:, span] = part.pull + part.adding @ (weight * (values - level))
        return True

    def _place(self, losses: Floats, told: Codes, start: int) -> tuple[int, int, int]:
        """The median and the ends of a step's likely columns. `told` are those with its rows."""
        columns = start + np.arange(told[0], told[-1]) + 1
        chances = np.exp((losses.min() - losses[told[0] : told[-1]]) / 2) + _TINY
        # One commit often changes rows that no rule joins.
        chances[np.isin(columns, list(self.steps))] *= 1 + len(self._columns) / (
            4 * len(self.steps) + 4
        )
        shares = np.searchsorted(chances.cumsum(), chances.sum() * np.array([0.5, 0.02, 0.98]))
        middle, earliest, latest, best = columns[np.append(shares, chances.argmax())].tolist()
        return best if best in self.steps else middle, earliest, latest


class _Part:
    """Some rows in a span of columns. For each machine and column, `mass` is the other rows'
    weight, and `pull` their weighted residuals."""

    def __init__(
        self, fit: Fit, rows: Codes | slice, span: slice, mass: Floats, pull: Floats
    ) -> None:
        self.mass, self.pull, self.adding, scatter = mass, pull, _adding(fit, rows), fit.scatter
        self._machine, self._shared = fit.series.machine[rows], scatter.shared
        self._weight, self._tails = scatter.weight[rows, span], scatter.tails[rows, span]
        self._shared_tails = scatter.shared_tails[:, span]

    def common(self, residual: Floats, is_shrunk: bool) -> tuple[Floats, Floats]:
        weight, prior = self._weight, np.full(self.mass.shape, _TINY)
        narrowness = self._weight / self._tails
        for _ in range(4):
            mass = self.mass + self.adding @ weight + prior
            shared = (self.pull + self.adding @ (weight * residual)) / mass
            weight = self._weight / (1 + narrowness * (residual - shared[self._machine]) ** 2)
            if is_shrunk:
                prior = 1 / (self._shared + shared**2 / self._shared_tails)
        return shared, weight

    def loss(self, residual: Floats) -> Floats:
        """Of each column."""
        shared = self.common(residual, True)[0]
        own = _student(self._weight * (residual - shared[self._machine]) ** 2, self._tails)
        own = np.where(self._tails > HEAVY_TAILS, own, np.minimum(own, _MOST_OF_ONE))
        common = _student(shared**2 / self._shared, self._shared_tails)
        others = shared * (self.mass * shared - 2 * self.pull)
        return np.asarray(own.sum(axis=0) + (common + others).sum(axis=0))


def _adding(fit: Fit, rows: Codes | slice) -> Floats:
    """Multiplied with a table of these rows, it adds up those of each machine."""
    return np.equal.outer(np.arange(len(fit.scatter.shared)), fit.series.machine[rows]).astype(
        float
    )


def _student(squares: Floats, tails: Floats) -> Floats:
    """The loss of squared residuals, in units of their variance."""
    return np.asarray((tails + 1) * np.log1p(squares / tails))


def _slopes(shape: Floats, values: Floats, weight: Floats) -> Sizes:
    information = (weight * shape**2).sum(axis=1)
    information[information < 1e-9] = 0
    slope = (weight * shape * values).sum(axis=1) / np.where(information > 0, information, np.inf)
    return Sizes(slope, information)
