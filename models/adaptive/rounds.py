"""Decides whether a machine is finished, and else what it measures next."""

from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from models.joint.model import JointModel
from models.measurements import clean

State = Literal["measuring", "reached", "budget", "noise", "exhausted"]


@dataclass(frozen=True)
class Round:
    picks: pd.DataFrame
    """Rows of the space, with their index; none unless the state is "measuring"."""
    state: State
    error: float | None
    """The estimated mean relative error of what is unmeasured; None while it is unknown."""
    memory: dict[str, Any]
    """JSON to hand back with the next call for this machine."""


def default_budget(space: pd.DataFrame) -> int:
    """Ten configurations for each of the paper's N_f features, and at least 100."""
    from models.designs import feature_count

    return max(100, 10 * feature_count(space.nunique(dropna=False)))


def next_round(
    table: pd.DataFrame,
    space: pd.DataFrame,
    *,
    machine: object,
    target: float,
    budget: int | None = None,
    seed: int = 0,
    memory: dict[str, Any] | None = None,
) -> Round:
    model = JointModel(clean(table, space), seed)
    code = model.data.machines.code(machine)
    count, left = len(model.data.rows(code)), len(model.data.unmeasured(code))
    room = (budget or default_budget(space)) - count
    error = model.error(machine) if count >= 10 else None
    state: State = "measuring"
    if not left:
        state, error = "exhausted", None
    elif error is not None and error < 0.7 * target:
        state = "reached"
    elif room <= 0:
        state = "budget"
    size = min(max(5, count // 4), room) if state == "measuring" else 0
    return Round(space.iloc[model.suggest(machine, size)], state, error, {})
