"""Predicts a metric as a sum of a cost for each level, where the measurements show it to be one.

The joint model works on ratios. It follows a sum well near the measurements, but the best of a huge
space lies far from them, and there it can mistake the order of the levels.
"""

import numpy as np
from scipy.special import stdtrit

from models.arrays import Codes, Floats
from models.joint.model import JointModel
from models.threads import one_thread

_ROWS_FOR_EACH_COST = 1.25
_MOST_COSTS = 500
_CLEARLY_LESS = 0.9
# Least squares spends a row on each cost, so its held-out error is larger even where it is right.
_NOT_MUCH_MORE = 2.0


class CostSum:
    """A least-squares fit to one machine's means."""

    def __init__(self, sizes: Codes, codes: Codes, means: Floats) -> None:
        self._starts, self._width = np.cumsum(sizes) - sizes, int(sizes.sum())
        design = self._design(codes)
        self._inverse = np.linalg.pinv(design.T @ design, rcond=1e-10, hermitian=True)
        solver = self._inverse @ design.T
        self._costs, leverage = solver @ means, np.einsum("ij,ji->i", design, solver)
        self.rank = round(leverage.sum())
        self._freedom = len(means) - self.rank
        misses, logs = means - design @ self._costs, np.log(means)
        self._variance = misses @ misses / self._freedom
        held_out = 1 / np.maximum(1 - leverage, 1e-9)
        self.error = float(np.mean(np.abs(misses * held_out) / means))
        """The mean relative error, leaving out one row at a time."""
        self.product_error = float(np.mean(np.abs((logs - design @ (solver @ logs)) * held_out)))
        """The same for a product of a factor for each level."""
        self.least = float(np.minimum.reduceat(self._costs, self._starts).sum())

    def values(self, codes: Codes) -> Floats:
        return np.asarray(self._costs[self._starts + codes].sum(axis=1))

    def intervals(self, codes: Codes) -> Floats:
        """A column each for the value and the ends of its 90% interval."""
        design, values = self._design(codes), self.values(codes)[:, None]
        spread = np.sqrt(self._variance * (1 + (design @ self._inverse * design).sum(axis=1)))
        margins = stdtrit(self._freedom, 0.95) * spread[:, None]
        return np.asarray(values * np.exp(margins / values * [0, -1, 1]))

    def _design(self, codes: Codes) -> Floats:
        design = np.zeros((len(codes), self._width))
        np.put_along_axis(design, self._starts + codes, 1.0, axis=1)
        return design


def cost_sum(model: JointModel, machine: str) -> CostSum | None:
    """None unless a sum predicts the rows better than a product, and about as well as the model."""
    data = model.data
    rows, sizes = data.rows(data.machine_code(machine)), np.array(list(map(len, data.options)))
    costs = int((sizes - 1).sum()) + 1
    if not 1 < costs <= min(_MOST_COSTS, len(rows) / _ROWS_FOR_EACH_COST) or data.mean.min() <= 0:
        return None
    with one_thread():
        fit = CostSum(sizes, data.codes[rows], data.mean[rows])
    if fit.rank < costs or fit.least <= 0 or fit.error > _CLEARLY_LESS * fit.product_error:
        return None
    return fit if fit.error < _NOT_MUCH_MORE * model.error(machine) else None
