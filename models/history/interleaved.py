"""What interleaved trials say of a step that the fit has found. They outrank the fit."""

import numpy as np

from models.arrays import Codes, blocks
from models.compare.estimates import Estimate, PairEvidence, Standard
from models.compare.judgement import judge
from models.history.fit import Fit, Sizes


def side_by_side(
    fit: Fit, rows: Codes, column: int, standard: Standard
) -> tuple[Estimate, Sizes, float] | None:
    """The revisions before and after a step as `compare` sees them, in the runs that have both.

    Also gives each row's size, and the chance that the side with fewer trials has only met the
    machine's outliers.
    """
    series, every = fit.series, fit.series.readings
    cell, is_ok = (every.place, series.column), series.is_known[every.place, series.column]
    is_ok &= ~np.isnan(every.value)
    is_after = series.column >= column
    is_near = fit.segment[cell] == fit.segment[every.place, column - ~is_after]
    is_near &= is_ok & np.isin(every.place, rows)
    value = every.value / np.exp(fit.trend[cell])
    own = every._replace(commit=is_after.astype(np.intp), value=value).only(is_near)
    visit = blocks(own.place, own.run)[0]
    has_both = np.bincount(visit, own.commit) % np.bincount(visit) > 0
    places, sides = own.only(has_both[visit]).between(0, 1)
    if not len(places):
        return None
    evidence = judge(sides, series.factors[places], standard, causes=False).evidence
    estimate = evidence.pooled(evidence.poolable)

    is_beside = is_ok & np.isin(series.machine[every.place], series.machine[rows])
    strays = (series.aligned - fit.level[cell] - fit.trend[cell])[is_beside]
    rate = max(np.mean(way * strays > abs(estimate.change) / 2) for way in (1, -1))
    trials = (evidence.pairs.count - evidence.pairs.outliers).sum(axis=0).min()
    return estimate, sizes_in(evidence, places, len(series.factors)), float(rate ** max(trials, 0))


def sizes_in(evidence: PairEvidence, rows: Codes, count: int) -> Sizes:
    """Of all `count` rows, from a comparison of these."""
    sizes, is_told = Sizes(*np.zeros((2, count))), evidence.poolable
    is_told = is_told & ~np.isnan(variance := evidence.noise.variance)
    sizes.size[rows[is_told]] = evidence.pairs.change[is_told]
    sizes.weight[rows[is_told]] = 1 / np.maximum(variance[is_told], 1e-12)
    return sizes
