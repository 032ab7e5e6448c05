"""Rows that a burst of load has probably hit.

Load moves a few trials far, and all in one direction. Taken as normal noise, they would pull every
prediction their way.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from models.joint.overfit import Misses

_FEWEST_ROWS = 12
# In robust standard deviations. Normal noise seldom goes as far as the second.
_FAR, _PLAINLY_FAR = 2.5, 3.5
_MOST_SHARE = 0.3
# If even the typical row misses by this much, the response is rough, and no row is a stray.
_ROUGH = 0.1


def find_strays(misses: Misses) -> NDArray[np.bool_]:
    """Those that miss by far more than is typical, on the side that has the longer tail."""
    if len(misses.value) < _FEWEST_ROWS or np.median(np.abs(misses.value)) > _ROUGH:
        return np.zeros(len(misses.value), dtype=bool)
    apart = misses.standard - np.median(misses.standard)
    typical = np.median(np.abs(apart)) / ndtri(0.75)
    apart *= np.sign(np.sum(apart**3))
    far = apart > max(_FAR * typical, np.quantile(apart, 1 - _MOST_SHARE))
    return np.asarray(far & (apart.max() > _PLAINLY_FAR * typical))
