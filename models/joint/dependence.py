"""Which other options decide how large an option's effect is."""

import numpy as np
from scipy.special import fdtrc

from models.arrays import Codes, Floats

_RISK = 0.01
_LEAST_SHARE = 0.1
_LEAST_GAP = 0.02
_MOST = 3


def deciding(differences: Floats, contexts: Codes) -> list[int]:
    """Columns of `contexts`, the strongest first. Each row is the context of a measured pair.

    Each is the one whose levels explain the most of what the earlier ones leave, by an F-test.
    """
    if len(differences) < 4 or np.ptp(differences) < _LEAST_GAP:
        return []
    left, found = differences - differences.mean(), list[int]()
    whole, freedom = left @ left, len(left) - 1
    while len(found) < _MOST:
        tests = []
        for at, column in enumerate(contexts.T):
            sizes = np.bincount(column)
            means = (np.bincount(column, left) / np.maximum(sizes, 1))[column]
            used, explained = int(np.count_nonzero(sizes)) - 1, means @ means
            is_large = explained >= _LEAST_SHARE * whole and np.ptp(means) >= _LEAST_GAP
            if at not in found and is_large and used < freedom:
                rest = max(left @ left - explained, 1e-12 * whole) / (freedom - used)
                tests.append(
                    (fdtrc(used, freedom - used, explained / used / rest), at, used, means)
                )
        if not tests or min(tests)[0] > _RISK / contexts.shape[1]:
            break
        _, at, used, means = min(tests)
        left, freedom = left - means, freedom - used
        found.append(at)
    return found
