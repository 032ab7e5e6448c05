"""How far each pair's change may be off: from its repeats, its fellows and the drift of runs."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from models.arrays import Codes, Floats, blocks, medians
from models.compare.pairs import PairTable, Sides
from models.evidence import ENOUGH_LENDERS, Evidence, borrowed, rounding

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


def estimate_noise(
    sides: Sides, pairs: PairTable, factors: Codes, drift: Floats | None, is_exact: bool
) -> Noise:
    """`factors` has a row for each pair, and a column of codes for each option and the machine."""
    machine, size, lends = factors[:, -1], len(factors), pairs.freedom > 0
    if _is_exact(pairs, is_exact):
        return Noise(np.zeros(size), np.full(size, np.inf), np.inf, np.zeros(size))
    own = np.maximum(pairs.spread, rounding(sides.value, abs(pairs.mean).mean(axis=1)))
    (spread, freedom), total = borrowed(own, pairs.freedom, machine), float(pairs.freedom.sum())
    if lends.sum() < ENOUGH_LENDERS:
        usable = pairs.has_ratio & ~pairs.is_bound.any(axis=1)
        scatter, worth = _scatter(pairs.change[usable], factors[usable])
        if worth:
            spread[~lends] = scatter / pairs.dilution[usable].mean()
            freedom[~lends], total = worth, total + worth
    if drift is None:
        drift = Evidence(sides.observations, np.repeat(machine, 2)).drift[::2]
    return Noise(spread * pairs.dilution, freedom, total, drift * ~pairs.is_interleaved)


def _is_exact(pairs: PairTable, is_said_to_be: bool) -> bool:
    """Whether the metric is one that repeats exactly, such as a size."""
    if (pairs.freedom > 0).any():
        return not (pairs.spread > 0).any()
    changes = pairs.change[~np.isnan(pairs.change) & ~pairs.is_bound.any(axis=1)]
    return is_said_to_be or bool(2 * (changes == 0).sum() >= max(len(changes), 3))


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
