"""Limits such as `size_bytes < 2e6 and preset != 9`. They are parsed, never evaluated as code."""

import math
import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from models.arrays import UNKNOWN, Floats
from models.errors import ModelError, listing
from models.levels import Levels, distinct

_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
_WORD = r"""(?:"[^"]*"|'[^']*'|[^\s<>=!"']+)"""
_LIMIT = re.compile(
    rf"\s*(?P<name>{_WORD})\s*(?P<sign><=|>=|!=|==|[<>=])\s*(?P<value>{_WORD})"
    r"(?:\s*\Z|\s+(?:and|&&?)\s+(?=\S))",
    re.IGNORECASE,
)
_LONGEST = 10_000


@dataclass(frozen=True)
class Limit:
    """A comparison of a metric with a number, or of an option with a level."""

    name: str
    sign: str
    value: str

    def __str__(self) -> str:
        return f"{self.name} {self.sign} {self.value}"

    def holds(self, numbers: Any) -> NDArray[np.bool_]:
        """Which numbers meet the limit. An unknown one meets none."""
        try:
            bound = float(self.value)
        except ValueError:
            bound = math.nan
        if not math.isfinite(bound):
            raise ModelError(
                f"{self}: {self.value!r} is not a number; write it without a unit or "
                "separators, such as 2e6 or 0.5"
            )
        numbers = np.asarray(numbers, dtype=float)
        return np.asarray(_COMPARISONS[self.sign](numbers, bound) & ~np.isnan(numbers))

    def breach(self, numbers: Floats) -> Floats:
        """0 for each number that meets the limit; for the others more, the further off they are."""
        holds, bound = self.holds(numbers), float(self.value)
        distance = np.log1p(np.abs(numbers - bound) / (abs(bound) or 1))
        return np.where(holds, 0, 1 + np.nan_to_num(distance))

    def allows(self, column: "pd.Series[Any]") -> NDArray[np.bool_]:
        """Which levels of an option meet the limit."""
        levels = Levels(self.name, distinct(column)[1])
        known = f"its levels are {listing(levels.texts)}"
        if self.sign not in ("=", "!="):
            if levels.numbers is None:
                raise ModelError(f"{self}: {self.name} has no order, so use = or !=; {known}")
            return self.holds(levels.as_numbers(column))
        code = levels.code(self.value)
        if code == UNKNOWN:
            raise ModelError(f"{self}: {self.name} has no level {self.value!r}; {known}")
        return np.asarray(_COMPARISONS[self.sign](levels.encode(column), code))


def parse_limits(texts: str | Iterable[str], names: Sequence[str] | None) -> list[Limit]:
    """The limits in the texts, all of which must hold. Each is on one of `names`, if given."""
    limits = []
    for text in [texts] if isinstance(texts, str) else texts:
        if len(text) > _LONGEST:
            raise ModelError(f"a limit may have at most {_LONGEST:,} characters")
        at = 0
        while at == 0 or at < len(text):
            found = _LIMIT.match(text, at)
            if not found:
                raise ModelError(
                    f"cannot read the limit {text[at:]!r}; write a name, one of "
                    f"{' '.join(_COMPARISONS)} and a value, such as 'size_bytes < 2e6', "
                    "join several with 'and', and quote the whole for the shell"
                )
            name, value = (_unquoted(found[part]) for part in ("name", "value"))
            if names is not None and name not in names:
                raise ModelError(
                    f"the limit {text.strip()!r} names no metric or option: {name!r} is not one "
                    f"of {listing(names, 30)}"
                )
            limits.append(Limit(name, found["sign"].replace("==", "="), value))
            at = found.end()
    return limits


def _unquoted(word: str) -> str:
    return word[1:-1] if word[0] in "\"'" else word
