"""What a gate answers, and which rows it may not pass. It needs only the standard library."""

import math

PASSED, FAILED, CANNOT_TELL = 0, 4, 5

_FAR, _DOUBLE = math.log(1.25), math.log(2)
_ERRORS = 4
_ASSUMED_ERROR = 0.1 * math.sqrt(2)
"""That of one trial a side with 10% of noise."""


def gate_status(is_worse: bool, is_all_judged: bool) -> int:
    """What is worse stays so, whatever the rest would show."""
    return FAILED if is_worse else PASSED if is_all_judged else CANNOT_TELL


def is_far(loss: float, error: float) -> bool:
    """Whether an undecided change for the worse is large, or so unsure that it may be a doubling.

    `loss` is the size of the ratio's logarithm. Its standard `error` is NaN if nothing tells.
    """
    return loss >= _FAR or may_double(loss, error)


def may_double(loss: float, error: float) -> bool:
    """`loss` is below zero for a change that looks like a gain."""
    return loss + _ERRORS * (_ASSUMED_ERROR if math.isnan(error) else error) >= _DOUBLE
