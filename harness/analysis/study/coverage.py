"""What was tried where, and how it ended."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.analysis.study.base import Study, evenly
from models.failures.causes import FailureCause, FailureModel

STATES = ("not tried", "measured", "some failed", "all failed")
_MOST_MACHINES, _MOST_CONFIGURATIONS = 20, 300


@dataclass(frozen=True)
class Attempts:
    states: pd.DataFrame
    """Positions in STATES: a column per machine, and the most widely tried configuration first."""
    cells: pd.DataFrame
    """The same as machine, the options and status."""
    tried: int
    """How many configurations these machines tried; `states` may hold a sample."""


def has_gaps(study: Study) -> bool:
    return len(study.failed) > 0 or len(study.means) < study.tried * len(study.everyone)


def combinations(study: Study) -> tuple[int, int]:
    """How many pairs of a machine and a configuration have a time, and how many there are."""
    size = study.results.space_size
    return sum(size - int(each) for each in study.unmeasured), size * len(study.everyone)


def by_machine(study: Study) -> pd.DataFrame:
    trials, names, size = study.results.trials, study.everyone, study.results.space_size
    statuses = pd.crosstab(trials["machine"], trials["status"].mask(_is_cut(trials), "cut"))
    statuses = statuses.reindex(names, columns=["ok", "failed", "timeout", "cut"], fill_value=0)
    groups = trials.groupby("machine")
    return statuses.assign(
        trials=statuses.sum(axis=1),
        configurations=study.measured.reindex(names, fill_value=0),
        share=[(size - study.unmeasured.get(name, size)) / size for name in names],
        disturbed=groups["trial.disturbed"].sum(min_count=1),
        disturbances=groups["trial.disturbance"].agg(
            lambda texts: ", ".join(sorted(set(",".join(texts.dropna()).replace(",", " ").split())))
        ),
    )


def attempts(study: Study) -> Attempts:
    """Of a large lab, a few machines of every speed and those with the most failures."""
    trials = study.results.trials
    failing = study.failed["machine"].value_counts().index
    chosen = {*study.shown, *failing[: _MOST_MACHINES // 3]}
    chosen.update(
        evenly([n for n in study.everyone if n not in chosen], _MOST_MACHINES - len(chosen))
    )
    names = [name for name in study.everyone if name in chosen]
    numbers = study.numbers(trials).rename("configuration")
    rates = (
        ((trials["status"] == "ok") | _is_cut(trials)).groupby([trials["machine"], numbers]).mean()
    )
    every = rates.loc[names].unstack("machine")
    ok = study.sample(every, _MOST_CONFIGURATIONS)[names]
    states = pd.DataFrame(np.select([ok == 1, ok > 0, ok == 0], [1, 2, 3]), ok.index, names)
    order = np.lexsort([*(states == 0).to_numpy().T[::-1], (states == 0).sum(axis=1)])
    states = states.iloc[order]
    cells = states.melt(var_name="machine", value_name="status", ignore_index=False)
    cells["status"] = np.array(STATES)[cells["status"]]
    levels = trials[study.options].groupby(numbers).first()
    return Attempts(states, cells.join(levels)[[*study.keys, "status"]], len(every))


def failures(study: Study) -> list[pd.DataFrame]:
    """The trials of each kind of failure, the commonest first."""
    return _commonest_first(
        study.failed, ["trial.step", "status", "trial.exit_code", "trial.error"]
    )


def failures_by_step(study: Study) -> list[pd.DataFrame]:
    """The failed trials of each step. There are none if the data names no step."""
    is_known = study.failed["trial.step"].notna().any()
    return _commonest_first(study.failed, ["trial.step"]) if is_known else []


def failure_causes(study: Study) -> list[FailureCause]:
    trials = study.results.trials
    return FailureModel(trials[~_is_cut(trials)], study.options, study.metric, timeouts=True).causes


def warnings(study: Study) -> list[pd.DataFrame]:
    """The trials with each warning, the commonest first."""
    return _commonest_first(study.warned, ["trial.warning"])


def _commonest_first(trials: pd.DataFrame, columns: list[str]) -> list[pd.DataFrame]:
    groups = trials.groupby(columns, dropna=False, sort=False)
    return sorted((rows for _, rows in groups), key=len, reverse=True)


def _is_cut(trials: pd.DataFrame) -> "pd.Series[bool]":
    return trials["trial.cut_short"].fillna(False).astype(bool)
