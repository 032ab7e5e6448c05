"""Gives a machine one colour and one shape for all the figures of a benchmark."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.analysis.study.base import evenly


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
IN_THE_DARK = {
    "#222222": "#f2f2f2",
    "#773311": "#995533",
    "#663366": "#ffccff",
    "#333399": "#6655cc",
    "#115544": "#99ccbb",
    OTHERS.colour: "#444b55",
}
"""What stands in for the colours that a dark page would swallow."""


def assign(rankings: Sequence[Sequence[str]], wanted: Sequence[str]) -> list[dict[str, Look]]:
    """The looks in each benchmark, whose ranking has its machines, the best first.

    A benchmark with more machines than looks is shown by the `wanted` and a few of every rank.
    A machine keeps its look in later benchmarks, unless another has it there.
    """
    usual: dict[str, Look] = {}
    assigned = []
    for ranking in rankings:
        names = list(ranking)
        if len(names) > len(LOOKS):
            asked = [name for name in wanted if name in ranking]
            names = list(dict.fromkeys([*asked, *evenly(ranking, _OF_MANY)]))[: len(LOOKS)]
        looks: dict[str, Look] = {}
        for name in sorted(names, key=lambda each: each not in usual):
            free = [look for look in LOOKS if look not in looks.values()]
            looks[name] = min(free, key=lambda x: (x != usual.get(name), x in usual.values()))
            usual.setdefault(name, looks[name])
        assigned.append(looks)
    return assigned
