"""A bisection that copes with noise. It keeps no state: the trials so far decide each step.

It searches one line of commits. Where that ends at a merge, or at a commit that was later undone,
it goes on in another line.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from models.arrays import UNKNOWN, Codes, Floats, blocks, medians
from models.compare.ancestry import Ancestry, Line
from models.compare.ends import Probe, Readings, Screening, screen
from models.compare.estimates import BETTER, WORSE, Standard
from models.compare.judgement import Finding, judge
from models.compare.noise import MAD_TO_DEVIATION
from models.compare.pace import FINAL_RISK, risk_of_look

FOUND, AMBIGUOUS, GRADUAL, NOISY, ALIKE, BROKEN = (
    *("found", "ambiguous", "gradual", "noisy", "alike", "broken"),
)
LEAST_SHARE = 0.4
"""Of the change between the ends, what one commit must account for."""

_LEAST_SPLIT = 0.1
_FEWEST_REPEATS, _MOST_REPEATS = 3, 16
_CHECKS_OF_ONE, _CHECKS_IN_ALL = 3, 6
_SPOT_CHECKS = 5
_ALL_OF_IT = 0.9

Wanted = dict[int, int]
"""How many trials each commit is to get, in one run."""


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
    search = _Search(readings.along(line), len(line), standard)
    found = search.next_step()
    if not isinstance(found, Conclusion):
        return {line[at]: count for at, count in found.items()}
    if not found.suspects:
        return found
    start, end = found.between
    before, after = line[start], line[end]
    found = found._replace(suspects=[line[at] for at in found.suspects], between=(before, after))
    reverts = history.likely_undoing(before, after, line[end + 1 : -1])
    spots = sorted({*(line[at] for at in search.unseen_after(end)), *reverts}, reverse=True)
    undone = _without_change(readings, after, spots, found.change, standard)
    if isinstance(undone, dict):
        return undone
    others = [line[line.index(each) :] for each in undone]
    for other in [*others, *(() if found.suspects[1:] else history.branches(before, after))]:
        has_it = _has_change(readings, other, found.change, search.repeats, standard)
        inner = has_it is True and _follow(readings, other, history, standard)
        if isinstance(has_it, dict):
            return has_it
        if isinstance(inner, dict):
            return inner
        # A merge that brings a gradual change is still where that came in.
        if isinstance(inner, Conclusion) and (inner.suspects or other in others):
            share = (found.share or 1) * inner.change / found.change
            is_part = (found.share or inner.share) and 0 < share < _ALL_OF_IT
            return inner._replace(share=share if is_part else None)
    return found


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
        and _compare(beside, after, spot, standard, FINAL_RISK)[1] / change < -0.5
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
        found, size, margin = _compare(own, *ends, standard, FINAL_RISK)
        if found.verdict in (WORSE, BETTER) and size / change >= LEAST_SHARE:
            return True
        is_absent = size / change < min(LEAST_SHARE, _ALL_OF_IT - margin / abs(change))
        if is_absent or len(runs) >= _CHECKS_OF_ONE:
            return bool(size / change >= LEAST_SHARE)
    return dict.fromkeys(ends, repeats * (len(runs) + 1))


class _Search:
    """In one line at one place. Commits are compared only within a run, so drift is harmless."""

    def __init__(self, readings: Readings, length: int, standard: Standard) -> None:
        self._standard, self._last = standard, length - 1
        is_own, is_ok = readings.commit != UNKNOWN, ~np.isnan(readings.value)
        self._is_tried = np.bincount(readings.commit[is_own], minlength=length) > 0
        works = np.bincount(readings.commit[is_own & is_ok], minlength=length) > 0
        self._is_broken = self._is_tried & ~works
        # The other runs were made for other lines.
        runs = np.setdiff1d(readings.run[readings.commit == 0], readings.run[~is_own])
        self._readings = readings = readings.only(is_ok & np.isin(readings.run, runs))
        values = np.log(readings.value) if (readings.value > 0).all() else readings.value
        group, run = blocks(readings.run, readings.commit)
        commit = np.zeros(len(run), dtype=np.intp)
        commit[group] = readings.commit
        level, count = medians(group, values, len(run)), np.bincount(group)
        self._deviation = _deviation(values, group)
        self._runs = {int(each): set(commit[run == each].tolist()) for each in np.unique(run)}

        first = np.searchsorted(run, run)
        is_contrast = (commit[first] == 0) & (commit != 0)
        self._commit = commit[is_contrast]
        self._rise = (level - level[first])[is_contrast]
        self._dilution = (1 / count + 1 / count[first])[is_contrast]
        self.repeats = _FEWEST_REPEATS
        """How many trials tell which end a commit is like."""

    def next_step(self) -> Wanted | Conclusion:
        at_end = self._commit == self._last
        if (weight := 1 / self._dilution[at_end]).sum() < 2:
            return {0: _FEWEST_REPEATS, self._last: _FEWEST_REPEATS}
        total = float(np.average(self._rise[at_end], weights=weight))
        if not total:
            return Conclusion(NOISY, None, None, [])
        noise = max(self._deviation / abs(total), 0.01)
        repeats = min(max(math.ceil(32 * noise**2), _FEWEST_REPEATS), _MOST_REPEATS)
        self.repeats, belief = repeats, self._belief(total, noise)
        held = belief.cumsum()
        split = np.minimum(held, 1 - held) * ~self._is_broken
        probes = sum(len(each) == 2 and self._last not in each for each in self._runs.values())
        if split.max() < _LEAST_SPLIT or probes >= 2 * math.log2(self._last) + 4:
            return self._check(int(belief.argmax()))
        if not self._is_broken.any():
            return {0: repeats, int(split.argmax()): repeats}
        # Commits that do not build come in stretches, and one trial is enough to find that out.
        at, broken = np.arange(len(split)), np.flatnonzero(self._is_broken)
        beside = np.clip(np.searchsorted(broken, at) - np.array([[0], [1]]), 0, len(broken) - 1)
        distance = abs(at - broken[beside]).min(axis=0)
        commit = int((split * np.where(self._is_tried, 1, 1 - 0.5**distance)).argmax())
        return {0: repeats, commit: repeats} if self._is_tried[commit] else {commit: 1}

    def unseen_after(self, start: int) -> list[int]:
        """The middle of each part of the rest of the line in which nothing was measured."""
        parts = np.array_split(np.arange(start + 1, self._last), _SPOT_CHECKS)
        unseen = (each for each in parts if len(each) and not np.isin(each, self._commit).any())
        return [int(each[len(each) // 2]) for each in unseen]

    def _belief(self, total: float, noise: float) -> Floats:
        """Each commit's chance of being the one. No one reading can rule a commit out for good."""
        odds = (self._rise / total - 0.5) / (1.5 * noise**2 * self._dilution)
        most = math.log(self._last) + 3
        votes = np.bincount(self._commit, np.clip(odds, -most, most), self._last + 1)
        logs = votes[::-1].cumsum()[::-1]
        belief = np.exp(logs - logs[1:].max())
        belief[0] = 0
        return np.asarray(belief / belief.sum())

    def _check(self, culprit: int) -> Wanted | Conclusion:
        """Fresh trials of the commits on either side of the likeliest one, and of both ends."""
        works = np.flatnonzero(~self._is_broken)
        before, after = works[np.searchsorted(works, culprit) - np.array([1, 0])].tolist()
        suspects = list(range(before + 1, after + 1))
        counts = dict.fromkeys((0, self._last), self.repeats)
        counts |= dict.fromkeys((before, after), max(self.repeats, 5))
        runs = [run for run, own in self._runs.items() if counts.keys() <= own]
        is_spent = sum(len(own) > 2 for own in self._runs.values()) >= _CHECKS_IN_ALL
        if not runs:
            return Conclusion(NOISY, None, None, []) if is_spent else counts

        fresh = self._readings.only(np.isin(self._readings.run, runs))
        risk = risk_of_look(len(runs), FINAL_RISK)
        (step, change, margin), (ends, total, _) = (
            _compare(fresh, base, new, self._standard, risk)
            for base, new in ((before, after), (0, self._last))
        )
        share, slack = change / (total or math.inf), margin / (abs(total) or 1e-300)
        is_real = step.verdict in (WORSE, BETTER)
        if is_real and share >= LEAST_SHARE:
            part = share if share + 2 * slack < _ALL_OF_IT else None
            return Conclusion(
                AMBIGUOUS if suspects[1:] else FOUND,
                None,
                None,
                suspects,
                step,
                part,
                (before, after),
                change,
            )
        if ends.verdict in (WORSE, BETTER) and share + slack < LEAST_SHARE:
            return Conclusion(GRADUAL, None, None, [])
        if is_spent or len(runs) >= _CHECKS_OF_ONE:
            is_partial = ends.verdict in (WORSE, BETTER) and share + slack < _ALL_OF_IT
            return Conclusion(GRADUAL if is_partial else NOISY, None, None, [])
        return {commit: count * len(runs) for commit, count in counts.items()}


def _compare(
    readings: Readings, base: int, new: int, standard: Standard, risk: float
) -> tuple[Finding, float, float]:
    """The finding, its change and the margin of that. Here any real change counts."""
    factors = np.zeros((1, 1), dtype=np.intp)
    sides = readings.between(base, new)[1]
    judgement = judge(sides, factors, replace(standard, threshold=0), risk, False)
    estimate = judgement.evidence.pooled(np.ones(1, dtype=bool))
    return judgement.rows[0], estimate.change, estimate.margin


def _deviation(values: Floats, group: Codes) -> float:
    """Of one trial, from the differences between neighbouring repeats."""
    order = np.argsort(group, kind="stable")
    steps = np.diff(values[order])[np.diff(group[order]) == 0]
    return float(MAD_TO_DEVIATION * np.median(abs(steps)) / math.sqrt(2)) if len(steps) else 0.0
