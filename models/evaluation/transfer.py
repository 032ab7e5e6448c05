"""The transfer on its own: whether a line is enough, and how many points it needs."""

from collections.abc import Callable, Iterable
from statistics import fmean, median

import numpy as np
import pandas as pd
from numpy.polynomial import Polynomial

from models.arrays import Codes, Floats
from models.designs import sobol_ranks
from models.errors import whole_number
from models.evaluation.pairs import Pairs, Panel
from models.measurements import clean

DEGREES = (1, 2, 3)
_MOST_TESTED = 1000


def transfer_fits(
    table: pd.DataFrame, space: pd.DataFrame, *, pairs: Pairs | None = None, metric: str = "time_s"
) -> pd.DataFrame:
    """Polynomials of degree 1, 2 and 3 through all the configurations that a pair shares.

    Columns: source, target, degree, shared, r2, mre_pct, loo_mre_pct (each point left out in turn,
    which shows overfitting), and c0 to c3 of target = c0 + c1 source + c2 source^2 + c3 source^3.
    A degree needs two more different source values than itself, or it has no row.
    """
    panel, rows = Panel(clean(table, space, metric)), []
    panel.data.require_positive("a line between machines")
    for source, target in panel.pairs(pairs):
        x, y = panel.shared(source, target)
        for degree in DEGREES:
            if len(np.unique(x)) >= degree + 2:
                names = panel.names[source], panel.names[target]
                rows.append((*names, degree, len(x), *_polynomial(x, y, degree)))
    figures = ["r2", "mre_pct", "loo_mre_pct", "c0", "c1", "c2", "c3"]
    return pd.DataFrame(rows, columns=["source", "target", "degree", "shared", *figures])


def learning_curves(
    table: pd.DataFrame,
    space: pd.DataFrame,
    *,
    pairs: Pairs | None = None,
    sizes: Iterable[int] | None = None,
    draws: int = 100,
    metric: str = "time_s",
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> pd.DataFrame:
    """The error of a line through `size` shared configurations, over all that the pair shares.

    Columns: source, target, sampling (random, stratified or sobol), size, mse and mre_pct (means
    over the draws), and median_mre_pct, which one line through two close points cannot swamp.
    `sizes` defaults to 2 to 30.
    """
    panel, rows = Panel(clean(table, space, metric)), []
    panel.data.require_positive("a line between machines")
    sizes = range(2, 31) if sizes is None else sizes
    counts = sorted({whole_number("a size", size, least=2) for size in sizes})
    draws, seed = whole_number("draws", draws, least=1), whole_number("seed", seed)
    chosen = panel.pairs(pairs)
    samples: dict[int, list[tuple[str, Codes]]] = {}
    for done, (source, target) in enumerate(chosen, start=1):
        x, y = panel.shared(source, target)
        if len(x) not in samples:
            samples[len(x)] = _samples(len(x), [n for n in counts if n <= len(x)], draws, seed)
        for sampling, ranks in samples[len(x)]:
            names = panel.names[source], panel.names[target]
            rows.append((*names, sampling, ranks.shape[1], *_line_errors(x, y, ranks)))
        if progress:
            progress(done, len(chosen))
    columns = ["source", "target", "sampling", "size", "mse", "mre_pct", "median_mre_pct"]
    return pd.DataFrame(rows, columns=columns)


def average_learning_curves(curves: pd.DataFrame) -> pd.DataFrame:
    """Means over the pairs: sampling, size, pairs, mse, mre_pct, median_mre_pct."""
    groups = curves.groupby(["sampling", "size"], sort=True)
    averages = groups[["mse", "mre_pct", "median_mre_pct"]].mean()
    averages.insert(0, "pairs", groups.size())
    return averages.reset_index()


def _polynomial(x: Floats, y: Floats, degree: int) -> list[float]:
    centre, width = x.mean(), x.std()
    powers = np.vander((x - centre) / width, degree + 1, increasing=True)
    inverse = np.linalg.pinv(powers)
    weights = inverse @ y
    residuals = y - powers @ weights
    leverage = np.einsum("ij,ji->i", powers, inverse)
    left_out = residuals / np.maximum(1 - leverage, 1e-12)
    coefficients = Polynomial(weights)(Polynomial([-centre / width, 1 / width])).coef
    return [
        1 - residuals.var() / y.var() if np.ptp(y) else np.nan,
        100 * np.abs(residuals / y).mean(),
        100 * np.abs(left_out / y).mean(),
        *coefficients,
        *[0.0] * (4 - len(coefficients)),
    ]


def _samples(size: int, counts: list[int], draws: int, seed: int) -> list[tuple[str, Codes]]:
    """For each sampling and count, a (draws, count) array of ranks."""
    if not counts:
        return []
    random = np.random.default_rng(seed)
    shuffled = np.array([random.choice(size, counts[-1], replace=False) for _ in range(draws)])
    seeds = random.integers(2**31, size=draws).tolist()
    sobol = np.array([sobol_ranks(size, counts[-1], each) for each in seeds])

    def stratified(count: int) -> Codes:
        edges = np.arange(count + 1) * size // count
        return random.integers(edges[:-1], edges[1:], size=(draws, count))

    return [
        *(("random", shuffled[:, :count]) for count in counts),
        *(("stratified", stratified(count)) for count in counts),
        *(("sobol", sobol[:, :count]) for count in counts),
    ]


def _line_errors(x: Floats, y: Floats, ranks: Codes) -> tuple[float, float, float]:
    ours, theirs = x[ranks], y[ranks]
    centre, level = ours.mean(axis=1, keepdims=True), theirs.mean(axis=1, keepdims=True)
    offsets = ours - centre
    # Points that all have one source value give no slope; their ratio stands in.
    slope = np.divide(
        (offsets * (theirs - level)).sum(axis=1, keepdims=True),
        (offsets**2).sum(axis=1, keepdims=True),
        out=level / centre,
        where=(ours != ours[:, :1]).any(axis=1, keepdims=True),
    )
    tested = slice(None, None, -(-len(x) // _MOST_TESTED))
    misses = level + slope * (x[tested] - centre) - y[tested]
    relative = (np.abs(misses) @ (100 / y[tested]) / misses.shape[1]).tolist()
    return float(np.vdot(misses, misses)) / misses.size, fmean(relative), median(relative)
