"""Finds the configurations with the lowest score, in a space of any size."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from models.levels import Codes, Floats
from models.tuning.space import Lattice, SearchSpace, lattice_of

_SAMPLE = 4000
_CLIMBERS = 12
_MOST_MOVES = 200


def best_rows(
    space: SearchSpace | pd.DataFrame,
    score: Callable[[pd.DataFrame], ArrayLike],
    count: int = 1,
    *,
    fixed: Mapping[str, object] | None = None,
    starts: pd.DataFrame | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Up to `count` different configurations of `space`, the lowest `score` first.

    `score` gives a number for each row of a frame, and rules a row out with infinity or NaN.
    `fixed` holds some options at one level. A DataFrame or a small space is scored whole, and a
    DataFrame's rows keep their index. A larger space is climbed, from the best of `starts` and of
    a sample, so there a large finite penalty guides better than infinity.
    """
    lattice = lattice_of(space, fixed)
    rng = np.random.default_rng(seed)

    def scored(codes: Codes) -> Floats:
        values = np.asarray(score(lattice.frame(codes)), dtype=float) if len(codes) else np.zeros(0)
        return np.where(np.isnan(values), np.inf, values)

    codes = lattice.listed()
    if codes is not None:
        values = scored(codes)
    else:
        codes = lattice.sample(max(_SAMPLE, 2 * count), rng)
        if starts is not None:
            known = lattice.encode(starts.assign(**(fixed or {})))  # type: ignore[arg-type]
            known = known[(known >= 0).all(axis=1)]
            codes = lattice.unique(np.concatenate([known[lattice.valid(known)], codes]))
        codes, values = climb(lattice, scored, codes, rng, _CLIMBERS)
    best = np.argsort(values, kind="stable")[:count]
    return lattice.frame(codes[best[values[best] < np.inf]])


def climb(
    lattice: Lattice,
    score: Callable[[Codes], Floats],
    starts: Codes,
    rng: np.random.Generator,
    climbers: int,
    moves: int = _MOST_MOVES,
) -> tuple[Codes, Floats]:
    """Every configuration met on the way down from the best `starts`, with its score.

    Each climber takes the best step from where it is. They end when the best few configurations
    met have all had their neighbours scored.
    """
    codes, values = starts, score(starts)
    keys = lattice.keys(codes)
    expanded = np.zeros(len(codes), dtype=bool)
    heads = np.argsort(values, kind="stable")[:climbers]
    for _ in range(moves):
        if not len(heads):
            break
        expanded[heads] = True
        found = lattice.neighbours(codes[heads], rng)
        found = found[~np.isin(lattice.keys(found), keys)]
        found_values = score(found)
        following = []
        for head in heads:
            own = ((found != codes[head]).sum(axis=1) <= 2) & (found_values < values[head])
            if own.any():
                following.append(len(codes) + np.where(own, found_values, np.inf).argmin())
        codes, values = np.concatenate([codes, found]), np.concatenate([values, found_values])
        keys = np.concatenate([keys, lattice.keys(found)])
        expanded = np.concatenate([expanded, np.zeros(len(found), dtype=bool)])
        heads = np.unique(following or np.argsort(values, kind="stable")[:climbers])
        heads = heads[~expanded[heads]]
    return codes, values
