"""The rows in which the new side breaks a limit of the objective that the base keeps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.analysis.compare.matching import match
from harness.analysis.compare.question import Contrast
from harness.analysis.compare.records import Row
from harness.text import number
from models.compare.pace import FIRST_REPEATS
from models.evidence import Evidence
from models.limits import Limit


def with_breaches(trials: pd.DataFrame, contrast: Contrast, rows: Sequence[Row]) -> list[Row]:
    """Such a row is `worse`. It is only a suspect while noise could explain the breach."""
    found = {tuple(row.key.values()): row for row in rows}
    for limit in contrast.limits:
        for key, value, is_clear in _breaches(trials, contrast, limit):
            if (row := found.get(key)) and row.verdict != "worse":
                found[key] = replace(
                    row,
                    verdict="worse" if is_clear else "unclear",
                    more_trials=0 if is_clear else max(row.more_trials, 2 * FIRST_REPEATS),
                    suspect=not is_clear,
                    breaks=str(limit),
                    note=f"new breaks the limit {limit}, at {number(value)}",
                )
    return list(found.values())


def _breaches(
    trials: pd.DataFrame, contrast: Contrast, limit: Limit
) -> list[tuple[tuple[str, ...], float, bool]]:
    matched = match(trials, replace(contrast, metric=limit.name))
    if matched.keys.empty:
        return []
    evidence = Evidence(matched.sides.observations, np.repeat(matched.factors[:, -1], 2))
    cells = np.arange(len(evidence.mean))
    mean, low, high = (each.reshape(-1, 2) for each in evidence.intervals(cells))
    is_new = limit.holds(mean[:, 0]) & ~limit.holds(mean[:, 1]) & ~np.isnan(mean[:, 1])
    is_clear = ~limit.holds(low[:, 1]) & ~limit.holds(high[:, 1])
    keys = matched.keys[is_new].itertuples(index=False, name=None)
    return list(zip(keys, mean[is_new, 1].tolist(), is_clear[is_new].tolist(), strict=True))
