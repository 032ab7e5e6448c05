"""Chooses the configurations whose measurement would teach the most about all the others."""

import numpy as np

from models.arrays import Codes, Floats
from models.joint.algebra import add_diagonal, squares, whitener
from models.joint.target import Target

_REFERENCE = 500
_CANDIDATES = 1000
_SCREENED = 20_000
_MOST_GREEDY = 500
_MOST_TRIED = 200


def most_informative(
    target: Target, places: Floats, count: int, rng: np.random.Generator, tried: Floats
) -> Codes:
    """Positions in `places`, each the one that most lowers the expected error of the rest.

    `tried` gave no value. Their neighbours are least known, but would probably give none either.
    """
    order = rng.permutation(len(places))
    if count == 0 or len(order) == 0:
        return order[:0]
    if len(order) > _CANDIDATES:
        # The first candidates stay a random sample; the least known of the rest join them.
        screened = order[_REFERENCE:_SCREENED]
        screened[:] = screened[np.argsort(-target.predict(places[screened])[1], kind="stable")]
    pool = places[order[:_CANDIDATES]]
    both = np.concatenate([pool, tried[-_MOST_TRIED:]])
    covariance = target.covariance(both, both)
    old, new = np.s_[len(pool) :], np.s_[: len(pool)]
    told = (
        whitener(add_diagonal(covariance[old, old], target.cautious_noise)) @ covariance[old, new]
    )
    covariance = covariance[new, new] - told.T @ told
    free = np.ones(len(pool), dtype=bool)
    picks = []
    for _ in range(min(count, len(pool), _MOST_GREEDY)):
        variance = np.maximum(covariance.diagonal(), 0) + target.cautious_noise
        reference = covariance[:, :_REFERENCE]
        gain = squares(reference / variance[:_REFERENCE] ** 0.25) / variance
        gain[~free] = -1
        # Equal gains differ by rounding; the seeded order decides between them instead.
        best = int(np.argmax(gain >= gain.max() * (1 - 1e-6)))
        picks.append(best)
        free[best] = False
        covariance -= np.outer(covariance[best], covariance[best] / variance[best])
    chosen = order[picks]
    return np.concatenate([chosen, rng.permutation(np.setdiff1d(order, chosen))])[:count]
