"""How far each pair's change may be off: from its repeats, its fellows and the drift of runs."""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, fdtrc, polygamma

from models.arrays import Codes, Floats, blocks, medians
from models.compare.pairs import PairTable, Sides

DRIFT = 0.025
"""The least standard deviation that is assumed of the ratio between two runs."""

_MOST_BORROWED = 10
_ENOUGH_LENDERS = 4
_UNLIKE = 6
MAD_TO_DEVIATION = 1.4826


@dataclass(frozen=True)
class Noise:
    variance: Floats
    """Of each pair's change, without drift. NaN if nothing tells."""
    freedom: Floats
    total_freedom: float
    """Borrowing adds nothing to what all pairs know together."""
    drift: Floats
    """A standard deviation, which the pairs of one machine have in common."""


def estimate_noise(sides: Sides, pairs: PairTable, machine: Codes, factors: Codes) -> Noise:
    """`factors` has a row for each pair, and a column of codes for each option and the machine."""
    size, lends = len(machine), pairs.freedom > 0
    if _is_exact(pairs):
        return Noise(np.zeros(size), np.full(size, np.inf), np.inf, np.zeros(size))
    own = np.maximum(pairs.spread, _rounding(sides, pairs))
    spread, freedom, total = own.copy(), pairs.freedom.copy(), float(pairs.freedom.sum())
    for code in np.unique(machine) if lends.any() else ():
        here = machine == code
        lenders = lends & here if (lends & here).sum() >= _ENOUGH_LENDERS else lends
        typical, worth = _prior(own[lenders], pairs.freedom[lenders])
        mixed = (worth * typical + pairs.freedom * own) / np.maximum(worth + pairs.freedom, 1e-9)
        spread[here] = np.where(lends, np.where(own > _UNLIKE * typical, own, mixed), typical)[here]
        freedom[here] = np.maximum(pairs.freedom + worth, 1)[here]
    if lends.sum() < _ENOUGH_LENDERS:
        usable = pairs.has_ratio & ~pairs.is_bound.any(axis=1)
        scatter, worth = _scatter(pairs.change[usable], factors[usable])
        if worth:
            spread[~lends] = scatter / pairs.dilution[usable].mean()
            freedom[~lends], total = worth, total + worth
    drift = _drift(sides, machine, spread) * ~pairs.is_interleaved
    return Noise(spread * pairs.dilution, freedom, total, drift)


def _is_exact(pairs: PairTable) -> bool:
    """Whether the metric is one that repeats exactly, such as a size."""
    if (pairs.freedom > 0).any():
        return not (pairs.spread > 0).any()
    changes = pairs.change[~np.isnan(pairs.change) & ~pairs.is_bound.any(axis=1)]
    return bool(2 * (changes == 0).sum() >= max(len(changes), 3))


def _rounding(sides: Sides, pairs: PairTable) -> Floats:
    """A coarse clock makes repeats agree by chance."""
    steps = np.diff(np.unique(sides.value[~np.isnan(sides.value)]))
    step = steps.min() if len(steps) else 0.0
    size = abs(pairs.mean).mean(axis=1)
    return np.maximum((step / np.where(size > 0, size, np.inf)) ** 2 / 12, 1e-18)


def _prior(spread: Floats, freedom: Floats) -> tuple[float, float]:
    """The typical variance, and how many repeats it is worth: the more alike they are, the more.

    The moments of the logarithms are matched to those of a scaled F distribution.
    """
    if len(spread) < _ENOUGH_LENDERS:
        return float(np.average(spread, weights=freedom)), len(spread) - 1.0
    half = freedom / 2
    logs = np.log(np.maximum(spread, 1e-3 * np.median(spread))) - digamma(half) + np.log(half)
    excess = logs.var(ddof=1) - polygamma(1, half).mean()
    grid = np.geomspace(1, min(_MOST_BORROWED, len(spread) - 1), 50)
    worth = grid[abs(polygamma(1, grid / 2) - excess).argmin()]
    return float(np.exp(logs.mean() + digamma(worth / 2) - np.log(worth / 2))), float(worth)


def _scatter(change: Floats, factors: Codes) -> tuple[float, float]:
    """Without repeats, noise is what the options leave unexplained. Also gives its freedom."""
    size = len(change)
    if size < 4:
        return np.nan, 0
    cell = np.zeros(size, dtype=np.intp)
    while factors.shape[1]:
        splits = [blocks(cell, column)[0] for column in factors.T]
        chances = [_chance_of_split(change, cell, split) for split in splits]
        if min(chances) > 0.01 / len(splits):
            break
        cell = splits[int(np.argmin(chances))]
    cells = int(cell.max()) + 1
    shared = np.bincount(cell)[cell] > 1
    residual = abs(change - medians(cell, change, cells)[cell])[shared]
    # A few pairs that did change must not pass for noise.
    reach = 4 * MAD_TO_DEVIATION * np.median(residual[residual > 0]) if residual.any() else 0
    variance = (np.minimum(residual, reach) ** 2).sum() / (size - cells)
    return float(variance), max(0.75 * (size - cells), 2)


def depends_on_options(change: Floats, factors: Codes, risk: float) -> bool:
    """Whether the levels of some option, or the machines, differ in their change."""
    whole = np.zeros(len(change), dtype=np.intp)
    chances = [_chance_of_split(change, whole, blocks(whole, column)[0]) for column in factors.T]
    return min(chances) * len(chances) <= risk


def _chance_of_split(change: Floats, cell: Codes, split: Codes) -> float:
    before, after = (
        ((change - (np.bincount(each, change) / np.bincount(each))[each]) ** 2).sum()
        for each in (cell, split)
    )
    added, left = split.max() - cell.max(), len(change) - split.max() - 1
    if not added or left < 2 or before <= after:
        return 1.0
    return float(fdtrc(added, left, (before - after) / added / max(after / left, 1e-30)))


def _drift(sides: Sides, machine: Codes, spread: Floats) -> Floats:
    """`DRIFT`, or more if configurations that were measured in several runs show more."""
    known = spread[~np.isnan(spread)]
    # A metric that hardly varies, such as memory, hardly drifts either.
    least = min(DRIFT, 25 * np.sqrt(np.median(known))) if len(known) else DRIFT
    sides = sides.only((sides.value > 0) & ~sides.is_bound)
    block, cell = blocks(sides.cell, sides.run)
    runs = np.bincount(cell)[cell]
    if not (again := runs > 1).any():
        return np.full(len(machine), least)
    level = medians(block, np.log(sides.value), len(cell))
    offset = level - np.bincount(cell, level)[cell] / runs
    offset = offset[again] * np.sqrt(runs[again] / (runs[again] - 1))
    run = np.zeros(len(cell), dtype=np.intp)
    run[block] = sides.run
    visit, owner = blocks(machine[cell[again] // 2], run[again])
    count = np.bincount(visit)
    by_chance = np.nan_to_num(spread[cell // 2] / np.bincount(block))[again]
    excess = (np.bincount(visit, offset) ** 2 - np.bincount(visit, by_chance)) / count**2
    machines = int(machine.max()) + 1
    visits = np.maximum(np.bincount(owner, minlength=machines), 1)
    seen = 2 * np.bincount(owner, excess, machines) / visits
    return np.asarray(np.sqrt(np.maximum(seen, least**2))[machine])
