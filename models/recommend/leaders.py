"""Keeps a well-measured leader ahead of rivals that may only have been lucky."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from models.recommend import ranking

_Z = float(ndtri(0.95))
_FEWEST_REPEATS = 3


@dataclass(frozen=True)
class Confirmed:
    """The pick that a search ended with on one machine, and its figure from fresh trials."""

    levels: Mapping[str, str]
    metric: str
    maximize: bool
    where: Sequence[str]
    value: float
    low: float
    high: float


def leader(rows: pd.DataFrame, metric: str, maximize: bool) -> int:
    """The position of the row to lead with. `rows` are in the order of their values."""
    repeats = rows["pick.repeats"].to_numpy()
    is_confirmed = rows["pick.confirmed"].to_numpy()
    if is_confirmed.any() and not _is_beaten(rows, metric, maximize, int(is_confirmed.argmax())):
        return int(is_confirmed.argmax())
    width = (rows[f"{metric}.high"] - rows[f"{metric}.low"]).to_numpy()
    usual = np.median(repeats[repeats > 0]) if repeats.any() else 0
    first = 0
    for at in np.flatnonzero(repeats >= _FEWEST_REPEATS):
        if repeats[at] < 2 * (repeats[first] or usual) or width[at] >= width[first]:
            continue
        is_tied = ranking.tied(rows, metric, maximize, np.full(len(rows), first))[at]
        if (repeats[first] or is_tied) and not _is_beaten(rows, metric, maximize, int(at)):
            first = int(at)
    return first


def _is_beaten(rows: pd.DataFrame, metric: str, maximize: bool, at: int) -> bool:
    """Whether measured rivals are better by more than luck gives among so many (Simes's test)."""
    costs = ranking.cost(rows, metric, maximize)
    better, worse = ranking.margins(rows, metric, maximize)
    spread = np.maximum(np.hypot(worse, better[at]) / _Z, 1e-12 * np.abs(costs).max(initial=1e-99))
    leads = (costs[at] - costs) / spread
    is_rival = (rows["pick.repeats"].to_numpy() > 0) & (np.arange(len(rows)) != at) & (leads > -3)
    chances = np.sort(ndtr(-leads[is_rival]))
    return bool((chances * len(chances) <= 0.025 * np.arange(1, len(chances) + 1)).any())
