"""Quantities and lists as people read them."""

import shlex
from collections.abc import Sequence


def duration(seconds: float | None) -> str:
    """A rough length of time, such as what is left of a run."""
    if seconds is None:
        return "-"
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 1.5 * size:
            return f"{seconds / size:.{int(seconds < 10 * size)}f} {unit}"
    return f"{seconds:.0f} s"


def timing(seconds: float | None) -> str:
    if seconds is None or seconds != seconds:
        return "-"
    return (
        f"{seconds * 1000:.4g} ms" if seconds < 1 else f"{seconds:,.{3 if seconds < 100 else 1}f} s"
    )


def size(count: float | None) -> str:
    if not count:
        return "-"
    unit, power = next(u for u in (("GiB", 30), ("MiB", 20), ("KiB", 0)) if count >= 2 ** u[1])
    return f"{round(count / 2 ** max(power, 10), 1):g} {unit}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def some(names: Sequence[str], most: int = 4) -> str:
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def command(*words: object) -> str:
    """A harness command that can be pasted into a shell."""
    return shlex.join(["harness", *map(str, words)])
