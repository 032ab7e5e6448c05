"""Units of time, as other tools spell them."""

import re

PER_SECOND = {
    "ns": 1e9,
    **dict.fromkeys(("us", "\u00b5s", "\u03bcs", "usec"), 1e6),
    **dict.fromkeys(("ms", "msec"), 1e3),
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1.0),
    "nsec": 1e9,
    "nanoseconds": 1e9,
    "microseconds": 1e6,
    "milliseconds": 1e3,
    "min": 1 / 60,
    "minutes": 1 / 60,
    "hr": 1 / 3600,
    "hours": 1 / 3600,
    "day": 1 / 86400,
}


def per_second(unit: str) -> float | None:
    """How many of `ms`, or of `ms/op`, make a second. None if it is no unit of time."""
    return PER_SECOND.get(unit.strip().lower().removesuffix("/op"))


def is_rate(unit: str) -> bool:
    """Such as `ops/s`."""
    return "/" in unit and unit.strip().lower().rpartition("/")[2] in PER_SECOND


def unit_in(column: str) -> str | None:
    """The unit that ends a name such as `time_ms` or `Mean [ms]`."""
    words = re.findall(r"[^\W_]+(?:/\w+)?", column.lower()) or [""]
    # time_min is more often the least time than a time in minutes.
    is_unit = per_second(words[-1]) and words[-1] not in ("min", "day") and "per" not in words[-2:]
    return words[-1] if is_unit else None
