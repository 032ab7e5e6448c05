"""Gives a machine one colour and one shape for the whole page."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str


# Okabe and Ito's colours, then five that lie furthest from them under simulated protanopia,
# deuteranopia and tritanopia. The shapes tell machines apart in greyscale.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222"),
    *("#773311", "#663366", "#ddbb77", "#333399", "#115544"),
)
LOOKS = tuple(map(Look, _COLOURS, "os^DvPX<>p*d"))
OTHERS = Look("#c4c8ce", "o")
_OF_MANY = 7


def evenly(names: Sequence[str], count: int) -> list[str]:
    """At most `count`, from the first to the last."""
    places = np.linspace(0, len(names) - 1, min(count, len(names))).round().astype(int)
    return [names[place] for place in places]


def assign(rankings: Sequence[Sequence[str]], wanted: Sequence[str]) -> dict[str, Look]:
    """Each ranking has a benchmark's machines, the fastest first.

    A lab with more machines than colours is shown by the `wanted` and a few of every speed.
    """
    names = list(dict.fromkeys(chain(*rankings)))
    if len(names) > len(LOOKS):
        turns = zip_longest(*(evenly(ranking, _OF_MANY) for ranking in rankings))
        names = list(dict.fromkeys([*wanted, *filter(None, chain(*turns))]))
    return dict(zip(names, LOOKS, strict=False))
