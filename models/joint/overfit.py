"""Leave-one-out errors in which the settings, too, have not seen the row that is left out.

Plain leave-one-out keeps the settings that were learnt from all rows. A few dozen rows can be
fitted by many settings, so those errors are far too small. Learning again without each row would
take a fit a row. One Newton step from the learnt settings finds nearly the same.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from models.arrays import Floats

EVEN = 15
"""With this many rows, their misses count as much as the model's own word."""
# A row that alone decides a setting would move it without limit, where a real fit levels off.
_MOST_LEVERAGE = 0.8
_MOST_LOG_CHANGE = 3.0


@dataclass(frozen=True)
class Misses:
    """For each row, its value less what the other rows predict, and the spread expected of that."""

    value: Floats
    spread: Floats

    @classmethod
    def plain(cls, precision: Floats, weights: Floats) -> "Misses":
        """From the diagonal of the inverse covariance, and that inverse times the values."""
        return cls(weights / precision, 1 / np.sqrt(precision))

    def __getitem__(self, rows: NDArray[np.bool_]) -> "Misses":
        return Misses(self.value[rows], self.spread[rows])

    @property
    def standard(self) -> Floats:
        return self.value / self.spread


@dataclass(frozen=True)
class Overfit:
    """How many times larger blind misses are than plain ones."""

    value: float = 1.0
    standard: float = 1.0
    typical: float = 1.0
    """The size of blind misses, over the size that the model expects of them."""

    @classmethod
    def of(cls, plain: Misses, blind: Misses) -> "Overfit":
        def ratio(larger: Floats, smaller: Floats) -> float:
            return max(float(np.abs(larger).sum() / (np.abs(smaller).sum() + 1e-300)), 1.0)

        standard = ratio(blind.standard, plain.standard)
        sizes = np.abs(blind.standard).sum() / np.sqrt(2 / np.pi)
        typical = (sizes + EVEN * standard) / (len(blind.value) + EVEN)
        return cls(ratio(blind.value, plain.value), standard, float(typical))

    def to_power(self, power: float) -> "Overfit":
        """A part of it: at 0, blind misses are no larger than plain ones."""
        standard = self.standard**power
        return Overfit(self.value**power, standard, self.typical * standard / self.standard)


def blind_misses(
    inverse: Floats,
    weights: Floats,
    derivatives: Iterable[tuple[int, Floats]],
    loadings: Floats,
    share: float = 1.0,
) -> Misses:
    """`inverse` is that of the rows' covariance, and `weights` is it times their values.

    `derivatives` are the covariance's, by setting. The settings' prior is `loadings` times standard
    normal numbers. These rows are `share` of those that the settings were learnt from.
    """
    precision = inverse.diagonal()
    plain = Misses.plain(precision, weights)
    # How each setting moves a row's miss, in standard deviations, and its precision's logarithm.
    moves = np.zeros((len(weights), 2, len(loadings)))
    for at, derivative in derivatives:
        product = inverse @ derivative
        loss = np.einsum("ij,ij->i", product, inverse)
        moves[:, 0, at] = (plain.value * loss - product @ weights) * plain.spread
        moves[:, 1, at] = -loss / precision / np.sqrt(2)
    flat = moves.reshape(-1, len(loadings)) @ loadings
    # Two rows each inform the other's prediction, so the sum counts everything twice.
    curvature = flat.T @ flat / (2 * share) + np.eye(flat.shape[1])
    shape = len(weights), 2, -1
    leverage = flat.reshape(shape) @ np.linalg.solve(curvature, flat.T).T.reshape(shape).swapaxes(
        1, 2
    )
    sizes, axes = np.linalg.eigh(leverage)
    sizes = np.clip(sizes, 0, _MOST_LEVERAGE)
    pull = np.column_stack([plain.standard, (plain.standard**2 - 1) / np.sqrt(2)])
    step = np.einsum("iab,ib,icb,ic->ai", axes, sizes / (1 - sizes), axes, pull)
    log_change = np.clip(np.sqrt(2) * step[1], -_MOST_LOG_CHANGE, _MOST_LOG_CHANGE)
    return Misses(plain.value + step[0] * plain.spread, plain.spread * np.exp(-log_change / 2))
