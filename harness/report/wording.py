"""Numbers, units and names as the page shows them."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from harness.report.content import Column

_SCALES = {
    "_s": {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1.0},
    "_bytes": {"bytes": 1.0, "KiB": 2.0**10, "MiB": 2.0**20, "GiB": 2.0**30},
}
_NAMES = {"time_s": "Time", "max_rss_bytes": "Peak memory"}
# XML forbids most of these, and the others reorder the text around them.
_UNSHOWABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


@dataclass(frozen=True)
class Unit:
    """One unit for all values of a metric, so that they compare at a glance."""

    name: str
    symbol: str
    size: float

    @classmethod
    def of(cls, metric: str, values: "pd.Series[Any]") -> Self:
        usual = values.abs().median() if values.notna().any() else 1.0
        for ending, scales in _SCALES.items():
            if metric.endswith(ending):
                fitting = [symbol for symbol, size in scales.items() if size <= usual]
                symbol = fitting[-1] if fitting else next(iter(scales))
                return cls(_NAMES.get(metric, metric.removesuffix(ending)), symbol, scales[symbol])
        return cls(metric, "", 1.0)

    def label(self, name: str = "") -> str:
        return (name or self.name) + f" ({self.symbol})" * bool(self.symbol)

    def text(self, value: float) -> str:
        return f"{number(value / self.size)} {self.symbol}".strip()

    def column(self, name: str, values: Iterable[float]) -> Column:
        return Column(self.label(name), [number(each / self.size, 4) for each in values], "number")


def number(value: float, digits: int = 3) -> str:
    if not math.isfinite(value):
        return ""
    if value == 0 or not 1e-5 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    # Taken after rounding, which can carry into the next power of ten.
    exponent = int(f"{value:.{digits - 1}e}".partition("e")[2])
    return f"{value:,.{max(digits - 1 - exponent, 0)}f}"


def percent(share: float) -> str:
    """Never rounds a part to none or to all."""
    if not math.isfinite(share):
        return ""
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.995 <= share < 1:
        return f"{min(share, 0.999):.1%}"
    return f"{share:.1%}" if 0 < abs(share) < 0.0995 else f"{share:,.0%}"


def longer(ratio: float) -> str:
    return f"{percent(ratio - 1)} longer" if ratio < 2 else f"{ratio:,.1f} times as long"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def joined(names: Sequence[str], most: int = 3) -> str:
    names = list(names) if len(names) <= most else [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def called(machine: str) -> str:
    """In a sentence, a name such as 81 would read as a quantity."""
    return f"machine {machine}" if machine.isdecimal() else machine


def several(names: Iterable[str]) -> str:
    return joined(list(map(called, names)))


def level(text: object) -> str:
    return str(text) or "(empty)"


def settings(row: "Mapping[Any, Any] | pd.Series[Any]", options: Sequence[str]) -> list[str]:
    return [f"{option}={level(row[option])}" for option in options]


def showable(text: str) -> str:
    return _UNSHOWABLE.sub("\ufffd", text)


def labels(names: Iterable[str], width: int = 18) -> list[str]:
    """Names that fit a figure, on one line each, and that still differ from each other."""
    short, seen = [], Counter[str]()
    for name in names:
        text = " ".join(showable(name).split())
        if len(text) > width:
            text = f"{text[: width // 2]}…{text[-((width - 1) // 2) :]}"
        seen[text] += 1
        short.append(text + f" ({seen[text]})" * (seen[text] > 1))
    return short


def slugs(names: Iterable[str]) -> list[str]:
    """Names for files and anchors, distinct even where letter case is not."""
    taken: list[str] = []
    for name in names:
        slug = re.sub(r"[^a-z0-9_]+", "_", name.lower()).strip("_")[:60] or "unnamed"
        while slug in taken:
            slug += "_"
        taken.append(slug)
    return taken


def counts(name: str, values: Iterable[float]) -> Column:
    return Column(name, ["" if pd.isna(each) else f"{each:,.0f}" for each in values], "number")


def shares(name: str, values: Iterable[float]) -> Column:
    return Column(name, list(map(percent, values)), "number")


def machine_column(names: Iterable[str]) -> Column:
    return Column("Machine", list(names), "machine")


def level_columns(rows: pd.DataFrame, options: Sequence[str]) -> list[Column]:
    return [Column(option, list(map(level, rows[option])), "level") for option in options]
