"""The configurations that no other beats in both the objective and another metric."""

from dataclasses import dataclass

import pandas as pd

from harness.analysis.study.base import Study
from models.recommend.ranking import cost, undominated


@dataclass(frozen=True)
class Front:
    machine: str
    rows: pd.DataFrame
    unbeaten: pd.DataFrame


def other_metrics(study: Study) -> list[str]:
    """CPU time is left out, since it mostly repeats the time."""
    names = [name for name in study.metrics if name not in (study.metric, "user_s", "system_s")]
    return [name for name in names if study.setting.table[name].notna().any()]


def front(study: Study, other: str) -> Front:
    """Measured means only, on the machine that has the most of them."""
    trials, both = study.setting.table.dropna(subset=other), [study.metric, other]
    means = trials.groupby(["machine", *study.choices], sort=False)[both].mean()
    sizes = means.groupby("machine").size()
    machine = max([study.source, *study.ranking], key=lambda name: sizes.get(name, 0))
    if study.focus.source in sizes:
        machine = study.source
    rows = means.reset_index()
    rows = rows[rows["machine"] == machine].reset_index(drop=True)
    costs = (cost(rows, name, name in study.maximized) for name in both)
    return Front(machine, rows, rows.iloc[undominated(*costs)])
