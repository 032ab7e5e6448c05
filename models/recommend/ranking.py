"""Orders estimates, and finds the differences that their uncertainty could undo."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from models.levels import Codes, Floats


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


def undominated(first: Floats, second: Floats) -> Codes:
    """Positions of the points that no other beats in both costs, by rising first cost."""
    order = np.lexsort([second, first])
    least_before = np.append(np.inf, np.minimum.accumulate(second[order]))[:-1]
    front: Codes = order[second[order] < least_before]
    return front
