"""Doubt about a machine that is far from all those that ran a case.

Machines that are alike predict each other well, which says nothing of one that is unlike them.
"""

import numpy as np

from models.arrays import Floats
from models.lab.completion import DEPARTURE, linked_parts, one_speed

_FAR = 3.0  # in standard deviations of those machines
_ASSUMED = 2.0  # how many of the machine's own departures the assumed one is worth


def stranger_variance(values: Floats) -> Floats:
    """The least variance of each gap in a table of logarithms. It is 0 for most machines."""
    found = np.zeros(values.shape)
    for rows, columns in linked_parts(~np.isnan(values)):
        found[np.ix_(rows, columns)] = _of_linked(values[np.ix_(rows, columns)])
    return found


def _of_linked(values: Floats) -> Floats:
    seen, plain = ~np.isnan(values), one_speed(values)[0].mean
    shares, count = seen / seen.sum(axis=0), seen.sum(axis=1, keepdims=True)
    speed = plain.mean(axis=1, keepdims=True)
    squares = np.nansum((values - plain) ** 2, axis=1, keepdims=True)
    distance = (speed - speed.T @ shares) ** 2 + squares / count
    usual = (shares * distance).sum(axis=0)
    strange = np.maximum(1 - _FAR**2 * usual / (distance + 1e-12), 0)
    own = (squares + _ASSUMED * np.minimum(distance, DEPARTURE**2)) / (count - 1 + _ASSUMED)
    return np.asarray(strange * own * (1 + 1 / count))
