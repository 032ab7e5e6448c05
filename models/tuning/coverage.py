"""Which level of which option has not had a fair chance to beat the leader."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import ndtr

from models.arrays import Codes, Floats
from models.spaces import Lattice
from models.tuning.features import FeatureMap, Points, squared_distances

_MOST_OPTIONS = 8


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
