"""What a history is found to hold. A revision is a position in the line of all revisions."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Codes, Floats
from models.compare.causes import Rule, matching
from models.compare.judgement import Finding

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
    may_be_machine: bool = False
    """Whether all rows of one machine moved, and no run has measured both sides."""
    is_confirmed: bool = True
    """Whether trials of one run show it clearly."""
    noise: float = 0
    """The standard deviation of a trial of its first row, as a share of the change there."""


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


def shared_levels(factors: Codes, rows: Codes) -> Rule:
    """The levels that all these rows have, without those that keep no further row out."""
    first, is_shared = factors[rows[0]], np.ptp(factors[rows], axis=0) == 0
    rule = frozenset((int(factor), int(first[factor])) for factor in np.flatnonzero(is_shared))
    count = matching(factors, rule).sum()
    for item in sorted(rule, reverse=True):
        if matching(factors, rule - {item}).sum() == count:
            rule -= {item}
    return rule
