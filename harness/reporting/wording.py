"""Numbers, units and names as the page shows them."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from harness.benchmark.metric import Metric
from harness.reporting.content import Column
from harness.text import called, number, percent, some

_SCALES = {
    "s": {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1.0},
    "bytes": {"bytes": 1.0, "KiB": 2.0**10, "MiB": 2.0**20, "GiB": 2.0**30},
}
_NAMES = {
    "time_s": "Time",
    "max_rss_bytes": "Peak memory",
    "user_s": "User time",
    "system_s": "System time",
}
# XML forbids most of these, and the others reorder the text around them.
_UNSHOWABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


@dataclass(frozen=True)
class Unit:
    """One unit for all values of a metric, so that they compare at a glance."""

    name: str
    symbol: str
    size: float
    metric: str

    @classmethod
    def of(cls, metric: Metric, values: "pd.Series[Any]") -> Self:
        if not (scales := _SCALES.get(metric.unit)):
            return cls(metric.name, "", 1.0, metric.name)
        usual = values.abs().median() if values.notna().any() else 1.0
        fitting = [symbol for symbol, size in scales.items() if size <= usual]
        symbol = fitting[-1] if fitting else next(iter(scales))
        name = _NAMES.get(metric.name, metric.name.removesuffix(f"_{metric.unit}"))
        return cls(name, symbol, scales[symbol], metric.name)

    @property
    def noun(self) -> str:
        """The name within a sentence. A user's own name keeps its spelling."""
        return self.name.lower() if self.name in _NAMES.values() else self.name

    def label(self, name: str = "") -> str:
        return (name or self.name) + (f" ({self.symbol})" if self.symbol else "")

    def text(self, value: float) -> str:
        return f"{number(value / self.size)} {self.symbol}".strip()

    def amount(self, value: float) -> str:
        """Like `text`, with the metric's name where no unit says what it is."""
        return self.text(value) if self.symbol else f"{self.text(value)} {self.name}"

    def cells(self, values: Iterable[float], digits: int = 4) -> list[str]:
        return [number(each / self.size, digits) for each in values]

    def column(self, name: str, values: Iterable[float], is_main: bool = False) -> Column:
        """A table's main column of the metric, or an unnamed one, is filtered by its names too."""
        aliases = self.aliases if is_main or not name else {}
        return Column(self.label(name), self.cells(values), "number", aliases)

    @property
    def aliases(self) -> dict[str, float]:
        return {self.name: 1, self.metric: self.size}

    def distinct_column(self, values: "pd.Series[float]") -> Column:
        """With as many digits as it takes to tell different values apart."""
        digits = next(
            (n for n in range(4, 17) if len(set(self.cells(values, n))) >= values.nunique()), 17
        )
        return Column(self.label(), self.cells(values, digits), "number", self.aliases)


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def several(names: Iterable[str]) -> str:
    return some(map(called, names), 3, prose=True)


def signed(ratio: float | None) -> str:
    return "" if ratio is None or not math.isfinite(ratio) else f"{ratio - 1:+z,.1%}"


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
        short.append(text + (f" ({seen[text]})" if seen[text] > 1 else ""))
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
    return Column(name, ["" if pd.isna(each) else f"{round(each):,}" for each in values], "number")


def shares(name: str, values: Iterable[float]) -> Column:
    return Column(name, list(map(percent, values)), "number")


def numbers(name: str, values: Iterable[float]) -> Column:
    return Column(name, list(map(number, values)), "number")


def bases(is_measured: Iterable[bool]) -> Column:
    return Column("Basis", ["measured" if each else "predicted" for each in is_measured])


def machine_column(names: Iterable[str]) -> Column:
    return Column("Machine", list(names), "machine")


def level_columns(rows: pd.DataFrame, options: Sequence[str]) -> list[Column]:
    return [Column(option, list(map(level, rows[option])), "option") for option in options]
