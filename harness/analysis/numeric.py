"""Levels as numbers, for plots and arithmetic."""

import math
import re
from collections.abc import Collection, Mapping
from decimal import Decimal

import pandas as pd

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,4})?", re.ASCII)


def with_numbers(options: Mapping[str, list[str]], *frames: pd.DataFrame) -> list[pd.DataFrame]:
    """The frames, with numbers for each option whose levels are all different numbers."""
    converted = [frame.copy(deep=False) for frame in frames]
    for name, listed in options.items():
        # Trials keep levels that have left the space, and a sample of the space may lack some.
        numbers = _numbers(set(listed).union(*(frame[name].unique() for frame in frames)))
        if numbers is not None:
            for frame in converted:
                frame[name] = numbers.loc[frame[name]].to_numpy()
    return converted


def _numbers(levels: Collection[str]) -> "pd.Series[float] | None":
    """None also if two levels would become one, as 1.1 and 1.10 would."""
    if not all(_NUMBER.fullmatch(level) and math.isfinite(float(level)) for level in levels):
        return None
    exact = {level: Decimal(level) for level in levels}
    is_whole = all(abs(each) < 2**63 and each == int(each) for each in exact.values())
    kind = int if is_whole else float
    numbers = pd.Series({level: kind(each) for level, each in exact.items()}, dtype=kind)
    return numbers if numbers.is_unique else None
