"""Tells a caller how far a fit has come."""

from collections.abc import Callable
from itertools import count

Progress = Callable[[int, int], None]
"""Called with (done, total)."""


def stage(progress: Progress | None, start: int, end: int) -> Progress:
    """Reports a stage of the work as this range of 100 steps."""

    def report(done: int, total: int) -> None:
        if progress:
            progress(start + (end - start) * min(done, total) // total, 100)

    return report


def counting(progress: Progress, total: int) -> Callable[[], None]:
    """A function to call after each of `total` steps."""
    done = count(1)
    return lambda: progress(next(done), total)
