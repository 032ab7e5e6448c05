"""The change of many quantities over the same rounds, and whether each is clear."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from models.arrays import Flags, Floats
from models.compare.estimates import chance_of
from models.evidence import DRIFT, Evidence, Observations

RISK = 0.04
"""Of naming anything between equal sides. Resources and functions get half each."""
LEAST_SHARE = 0.01
"""Of the whole time. A smaller change explains nothing."""

_USUAL_NOISE, _WORTH_RUNS = 0.04, 4
"""What a run's noise is taken to be before the runs tell, and how many runs that is worth."""


class Differences(NamedTuple):
    base: Floats
    new: Floats
    error: Floats
    freedom: int

    @property
    def change(self) -> Floats:
        return self.new - self.base

    @property
    def score(self) -> Floats:
        """The change in standard errors."""
        return self.change / self.error

    @property
    def margin(self) -> Floats:
        """Half of the 90% interval."""
        return np.asarray(stdtrit(self.freedom, 0.95) * self.error)

    def is_clear(self, risk: Floats | float, least: Floats | float) -> Flags:
        chance = 2 * chance_of(self.change, self.error, np.array(self.freedom))
        return np.asarray((chance < risk) & (abs(self.change) > least))


def differences(
    base: Floats,
    new: Floats,
    is_interleaved: bool,
    least_variance: Floats | float = 0.0,
    likely_variance: Floats | float = 0.0,
) -> Differences:
    """Each side has a row for each round, and a column for each quantity.

    Drift falls alike on the two runs of a round. Sides that did not take turns get an allowance.
    The variances are of one round's difference. The runs can overrule the likely one.
    """
    rounds, change = len(base), new - base
    means = base.mean(axis=0), new.mean(axis=0)
    usual = _USUAL_NOISE**2 * (means[0] ** 2 + means[1] ** 2) + least_variance + likely_variance
    squares = ((change - change.mean(axis=0)) ** 2).sum(axis=0)
    freedom = rounds - 1 + _WORTH_RUNS
    variance = np.maximum((squares + _WORTH_RUNS * usual) / freedom, least_variance) / rounds
    drift = 0 if is_interleaved else DRIFT * np.minimum(*means)
    return Differences(*means, np.sqrt(variance + drift**2) + 1e-30, freedom)


def usual_rounds(base: Floats, new: Floats) -> Flags:
    """The rounds in which neither side's total is an outlier."""
    cell = np.repeat(np.arange(2), len(base))
    runs = Observations(cell, np.append(base, new), np.zeros_like(cell), cell < 0)
    is_usual = Evidence(runs, np.zeros(2, dtype=np.intp)).counts.reshape(2, -1).all(axis=0)
    return np.asarray(is_usual | ~is_usual.any())
