"""The candidates for one round, and what each promises once the earlier picks are counted in."""

from collections.abc import Callable, Iterator
from enum import Enum, auto

import numpy as np
from scipy.special import ndtr

from models.arrays import Codes, Floats
from models.spaces import Lattice, climb
from models.tuning.features import FeatureMap, Points, squared_distances
from models.tuning.guidance import Guidance
from models.tuning.hazards import Hazards
from models.tuning.history import Experience
from models.tuning.surrogate import MOST_ROWS, Belief, Surrogate, telling_rows

_MOST_OPTIONS = 8
_VARIANTS = 600
_MOVES = 2
_MOST_STRAYS = 20
_BOLDNESS = 2.0
_LEAST_WITHIN = np.log(0.02)


class Part(Enum):
    """Among which candidates a pick is the one with the greatest expected improvement."""

    ANYWHERE = auto()
    STEP = auto()  # one option away from the leader
    BOLD_STEP = auto()  # the same, doubting the surrogate more
    NEGLECTED = (
        auto()
    )  # with an influential level that has had no fair trial, or is under suspicion


class Outlook:
    """`scores` is the warped loss of the rows of `own` that have one."""

    def __init__(
        self,
        lattice: Lattice,
        features: FeatureMap,
        own: Experience,
        scores: Floats,
        guidance: Guidance,
        hazards: Hazards,
        sample: Codes,
        rng: np.random.Generator,
    ) -> None:
        self._lattice, self._guidance, self._hazards = lattice, guidance, hazards
        broken = own.broken_by()[own.valued]
        rows = telling_rows(scores + 10 * (broken > 0), MOST_ROWS, rng)
        known, scores = own.codes[own.valued][rows], scores[rows]
        self._model = Surrogate(features, guidance.sites(known), scores, guidance.log_weights)

        # The surrogate names the leader, since the best of many noisy values is a lucky one.
        smoothed = self._model.mean(self._model.sites)
        broken = np.where(lattice.may_choose(known), broken[rows], np.inf)
        order = np.lexsort([smoothed, broken])
        self._leader = known[order[0]]
        # Until something meets the limits, any result that does is a gain.
        self._best = float(smoothed.max() + 3 if broken.all() else smoothed[order[0]])

        starts = _around(lattice, known[order], guidance.leaders, rng)
        fresh = self._climbed(lattice.unique(np.concatenate([starts, sample])), own.codes, rng)
        # A failure with no known cause counts as a rather poor result, to keep picks off it.
        strays = own.codes[~own.valued & ~hazards.has_cause(own.codes)][:_MOST_STRAYS]
        self._pool = np.concatenate([fresh, strays])
        self._belief = self._model.belief(guidance.sites(self._pool))
        for row in range(len(fresh), len(self._pool)):
            self._belief.imagine(row, surprise=0.5)
        failing, within = hazards.failing(self._pool), hazards.log_within_limits(self._pool)
        self._is_safe, self._is_within = failing < 0.5, within > np.log(0.5)
        self._discount = _log_discount(failing, within)
        self._discount[len(fresh) :] = -np.inf
        # No gain makes up for a limit that is all but sure to break, unless nothing meets it yet.
        self._may_hold = (within > _LEAST_WITHIN) | broken.all()

        # Avoiding every suspect would lose the innocent ones for good.
        self._is_step = (self._pool != self._leader).sum(axis=1) == 1
        self._probes = [
            each & self._is_step & (failing < 0.7) for each in hazards.probes(self._pool)
        ]

        good = np.quantile(scores, 0.4)
        self._neglected = neglected_levels(
            lattice,
            features,
            self._model.scale,
            lambda codes: good - self._model.mean(guidance.sites(codes)),
            self._leader,
            own.codes[:MOST_ROWS],
            self._pool[self._discount >= self._discount.max() - 3],
            rng,
        )

    def pick(self, part: Part) -> Codes:
        boldness = _BOLDNESS if part is Part.BOLD_STEP else 1
        worth = _log_improvement(self._belief, self._best, boldness) + self._discount
        if (worth[self._may_hold] > -np.inf).any():
            worth[~self._may_hold] = -np.inf
        among = self._is_safe & (worth > -np.inf)
        probes = [each for each in self._probes if (worth[each] > -np.inf).any()]
        if part is Part.NEGLECTED and probes:
            among, *self._probes = probes
        elif part is Part.NEGLECTED:
            column, level = next(self._neglected)
            among &= self._pool[:, column] == level
        elif part is not Part.ANYWHERE:
            among &= self._is_step
        row = int((np.where(among, worth, -np.inf) if among.any() else worth).argmax())
        self._discount[row] = -np.inf
        if self._is_within[row]:
            self._best = min(self._best, self._belief.mean[row])
        self._belief.imagine(row)
        return np.asarray(self._pool[row])

    def _climbed(self, starts: Codes, tried: Codes, rng: np.random.Generator) -> Codes:
        """The untried among `starts` and on the way from them to more promising ones."""
        lattice, hazards = self._lattice, self._hazards
        tried_keys = lattice.keys(tried)

        def cost(codes: Codes) -> Floats:
            worth = _log_improvement(self._model.belief(self._guidance.sites(codes)), self._best)
            worth += _log_discount(hazards.failing(codes), hazards.log_within_limits(codes))
            return np.where(np.isin(lattice.keys(codes), tried_keys), np.inf, -worth)

        codes, costs = climb(lattice, cost, starts, rng, climbers=4, moves=_MOVES)
        return codes[costs < np.inf]


def _around(
    lattice: Lattice, ranked: Codes, borrowed: list[Codes], rng: np.random.Generator
) -> Codes:
    """Neighbours of the best configurations, and variants with more options drawn afresh."""
    parents = np.concatenate([ranked[:8], *(each[:1] for each in borrowed)])
    parents = parents[rng.integers(len(parents), size=_VARIANTS)]
    parents[: _VARIANTS // 2] = ranked[0]
    shares = rng.uniform(min(1.5 / ranked.shape[1], 0.6), 0.6, (_VARIANTS, 1))
    drawn = np.where(rng.random(parents.shape) < shares, lattice.guesses(_VARIANTS, rng), parents)
    variants = np.concatenate([drawn, *borrowed])
    return np.concatenate([lattice.neighbours(ranked[:3], rng), variants[lattice.valid(variants)]])


def _log_discount(failing: Floats, log_within: Floats) -> Floats:
    """A failure teaches nothing of the objective, so it counts for more than its chance."""
    return np.asarray(3 * np.log(np.maximum(1 - failing, 1e-9)) + log_within)


def _log_improvement(belief: Belief, best: float, boldness: float = 1) -> Floats:
    spread = belief.spread * boldness
    ahead = (best - belief.mean) / spread
    near = np.maximum(ahead, -6)
    gain = near * ndtr(near) + np.exp(-(near**2) / 2) / np.sqrt(2 * np.pi)
    return np.asarray(np.log(spread * gain) - (ahead**2 - near**2) / 2)


def neglected_levels(
    lattice: Lattice,
    features: FeatureMap,
    scale: Points,
    margin: Callable[[Codes], Floats],
    leader: Codes,
    tried: Codes,
    candidates: Codes,
    rng: np.random.Generator,
) -> Iterator[tuple[int, int]]:
    """Columns and levels of the candidates, influential and seldom tried ones first.

    A level that lost in bad company has not been tested. So a trial counts for its level only if
    it would have been good with the leader's level: `margin` says by how much.
    """
    offers = []
    for column in features.free:
        levels = np.flatnonzero(np.bincount(candidates[:, column]))
        own = scale[features.column == column]
        points = features.of_levels(column, levels) * own
        influence = ((points - features.of_levels(column, leader[[column]]) * own) ** 2).sum(axis=1)
        need = np.sqrt(np.minimum(influence, 1)) * rng.uniform(0.8, 1, len(levels))
        option = lattice.options[column]
        # Nothing is known of a named level from its neighbours.
        need *= 2 if option.numbers is None and len(option) > 2 else 1
        offers.append((column, levels, points, own, need))
    offers.sort(key=lambda offer: -offer[-1].max())

    del offers[_MOST_OPTIONS:]
    swapped = np.tile(tried, (len(offers), 1, 1))
    for rows, (column, *_) in zip(swapped, offers, strict=True):
        rows[:, column] = leader[column]
    fair = ndtr(margin(np.concatenate(swapped)) / 0.3).reshape(len(offers), -1)
    trials = [
        _closeness(points, features.of_levels(column, tried[:, column]) * own) @ weights
        for (column, _, points, own, _), weights in zip(offers, fair, strict=True)
    ]
    while True:
        needs = [offer[-1] / (1 + n) for offer, n in zip(offers, trials, strict=True)]
        at = int(np.argmax([each.max() for each in needs]))
        column, levels, points, _, _ = offers[at]
        best = int(needs[at].argmax())
        trials[at] += _closeness(points, points[[best]])[:, 0]
        yield column, int(levels[best])


def _closeness(levels: Points, others: Points) -> Floats:
    """1 for the same level, and 0 for the most distant."""
    apart = squared_distances(levels, others).astype(float)
    return np.asarray((1 - apart / max(apart.max(), 1e-9)) ** 2)
