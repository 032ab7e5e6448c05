"""Which options matter and which interact.

An effect compares configurations that differ only in that option, so gaps in the space cannot
pass one option's effect off as another's. An interaction compares two such comparisons.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, compress, islice
from math import comb, exp, prod

import numpy as np

from models.arrays import UNKNOWN, Codes, Floats
from models.joint.aliasing import Aliasing
from models.joint.contrasts import NEGLIGIBLE, MatchedMean
from models.joint.dependence import deciding
from models.joint.matching import Chosen, Matcher, Matches
from models.joint.response import Response

_MISSED = 0.1
_REVERSED = 0.05
_MOST_PAIRED = 16
_LEAST_SHARE = 5e-4
_SURVEYED = 1000
_MOST_LEVELS = {1: 64, 2: 10}  # by the number of options that are varied
_MOST_PROFILED = {1: 400, 2: 128}
_MOST_CONTEXTS = {1: 512, 2: 64}
# An outline needs no more contexts than the contrast that is then taken from it starts with.
_MOST_SUPPOSED = 48
_MOST_TRIED = 12
_SIGNS = {1: np.array([-1.0, 1.0]), 2: np.array([1.0, -1.0, -1.0, 1.0])}


@dataclass(frozen=True)
class OptionEffect:
    option: str
    share: float
    lowest: str
    highest: str
    ratio: float | None
    low: float
    high: float
    clear: bool
    """Whether the interval rules out no effect."""
    basis: str = "predicted"
    pairs: int = 0
    difference: float | None = None
    """In place of `ratio`, for a metric that reaches zero."""
    entangled: list[str] = field(default_factory=list)
    """The options from which the data cannot part this one. With any, it is never `clear`."""
    least: float | None = None
    most: float | None = None
    """The range of the ratio, or of the difference, in single measured pairs."""
    depends_on: list[str] = field(default_factory=list)
    """The options and conditions with whose levels those pairs clearly differ."""

    @property
    def goes_both_ways(self) -> bool:
        """Whether the other level is the higher one in some contexts, which the average hides."""
        if not self.depends_on or self.least is None:
            return False
        return not self.clear or (self.ratio is not None and self.least < 1 - _REVERSED)


@dataclass(frozen=True)
class Interaction:
    first: str
    second: str
    share: float
    clear: bool
    basis: str = "predicted"


@dataclass(frozen=True)
class LevelEffect:
    option: str
    level: str
    ratio: float
    """The metric at this level over its geometric mean in the space.

    For a metric that reaches zero, the ratio's logarithm is a share of the metric's mean size.
    """


@dataclass(frozen=True)
class _Finding:
    """What one option does, or what two do beyond their separate effects."""

    chosen: Chosen  # two levels of each, in the order of the codes
    contrast: MatchedMean
    outline: Floats  # the profile's shape, with the chosen levels a distance of one apart

    @property
    def profile(self) -> Floats:
        """By level, or by pair of levels; NaN where there is nothing to compare."""
        return self.outline * self.contrast.value

    @property
    def size(self) -> float:
        return abs(self.contrast.value)

    def margin(self, tests: int = 1) -> float:
        """Half an interval, which holds for that many `tests` at once. A trifle's reaches zero."""
        # The extremes of many levels lie apart by chance alone, as in Tukey's range test.
        rivals = prod(comb(size, 2) for size in self.outline.shape) ** 0.85
        margin = self.contrast.margin(1 - _MISSED / tests, rivals)
        return margin if self.size > NEGLIGIBLE else max(margin, NEGLIGIBLE)


class Effects:
    def __init__(self, matcher: Matcher, response: Response, conditions: Collection[str] = ()):
        """Effects are averaged over the `conditions`, and those get none of their own."""
        self._matcher, self._response, self._options = matcher, response, matcher.options
        self._names = [str(option.name) for option in self._options]
        self._given = [at for at, name in enumerate(self._names) if name in conditions]

    def options(self) -> list[OptionEffect]:
        """The most important first.

        A metric that reaches zero has a `difference` and no `ratio`. The interval is then of that.
        """
        rows, is_log = [], self._response.is_log
        for at, found in self._main.items():
            margin = self._margin(at)
            texts = [self._options[at].texts[level] for level in found.chosen[at]]
            ends = found.size + np.array([0, -margin, margin])
            size, low, high = self._response.back(ends).tolist()
            lowest, highest = texts if found.contrast.value >= 0 else texts[::-1]
            pairs = found.contrast.differences * (1 if found.contrast.value >= 0 else -1)
            least = most = None
            if len(pairs) > 1:
                least, most = self._response.back(np.array([pairs.min(), pairs.max()])).tolist()
            rows.append(
                OptionEffect(
                    self._names[at],
                    self._variance(at) / self._total,
                    *(lowest, highest),
                    size if is_log else None,
                    *(low, high),
                    found.size > margin,
                    found.contrast.basis,
                    found.contrast.measured,
                    None if is_log else size,
                    [self._names[other] for other in self._partners[at]],
                    *(least, most),
                    [self._names[other] for other in deciding(pairs, found.contrast.contexts)],
                )
            )
        return sorted(rows, key=lambda each: -each.share)

    def levels(self) -> list[LevelEffect]:
        return [
            LevelEffect(self._names[at], self._options[at].texts[code], exp(effect))
            for at in self._main
            for code, effect in zip(*self._centred[at][:2], strict=True)
        ]

    def pairs(self) -> list[Interaction]:
        """Each pair of the options with the largest effects, the strongest first."""
        largest = sorted(self._main, key=lambda at: -self._main[at].size)
        findings = self._find(list(combinations(sorted(largest[:_MOST_PAIRED]), 2)))
        shares = [min(float(np.nanmean(each.profile**2)) / self._total, 1) for each in findings]
        # The model's doubt is slow to work out, so a trifle is not tested.
        tested = [
            share >= _LEAST_SHARE and not any(self._partners[at] for at in found.chosen)
            for found, share in zip(findings, shares, strict=True)
        ]
        MatchedMean.prepare([each.contrast for each in compress(findings, tested)])
        rows = []
        for found, share, is_tested in zip(findings, shares, tested, strict=True):
            first, second = (self._names[at] for at in found.chosen)
            is_clear = is_tested and found.size > found.margin(len(findings))
            rows.append(Interaction(first, second, share, is_clear, found.contrast.basis))
        return sorted(rows, key=lambda each: -each.share)

    def _margin(self, at: int) -> float:
        """An entangled option may have none of the effect, or that of its partners as well."""
        margin = self._main[at].margin()
        if others := self._partners[at]:
            theirs = sum(self._main[other].size for other in others if other in self._main)
            margin += max(self._main[at].size, theirs)
        return margin

    @cached_property
    def _partners(self) -> dict[int, list[int]]:
        """Measured pairs part an option from all others."""
        open_ = {at: each for at, each in self._main.items() if each.contrast.basis != "measured"}
        partners: dict[int, list[int]] = {at: [] for at in self._main}
        if open_:
            aliasing = Aliasing(self._options, self._response.lab.configurations)
            partners |= {at: aliasing.partners(at, each.chosen[at]) for at, each in open_.items()}
        return partners

    @cached_property
    def _main(self) -> dict[int, _Finding]:
        varied = [at for at, levels in enumerate(self._matcher.levels) if len(levels) > 1]
        findings = self._find([[at] for at in varied if at not in self._given])
        MatchedMean.prepare([each.contrast for each in findings])
        for each in findings:
            each.contrast.refine()
        return {at: each for each in findings for at in each.chosen}

    @cached_property
    def is_all_measured(self) -> bool:
        matcher = self._matcher
        return matcher.is_whole and bool((self._response.find(matcher.space) != UNKNOWN).all())

    @cached_property
    def _total(self) -> float:
        """The variance of the logarithm over the space, if its options varied independently.

        What the conditions cause is left out.
        """
        codes = self._matcher.space[: None if self.is_all_measured else _SURVEYED]
        left = self._response.values(codes)
        for at in self._main:
            left -= np.interp(codes[:, at], *self._centred[at][:2])
        group = np.unique(self._matcher.hasher(codes, self._given), return_inverse=True)[1]
        unexplained = float(np.mean((left - _means(group, left)[group]) ** 2))
        return max(unexplained + sum(map(self._variance, self._main)), NEGLIGIBLE**2)

    @cached_property
    def _centred(self) -> dict[int, tuple[Codes, Floats, Floats]]:
        return {at: self._centre(at) for at in self._main}

    def _centre(self, at: int) -> tuple[Codes, Floats, Floats]:
        """An option's levels, the effect of each, and how much of the space has it."""
        profile, codes = self._main[at].profile, self._compared_levels([at])[at]
        codes, profile = codes[~np.isnan(profile)], profile[~np.isnan(profile)]
        weights = np.bincount(self._matcher.space[:, at])[codes].astype(float)
        return codes, profile - np.average(profile, weights=weights), weights

    def _variance(self, at: int) -> float:
        _, effect, weights = self._centred[at]
        return float(np.average(effect**2, weights=weights))

    def _compared_levels(self, varied: Sequence[int]) -> Chosen:
        """All levels, or evenly spaced ones where there are too many."""
        chosen = {}
        for at in varied:
            levels = self._matcher.levels[at]
            is_cheap = len(varied) == 1 and self.is_all_measured
            count = len(levels) if is_cheap else min(len(levels), _MOST_LEVELS[len(varied)])
            if count < len(levels):
                levels = levels[np.linspace(0, len(levels) - 1, count).round().astype(int)]
            chosen[at] = levels
        return chosen

    def _find(self, groups: Sequence[Sequence[int]]) -> list[_Finding]:
        """Nothing for a group whose levels the space never combines."""
        every, findings = [self._compared_levels(varied) for varied in groups], []
        # Only where there are more than two levels must the extremes be sought first.
        surveys = [
            self._survey(each) if max(map(len, each.values())) > 2 else None for each in every
        ]
        for levels, survey in zip(every, surveys, strict=True):
            signs = _SIGNS[len(levels)]
            outline, candidates = signs.reshape([2] * len(levels)), [levels]
            if survey:
                outline = _outline(levels, survey, self._response.values(survey.codes))
                candidates = list(islice(_widest(outline, levels), _MOST_TRIED))
            for chosen in filter(self._matcher.occur, candidates):
                block = self._matcher.matches(chosen, _MOST_CONTEXTS[len(chosen)])
                if not len(block.codes):
                    continue
                sets = block.codes.reshape(-1, len(signs), len(self._options))
                corners = np.ix_(*(np.searchsorted(levels[at], chosen[at]) for at in levels))
                span = float(outline[corners].ravel() @ signs)
                contrast = MatchedMean(self._response, sets, signs, block.is_whole)
                findings.append(_Finding(chosen, contrast, outline / (span or 1)))
                break
        return findings

    def _survey(self, levels: Chosen) -> Matches:
        """Some contexts with all these levels: as many as a few predictions allow."""
        most, cells = _MOST_PROFILED[len(levels)], prod(map(len, levels.values()))
        contexts = min(max(most // cells, 4), _MOST_SUPPOSED)
        block = self._matcher.matches(levels, contexts)
        is_open = self._response.find(block.codes) == UNKNOWN
        affordable = np.cumsum(np.bincount(block.context, is_open)) <= most
        kept = block.context < max(int(affordable.sum()), 4)
        self._response.expect(block.codes[kept & is_open])
        return Matches(block.codes[kept], block.context[kept], block.is_whole)


def _outline(levels: Chosen, survey: Matches, values: Floats) -> Floats:
    """The effect of each level or pair of levels, from comparisons within contexts."""
    shape, context = [len(each) for each in levels.values()], survey.context
    outline = np.full(shape, np.nan)
    if not len(values):
        return outline
    places = [np.searchsorted(each, survey.codes[:, at]) for at, each in levels.items()]
    cell = np.ravel_multi_index(places, shape)
    # An interaction is what is left when each context has its own effects of both options.
    others = [context * max(shape) + place for place in places] if len(shape) > 1 else [context]
    effect = _backfit(values, others, cell)
    for place in places * 5 if len(shape) > 1 else ():
        effect = effect - _means(place, effect)[place]
    outline.flat[cell] = effect
    return outline


def _widest(profile: Floats, levels: Chosen) -> Iterator[Chosen]:
    """Two levels of each option, those with the largest contrast first."""
    pairs = []
    for size in profile.shape:
        places = np.arange(size)
        if size > _MOST_LEVELS[1]:
            order = np.argsort(profile)[: np.isfinite(profile).sum()]
            places = np.union1d(order[:_MOST_TRIED], order[-_MOST_TRIED:])
        pairs.append(places[np.transpose(np.triu_indices(len(places), 1))])
    gaps = profile
    for axis, pair in enumerate(pairs):
        gaps = gaps.take(pair[:, 1], axis) - gaps.take(pair[:, 0], axis)
    for flat in np.argsort(-np.abs(gaps), axis=None, kind="stable")[: np.isfinite(gaps).sum()]:
        found = zip(levels.items(), pairs, np.unravel_index(flat, gaps.shape), strict=True)
        yield {at: codes[pair[index]] for (at, codes), pair, index in found}


def _backfit(values: Floats, others: list[Codes], factor: Codes) -> Floats:
    """The least-squares part of each value that goes with `factor`, given the other factors."""
    left, effect = values.copy(), np.zeros(len(values))
    for _ in range(50):
        for other in others:
            left -= _means(other, left)[other]
        step = _means(factor, left)[factor]
        left, effect = left - step, effect + step
        if np.abs(step).max() < NEGLIGIBLE / 100:
            break
    return effect


def _means(group: Codes, values: Floats) -> Floats:
    means: Floats = np.bincount(group, values) / np.maximum(np.bincount(group), 1)
    return means
