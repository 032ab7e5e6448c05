"""Reduces trials to pairs: one configuration on one machine, on the base side and the new."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtr

from models.arrays import Codes, Flags, Floats, blocks, medians
from models.evidence import Evidence, Observations, has_enough_undisturbed

_CLEARLY_MORE = 0.02


class Sides(NamedTuple):
    """An entry for each trial of either side."""

    pair: Codes
    """From 0, with none left out."""
    is_new: Flags
    run: Codes
    """Trials of one run were interleaved."""
    value: Floats
    """NaN for a trial that failed."""
    is_bound: Flags
    """The trial was cut short, so its true value is higher."""
    is_disturbed: Flags

    def only(self, kept: Flags) -> "Sides":
        columns: list[Any] = [column[kept] for column in self]
        return Sides(*columns)

    @property
    def cell(self) -> Codes:
        return 2 * self.pair + self.is_new

    @property
    def observations(self) -> Observations:
        """Of the trials that ran to their end."""
        kept = self.only(~self.is_bound)
        return Observations(kept.cell, kept.value, kept.run, kept.is_disturbed)


@dataclass(frozen=True)
class PairTable:
    """An entry for each pair. Where there are two columns, the base is the first."""

    value: Floats
    """Each side's, as every other command gives it."""
    mean: Floats
    """The same from the trials that are compared, with each run weighing alike on both sides."""
    count: Floats
    failed: Floats
    is_bound: Flags
    outliers: Floats
    """How many are left out of `mean`."""
    spikes: Floats
    """Those of them that are for the worse."""
    whole_change: Floats
    """What `change` would be with the outliers."""
    change: Floats
    """The logarithm of the ratio. Without a ratio, the difference over the typical size."""
    has_ratio: Flags
    spread: Floats
    """The relative variance of one trial; NaN without repeats."""
    freedom: Floats
    """The degrees of freedom of `spread`."""
    is_interleaved: Flags

    @property
    def dilution(self) -> Floats:
        """The variance of `change`, where that of one trial is 1."""
        return np.asarray((1 / np.maximum(self.count, 1)).sum(axis=1))


def pair_up(sides: Sides, maximize: bool) -> PairTable:
    size = int(sides.pair.max()) + 1
    value = Evidence(sides.observations, np.zeros(2 * size, dtype=np.intp)).mean.reshape(size, 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        sides, is_interleaved = _prefer_interleaved(_prefer_finished(sides, size), size)
        is_ok = ~np.isnan(sides.value)
        failed, sides = _by_side(sides, size, ~is_ok), sides.only(is_ok)
        sides, outlier = _weighed(sides, size)
        spikes = _by_side(sides, size, outlier == (-1 if maximize else 1))
        outliers = _by_side(sides, size, outlier != 0)
        whole = _by_side(sides, size, sides.value) / _by_side(sides, size)
        sides = sides.only(outlier == 0)
        count, is_bound = _by_side(sides, size), _by_side(sides, size, sides.is_bound) > 0
        mean, fitted, runs = _means(sides, size)

        has_ratio = _both(mean > 0)
        typical = (_by_side(sides, size, abs(sides.value)) / count).mean(axis=1)
        scale = np.where(has_ratio[:, None], mean, np.where(typical == 0, 1, typical)[:, None])
        difference = (mean[:, 1] - mean[:, 0]) / scale[:, 0]
        change = np.where(has_ratio, np.log(mean[:, 1] / mean[:, 0]), difference)
        lift = np.log(whole * count / _by_side(sides, size, sides.value))
        whole_change = change + np.nan_to_num(lift[:, 1] - lift[:, 0])
        residual = (sides.value - fitted) / scale.ravel()[sides.cell]
        squares = _by_side(sides, size, np.where(abs(residual) < 1e-12, 0, residual**2))
        spread, freedom = _spread(squares, count, runs)
    unknown = is_bound.any(axis=1) | np.isnan(change) | (freedom <= 0)
    return PairTable(
        *(np.where(is_bound, mean, value), mean, count, failed, is_bound),
        *(outliers, spikes, whole_change, change, has_ratio),
        spread=np.where(unknown, np.nan, spread),
        freedom=np.where(unknown, 0, freedom),
        is_interleaved=is_interleaved,
    )


def _by_side(sides: Sides, size: int, weights: Floats | Flags | None = None) -> Floats:
    return np.bincount(sides.cell, weights, 2 * size).reshape(size, 2).astype(float)


def _both(flags: Flags) -> Flags:
    return flags[:, 0] & flags[:, 1]


def _prefer_finished(sides: Sides, size: int) -> Sides:
    """A bound that the side's finished trials already reach adds nothing to them."""
    finished = sides.only(~sides.is_bound & ~np.isnan(sides.value))
    typical = medians(finished.cell, finished.value, 2 * size)[sides.cell]
    return sides.only(~(sides.is_bound & (sides.value <= typical)))


def _prefer_interleaved(sides: Sides, size: int) -> tuple[Sides, Flags]:
    """Where some runs have both sides of a pair, the pair's other runs are left out."""
    block, owner = blocks(sides.pair, sides.run)
    is_shared = _both(_by_side(sides._replace(pair=block), len(owner)) > 0)
    is_interleaved = np.bincount(owner, is_shared, size) > 0
    return sides.only(is_shared[block] | ~is_interleaved[sides.pair]), is_interleaved


def _weighed(sides: Sides, size: int) -> tuple[Sides, Codes]:
    """The trials but for the disturbed ones, and the direction of each that is an outlier.

    Quiet trials on one side must not meet disturbed ones on the other. And where one side has
    clearly more outliers, they are a change in themselves.
    """
    is_quiet = _both(has_enough_undisturbed(sides.observations, 2 * size).reshape(size, 2))
    sides = sides.only(~(sides.is_disturbed & is_quiet[sides.pair]))
    trials = sides.observations._replace(is_disturbed=np.zeros((~sides.is_bound).sum(), bool))
    outlier = np.zeros(len(sides.pair), dtype=np.intp)
    outlier[~sides.is_bound] = Evidence(trials, np.zeros(2 * size, dtype=np.intp)).outlier
    count = _by_side(sides, size)
    for way in (1, -1):
        far = _by_side(sides, size, outlier == way).astype(int)
        chance = bdtr(far, far.sum(axis=1)[:, None], count / count.sum(axis=1)[:, None])
        outlier[(outlier == way) & (chance.min(axis=1) < _CLEARLY_MORE)[sides.pair]] = 0
    return sides, outlier


def _means(sides: Sides, size: int) -> tuple[Floats, Floats, Floats]:
    """Each side's mean, what each trial would be without noise, and each pair's number of runs.

    Both sides give a run the same weight, so a slow run favours neither.
    """
    block, owner = blocks(sides.pair, sides.run)
    is_shared = _both(_by_side(sides._replace(pair=block), len(owner)) > 0)
    is_mixed = np.bincount(owner, ~is_shared, size) > 0
    block, owner = blocks(sides.pair, np.where(is_mixed[sides.pair], 0, sides.run))
    within = sides._replace(pair=block)
    count = _by_side(within, len(owner))
    means = _by_side(within, len(owner), sides.value) / count
    weight = 1 / (1 / np.maximum(count, 1)).sum(axis=1)
    share = weight / np.bincount(owner, weight, size)[owner]
    sums = np.column_stack([np.bincount(owner, share * side, size) for side in means.T])
    runs = np.bincount(owner, minlength=size).astype(float)
    mean: Floats = np.where(runs[:, None] > 0, sums, np.nan)
    own = mean.ravel()[sides.cell]
    pace = np.bincount(block, sides.value / own, len(owner)) / count.sum(axis=1)
    shift = np.bincount(block, sides.value - own, len(owner)) / count.sum(axis=1)
    is_positive = _both(mean > 0)[sides.pair]
    return mean, np.where(is_positive, own * pace[block], own + shift[block]), runs


def _spread(squares: Floats, count: Floats, runs: Floats) -> tuple[Floats, Floats]:
    """Pooled over the sides, or by Welch's rule where each has enough trials for its own."""
    within = count.sum(axis=1) - 2
    freedom = within - (runs - 1)
    parts = squares / (count - 1) / count
    welch = parts.sum(axis=1) / (1 / count).sum(axis=1) * within / freedom
    welch_freedom = parts.sum(axis=1) ** 2 / (parts**2 / (count - 1)).sum(axis=1)
    is_apart = (count.min(axis=1) >= 4) & (welch > 0)
    return (
        np.where(is_apart, welch, squares.sum(axis=1) / freedom),
        np.where(is_apart, np.minimum(welch_freedom, freedom), freedom),
    )
