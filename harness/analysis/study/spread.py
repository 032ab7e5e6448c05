"""How well repeats agree on each machine, and whether they drift."""

import pandas as pd

from harness.analysis.repeats import by_configuration
from harness.analysis.study.base import Study

SPREAD = "time.spread"


def configurations(study: Study) -> pd.DataFrame:
    """The columns that are named after time hold the study's metric."""
    rows = by_configuration(study.results.trials, study.options, study.metric)
    return rows[rows["trials.ok"] > 0]


def by_machine(study: Study, repeated: pd.DataFrame) -> pd.DataFrame:
    groups = repeated.groupby("machine")
    table = groups[SPREAD].agg(["size", "median", "max"])
    table["outliers"] = groups["trials.outliers"].sum()
    return table.loc[[name for name in study.ranking if name in table.index]]


def drift(study: Study) -> pd.DataFrame:
    """Each repeated trial against the median of its repeats, in the order in which they ran."""
    table, metric = study.table, study.metric
    groups = table.groupby(study.keys, sort=False)[metric]
    rows = table[[*study.keys, "started_at", metric, "trial.disturbed"]].assign(
        **{"trial.offset_pct": 100 * (table[metric] / groups.transform("median") - 1)}
    )
    rows = rows[groups.transform("size") > 1].sort_values("started_at", kind="stable")
    rows["trial.number"] = rows.groupby("machine").cumcount() + 1
    if rows["machine"].isin(study.shown).any():
        rows = rows[rows["machine"].isin(study.shown)]
    return rows
