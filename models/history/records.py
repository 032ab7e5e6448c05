"""What a history is found to hold. A revision is a position in the line of all revisions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from models.arrays import Codes, Flags, Floats
from models.compare.causes import Rule, matching
from models.compare.estimates import WORSE, Standard
from models.compare.judgement import Finding
from models.history.ends import Readings
from models.history.fit import Sizes

STEP, CREEP, FAILS, WORKS = "step", "creep", "fails", "works"


@dataclass(eq=False)
class Shift:
    kind: str
    revision: int
    """The first that is known to have it."""
    after: int
    """The last that is known to be without it."""
    rule: Rule
    rows: Codes
    """Those that show it, the clearest first."""
    finding: Finding
    bracket: tuple[int, int]
    """A revision that very likely lacks it, and one that very likely has it."""
    is_scattered: bool = False
    """Whether its rows are only some of those that have the rule's levels."""
    until: int | None = None
    """The last revision of a creep, or of a stretch that fails."""
    undone_at: int | None = None
    remains: tuple[float, int] | None = None
    """If later changes took a part back: the ratio that is left, and in how many rows."""
    is_rest_open: bool = False
    """Whether it is a slowdown of which noise leaves open if some is left, or what took it back."""
    progress: Floats | None = None
    """Of a creep, the share that each measured revision has."""
    may_be_machine: bool = False
    """Whether all rows of one machine moved, and no run has measured both sides."""
    is_confirmed: bool = True
    """Whether trials of one run show it clearly."""
    is_of_ends: bool = False
    """Whether only two ends show it. They differ clearly, but no commit is known to cause that."""
    size: float = 0
    """In its first row, on the scale of the fit."""
    sizes: Sizes | None = None
    """In every row. Without them, it neither undoes a change nor is undone by one."""
    noise: float = 0
    """The standard deviation of a trial of its first row, as a share of the change there."""

    @property
    def magnitude(self) -> float:
        """For sorting. One without a ratio counts as a very large one."""
        return abs(math.log(self.finding.ratio or 9))

    def stays_worse(self, standard: Standard) -> bool:
        """Whether it leans to the worse and is not undone, however sure it is."""
        return self.undone_at is None and standard.direction(self.size) == WORSE


class Ends(NamedTuple):
    """The first and the last revision of one search, which were measured side by side."""

    low: int
    high: int
    unsure: Codes
    """The rows in which they may differ by more than the changes explain. The worst is first."""
    suspects: Codes
    """Those of them that may be far worse, which no gate passes."""
    unseen: float
    """The largest loss of a row that their intervals allow, as a logarithm."""
    rest: Sizes
    """By how much each row differs, where no change tells of that."""


@dataclass(frozen=True)
class Timeline:
    changes: list[Shift]
    """Oldest first."""
    undecided: list[Shift]
    """What looks like a change, and has too few trials to be sure."""
    revisions: Codes
    """Those that were measured, which are the columns of the tables below."""
    values: Floats
    """Of each row, with all runs at one speed. NaN where it has none."""
    fitted: Floats
    ok: Codes
    failed: Codes
    """Numbers of trials."""
    strays: Floats
    """Above 0 where a cell, or its whole revision, is far from the fit. More is further."""
    is_noisy: bool
    """Whether a trial typically strays by more than the threshold."""
    readings: Readings
    """With values whose logarithms are on the scale of the fit."""
    standard: Standard
    ends: Sequence[Ends] = ()
    """Of the last few searches, the newest first."""

    @property
    def has_value(self) -> Flags:
        """The rows that work at some revision."""
        return np.asarray(~np.isnan(self.values).all(axis=1))


def shared_levels(factors: Codes, rows: Codes) -> Rule:
    """The levels that all these rows have, without those that keep no further row out."""
    first, is_shared = factors[rows[0]], np.ptp(factors[rows], axis=0) == 0
    rule = frozenset((int(factor), int(first[factor])) for factor in np.flatnonzero(is_shared))
    count = matching(factors, rule).sum()
    for item in sorted(rule, reverse=True):
        if matching(factors, rule - {item}).sum() == count:
            rule -= {item}
    return rule
