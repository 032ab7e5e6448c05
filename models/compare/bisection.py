"""A bisection that copes with noise. It keeps no state: the trials so far decide each step."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models.arrays import Codes, Flags, Floats, blocks, medians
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


def ancestry(parents: Sequence[Sequence[int]]) -> Flags:
    """Whether the commit of each row holds that of each column. Parents come before children."""
    holds = np.eye(len(parents), dtype=bool)
    for commit, own in enumerate(parents):
        for parent in own:
            holds[commit] |= holds[parent]
    holds[:, 0] = True
    return holds


def next_step(
    readings: Readings, factors: Codes, holds: Flags, standard: Standard
) -> Probe | Conclusion:
    screening = screen(readings, factors, len(holds) - 1, standard)
    if not isinstance(screening, Screening):
        return screening
    place, ends = screening
    if place is None or ends is None:
        return Conclusion(BROKEN, None, None, [])
    if ends.verdict not in (WORSE, BETTER):
        return Conclusion(ALIKE, place, ends, [])
    step = _Search(readings.only(readings.place == place), holds, standard).next_step()
    if isinstance(step, Conclusion):
        return step._replace(place=place, ends=ends)
    return {(place, commit): count for commit, count in step.items()}


class _Search:
    """At one place. Commits are compared only within a run, so drift between runs is harmless."""

    def __init__(self, readings: Readings, holds: Flags, standard: Standard) -> None:
        self._holds, self._standard, self._last = holds, standard, len(holds) - 1
        self._is_tried = np.bincount(readings.commit, minlength=len(holds)) > 0
        self._readings = readings = readings.only(~np.isnan(readings.value))
        self._is_broken = self._is_tried & (np.bincount(readings.commit, minlength=len(holds)) == 0)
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

    def next_step(self) -> dict[int, int] | Conclusion:
        at_end = self._commit == self._last
        if (weight := 1 / self._dilution[at_end]).sum() < 2:
            return {0: _FEWEST_REPEATS, self._last: _FEWEST_REPEATS}
        total = float(np.average(self._rise[at_end], weights=weight))
        if not total:
            return Conclusion(NOISY, None, None, [])
        noise = max(self._deviation / abs(total), 0.01)
        repeats = min(max(math.ceil(32 * noise**2), _FEWEST_REPEATS), _MOST_REPEATS)
        belief = self._belief(total, noise)
        held = self._holds @ belief
        split = np.minimum(held, 1 - held) * ~self._is_broken
        probes = sum(len(each) == 2 and self._last not in each for each in self._runs.values())
        if split.max() < _LEAST_SPLIT or probes >= 2 * math.log2(self._last) + 4:
            return self._check(int(belief.argmax()), max(repeats, 5))
        if not self._is_broken.any():
            return {0: repeats, int(split.argmax()): repeats}
        # Commits that do not build come in stretches, and one trial is enough to find that out.
        distance = abs(np.arange(len(split))[:, None] - np.flatnonzero(self._is_broken)).min(axis=1)
        commit = int((split * np.where(self._is_tried, 1, 1 - 0.5**distance)).argmax())
        return {0: repeats, commit: repeats} if self._is_tried[commit] else {commit: 1}

    def _belief(self, total: float, noise: float) -> Floats:
        """Each commit's chance of being the one. No one reading can rule a commit out for good."""
        odds = (self._rise / total - 0.5) / (1.5 * noise**2 * self._dilution)
        most = math.log(self._last) + 3
        logs = np.clip(odds, -most, most) @ self._holds[self._commit]
        belief = np.exp(logs - logs[1:].max())
        belief[0] = 0
        return np.asarray(belief / belief.sum())

    def _check(self, culprit: int, repeats: int) -> dict[int, int] | Conclusion:
        """Fresh trials of the commits on either side of the likeliest one, and of both ends."""
        works = self._holds[~self._is_broken]
        after = int((self._holds[:, culprit] & ~self._is_broken).argmax())
        earlier = self._holds[after] & ~self._holds[:, culprit] & ~self._is_broken
        before = int(np.flatnonzero(earlier)[-1])
        suspects = np.flatnonzero((works == works[:, [culprit]]).all(axis=0)).tolist()
        commits = {0, before, after, self._last}
        runs = [run for run, own in self._runs.items() if commits <= own]
        is_spent = sum(len(own) > 2 for own in self._runs.values()) >= _CHECKS_IN_ALL
        if not runs:
            return (
                Conclusion(NOISY, None, None, []) if is_spent else dict.fromkeys(commits, repeats)
            )

        fresh = self._readings.only(np.isin(self._readings.run, runs))
        risk = risk_of_look(len(runs), FINAL_RISK)
        (step, change, margin), (ends, total, _) = (
            self._compare(fresh, *pair, risk) for pair in ((before, after), (0, self._last))
        )
        share, slack = change / (total or math.inf), margin / (abs(total) or 1e-300)
        is_real = step.verdict in (WORSE, BETTER)
        if is_real and share >= LEAST_SHARE:
            part = share if share + 2 * slack < 0.9 else None
            return Conclusion(
                AMBIGUOUS if suspects[1:] else FOUND, None, None, suspects, step, part
            )
        if ends.verdict in (WORSE, BETTER) and share + slack < LEAST_SHARE:
            return Conclusion(GRADUAL, None, None, [])
        if is_spent or len(runs) >= _CHECKS_OF_ONE:
            is_partial = ends.verdict in (WORSE, BETTER) and share + slack < 0.9
            return Conclusion(GRADUAL if is_partial else NOISY, None, None, [])
        return dict.fromkeys(commits, repeats * len(runs))

    def _compare(
        self, readings: Readings, base: int, new: int, risk: float
    ) -> tuple[Finding, float, float]:
        """The finding, its change and the margin of that. Here any real change counts."""
        standard = Standard(0, self._standard.maximize)
        factors = np.zeros((1, 1), dtype=np.intp)
        judgement = judge(readings.between(base, new)[1], factors, standard, risk, False)
        estimate = judgement.evidence.pooled(np.ones(1, dtype=bool))
        return judgement.rows[0], estimate.change, estimate.margin


def _deviation(values: Floats, group: Codes) -> float:
    """Of one trial, from the differences between neighbouring repeats."""
    order = np.argsort(group, kind="stable")
    steps = np.diff(values[order])[np.diff(group[order]) == 0]
    return float(MAD_TO_DEVIATION * np.median(abs(steps)) / math.sqrt(2)) if len(steps) else 0.0
