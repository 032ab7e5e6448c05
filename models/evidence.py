"""What trials say: which of them count, each configuration's value, and its noise and drift.

Every command, design and model reads its trials through this. docs/evidence.md has the rules.
A cell is one configuration on one machine.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, polygamma, stdtrit

from models.arrays import Codes, Flags, Floats, blocks, medians

MOST_FAILED = 0.2
"""The share of its trials that a working configuration may lose, as by the machine's fault."""
DRIFT = 0.025
"""The least standard deviation that is assumed of the ratio between two runs."""
ENOUGH_LENDERS = 4

_ENOUGH_UNDISTURBED = 3
_LEAST_OUTLIER = np.log(1.25)
# Of three trials, two often agree closely by chance.
_TYPICAL_DEVIATIONS, _TYPICAL_DEVIATIONS_OF_THREE = 10, 20
_MOST_OUTLIERS = 0.1
_MOST_BORROWED = 10
_UNLIKE = 6
_KNEES = 12


class Observations(NamedTuple):
    """An entry for each trial, but for those that were cut short."""

    cell: Codes
    value: Floats
    """NaN for a trial that failed."""
    run: Codes
    """Trials of one run were interleaved."""
    is_disturbed: Flags

    def only(self, kept: Flags | Codes) -> "Observations":
        return Observations(
            self.cell[kept], self.value[kept], self.run[kept], self.is_disturbed[kept]
        )


class Evidence:
    """Unless it says otherwise, an array has an entry for each cell."""

    def __init__(self, trials: Observations, machine: Codes) -> None:
        self.trials, self.machine, size = trials, machine, len(machine)
        is_ok = ~np.isnan(trials.value)
        kept = is_ok & ~(trials.is_disturbed & has_enough_undisturbed(trials, size)[trials.cell])
        self.outlier = _outliers(trials, kept, size)
        """For each trial: 1 if it is far above its repeats, -1 if far below, and otherwise 0."""
        self.counts: Flags = kept & (self.outlier == 0)
        """For each trial."""
        cell, value = trials.cell[self.counts], trials.value[self.counts]
        self.count, self.ok = np.bincount(cell, minlength=size), self.tally(is_ok)
        self.failed = self.tally(~is_ok)
        with np.errstate(divide="ignore", invalid="ignore"):
            self.mean: Floats = np.bincount(cell, value, size) / self.count
            """The cell's value; NaN if it has none."""
            self.is_positive = bool((value > 0).all())
            residual = value - self.mean[cell]
            residual[abs(residual) <= 1e-12 * abs(value)] = 0
            squares, freedom = np.bincount(cell, residual**2, size), self.count - 1
            self.size = self.mean if self.is_positive else _sizes(self.mean, squares, freedom)
            """What the cell's noise is in proportion to."""
            self.spread: Floats = np.where(freedom > 0, squares / freedom / self.size**2, np.nan)
            """The variance of the cell's own trials, as a share of its `size` squared."""

    def tally(self, trials: Flags) -> Codes:
        return np.bincount(self.trials.cell[trials], minlength=len(self.machine))

    @property
    def works(self) -> Flags:
        return is_working(self.ok, self.failed)

    @cached_property
    def noise(self) -> tuple[Floats, Floats]:
        """`spread` with what other cells add to it, and its degrees of freedom.

        It is NaN if no cell has repeats, and 0 if none differ, as with a file's size.
        """
        freedom = np.maximum(self.count - 1.0, 0)
        if freedom.any() and not (self.spread > 0).any():
            return np.zeros(len(freedom)), np.full(len(freedom), np.inf)
        own = np.maximum(self.spread, rounding(self.trials.value, self.size))
        return borrowed(own, freedom, self.machine)

    @cached_property
    def error(self) -> Floats:
        """The standard error of `mean`, as a share of `size`."""
        return np.asarray(np.sqrt(self.noise[0] / np.maximum(self.count, 1)))

    @cached_property
    def margin(self) -> Floats:
        """The same for half of the 90% interval."""
        return np.asarray(stdtrit(np.clip(self.noise[1], 1, 1e6), 0.95) * self.error)

    @cached_property
    def drift(self) -> Floats:
        """The standard deviation of the ratio between two runs on the cell's machine.

        It is `DRIFT`, or more if the cells that were measured in several runs show more.
        """
        spread, trials = self.noise[0], self.trials
        known = spread[~np.isnan(spread)]
        # A metric that hardly varies, such as memory, hardly drifts either.
        least = min(DRIFT, 25 * np.sqrt(np.median(known))) if len(known) else DRIFT
        kept = self.counts & (trials.value > 0)
        block, cell = blocks(trials.cell[kept], trials.run[kept])
        runs = np.bincount(cell)[cell]
        if not (again := runs > 1).any():
            return np.full(len(spread), least)
        level = medians(block, np.log(trials.value[kept]), len(cell))
        offset = (level - np.bincount(cell, level)[cell] / runs)[again]
        offset *= np.sqrt(runs[again] / (runs[again] - 1))
        run = np.zeros(len(cell), dtype=np.intp)
        run[block] = trials.run[kept]
        visit, owner = blocks(self.machine[cell[again]], run[again])
        by_chance = np.nan_to_num(spread[cell] / np.bincount(block))[again]
        excess = np.bincount(visit, offset) ** 2 - np.bincount(visit, by_chance)
        machines = int(self.machine.max()) + 1
        visits = np.maximum(np.bincount(owner, minlength=machines), 1)
        seen = 2 * np.bincount(owner, excess / np.bincount(visit) ** 2, machines) / visits
        return np.asarray(np.sqrt(np.maximum(seen, least**2))[self.machine])

    def of_cell(self, cell: int) -> Codes:
        """The positions of its trials."""
        order, starts = self._by_cell
        return order[starts[cell] : starts[cell + 1]]

    @cached_property
    def _by_cell(self) -> tuple[Codes, Codes]:
        starts = np.append(0, np.cumsum(self.ok + self.failed))
        return np.argsort(self.trials.cell, kind="stable"), starts

    def overall(self, cells: Codes) -> tuple[Floats, Floats, Floats]:
        """The value of each row of cells, which has a column for each case, and its interval."""
        ends = self.intervals(cells)
        return over_cases(*ends, np.ones(cells.shape, dtype=bool), self.is_positive)

    def intervals(
        self, cells: Codes, margin: Floats | None = None
    ) -> tuple[Floats, Floats, Floats]:
        """The cells' values, and the ends of their 90% intervals."""
        mean, margin = self.mean[cells], self.margin[cells] if margin is None else margin
        if self.is_positive:
            return mean, mean * np.exp(-margin), mean * np.exp(margin)
        least = 0 if np.nanmin(self.mean) >= 0 else -np.inf
        margin = margin * self.size[cells]
        return mean, np.maximum(mean - margin, least), mean + margin


def is_working(ok: Floats | Codes, failed: Floats | Codes) -> Flags:
    return np.asarray((ok > 0) & (failed <= MOST_FAILED * (ok + failed) + 1e-9))


def has_enough_undisturbed(trials: Observations, size: int) -> Flags:
    """For each cell, whether it can do without its disturbed trials: it has three, or most."""
    is_ok = ~np.isnan(trials.value)
    every = np.bincount(trials.cell[is_ok], minlength=size)
    quiet = np.bincount(trials.cell[is_ok & ~trials.is_disturbed], minlength=size)
    return (quiet >= _ENOUGH_UNDISTURBED) | (2 * quiet > every)


def over_cases(
    value: Floats, low: Floats, high: Floats, is_measured: Flags, is_positive: bool
) -> tuple[Floats, Floats, Floats]:
    """From a column for each case, the geometric mean; the plain one if values reach zero."""
    if value.shape[1] == 1:
        return value[:, 0], low[:, 0], high[:, 0]
    middle, *ends = np.log([value, low, high]) if is_positive else (value, low, high)
    found = [middle.mean(axis=1)]
    for sign, end in zip((-1, 1), ends, strict=True):
        # Noise averages out over the cases, but the errors of predictions go together.
        margins = np.abs(end - middle) / value.shape[1]
        noise = np.linalg.norm(margins * is_measured, axis=1)
        found.append(found[0] + sign * np.hypot(noise, (margins * ~is_measured).sum(axis=1)))
    value, low, high = np.exp(found) if is_positive else found
    return value, low, high


def borrowed(own: Floats, freedom: Floats, machine: Codes) -> tuple[Floats, Floats]:
    """A few repeats say little, so each variance leans on what is typical of its machine."""
    spread, total, lends = own.copy(), freedom.copy(), freedom > 0
    order = np.argsort(machine, kind="stable")
    for here in np.split(order, np.flatnonzero(np.diff(machine[order])) + 1) if lends.any() else ():
        lenders = here[lends[here]] if lends[here].sum() >= ENOUGH_LENDERS else lends
        typical, worth = _prior(own[lenders], freedom[lenders])
        mine, told = own[here], freedom[here]
        mixed = (worth * typical + told * mine) / np.maximum(worth + told, 1e-9)
        spread[here] = np.where(told > 0, np.where(mine > _UNLIKE * typical, mine, mixed), typical)
        total[here] = np.maximum(told + worth, 1)
    return spread, total


def rounding(values: Floats, size: Floats) -> Floats:
    """The least variance of cells of these sizes: a coarse clock makes repeats agree by chance."""
    steps = np.diff(np.unique(values[~np.isnan(values)]))
    step = steps.min() if len(steps) else 0.0
    return np.maximum((step / np.where(size > 0, size, np.inf)) ** 2 / 12, 1e-18)


def _sizes(mean: Floats, squares: Floats | Codes, freedom: Codes) -> Floats:
    """Of a metric that reaches zero. Noise grows with the value only above the likeliest knee."""
    size, tells = abs(mean), squares > 0
    if not tells.any() or not (size > 0).any():
        return np.where(size == 0, 1, size)
    knees = np.geomspace(size[size > 0].min(), 10 * np.nanmax(size), _KNEES)
    shapes, freedom = size[tells] ** 2 + knees[:, None] ** 2, freedom[tells]
    misfit = np.log(shapes) @ freedom + freedom.sum() * np.log((1 / shapes) @ squares[tells])
    return np.asarray(np.hypot(size, knees[misfit.argmin()]))


def _prior(spread: Floats, freedom: Floats) -> tuple[float, float]:
    """The typical variance, and how many repeats it is worth: the more alike they are, the more.

    The moments of the logarithms are matched to those of a scaled F distribution.
    """
    if len(spread) < ENOUGH_LENDERS:
        return float(np.average(spread, weights=freedom)), len(spread) - 1.0
    halves, which = np.unique(freedom / 2, return_inverse=True)
    logs = np.log(np.maximum(spread, 1e-3 * np.median(spread)))
    logs += (np.log(halves) - digamma(halves))[which]
    excess = logs.var(ddof=1) - polygamma(1, halves)[which].mean()
    grid = np.geomspace(1, min(_MOST_BORROWED, len(spread) - 1), 50)
    worth = grid[abs(polygamma(1, grid / 2) - excess).argmin()]
    return float(np.exp(logs.mean() + digamma(worth / 2) - np.log(worth / 2))), float(worth)


def _outliers(trials: Observations, kept: Flags, size: int) -> Codes:
    """A few trials that lie far from the median of their cell. No other cell has a say."""
    found = np.zeros(len(kept), dtype=np.intp)
    least, most = np.full(size, np.inf), np.zeros(size)
    np.minimum.at(least, trials.cell[kept], trials.value[kept])
    np.maximum.at(most, trials.cell[kept], trials.value[kept])
    count = np.bincount(trials.cell[kept], minlength=size)
    is_wide = (count >= 3) & (least > 0) & (most > least * np.exp(_LEAST_OUTLIER))
    at = np.flatnonzero(kept & is_wide[trials.cell])
    cell, logs = trials.cell[at], np.log(trials.value[at])
    offset = logs - medians(cell, logs, size)[cell]
    factor = np.where(count > 3, _TYPICAL_DEVIATIONS, _TYPICAL_DEVIATIONS_OF_THREE)
    reach = np.maximum(factor * medians(cell, abs(offset), size), _LEAST_OUTLIER)[cell]
    is_far = abs(offset) > reach
    # Where all the trials of a run are far, the machine has drifted.
    block = blocks(cell, trials.run[at])[0]
    is_far &= (np.bincount(block, ~is_far) > 0)[block] | (np.bincount(block) == 1)[block]
    # The one trial that was not disturbed is the one to believe.
    is_disturbed = trials.is_disturbed[at]
    is_far &= is_disturbed | (np.bincount(cell, is_disturbed, size) == 0)[cell]
    # Frequent ones are what the configuration does.
    is_far &= (np.bincount(cell, is_far, size) <= 1 + _MOST_OUTLIERS * count)[cell]
    found[at] = np.sign(offset) * is_far
    return found
