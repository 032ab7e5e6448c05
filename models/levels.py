"""The values of one column as numbered levels, whether they come as text or as numbers.

Text is kept as typed, so "1.1" and "1.10" are two levels. A number has lost its spelling, so it
joins the text of equal value: 1, 1.0 and "1" are one level. A missing value is the level "".
"""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from models.arrays import UNKNOWN, Codes, Floats
from models.errors import ModelError

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,4})?", re.ASCII)
_FEW = 200


class Levels:
    """The sorted levels of an option, or the names of the machines. A code is a position."""

    def __init__(self, name: Any, values: Iterable[object]) -> None:
        self.name = name
        values = list(values)
        self._typed = {str(value) for value in values if isinstance(value, str)}
        self._codes = dict.fromkeys(self._typed, UNKNOWN)
        self._by_value = _by_value(self._typed)
        found = {self._resolve(value) for value in values}
        numbers = {text: _number(text) for text in found}
        ordered = None not in numbers.values()

        self.texts = tuple(sorted(found, key=lambda text: (numbers[text] if ordered else 0, text)))
        floats = np.array([float(text) if ordered else math.nan for text in self.texts])
        # The value of each level, if all of them are numbers.
        self.numbers: Floats | None = floats if ordered and np.isfinite(floats).all() else None
        self._codes = {text: code for code, text in enumerate(self.texts)}
        self._by_value = _by_value(self.texts)

    def __len__(self) -> int:
        return len(self.texts)

    def code(self, value: object) -> int:
        """The level's position in `texts`, or UNKNOWN."""
        return self._codes.get(self._resolve(value), UNKNOWN)

    def text(self, value: object) -> str:
        """As the level is spelt here, if it is known."""
        return self._resolve(value)

    def encode(self, column: "pd.Series[Any]") -> Codes:
        if len(column) <= _FEW:
            # pandas takes longer to find the different values than this takes to look up all.
            texts = column.tolist()
            if all(type(text) is str and text in self._codes for text in texts):
                return np.array([self._codes[text] for text in texts], dtype=np.intp)
        positions, values = distinct(column)
        return np.array([self.code(value) for value in values], dtype=np.intp)[positions]

    def as_numbers(self, column: "pd.Series[Any]") -> Floats:
        """Each value as a number, even that of an unknown level; NaN for what is not one."""
        positions, values = distinct(column)
        numbers = [_number(self._resolve(value)) for value in values]
        return np.array([math.nan if n is None else float(n) for n in numbers])[positions]

    def _resolve(self, value: object) -> str:
        text = as_text(value)
        if text in self._codes:
            return text
        equal = self._by_value.get(_value(text), [])
        if isinstance(value, str):
            equal = [level for level in equal if level not in self._typed]
        elif isinstance(value, bool | np.bool_) and not equal:
            equal = self._by_value.get(Decimal(int(value)), [])
        if len(equal) > 1:
            raise ModelError(
                f"{self.name}: {text} could be {' or '.join(map(repr, sorted(equal)))}; "
                "give it as text"
            )
        return equal[0] if equal else text


def distinct(column: "pd.Series[Any]") -> tuple[Codes, list[object]]:
    """Each row's position in the list of the column's different values, and that list."""
    try:
        positions, values = column.array.factorize(use_na_sentinel=False)
    except TypeError as error:
        raise ModelError(f"{column.name}: a level must be text or a number ({error})") from None
    # numpy's scalars keep the short spelling of a 32-bit float, which Python's would lose.
    return positions, list(np.asarray(values) if values.dtype.kind == "f" else values)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return str(value)
    if pd.isna(value) is True:
        return ""
    if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
        return str(math.floor(value)) if value == math.floor(value) else str(value)
    return str(value)


def _number(text: str) -> Decimal | None:
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def _value(text: str) -> Decimal | str:
    """What is left of a level after a CSV reader has guessed its type."""
    number = _number(text)
    if number is not None:
        return number
    return text.lower() if text.lower() in ("true", "false") else text


def _by_value(texts: Iterable[str]) -> dict[Decimal | str, list[str]]:
    groups: dict[Decimal | str, list[str]] = {}
    for text in texts:
        groups.setdefault(_value(text), []).append(text)
    return groups
