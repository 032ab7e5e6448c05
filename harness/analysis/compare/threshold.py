"""The least change that matters, as users write it."""

import math

from harness.errors import InputError


def threshold_of(given: float | str) -> float:
    """From text such as `5%`, or a number under 1 such as 0.05.

    Text needs its percent sign: `0.5` taken for 50% would all but turn a gate off.
    """
    text = str(given).strip()
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise InputError(f"--threshold {text}: expected a percentage, such as 5%")
    if text.endswith("%"):
        return value / 100
    if isinstance(given, str) or value >= 1:
        other = f", or {100 * value:g}% if you mean a fraction" if 0 < value < 1 else ""
        raise InputError(f"--threshold {text} has no percent sign; write {text}%{other}")
    return value
