"""Turns a mean, a deviation and a count into values that weigh as the trials behind them would."""

import math

STAND_IN = "made from a summary, to give its mean and its standard error"
"""The `trial.warning` of such a value."""

MOST_STAND_INS = 100
_LEAST_SPREAD = 0.002
"""A metric that varies less is taken not to drift either, so scaling must not go below this."""


def stand_ins(
    mean: float, deviation: float | None, count: int | None, most: int = MOST_STAND_INS
) -> list[float]:
    """Values with that mean and the same standard error. Half lie above it, and half below.

    Up to `most` have the very deviation. More would fill the store, so that many with a smaller
    one take their place. Fewer do where some would be under half the mean.
    """
    if deviation is None or not math.isfinite(deviation) or not count or count < 2:
        return [mean]
    for size in range(min(count, most), 1, -1):
        spread = max(deviation * math.sqrt(size / count), min(deviation, _LEAST_SPREAD * mean))
        step = spread * math.sqrt((size - 1) / (size - size % 2))
        if step <= abs(mean) / 2:
            break
    if mean > 0:
        step = min(step, 0.999 * mean)
    return [mean - step, mean + step] * (size // 2) + [mean] * (size % 2)
