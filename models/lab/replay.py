"""Holds intervals and stated errors to how the lab predicts cells that are hidden from it.

Each row in turn is given the gaps of a row that has some, so it is as hard to predict as that one.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from models.arrays import Flags, Floats
from models.lab.completion import complete

_REPLAYS = 8
_ENOUGH_CELLS, _ENOUGH_ROWS = 800, 20
_ASSUMED = 10  # how many hidden cells the assumed misses are worth
_GRID = (np.arange(200) + 0.5) / 200
# One prediction that is more than ten times too high would decide the mean relative error.
_LARGEST = np.log(10)


@dataclass(frozen=True)
class Check:
    reach: float
    """The half-width of a 90% interval, in the model's standard deviations."""
    error: float
    """The mean relative error, likewise."""
    machines: int
    """How many had cells hidden. Without any, the figures are assumed."""


def replay(
    values: Floats, noise: Floats, gaps: Flags, by_machine: bool, rng: np.random.Generator
) -> Check:
    """For these `gaps`, which are given to other machines, or else to other cases."""
    if not by_machine:
        values, noise, gaps = values.T, noise.T, gaps.T
    seen = ~np.isnan(values)
    patterns, checked = ~seen[gaps.any(axis=1)], np.zeros(seen.shape, dtype=bool)
    turns = np.resize(rng.permutation(len(seen)), max(len(seen), _REPLAYS))
    misses, spreads = np.zeros(0), np.zeros(0)
    for rows in np.array_split(turns, _REPLAYS):
        hidden = np.zeros(seen.shape, dtype=bool)
        for row in rows:
            hidden[row] = _hidden(seen[row], patterns, rng)
        if hidden.any():
            filled = complete(np.where(hidden, np.nan, values), noise, hidden)
            hidden &= ~np.isnan(filled.mean)
            checked |= hidden
            misses = np.append(misses, (filled.mean - values)[hidden])
            spreads = np.append(spreads, np.sqrt(filled.variance[hidden]))
        if len(misses) >= _ENOUGH_CELLS and checked.any(axis=1).sum() >= _ENOUGH_ROWS:
            break
    freedom = max(int(seen.sum()) - sum(seen.shape) + 1, 0)
    # However often they are hidden, a few cells show no more departures than they have.
    count = min(int(checked.sum()), freedom)
    trust = count / (count + _ASSUMED)
    assumed = np.abs(stdtrit(min(freedom + 2, 5), _GRID))
    sizes = np.append(np.abs(misses) / spreads, assumed)
    weights = np.repeat(
        [trust / max(len(misses), 1), (1 - trust) / len(_GRID)], [len(misses), len(_GRID)]
    )
    order = np.argsort(sizes)
    # A quantile of few misses holds less than its share of new ones.
    share = 0.9 * (1 + trust / (count + _ASSUMED))
    reach = np.interp(share, np.cumsum(weights[order]), sizes[order])
    shown = np.abs(np.expm1(np.minimum(misses, _LARGEST))).sum() / max(spreads.sum(), 1e-12)
    machines = int(checked.any(axis=1 if by_machine else 0).sum())
    return Check(float(reach), float(trust * shown + (1 - trust) * assumed.mean()), machines)


def _hidden(seen: Flags, patterns: Flags, rng: np.random.Generator) -> Flags:
    """The row's cells that one of the patterns lacks. It keeps at least one."""
    useful = np.flatnonzero((patterns & seen).any(axis=1))
    if not len(useful):
        return np.zeros(len(seen), dtype=bool)
    hidden: Flags = patterns[rng.choice(useful)] & seen
    if hidden.sum() == seen.sum():
        hidden[rng.choice(np.flatnonzero(seen))] = False
    return hidden
