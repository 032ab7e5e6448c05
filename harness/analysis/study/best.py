"""Which configurations are the best by the objective."""

from dataclasses import dataclass

import pandas as pd

from harness.analysis.study.base import Study

LISTED = 10


@dataclass(frozen=True)
class Best:
    machine: str
    top: pd.DataFrame
    """The best configurations on that machine."""
    by_machine: pd.DataFrame
    """Each machine's best, the best first."""
    levels: dict[str, str]
    """Of the very best."""


def best(study: Study) -> Best | None:
    """None if every configuration has failed, or breaks a limit of the objective."""
    rows = study.advisor.machines(**study.goal)
    if rows.empty:
        return None
    machine = rows["machine"].iloc[0]
    top = study.advisor.best(machine, count=LISTED, **study.goal)
    return Best(machine, top, rows, {name: top[name].iloc[0] for name in study.choices})


def worst_ratio(study: Study, found: Best) -> float | None:
    """The worst measured value on the best pick's machine, over the pick's.

    None where that says nothing: among too few measurements, or across inputs.
    """
    values = study.means.loc[study.means["machine"] == found.machine, study.metric]
    if len(values) < 2 or study.has_too_few(found.machine) or not study.is_positive:
        return None
    if set(study.conditions) & set(study.varied):
        return None
    ratio = (values.min() if study.maximize else values.max()) / found.top[study.metric].iloc[0]
    return float(ratio) if (ratio < 1 if study.maximize else ratio > 1) else None


def warnings(study: Study, found: Best) -> list[str]:
    """Those that the best pick's own trials gave."""
    own = study.warned.merge(found.top[:1][["machine", *study.choices]])
    return list(own["trial.warning"].unique())
