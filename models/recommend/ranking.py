"""Orders estimates, and finds the differences that their uncertainty could undo."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from models.arrays import Codes, Floats


def cost(rows: pd.DataFrame, metric: str, maximize: bool) -> Floats:
    values = np.asarray(rows[metric], dtype=float)
    return -values if maximize else values


def margins(rows: pd.DataFrame, metric: str, maximize: bool) -> tuple[Floats, Floats]:
    """How much better, and how much worse, each estimate could be."""
    below = (rows[metric] - rows[f"{metric}.low"]).to_numpy(dtype=float)
    above = (rows[f"{metric}.high"] - rows[metric]).to_numpy(dtype=float)
    return (above, below) if maximize else (below, above)


def tied(
    rows: pd.DataFrame, metric: str, maximize: bool, rival: Codes, correlation: Floats | float = 0
) -> NDArray[np.bool_]:
    """Whether each row could be as good as the row at the position `rival`."""
    costs, (better, worse) = cost(rows, metric, maximize), margins(rows, metric, maximize)
    reach = better**2 + worse[rival] ** 2 - 2 * correlation * better * worse[rival]
    return np.asarray(costs - costs[rival] <= np.sqrt(np.maximum(reach, 0)))


def merged(lists: Sequence[pd.DataFrame], metric: str, maximize: bool) -> pd.DataFrame:
    """Several ranked tables as one, the best first. Each keeps its own order."""
    places = [np.maximum.accumulate(cost(rows, metric, maximize)) for rows in lists]
    order = np.argsort(np.concatenate(places), kind="stable")
    return pd.concat(lists, ignore_index=True).iloc[order]


def undominated(*costs: Floats) -> Codes:
    """Positions of the points that no other beats in every cost, by rising first cost."""
    order = np.lexsort(costs[::-1])
    if len(costs) == 2:
        second = costs[1][order]
        front: Codes = order[second < np.append(np.inf, np.minimum.accumulate(second))[:-1]]
        return front
    kept, points = [], np.column_stack(costs[1:])[order]
    while len(order):
        kept.append(order[0])
        left = (points < points[0]).any(axis=1)
        order, points = order[left], points[left]
    return np.array(kept, dtype=np.intp)


def needless(
    rows: pd.DataFrame, metrics: Sequence[str], maximize: Collection[str]
) -> NDArray[np.bool_]:
    """Whether some earlier row could be as good as each row in all of these metrics."""
    parts = [(cost(rows, m, m in maximize), *margins(rows, m, m in maximize)) for m in metrics]
    found = np.zeros(len(rows), dtype=bool)
    for at in range(1, len(rows)):
        could = [
            costs[:at] - costs[at] <= np.hypot(better[:at], worse[at])
            for costs, better, worse in parts
        ]
        found[at] = np.all(could, axis=0).any()
    return found
