"""Picks, their order, and the differences that their uncertainty could undo."""

from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from models.arrays import Codes, Flags, Floats
from models.limits import Binding


@dataclass(frozen=True)
class MetricValue:
    value: float
    low: float
    high: float
    measured: bool
    basis: str
    """One of "measured", "predicted", or "other benchmarks" in a case that was never run."""


@dataclass(frozen=True)
class Pick:
    machine: str
    levels: dict[str, Any]
    metrics: dict[str, MetricValue]
    """Those that are ranked or limited."""
    tied: bool
    """Whether its difference from its rival is within the uncertainty."""
    within_limits_surely: bool
    repeats: int = 0
    """The successful trials of the ranked metric, in the case that has the fewest."""
    confirmed: bool = False
    """Whether a search ended with this pick."""
    limits: list[Binding] = field(default_factory=list)
    """Those on metrics."""

    @property
    def predicted(self) -> dict[str, MetricValue]:
        return {name: each for name, each in self.metrics.items() if not each.measured}

    def __repr__(self) -> str:
        levels = {**getattr(self, "conditions", {}), **self.levels}
        values = (
            f"{name} {each.value:.4g} ({'measured' if each.measured else 'predicted'})"
            for name, each in self.metrics.items()
        )
        named = "".join(f" {name}={level}" for name, level in levels.items())
        return f"{self.machine}{named}: {', '.join(values)}"


@dataclass(frozen=True, kw_only=True, repr=False)
class ConditionPick(Pick):
    """A pick under one level of each condition."""

    conditions: dict[str, str]
    overall: MetricValue | None = None
    """What the overall pick gives here, if there is one."""
    overall_cost: float | None = None
    """How much worse that is: 0.1 for 10%. None if this pick's value is zero."""


AnyPick = TypeVar("AnyPick", bound=Pick)


def as_frame(picks: Sequence[Pick], options: Sequence[str], metrics: Sequence[str]) -> pd.DataFrame:
    parts = [name + part for name in metrics for part in ("", ".low", ".high", ".measured")]
    marks = [f"pick.{mark}" for mark in ("sure", "repeats", "confirmed", "tied")]
    rows = [
        [
            *(pick.machine, *pick.levels.values()),
            *(part for name in metrics for part in astuple(pick.metrics[name])[:4]),
            *(pick.within_limits_surely, pick.repeats, pick.confirmed, pick.tied),
        ]
        for pick in picks
    ]
    return pd.DataFrame(rows, columns=["machine", *options, *parts, *marks])


def costs(picks: Sequence[Pick], metric: str, maximize: bool) -> tuple[Floats, Floats, Floats]:
    """Numbers that are lower where they are better, and how much lower and higher each could be."""
    own = [pick.metrics[metric] for pick in picks]
    value, low, high = np.reshape([(v.value, v.low, v.high) for v in own], (-1, 3)).T
    return (-value, high - value, value - low) if maximize else (value, value - low, high - value)


def tied(
    picks: Sequence[Pick], metric: str, maximize: bool, correlation: Floats | float = 0
) -> Flags:
    """Whether each pick could be as good as the first."""
    cost, better, worse = costs(picks, metric, maximize)
    reach = better**2 + worse[:1] ** 2 - 2 * correlation * better * worse[:1]
    return np.asarray(cost - cost[:1] <= np.sqrt(np.maximum(reach, 0)))


def merged(lists: Sequence[Sequence[AnyPick]], metric: str, maximize: bool) -> list[AnyPick]:
    """Several ranked lists as one, the best first. Each keeps its own order."""
    places = [np.maximum.accumulate(costs(picks, metric, maximize)[0]) for picks in lists]
    every = [pick for picks in lists for pick in picks]
    return [every[at] for at in np.argsort(np.concatenate(places), kind="stable")]


def undominated(*costs: Floats) -> Codes:
    """Positions of the points that no other beats in every cost, by rising first cost."""
    order = np.lexsort(costs[::-1])
    if len(costs) == 2:
        second = costs[1][order]
        front: Codes = order[second < np.append(np.inf, np.minimum.accumulate(second))[:-1]]
        return front
    kept, points = [], np.column_stack(costs[1:])[order]
    while len(order):
        kept.append(order[0])
        left = (points < points[0]).any(axis=1)
        order, points = order[left], points[left]
    return np.array(kept, dtype=np.intp)


def needless(picks: Sequence[Pick], metrics: Sequence[str], maximize: Collection[str]) -> Flags:
    """Whether some earlier pick could be as good as each pick in all of these metrics."""
    parts = [costs(picks, name, name in maximize) for name in metrics]
    found = np.zeros(len(picks), dtype=bool)
    for at in range(1, len(picks)):
        could = [
            cost[:at] - cost[at] <= np.hypot(better[:at], worse[at])
            for cost, better, worse in parts
        ]
        found[at] = np.all(could, axis=0).any()
    return found
