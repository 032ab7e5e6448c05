"""The error that models raise."""

from collections.abc import Sequence
from numbers import Integral


class ModelError(ValueError):
    """Data or arguments that a model cannot use. The message says what to measure or change."""


def listing(names: Sequence[object], most: int = 12) -> str:
    """Names for a message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def whole_number(name: str, value: object, least: int = 0) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise ModelError(f"{name} must be a whole number, {least} or more, not {value!r}")
    return int(value)
