"""Why the new side of a comparison fails."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from harness.analysis.compare.matching import having
from harness.analysis.compare.question import Contrast
from harness.analysis.compare.records import NewFailure, Row

_START, _END = 80, 120


def new_failure(trials: pd.DataFrame, contrast: Contrast, rows: Sequence[Row]) -> NewFailure | None:
    worse = [row.levels | {"machine": row.machine} for row in rows if row.verdict == "worse"]
    is_failed = (trials["status"] != "ok") & ~trials["trial.cut_short"].astype(bool)
    failed = trials[is_failed & having(trials, contrast.new)]
    if not worse or failed.empty or (failed := failed.merge(pd.DataFrame(worse))).empty:
        return None
    ways = failed.reindex(columns=["status", "trial.step", "trial.error"]).astype(object)
    common = Counter(map(tuple, ways.where(ways.notna(), "").to_numpy())).most_common(1)
    status, step, error = common[0][0]
    count = len(failed[list(worse[0])].drop_duplicates())
    return NewFailure(count, step or None, _gist(error or ("" if status == "failed" else status)))


def _gist(error: str) -> str:
    """An error starts with how the program ended, and ends with its last words."""
    line = " ".join(error.split())
    return line if len(line) <= _START + _END else f"{line[:_START]} ... {line[-_END:]}"
