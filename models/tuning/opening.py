"""Picks that are spread over the space, for when there is nothing to go by."""

import numpy as np

from models.levels import Codes, Floats
from models.tuning.space import Lattice

_MOST_SPREAD = 200


def spread_out(lattice: Lattice, pool: Codes, tried: Codes, failing: Floats, count: int) -> Codes:
    """Rows of `pool` that share the fewest levels with those tried and with each other."""
    rarity = np.sqrt([len(choices) for choices in lattice.choices])

    def crowding(row: Codes) -> Floats:
        return np.asarray(((pool == row) @ rarity) ** 2)

    crowded = sum(map(crowding, tried[:_MOST_SPREAD]), np.ones(len(pool)))
    risk = 1 / np.maximum(1 - failing, 1e-6)
    picks = []
    for _ in range(min(count, len(pool), _MOST_SPREAD)):
        picks.append(int((crowded * risk).argmin()))
        crowded += crowding(pool[picks[-1]])
        crowded[picks[-1]] = np.inf
    rest = np.setdiff1d(np.arange(len(pool)), picks)
    return pool[[*picks, *rest[np.argsort(failing[rest] > 0.5, kind="stable")]][:count]]
