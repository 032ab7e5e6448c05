"""What one configuration costs on the machines for which it was not picked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from models.compare.needs import NEGLIGIBLE
from models.recommend.finder import Finder
from models.recommend.picks import Pick


@dataclass(frozen=True)
class Elsewhere:
    """A configuration against each machine's own best. A cost of 0.1 is 10% worse."""

    levels: dict[str, Any]
    cost: float | None
    """The geometric mean over the machines. None if it qualifies on none of them."""
    worst_cost: float | None
    worst_machine: str | None
    machines: int
    """On how many it qualifies."""
    unfit_on: list[str]
    """Where it is likely to fail, or breaks a limit."""
    measured: bool


@dataclass(frozen=True)
class CarryOver:
    first: Elsewhere
    """The lab's first pick, on the other machines."""
    portable: Elsewhere | None
    """The one that does best on all machines, if it does clearly better than the first."""


def carry_over(picks: Sequence[Pick], finders: Sequence[Finder]) -> CarryOver:
    """`picks` has each machine's best, and `finders` its finder. The metric is positive."""
    scope, sign = finders[0].scope, -1 if finders[0].goal.maximize else 1
    own = pd.DataFrame([pick.levels for pick in picks], columns=scope.options)
    choices = own if scope.choices is None else scope.choices
    at = int((choices == own.iloc[0]).all(axis=1).argmax())
    costs, is_measured = map(np.array, zip(*(each.costs(choices) for each in finders), strict=True))
    best = costs.argmin(axis=1)
    losses = costs - costs.min(axis=1, keepdims=True)
    is_measured &= is_measured[np.arange(len(picks)), best][:, None]
    names = np.array([pick.machine for pick in picks], dtype=object)

    def elsewhere(choice: int, among: slice) -> Elsewhere:
        loss, machines = losses[among, choice], names[among]
        fits = np.isfinite(loss)
        cost = worst = where = None
        if fits.any():
            ends = loss[fits].mean(), loss[fits].max()
            cost, worst = (float(abs(np.expm1(sign * each))) for each in ends)
            where = machines[fits][loss[fits].argmax()]
        levels = dict(zip(scope.options, choices.iloc[choice].tolist(), strict=True))
        measured = bool(is_measured[among, choice][fits].all())
        return Elsewhere(levels, cost, worst, where, int(fits.sum()), [*machines[~fits]], measured)

    means = losses.mean(axis=0)
    is_better = means.min() < means[at] - NEGLIGIBLE
    portable = elsewhere(int(means.argmin()), slice(None)) if is_better else None
    return CarryOver(elsewhere(at, slice(1, None)), portable)
