"""Why the new side of a comparison fails."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from harness.analysis.compare.matching import having
from harness.analysis.compare.question import Contrast
from harness.analysis.compare.records import NewFailure, Row

_START, _END = 80, 120


def new_failure(trials: pd.DataFrame, contrast: Contrast, rows: Sequence[Row]) -> NewFailure | None:
    worse = [row.key for row in rows if row.verdict == "worse"]
    is_failed = (trials["status"] != "ok") & ~trials["trial.cut_short"].astype(bool)
    failed = trials[is_failed & having(trials, contrast.new)]
    if not worse or failed.empty or (failed := failed.merge(pd.DataFrame(worse))).empty:
        return None
    ways = failed.reindex(columns=["status", "trial.step", "trial.error"]).astype(object)
    common = Counter(map(tuple, ways.where(ways.notna(), "").to_numpy())).most_common(1)
    status, step, error = common[0][0]
    count = len(failed[list(worse[0])].drop_duplicates())
    return NewFailure(count, step or None, _gist(error or ("" if status == "failed" else status)))


def with_lost_metrics(trials: pd.DataFrame, contrast: Contrast) -> pd.DataFrame:
    """In a row where only the base has the metric, or a limit's, the new side has failed."""
    names = [*contrast.options, *([] if "machine" in contrast.new else ["machine"])]
    for metric in dict.fromkeys([contrast.metric, *(limit.name for limit in contrast.limits)]):
        is_ok, is_new = (trials["status"] == "ok").to_numpy(), having(trials, contrast.new)
        has_value = is_ok & np.isfinite(trials[metric].to_numpy(dtype=float, na_value=np.nan))
        if not (is_lost := is_new & is_ok & ~has_value).any():
            continue
        row = trials.groupby(names).ngroup().to_numpy() if names else np.zeros(len(trials))
        is_lost &= np.isin(row, row[has_value & having(trials, contrast.base)])
        is_lost &= ~np.isin(row, row[has_value & is_new])
        trials = trials.copy()
        trials.loc[is_lost, ["status", "trial.error"]] = "failed", f"it gives no {metric}"
    return trials


def _gist(error: str) -> str:
    """An error starts with how the program ended, and ends with its last words."""
    line = " ".join(error.split())
    return line if len(line) <= _START + _END else f"{line[:_START]} ... {line[-_END:]}"
