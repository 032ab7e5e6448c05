"""Results on the scales that a surrogate learns best: standard scores, the lowest best."""

import numpy as np
from scipy.special import ndtri

from models.arrays import Codes, Floats

MOST_ROWS = 250


def warped(loss: Floats) -> Floats:
    """Stretches the differences among the best, and shrinks those among the worst.

    It is half ranks, which no cliff can dominate, and half distances from the best, which keep a
    plateau flat.
    """
    ordered = np.sort(loss)
    behind = loss - ordered[0]
    if not behind.any():
        return np.asarray(behind)
    ranks = np.searchsorted(ordered, loss) + np.searchsorted(ordered, loss, side="right")
    near = max(np.quantile(behind, 0.1), 0.02 * np.median(behind[behind > 0]))
    by_rank, by_distance = ndtri(ranks / (2 * len(loss))), np.log(behind + near)
    return _standardised(_standardised(by_rank) + _standardised(by_distance))


def gently_warped(loss: Floats) -> Floats:
    """Shrinks only the differences among the worst. The values must differ."""
    behind = loss - loss.min()
    return _standardised(np.log(behind + np.median(behind[behind > 0]) / 2))


def telling_rows(values: Floats, most: int, rng: np.random.Generator) -> Codes:
    """At most `most` positions: the lowest values, and a sample of the rest."""
    order = np.argsort(values, kind="stable")
    return np.concatenate([order[: most // 2], rng.permutation(order[most // 2 :])])[:most]


def _standardised(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / (values.std() or 1))
