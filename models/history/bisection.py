"""The search for one change: that between the two ends of a range, in the row that shows it best.

It searches one line of commits. Where that ends at a merge, or at a commit that was later undone,
it goes on in another line.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models.arrays import UNKNOWN, Codes, blocks, medians
from models.compare.estimates import BETTER, WORSE, Standard
from models.compare.judgement import Finding
from models.compare.noise import MAD_TO_DEVIATION
from models.compare.pace import FINAL_RISK, FIRST_REPEATS
from models.history.ancestry import Ancestry, Line
from models.history.ends import Probe, Readings, Screening, screen
from models.history.locating import (
    ALIKE,
    ALL_OF_IT,
    BROKEN,
    LEAST_SHARE,
    MOST_CHECKS,
    NOISY,
    Located,
    Stretch,
    Wanted,
    compared,
    locate,
    scaled,
)

_SPOT_CHECKS = 5


class Conclusion(NamedTuple):
    outcome: str
    place: int | None
    ends: Finding | None
    suspects: list[int]
    """The commit, or those that cannot be told apart."""
    step: Finding | None = None
    """From just before the suspects to just after."""
    share: float | None = None
    """Of the change between the ends, if the step is clearly not all of it."""
    between: tuple[int, int] = (0, 0)
    """The two commits that `step` compares."""
    change: float = 0
    """The size of `step`, as `PairTable` has it."""


def next_step(
    readings: Readings, factors: Codes, history: Ancestry, standard: Standard
) -> Probe | Conclusion:
    """`factors` has a row of codes for each place, with its machine last."""
    line = history.line(history.good, history.bad)
    valued = readings.with_timeouts(history.good, history.bad, standard.maximize)
    screening = screen(valued, factors, history.good, history.bad, standard)
    if not isinstance(screening, Screening):
        return screening
    place, ends = screening
    if place is None or ends is None:
        return Conclusion(BROKEN, None, None, [])
    if ends.verdict not in (WORSE, BETTER):
        return Conclusion(ALIKE, place, ends, [])
    own = valued.only(valued.place == place)
    step = _follow(own, line, history, standard)
    if not isinstance(step, Conclusion):
        # Each of these takes as long as a trial can.
        slow = set(own.commit[own.is_timeout].tolist()) - set(own.commit[~own.is_timeout].tolist())
        return {(place, each): min(n, 2) if each in slow else n for each, n in step.items()}
    measured = readings.only(readings.place == place)
    return step._replace(
        place=place,
        ends=_as_bound(ends, measured, history.good, history.bad),
        step=step.step and _as_bound(step.step, measured, *step.between),
    )


def _as_bound(found: Finding, readings: Readings, base: int, new: int) -> Finding:
    """A timeout only bounds a time, and tells nothing of another metric's size."""
    is_cut = [readings.is_timeout & (readings.commit == each) for each in (base, new)]
    if np.isnan(readings.value[is_cut[0] | is_cut[1]]).any():
        return found._replace(ratio=None, low=None, high=None)
    low, high = None if is_cut[0].any() else found.low, None if is_cut[1].any() else found.high
    return found._replace(low=low, high=high)


def _follow(
    readings: Readings, line: Line, history: Ancestry, standard: Standard
) -> Wanted | Conclusion:
    """The step in a line whose ends differ, or in the line that is really to blame for it."""
    own = _made_for(readings.along(line))
    stretch = _between_ends(own, len(line) - 1)
    located = locate(own, stretch, standard) if isinstance(stretch, Stretch) else stretch
    if not isinstance(located, Located):
        return {line[at]: count for at, count in located.items()}
    if not located.step or not isinstance(stretch, Stretch):
        return Conclusion(located.outcome, None, None, [])
    start, end = located.between
    before, after = line[start], line[end]
    found = Conclusion(
        *(located.outcome, None, None, line[start + 1 : end + 1], located.step, located.share),
        *((before, after), located.change),
    )
    reverts = history.likely_undoing(before, after, line[end + 1 : -1])
    seen = own.commit[np.isin(own.run, own.run[own.commit == 0]) & ~np.isnan(own.value)]
    parts = np.array_split(np.arange(end + 1, len(line) - 1), _SPOT_CHECKS)
    unseen = [each for each in parts if len(each) and not np.isin(each, seen).any()]
    spots = sorted({*(line[each[len(each) // 2]] for each in unseen), *reverts}, reverse=True)
    undone = _without_change(readings, after, spots, found.change, standard)
    if isinstance(undone, dict):
        return undone
    others = [line[line.index(each) :] for each in undone]
    for other in [*others, *(() if found.suspects[1:] else history.branches(before, after))]:
        has_it = _has_change(readings, other, found.change, stretch.repeats, standard)
        inner = has_it is True and _follow(readings, other, history, standard)
        if isinstance(has_it, dict):
            return has_it
        if isinstance(inner, dict):
            return inner
        # A merge that brings a gradual change is still where that came in.
        if isinstance(inner, Conclusion) and (inner.suspects or other in others):
            share = (found.share or 1) * inner.change / found.change
            is_part = (found.share or inner.share) and 0 < share < ALL_OF_IT
            return inner._replace(share=share if is_part else None)
    return found


def _made_for(readings: Readings) -> Readings:
    """Without the values of runs that were made for other lines. They would show other changes."""
    run, is_foreign = readings.run, readings.commit == UNKNOWN
    is_own = np.isin(run, run[readings.commit == 0]) & ~np.isin(run, run[is_foreign])
    is_alone = np.bincount(blocks(run, readings.commit + 1)[1])[run] == 1
    return readings.only(~is_foreign & (is_own | is_alone | np.isnan(readings.value)))


def _between_ends(readings: Readings, last: int) -> Stretch | Wanted | Located:
    readings = readings.only(~np.isnan(readings.value))
    values, (visit, run) = scaled(readings), blocks(readings.run, readings.commit)
    commit = np.zeros(len(run), dtype=np.intp)
    commit[visit] = readings.commit
    level, count = medians(visit, values, len(run)), np.bincount(visit)
    first = np.searchsorted(run, run)
    is_end = (commit == last) & (commit[first] == 0)
    if (weight := 1 / (1 / count + 1 / count[first])[is_end]).sum() < 2:
        return dict.fromkeys((0, last), FIRST_REPEATS)
    if not (change := float(np.average((level - level[first])[is_end], weights=weight))):
        return Located(NOISY)
    order = np.argsort(visit, kind="stable")
    steps = np.diff(values[order])[np.diff(visit[order]) == 0]
    deviation = MAD_TO_DEVIATION * np.median(abs(steps)) / math.sqrt(2) if len(steps) else 0
    return Stretch.of(0, last, change, float(deviation) / abs(change), FIRST_REPEATS)


def _without_change(
    readings: Readings, after: int, spots: Sequence[int], change: float, standard: Standard
) -> Wanted | list[int]:
    """The spots that seem to lack the change which `after` has. One trial is enough to ask."""
    beside = readings.only(np.isin(readings.run, readings.run[readings.commit == after]))
    if untried := set(spots) - set(beside.commit.tolist()):
        return {after: 2} | dict.fromkeys(sorted(untried), 1)
    working = set(beside.commit[~np.isnan(beside.value)].tolist())
    return [
        spot
        for spot in spots
        if {spot, after} <= working
        and compared(beside, after, spot, standard, FINAL_RISK)[1] / change < -0.5
    ]


def _has_change(
    readings: Readings, line: Line, change: float, repeats: int, standard: Standard
) -> Wanted | bool:
    """Whether the ends of a line differ by enough of this change."""
    ends = line[0], line[-1]
    runs = np.intersect1d(*(readings.run[readings.commit == each] for each in ends))
    own = readings.only(np.isin(readings.run, runs) & np.isin(readings.commit, ends))
    if len(runs):
        if not len(own.between(*ends)[0]):
            return False
        found, size, margin = compared(own, *ends, standard, FINAL_RISK)
        if found.verdict in (WORSE, BETTER) and size / change >= LEAST_SHARE:
            return True
        is_absent = size / change < min(LEAST_SHARE, ALL_OF_IT - margin / abs(change))
        if is_absent or len(runs) >= MOST_CHECKS:
            return bool(size / change >= LEAST_SHARE)
    return dict.fromkeys(ends, repeats * (len(runs) + 1))
