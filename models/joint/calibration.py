"""Holds a machine's intervals and its stated error to what leave-one-out errors show."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from models.arrays import Floats
from models.joint.overfit import EVEN, Misses, Overfit

_GRID = (np.arange(100) + 0.5) / 100
# One prediction that is more than ten times too high would decide the mean relative error.
_LARGEST = np.log(10)


@dataclass(frozen=True)
class Calibration:
    misses: Misses
    """The machine's plain leave-one-out misses."""
    overfit: Overfit
    learnt_share: float
    """Of the machine's rows. The settings were not fitted to the others, so those are honest."""

    @cached_property
    def reach(self) -> float:
        """The half-width of a 90% interval, in the model's standard deviations."""
        own, trust = self.misses.standard * self._on_rows(self.overfit.standard), self._trust
        sizes = np.abs(np.append(own, self._assumed))
        weights = np.append(
            np.full(len(own), trust / max(len(own), 1)),
            np.full(len(_GRID), (1 - trust) / len(_GRID)),
        )
        order = np.argsort(sizes)
        return float(np.interp(0.9, np.cumsum(weights[order]) - weights[order] / 2, sizes[order]))

    @property
    def mean_miss(self) -> float:
        """The mean absolute miss, in the model's standard deviations."""
        return self.error(np.ones(1), np.ones(1))

    def error(self, spreads: Floats, sizes: Floats | None = None) -> float:
        """The mean relative error of predictions with these standard deviations.

        With `sizes`, the scale is no logarithm, and a miss of one on it is an error of that size.
        """
        weights = np.ones(len(spreads)) if sizes is None else sizes
        spread = float(np.mean(spreads * weights))
        # Rows that were chosen for being hard to predict miss by more than the rest will.
        own = self.misses.value * self._on_rows(self.overfit.value) / self.misses.spread.mean()
        assumed = self._assumed * self.overfit.value / self.overfit.standard
        if sizes is None:
            errors = _relative(own * spread), _relative(np.outer(assumed, spreads))
        else:
            errors = np.abs(own).mean() * spread, np.abs(assumed).mean() * spread
        return float(self._trust * errors[0] + (1 - self._trust) * errors[1])

    @property
    def _trust(self) -> float:
        # The first row only finds the machine's level.
        count = max(len(self.misses.value) - 1, 0)
        return count / (count + EVEN)

    @cached_property
    def _assumed(self) -> Floats:
        """Misses like the whole lab's. This machine's spread is an estimate, hence Student's t."""
        return np.asarray(self.overfit.typical * stdtrit(max(len(self.misses.value), 3), _GRID))

    def _on_rows(self, factor: float) -> float:
        return 1 + (factor - 1) * self.learnt_share


def _relative(misses: Floats) -> float:
    """The mean of |predicted / true - 1|, from logarithms of true over predicted."""
    return float(np.abs(np.expm1(np.minimum(-misses, _LARGEST))).mean())
