"""What to measure next, and what to mend first."""

from dataclasses import dataclass
from enum import Enum

import pandas as pd

from harness.analysis.study.base import Study
from models.accuracy import Accuracy

_MACHINES, _PICKS = 3, 10
_DISTURBED = 0.2

Repair = Enum("Repair", "FAILURES DISTURBANCE NO_REPEATS ONE_MACHINE")


@dataclass(frozen=True)
class Step:
    machine: str
    accuracy: Accuracy
    picks: pd.DataFrame
    """What would teach the most there, with its conditions. It may be empty."""


def steps(study: Study) -> list[Step]:
    """For a few machines: those with advice first, and of them the least well known."""
    if not study.choices:
        return []
    found: list[Step] = []
    for name, accuracy in sorted(study.accuracy.items(), key=lambda each: not each[1].advice):
        picks = _picks(study, accuracy)
        if len(picks) or accuracy.remedy in ("repeats", "quiet"):
            found.append(Step(name, accuracy, picks))
        if len(found) == _MACHINES:
            break
    return found


def _picks(study: Study, accuracy: Accuracy) -> pd.DataFrame:
    """What is likely to fail comes last, and `unmeasured` does not count it."""
    folded, name = study.model.folded, accuracy.machine
    count = accuracy.amount if accuracy.remedy == "configurations" else _PICKS
    count = min(count, accuracy.unmeasured)
    rows = folded.space.iloc[study.model.joint.suggest(name, count) if count else []]
    return rows.assign(**dict(folded.cases[name].levels) if name in folded.cases else {})


def first_picks(study: Study) -> pd.DataFrame | None:
    """For a new machine. None if it may as well measure the whole space."""
    if len(study.setting.space) <= _PICKS:
        return None
    # No machine has an empty name.
    return study.model.folded.space.iloc[study.model.joint.suggest("", _PICKS)]


def repairs(study: Study) -> list[Repair]:
    """The most pressing first."""
    needs = {
        Repair.FAILURES: len(study.failed) > 0,
        Repair.DISTURBANCE: study.disturbed / len(study.results.trials) > _DISTURBED,
        Repair.NO_REPEATS: not study.has_repeats,
        Repair.ONE_MACHINE: len(study.everyone) == 1,
    }
    return [repair for repair, is_needed in needs.items() if is_needed]
