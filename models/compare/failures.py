"""Whether one side of a comparison fails more often than the other."""

import numpy as np
from scipy.special import betaln

from models.arrays import Floats


def chance_of_failures(ok: Floats, failed: Floats, loser: int) -> float:
    """Of this side having so many of the failures, if each pair's fall on its trials at random.

    The counts have a row for each pair, and a column for each side. With one pair, this is
    Fisher's exact test.
    """
    chances, fewest = np.ones(1), 0.0
    for tried, total in zip(ok + failed, failed.sum(axis=1), strict=True):
        own = np.arange(max(total - tried[1 - loser], 0), min(total, tried[loser]) + 1)
        logs = _ways(tried[loser], own) + _ways(tried[1 - loser], total - own)
        chances = np.convolve(chances, np.exp(logs - _ways(tried.sum(), total)))
        fewest += own[0]
    return float(chances[int(failed[:, loser].sum() - fewest) :].sum())


def _ways(among: Floats, chosen: Floats) -> Floats:
    """The logarithm of the binomial coefficient."""
    return np.asarray(-np.log(among + 1) - betaln(among - chosen + 1, chosen + 1))
