"""The one way to write a number, a unit, a count and a list."""

import difflib
import math
import shlex
from collections.abc import Iterable, Sized

_BRIEF_LINES = 5


def number(value: float, digits: int = 3, *, grouped: bool = True, table: bool = False) -> str:
    """At least `digits` significant digits, and with `grouped` a comma between thousands.

    A terminal's `table` leaves no cell blank, pads zero, and takes an exponent below 0.0001.
    """
    comma = "," if grouped else ""
    if table:
        return format(value, f"{comma}.0f" if abs(value) >= 10 ** (digits - 1) else f"#.{digits}g")
    if not math.isfinite(value):
        return ""
    if value == 0 or not 1e-5 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    # Taken after rounding, which can carry into the next power of ten.
    exponent = int(f"{value:.{digits - 1}e}".partition("e")[2])
    return f"{value:{comma}.{max(digits - 1 - exponent, 0)}f}"


def percent(share: float) -> str:
    """Never rounds a part to none or to all."""
    if not math.isfinite(share):
        return ""
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.995 <= share < 1:
        return f"{min(share, 0.999):.1%}"
    return f"{share:.1%}" if 0 < abs(share) < 0.0995 else f"{share:,.0%}"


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
    for unit, per_second in (("ns", 1e9), ("µs", 1e6), ("ms", 1e3)):
        if 0 < abs(seconds * per_second) < 999.95:
            return f"{seconds * per_second:.4g} {unit}"
    return f"{seconds:,.{3 if seconds < 100 else 1}f} s" if seconds else "0 ms"


def size(count: float | None) -> str:
    if not count:
        return "-"
    unit, power = next(u for u in (("GiB", 30), ("MiB", 20), ("KiB", 0)) if count >= 2 ** u[1])
    return f"{round(count / 2 ** max(power, 10), 1):g} {unit}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Iterable[str], most: int = 4, *, comma: str = ", ", prose: bool = False) -> str:
    """`a, b, c`, or in `prose` `a, b and c`. Past `most` names, `a, b and 7 more`."""
    names = list(names)
    if len(names) > most:
        return f"{comma.join(names[:most])} and {len(names) - most:,} more"
    if prose:
        return " and ".join(filter(None, [comma.join(names[:-1]), *names[-1:]]))
    return comma.join(names)


def called(machine: str) -> str:
    """In a sentence, a name such as 81 would read as a quantity."""
    return f"machine {machine}" if machine.isdecimal() else machine


def command(*words: object) -> str:
    """A harness command that can be pasted into a shell."""
    return shlex.join(["harness", *map(str, words)])


def closest(word: str, known: Iterable[str]) -> str:
    """The fix for a name that is not among the known ones."""
    names = list(known)
    by_case = {name.lower(): name for name in names}
    if close := difflib.get_close_matches(word.lower(), by_case, n=1):
        return f"did you mean '{by_case[close[0]]}'?"
    if not names:
        return "there are none"
    return "choose from " + ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")


def brief(title: str, lines: Iterable[object], warnings: Sized = ()) -> str:
    """How a record prints in Python: a title, and its first few lines."""
    shown = list(map(str, lines))
    if len(shown) > _BRIEF_LINES + 1:
        shown[_BRIEF_LINES:] = [f"and {len(shown) - _BRIEF_LINES:,} more"]
    shown += [f"see .warnings: it has {len(warnings):,}"] if warnings else []
    return "\n  ".join([title, *shown])
