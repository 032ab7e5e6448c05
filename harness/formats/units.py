"""Units of time, as other tools spell them."""

import re

_SPELLINGS = {
    1e9: "ns nsec nsecs nanos nanosecond nanoseconds",
    1e6: "us \u00b5s \u03bcs usec usecs \u00b5sec \u03bcsec micros microsecond microseconds",
    1e3: "ms msec msecs millis millisec millisecs millisecond milliseconds",
    1.0: "s sec secs second seconds",
    1 / 60: "min mins minute minutes",
    1 / 3600: "hr hrs hour hours",
    1 / 86400: "day days",
}
PER_SECOND = {unit: count for count, units in _SPELLINGS.items() for unit in units.split()}
_AFTER_UNIT = re.compile(r"( (per \w+|mean|average|avg|median|total|min|max|p\d+))+$")


def per_second(unit: str) -> float | None:
    """How many of `ms`, or of `ms/op`, make a second. None if it is no unit of time."""
    return PER_SECOND.get(unit.strip().lower().removesuffix("/op"))


def is_rate(unit: str) -> bool:
    """Such as `ops/s`."""
    return "/" in unit and unit.strip().lower().rpartition("/")[2] in PER_SECOND


def unit_in(column: str) -> str | None:
    """The unit in a name such as `time_ms`, `Mean [ms/op]` or `time_ms_avg`."""
    name = " ".join(re.findall(r"[^\W_]+", column.lower().replace("/", " per ")))
    *before, last = _AFTER_UNIT.sub("", name).split(" ")
    # time_min is more often the least time than a time in minutes.
    is_unit = last in PER_SECOND and last not in ("min", "day") and "per" not in before[-1:]
    return last if is_unit else None
