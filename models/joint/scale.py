"""The scale on which a metric is modelled: its logarithm, or the nearest thing to that."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Floats
from models.measurements import Measurements

_TRIED_ROWS = 500


@dataclass(frozen=True)
class Scale:
    """Rising in the metric. A step of 0.01 on it is about 1% of a typical value."""

    sign: int = 1
    """Of every value that is not zero; 0 if both signs occur."""
    knee: float = 0.0
    """Where values reach zero: the scale is linear below this size, and logarithmic above."""
    stretch: float = 1.0

    @classmethod
    def of(cls, data: Measurements) -> "Scale":
        values = data.trial_value
        sign = 1 if (values >= 0).all() else -1 if (values <= 0).all() else 0
        if data.is_one_sided:
            return cls(sign)
        sizes = np.abs(data.mean[data.mean != 0])
        if not len(sizes):
            return cls(sign, 1.0)
        typical = float(sizes.mean())
        knees = [4 * sizes.max(), *np.quantile(sizes, [0.5, 0.1])]
        scales = [cls(sign, float(k), float(np.hypot(k, typical)) / typical) for k in knees]
        return min(scales, key=lambda scale: _additive_miss(data, scale))

    @property
    def is_log(self) -> bool:
        """Whether a difference on this scale is the logarithm of a ratio."""
        return not self.knee and self.sign > 0

    def forward(self, values: Floats) -> Floats:
        if self.knee:
            return np.asarray(self.stretch * np.arcsinh(values / self.knee))
        return np.asarray(self.sign * np.log(self.sign * values))

    def back(self, scaled: Floats) -> Floats:
        if not self.knee:
            return np.asarray(self.sign * np.exp(self.sign * scaled))
        values = self.knee * np.sinh(scaled / self.stretch)
        # A count that was never negative is not predicted to be.
        return np.asarray(np.where(self.sign * values < 0, 0.0, values))

    def slope(self, values: Floats) -> Floats:
        """How far the metric moves for a step of one on this scale."""
        return np.asarray(np.hypot(values, self.knee) / self.stretch)


def _additive_miss(data: Measurements, scale: Scale) -> float:
    """The mean leave-one-out error, in the metric's unit, of effects that add up on the scale."""
    rows = np.arange(len(data.mean))[:: len(data.mean) // _TRIED_ROWS + 1]
    alike = 10.0 * (data.machine[rows, None] == data.machine[rows])
    for column in data.codes[rows].T:
        alike += column[:, None] == column
    inverse = np.linalg.inv(alike + 0.1 * np.eye(len(rows)))
    scaled = scale.forward(data.mean[rows])
    held_out = scaled - inverse @ (scaled - scaled.mean()) / inverse.diagonal()
    return float(np.abs(scale.back(held_out) - data.mean[rows]).mean())
