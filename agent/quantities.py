"""Numbers as programs print them, with their units."""

import math
import re
from decimal import Decimal
from typing import Optional

_SECONDS = {
    "ps": "1e-12",
    **dict.fromkeys(("ns", "nsec", "nsecs", "nanosecond", "nanoseconds"), "1e-9"),
    **dict.fromkeys(("us", "\u00b5s", "\u03bcs", "usec", "usecs"), "1e-6"),
    **dict.fromkeys(("microsecond", "microseconds"), "1e-6"),
    **dict.fromkeys(("ms", "msec", "msecs", "millisecond", "milliseconds"), "1e-3"),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), "1"),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), "60"),
    **dict.fromkeys(("h", "hr", "hour", "hours"), "3600"),
}
_POWERS = {"": 0, "k": 1, "K": 1, "M": 2, "G": 3, "T": 4}
_SIZE = re.compile(r"([kKMGT]?)(i?)(B|[Bb]ytes?|[Bb]its?|b(?=ps|/s)|)(?:ps|/s|/sec)?")
_COUNT = re.compile(r"([kKMGT]?)(?i:(?:i|fl)?ops?|[frqt]ps|req|it|items|hz)(?:/s|/sec)?|[%x]")
# A comma parts thousands only where it could not be a decimal comma with fewer or more digits.
_GROUPED = r"[1-9]\d{0,2}(?:[,'\u2019\u00a0\u202f ]\d{3})+(?:\.\d+)?(?!\d)"
_NUMBER = re.compile(rf"([-+]?(?:{_GROUPED}|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{{1,3}})?))\s*(.*)")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)")
_DURATION = re.compile(r"(?:(\d+)h ?)?(\d+)m(?:in)? ?(\d+(?:\.\d+)?) ?s")


def scale_of(unit: str) -> Optional[Decimal]:
    """In seconds, bytes or ones. None if it is no unit, or is in doubt, as `m` and `Mb` are."""
    unit = re.sub(r"/(op|iter)$", "", unit)
    size, count = _SIZE.fullmatch(unit), _COUNT.fullmatch(unit)
    if unit in _SECONDS:
        return Decimal(_SECONDS[unit])
    if size and (size.group(1) or not size.group(2)):
        is_bits = size.group(3).lower().startswith("bit") or size.group(3) == "b"
        whole = (1024 if size.group(2) else 1000) ** _POWERS[size.group(1)]
        return Decimal(whole) / (8 if is_bits else 1)
    return Decimal(1000 ** _POWERS[count.group(1) or ""]) if count else None


def value_of(text: str) -> Optional[float]:
    """In seconds, bytes or ones, if it has a unit."""
    text = text.strip()
    span, number = _CLOCK.fullmatch(text) or _DURATION.fullmatch(text), _NUMBER.fullmatch(text)
    if span:
        hours, minutes, seconds = map(Decimal, span.groups("0"))
        return float(3600 * hours + 60 * minutes + seconds)
    scale = scale_of(number.group(2)) if number else None
    if not number or scale is None:
        return None
    value = float(Decimal(re.sub(r"[^-+.\deE]", "", number.group(1))) * scale)
    if not math.isfinite(value):
        return None
    is_count = scale >= 1 and not re.search("[.eE]", number.group(1))
    return int(value) if is_count and abs(value) < 2**53 else value
