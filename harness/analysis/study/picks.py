"""The best configurations: by the objective, and in trade for another metric."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from harness.analysis.study.base import Study
from models.cells import Cells
from models.recommend.picks import ConditionPick, Pick, undominated

LISTED = 10

Picks = Sequence[Pick]


@dataclass(frozen=True)
class Front:
    machine: str
    rows: pd.DataFrame
    unbeaten: pd.DataFrame


def best(study: Study) -> Picks:
    """On the machine that has the very best. There are none if all fail, or break a limit."""
    machines = study.advisor.machine_picks(**study.goal)
    return machines and study.advisor.picks(machines[0].machine, count=LISTED, **study.goal)


def nearest_misses(study: Study) -> list[ConditionPick]:
    """For each case in which nothing meets the limits."""
    return study.advisor.by_condition(None, None, misses=True, **study.goal)


def front(study: Study, other: str) -> Front | None:
    """Of what is measured and works, on the machine that has measured the most."""
    results, case = study.results, study.case
    rows = study.cells.means.join(Cells(results.trials, results.options, other).means[other])
    for name, level in case.levels.items():
        rows = rows[rows[name] == level].drop(columns=name)
    if (rows := rows.dropna(subset=other)).empty:
        return None
    sizes = rows["machine"].value_counts()
    machine = max([case.source, *study.lab.ranking], key=lambda name: sizes.get(name, 0))
    machine = case.source if study.focus.source in sizes else machine
    rows = rows[(rows["machine"] == machine) & study.cells.evidence.works[rows.index]]
    rows = rows.reset_index(drop=True)
    costs = (
        rows[name].to_numpy() * (-1 if study.metrics[name].maximize else 1)
        for name in (study.metric, other)
    )
    return Front(machine, rows, rows.iloc[undominated(*costs)])
