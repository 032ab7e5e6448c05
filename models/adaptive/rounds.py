"""Decides whether a machine is finished, and else what it measures next."""

import zlib
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from models.adaptive.audit import Audit
from models.designs import feature_count
from models.errors import ModelError
from models.joint.model import JointModel
from models.levels import as_text
from models.measurements import clean
from models.methods import whole_number

_FIRST_ROUND = (8, 30)
_LEAST_ROUND = 5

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
    """`target` is a mean relative error, and `budget` a number of configurations."""
    if not 0 < target < np.inf:
        raise ModelError(f"the target must be an error above zero, such as 0.05, not {target!r}")
    budget = default_budget(space) if budget is None else whole_number("budget", budget, 1)
    model, audit = JointModel(clean(table, space), seed), Audit(**(memory or {}))
    audit.settle(model, machine)
    code = model.data.machines.code(machine)
    count, free = len(model.data.rows(code)), model.data.unmeasured(code)
    spent = count + audit.failed
    first = int(np.clip(feature_count(space.nunique(dropna=False)) // 2, *_FIRST_ROUND))

    error = None
    if len(free) and audit.weight and count >= _LEAST_ROUND:
        error = model.error(machine, cross_validated=False) * audit.factor
    is_trusted = error is not None and count >= first + _LEAST_ROUND
    is_noisy = error is not None and _only_noise(model, machine, target, error / audit.factor)
    audit.noisy_rounds = audit.noisy_rounds + 1 if is_noisy and error and error > target else 0

    state: State = "measuring"
    if not len(free):
        state = "exhausted"
    elif is_trusted and error is not None and error * audit.margin < target:
        state = "reached"
    elif audit.noisy_rounds >= 2 and count >= 3 * first:
        state = "noise"
    elif spent >= budget:
        state = "budget"
    size = max(first - spent, _LEAST_ROUND, spent // 4) if state == "measuring" else 0
    size = min(size, max(budget - spent, 0), len(free))
    # Random picks look where the model is sure of itself, and may be wrong.
    chosen = model.suggest(machine, size - (size // 3 if count else 0))
    rng = np.random.default_rng([seed, spent, zlib.crc32(as_text(machine).encode())])
    blind = rng.permutation(np.setdiff1d(free, chosen))[: size - len(chosen)]
    picks = space.iloc[np.concatenate([chosen, blind])]
    audit.expect(model, machine, picks)
    return Round(picks, state, error, audit.memory())


def _only_noise(model: JointModel, machine: object, target: float, error: float) -> bool:
    """Whether noise alone exceeds the target, and makes up most of the error."""
    noise = model.noise(machine)
    return noise > 0.9 * target and noise > 0.7 * error
