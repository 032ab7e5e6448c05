"""The search for the commit that brought one change. `bisect` and `history` both use it.

It keeps no state: the trials so far decide each step. Commits are compared only within a run, so
drift is harmless.
"""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from models.arrays import Flags, Floats, medians
from models.compare.estimates import BETTER, WORSE, Standard
from models.compare.judgement import Finding, judge
from models.compare.pace import FINAL_RISK, risk_of_look
from models.history.ends import Readings
from models.history.records import FAILS, Shift, Timeline

FOUND, AMBIGUOUS, GRADUAL, NOISY, ALIKE = "found", "ambiguous", "gradual", "noisy", "alike"
BROKEN = "broken"
LEAST_SHARE, ALL_OF_IT = 0.4, 0.9
"""Of the change between the ends, what one commit must account for, and what leaves no rest."""
MOST_REPEATS, MOST_CHECKS = 16, 3

_LEAST_SPLIT = 0.1
_FEWEST_FRESH, _CHECKS_IN_ALL = 2, 6

Wanted = dict[int, int]
"""How many trials each commit is to get, in one run."""


class Located(NamedTuple):
    outcome: str
    between: tuple[int, int] = (0, 0)
    """The working commits on either side of the change."""
    step: Finding | None = None
    change: float = 0
    """The size of `step`, as `PairTable` has it."""
    share: float | None = None
    """Of the change between the ends, if the step is clearly not all of it."""


class Stretch(NamedTuple):
    """Commits whose ends differ in one row."""

    low: int
    high: int
    change: float
    """The logarithm of their ratio. If a value is not positive, their difference."""
    repeats: int
    """How many trials tell which end a commit is like."""
    noise: float
    """The standard deviation of a trial, as a share of the change."""

    @classmethod
    def of(cls, low: int, high: int, change: float, noise: float, fewest: int) -> "Stretch":
        noise = max(noise, 0.01)
        return cls(
            low, high, change, min(max(math.ceil(32 * noise**2), fewest), MOST_REPEATS), noise
        )


def scaled(readings: Readings) -> Floats:
    """The values, on the scale of a stretch's `change`."""
    return readings.value if (readings.value <= 0).any() else np.log(readings.value)


def locate(
    readings: Readings, stretch: Stretch, standard: Standard, fails: Flags | None = None
) -> Wanted | Located:
    """The readings are of one row. Those beyond an end count as like that end.

    `fails` has the stretch's commits that are known to fail without a trial of this row.
    """
    low, high, _, repeats, _ = stretch
    at, is_ok = np.arange(low, high + 1), ~np.isnan(readings.value)
    is_tried, works = np.isin(at, readings.commit), np.isin(at, readings.commit[is_ok])
    is_broken = (is_tried if fails is None else is_tried | fails) & ~works
    if is_broken[[0, -1]].any():
        return Located(BROKEN)
    readings = readings.only(is_ok)
    belief = _belief(readings, stretch)
    held = belief.cumsum()
    split = np.minimum(held, 1 - held) * ~is_broken
    probes = len(np.unique(readings.run[(readings.commit > low) & (readings.commit < high)]))
    if split.max() < _LEAST_SPLIT or probes >= 2 * math.log2(high - low) + 6:
        usable = at[~is_broken]
        before, after = usable[np.searchsorted(usable, at[belief.argmax()]) - np.array([1, 0])]
        return _checked(readings, stretch, int(before), int(after), standard)
    if not is_broken.any():
        return {low: repeats, int(at[split.argmax()]): repeats}
    # Commits that do not build come in stretches, and one trial is enough to find that out.
    broken = at[is_broken]
    beside = np.clip(np.searchsorted(broken, at) - np.array([[0], [1]]), 0, len(broken) - 1)
    distance = abs(at - broken[beside]).min(axis=0)
    best = (split * np.where(is_tried, 1, 1 - 0.5**distance)).argmax()
    return {low: repeats, int(at[best]): repeats} if is_tried[best] else {int(at[best]): 1}


def locate_shift(shift: Shift, found: Timeline, since: int = 0) -> Wanted | Located:
    """One step of a history, in its clearest row and between that row's other changes."""
    row, readings = shift.rows[0], found.readings
    low, high = max(shift.bracket[0], since), shift.bracket[1]
    is_own, at = readings.place == row, np.arange(low, high + 1)
    fails = np.zeros(len(at), dtype=bool)
    for other in (*found.changes, *found.undecided):
        if other is shift or row not in other.rows:
            continue
        if other.kind == FAILS and other.until is not None:
            fails |= (at >= other.revision) & (at <= other.until)
        elif other.revision < shift.revision:
            is_own &= readings.commit >= min(other.bracket[1], low)
        else:
            is_own &= readings.commit <= max(other.bracket[0], high)
    stretch = Stretch.of(low, high, shift.size, shift.noise, 1)
    return locate(readings.only(is_own), stretch, found.standard, fails)


def _belief(readings: Readings, stretch: Stretch) -> Floats:
    """Each commit's chance of being the one. No one run can rule a commit out for good."""
    low, high, change, _, noise = stretch
    commit, values = np.clip(readings.commit, low, high) - low, scaled(readings) / change
    most, votes = math.log(high - low) + 3, np.zeros(high - low + 2)
    for run in np.intersect1d(readings.run[commit > 0], readings.run[commit < high - low]):
        is_own = readings.run == run
        commits, which, count = np.unique(commit[is_own], return_inverse=True, return_counts=True)
        sums = (count * medians(which, values[is_own], len(commits))).cumsum()
        before, after = count.cumsum()[:-1], count.sum() - count.cumsum()[:-1]
        rise = (sums[-1] - sums[:-1]) / after - sums[:-1] / before
        # The logarithm of the odds of a step in each gap, against a step outside of all.
        odds = np.pad((rise - 0.5) / (1.5 * noise**2 * (1 / before + 1 / after)), 1)
        is_possible = (
            np.pad(np.ones(len(rise)), 1, constant_values=(commits[0], high - low - commits[-1]))
            > 0
        )
        odds = np.maximum(odds - odds[is_possible].max(), -most)
        votes[commits + 1] += np.diff(odds)
    logs = votes.cumsum()[1:-1]
    belief = np.exp(logs - logs.max())
    return np.append(0, belief / belief.sum())


def _checked(
    readings: Readings, stretch: Stretch, before: int, after: int, standard: Standard
) -> Wanted | Located:
    """Fresh trials of the commits on either side of the likeliest one, and of both ends."""
    low, high, _, repeats, _ = stretch
    counts = dict.fromkeys((low, high), repeats)
    counts |= dict.fromkeys((before, after), max(repeats, min(repeats + 2, 5)))
    trials: dict[int, Counter[int]] = defaultdict(Counter)
    for run, commit in zip(readings.run.tolist(), readings.commit.tolist(), strict=True):
        trials[run][commit] += 1
    # The run that first had them, among other commits, is why they are suspected.
    first = [
        readings.run[readings.commit == each].min(initial=readings.run.max(initial=0) + 1)
        for each in (before, after)
    ]
    runs = [
        run
        for run, own in trials.items()
        if counts.keys() <= own.keys()
        and min(own[before], own[after]) >= _FEWEST_FRESH
        and not (run in first and len(own) > len(counts))
    ]
    is_spent = (
        sum(len(own) > 2 and {low, high} <= own.keys() for own in trials.values()) >= _CHECKS_IN_ALL
    )
    if not runs:
        # With enough repeats, one of so many checks would have found a single step.
        return Located(GRADUAL if repeats < MOST_REPEATS else NOISY) if is_spent else counts

    fresh, risk = readings.only(np.isin(readings.run, runs)), risk_of_look(len(runs), FINAL_RISK)
    (step, change, margin), (ends, total, doubt) = (
        compared(fresh, *pair, standard, risk) for pair in ((before, after), (low, high))
    )
    share, slack = change / (total or math.inf), margin / (abs(total) or 1e-300)
    if step.verdict in (WORSE, BETTER) and share >= LEAST_SHARE:
        part = share if share + 2 * slack < ALL_OF_IT else None
        outcome = FOUND if after == before + 1 else AMBIGUOUS
        return Located(outcome, (before, after), step, change, part)
    do_ends_differ = ends.verdict in (WORSE, BETTER)
    if not do_ends_differ and total / stretch.change + doubt / abs(stretch.change) < 0.5:
        return Located(ALIKE)
    if do_ends_differ and share + slack < LEAST_SHARE:
        return Located(GRADUAL)
    if is_spent or len(runs) >= MOST_CHECKS:
        return Located(GRADUAL if do_ends_differ and share + slack < ALL_OF_IT else NOISY)
    return {commit: count * len(runs) for commit, count in counts.items()}


def compared(
    readings: Readings, base: int, new: int, standard: Standard, risk: float
) -> tuple[Finding, float, float]:
    """In one row: the finding, its change and the margin of that. Here any real change counts."""
    factors = np.zeros((1, 1), dtype=np.intp)
    sides = readings.between(base, new)[1]
    judgement = judge(sides, factors, replace(standard, threshold=0), risk, False)
    estimate = judgement.evidence.pooled(np.ones(1, dtype=bool))
    return judgement.rows[0], estimate.change, estimate.margin
