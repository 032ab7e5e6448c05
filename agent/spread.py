"""How much the repeats of a configuration differ."""

import math
from typing import Optional, Sequence


def spread(times: Sequence[float]) -> Optional[float]:
    """The sample standard deviation over the mean; None for fewer than two times."""
    if len(times) < 2:
        return None
    mean = sum(times) / len(times)
    deviation = math.sqrt(sum((time - mean) ** 2 for time in times) / (len(times) - 1))
    return deviation / mean if mean else 0.0


def needs_repeat(times: Sequence[float], target: float) -> bool:
    return (spread(times) or 0.0) > target
