"""Limits such as `size_bytes < 2e6 and preset != 9`. They are parsed, never evaluated as code."""

import math
import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from models.arrays import UNKNOWN, Codes, Flags, Floats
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
_FACTOR = r"(?:\d+\.?\d*|\.\d+)"
_OF_BEST = rf"{_FACTOR}\s*\*\s*best|best(?:\s*\*\s*{_FACTOR})?"
_LIMIT = re.compile(
    rf"\s*(?P<name>{_WORD})\s*(?P<sign><=|>=|!=|==|[<>=])\s*(?P<value>{_OF_BEST}|{_WORD})"
    r"(?:\s*\Z|\s+(?:and|&&?)\s+(?=\S))",
    re.IGNORECASE,
)
_LONGEST = 10_000


@dataclass(frozen=True)
class Binding:
    """A limit, and the value that it binds: that of the case in which it is tightest."""

    limit: str
    metric: str
    value: float
    bound: float | None
    """What a relative limit comes to there."""
    conditions: dict[str, str]
    """Empty if there is only one case."""


@dataclass(frozen=True)
class Limit:
    """Compares a metric with a number or a multiple of `best`, or an option with a level."""

    name: str
    sign: str
    value: str

    def __str__(self) -> str:
        return f"{self.name} {self.sign} {self.value}"

    @cached_property
    def factor(self) -> float | None:
        """What `best` is multiplied by. None if the limit is not relative."""
        if self.sign in ("=", "!=") or not re.fullmatch(_OF_BEST, self.value, re.IGNORECASE):
            return None
        return float(self.value.lower().replace("best", "").replace("*", "").strip() or 1)

    def best(self, means: Floats, works: Flags, cases: Codes) -> Floats:
        """For each cell, the best mean among the cells of its case that work, or NaN.

        A case is a machine under one level of each condition. Under `<`, the best is the lowest.
        """
        found = np.full(int(cases.max(initial=0)) + 1, np.nan)
        (np.fmin if "<" in self.sign else np.fmax).at(found, cases[works], means[works])
        return found[cases]

    def bound(self, best: Any = None) -> Any:
        """The number to compare with. Only a relative limit needs `best`, which may be an array."""
        if self.factor is not None and best is not None:
            # A margin leads away from the best, also where that is below zero.
            return np.where(np.less(best, 0), 2 - self.factor, self.factor) * best
        try:
            bound = float(self.value)
        except ValueError:
            bound = math.nan
        if not math.isfinite(bound):
            raise ModelError(
                f"{self}: {self.value!r} is not a number; write it without a unit or separators, "
                "such as 2e6 or 0.5. A metric also takes a multiple of its best, as in 1.05 * best"
            )
        return bound

    def holds(self, numbers: Any, best: Any = None) -> NDArray[np.bool_]:
        """Which numbers meet the limit. An unknown one meets none."""
        numbers = np.asarray(numbers, dtype=float)
        holds = _COMPARISONS[self.sign](numbers, self.bound(best)) & ~np.isnan(numbers)
        # Or `< 1.05 * best` would leave nothing where the best is zero.
        is_best = self.factor not in (None, 1) and (numbers == 0) & (numbers == best)
        return np.asarray(holds | is_best)

    def excess(self, numbers: Floats, best: Any = None) -> Floats:
        """How far each number lies from the bound, as a share of it; below 0 on the right side."""
        bound = self.bound(best)
        distance = np.abs(numbers - bound) / np.where(bound == 0, 1, np.abs(bound))
        return np.asarray(np.where(self.holds(numbers, best), -1, 1) * distance)

    def breach(self, numbers: Floats, best: Any = None) -> Floats:
        """0 for each number that meets the limit; for the others more, the further off they are."""
        distance = np.log1p(np.abs(self.excess(numbers, best)))
        return np.where(self.holds(numbers, best), 0, 1 + np.nan_to_num(distance))

    def binding(
        self, values: Floats, best: Floats, cases: Sequence[Mapping[str, str]]
    ) -> "Binding":
        """Of one choice, with a value and a best in each of the cases."""
        at = int(np.nan_to_num(self.excess(values, best), nan=np.inf).argmax())
        bound = float(self.bound(best[at])) if self.factor is not None else None
        conditions = dict(cases[at]) if len(cases) > 1 else {}
        return Binding(str(self), self.name, float(values[at]), bound, conditions)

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
                    f"{' '.join(_COMPARISONS)} and a value, such as 'size_bytes < 2e6' or "
                    "'size_bytes < 1.05 * best', "
                    "join several with 'and', and quote the whole for the shell"
                )
            name, value = (_unquoted(found[part]) for part in ("name", "value"))
            if names is not None and name not in names:
                raise ModelError(
                    f"the limit {text.strip()!r} names no metric or option: {name!r} is not one "
                    f"of {listing(names, 30)}"
                )
            limits.append(limit := Limit(name, found["sign"].replace("==", "="), value))
            if limit.factor is not None and not limit.holds(1.0, 1.0):
                raise ModelError(
                    f"{limit}: not even the best meets that; write a margin such as "
                    "'< 1.05 * best' where less is better, or '> 0.95 * best' where more is"
                )
            at = found.end()
    return limits


def _unquoted(word: str) -> str:
    return word[1:-1] if word[0] in "\"'" else word
