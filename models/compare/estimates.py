"""The change of one pair or of many, with its error, and the verdict on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from models.arrays import Codes, Flags, Floats
from models.compare.noise import MAD_TO_DEVIATION, Noise
from models.compare.pairs import PairTable

WORSE, BETTER, SAME, UNCLEAR = "worse", "better", "same", "unclear"
LONE_FREEDOM = 2
"""A single trial may be an outlier, so it is judged by a distribution with very long tails."""

_FEWEST_REPEATS = 3
_FULL_WEIGHT = 4
_WILD, _COMMON = 15, 0.03


class Estimate(NamedTuple):
    change: float
    error: float
    """The standard error, with drift. NaN if nothing tells."""
    freedom: float
    drift: float
    trials: int
    pairs: int

    @property
    def margin(self) -> float:
        """Half of the 90% interval."""
        return float(stdtrit(min(self.freedom, 1e6), 0.95) * self.error)

    @property
    def chance(self) -> float:
        """Of a change this large in this direction, if there is none."""
        return float(chance_of(np.array(self.change), np.array(self.error), np.array(self.freedom)))


def chance_of(change: Floats, error: Floats, freedom: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        chance = stdtr(np.minimum(freedom, 1e6), -abs(change) / error)
    return np.where(np.isnan(chance), 1.0, chance)


@dataclass(frozen=True)
class Standard:
    """What a change is held against."""

    threshold: float
    maximize: bool = False
    is_exact: bool = False
    """Whether the metric has no noise, unless repeats show some."""

    def limit(self, change: float) -> float:
        """The size of the threshold in the direction of this change."""
        if change >= 0:
            return math.log1p(self.threshold)
        return -math.log1p(-self.threshold) if self.threshold < 1 else math.inf

    def is_beyond(self, change: float) -> bool:
        return abs(change) > self.limit(change)

    @property
    def worse_way(self) -> int:
        """The sign of a change for the worse."""
        return -1 if self.maximize else 1

    def direction(self, change: float) -> str:
        return WORSE if (change > 0) != self.maximize else BETTER

    def verdict(self, change: float, margin: float, is_real: bool) -> str:
        if is_real and self.is_beyond(change):
            return self.direction(change)
        ends = change - margin, change + margin
        return UNCLEAR if math.isnan(sum(ends)) or any(map(self.is_beyond, ends)) else SAME

    def more_trials(self, estimate: Estimate, risk: float) -> int:
        """About how many more would decide it, if the estimate stays where it is."""
        fewest = 2 * _FEWEST_REPEATS * estimate.pairs
        if not estimate.error > 0 or math.isnan(estimate.change):
            return fewest
        size, limit = abs(estimate.change), self.limit(estimate.change)
        if size > limit:
            needed = size / (0.5 - ndtri(risk))
        else:
            needed = max(limit - size, limit / 3) / (0.5 + ndtri(0.95))
        total = estimate.trials * (estimate.error**2 - estimate.drift**2) / max(needed, 1e-4) ** 2
        # Interleaved trials replace those of separate runs.
        more = max(total, fewest) if estimate.drift else total - estimate.trials
        return math.ceil(max(more, fewest - estimate.trials, 2 * estimate.pairs))


@dataclass(frozen=True)
class PairEvidence:
    pairs: PairTable
    noise: Noise
    machine: Codes

    @property
    def poolable(self) -> Flags:
        """The pairs whose ratio is known, and not just bounded."""
        return np.asarray(self.pairs.has_ratio & ~self.pairs.is_bound.any(axis=1))

    @cached_property
    def is_lone(self) -> Flags:
        """Whether a side could be all outliers: it has one trial, or two where they are common."""
        spread = self.pairs.spread[self.pairs.spread > 0]
        is_wild = len(spread) > 0 and (spread > _WILD * np.median(spread)).mean() > _COMMON
        is_few = self.pairs.count.min(axis=1) < (3 if is_wild else 2)
        return np.asarray(is_few & (self.noise.variance != 0))

    def pooled(self, chosen: Flags) -> Estimate:
        """The geometric mean of the ratios, in which an unusually noisy one counts for less."""
        change, variance = self.pairs.change[chosen], self.noise.variance[chosen]
        size, trials = len(change), int(self.pairs.count[chosen].sum())
        if np.isnan(variance).any():
            return Estimate(float(change.mean()), math.nan, 1, 0, trials, size)
        share = weights(change, variance)
        share /= share.sum()
        mean, parts = float(share @ change), share**2 * variance
        own, lone = float(parts.sum()), self.is_lone[chosen]
        freedom = own**2 / (parts**2 / self.noise.freedom[chosen]).sum() if own else math.inf
        freedom = min(freedom, self.noise.total_freedom)
        if lone.any() and size > 1:
            # Only its distance from the others can show that a single trial is an outlier.
            seen = ((share * (change - mean))[lone] ** 2).sum() * size / (size - 1)
            own += max(seen - parts[lone].sum(), 0)
        if lone.all():
            freedom = min(freedom, LONE_FREEDOM * size)
        drift = (np.bincount(self.machine[chosen], share * self.noise.drift[chosen]) ** 2).sum()
        if drift and own:
            freedom *= (1 + drift / own) ** 2 if size > 1 or not lone.all() else 1
        return Estimate(mean, math.sqrt(own + drift), freedom, math.sqrt(drift), trials, size)


def weights(change: Floats, variance: Floats) -> Floats:
    """1, but less for a pair whose noise is far above the others' noise and their differences."""
    scatter = (MAD_TO_DEVIATION * np.median(abs(change - np.median(change)))) ** 2
    total = variance + max(scatter - np.median(variance), 0) + 1e-30
    return np.asarray(np.minimum(_FULL_WEIGHT * np.median(total) / total, 1))


def with_common_base(estimates: Sequence[Estimate]) -> Estimate:
    """Their mean. They share the base's error, so it is taken to be no surer than they are."""
    change, error, _, drift, trials, _ = np.mean(estimates, axis=0).tolist()
    freedom = min(each.freedom for each in estimates)
    return Estimate(change, error, freedom, drift, round(trials * len(estimates)), len(estimates))
