"""Checks the model's spread against its leave-one-out errors."""

import numpy as np
from scipy.special import stdtrit

from models.levels import Floats

# With this many rows, the leave-one-out errors count as much as the model's own word.
_EVEN = 40


def calibrate(misses: Floats) -> tuple[float, float]:
    """The half-width of a 90% interval in standard deviations, and a factor on the mean error.

    `misses` are the leave-one-out errors, each in its own standard deviations.
    """
    count = len(misses)
    # The spread is itself estimated from these rows, hence Student's t. The first few go to
    # finding the machine's level and slope.
    reach = float(stdtrit(max(2 * count - 6, 3), 0.95))
    if count < 3:
        return reach, 1.0
    sizes, weight = np.abs(misses), count / (count + _EVEN)
    seen = np.array([np.quantile(sizes, 0.9, method="weibull"), sizes.mean() / np.sqrt(2 / np.pi)])
    reach, optimism = (1 - weight) * np.array([reach, 1]) + weight * seen
    return float(reach), float(optimism)
