"""What a metric is: its unit, and whether more of it is better."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from harness.benchmark.columns import MEASUREMENTS
from harness.benchmark.objective import Objective
from harness.text import number, timing

UNSTATED = "unknown"
"""In `better`, for an objective that an import had to choose without knowing its direction."""

_RATE = re.compile(
    r"(_per_|/)(s|sec|second|ms|min|minute)$"
    r"|(^|_)([kmgt]i?b|[kmg]?(bit|byte)s?|ops|items|rows|frames|req|requests)_s$"
    r"|(^|_)(throughput|bandwidth|[rqtf]ps|i?ops|[kmg]bps|[mgt]?flops)($|_(?!per_op))",
    re.IGNORECASE,
)
_COST = re.compile(
    r"(^|_)([mnu]?s|seconds|time|latency|duration|bytes|[kmg]i?b|size|memory|rss|cost|loss"
    r"|allocs|allocations|cycles|instructions|errors|faults|misses|per_op)($|_)",
    re.IGNORECASE,
)
_EXACT = re.compile(
    r"(^|_)(m?allocs|allocations|size_bytes)(_per_(op|iter|iteration))?$|^(b|bytes)_per_op$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Metric:
    name: str
    unit: str
    """`s`, `bytes`, or empty for any other."""
    higher_is_better: bool | None
    """None if nothing tells."""
    is_exact: bool = False
    """Whether it is counted and not timed, so that a single trial tells its value."""

    @classmethod
    def named(cls, name: str, objective: Objective | None = None) -> "Metric":
        """The objective's metric has its direction. Of another, only the name tells."""
        is_rate = bool(_RATE.search(name))
        unit = next((u for u in ("s", "bytes") if name.endswith(f"_{u}") and not is_rate), "")
        is_exact = bool(_EXACT.search(name))
        if objective and objective.metric == name:
            return cls(name, unit, objective.maximize, is_exact)
        return cls(name, unit, is_rate if is_rate or _COST.search(name) else None, is_exact)

    @property
    def maximize(self) -> bool:
        """A metric of unknown direction is minimised."""
        return bool(self.higher_is_better)

    def text(self, value: float) -> str:
        """A value in a table: a time with its unit, anything else with four digits."""
        if self.unit == "s":
            return timing(value)
        return number(value, 4, table=True) if value == value else "-"


def metrics_of(
    own: Iterable[str],
    objective: Objective,
    given: Mapping[str, bool],
    better: Mapping[str, str],
    exact: Sequence[str],
) -> dict[str, Metric]:
    """A benchmark's `own` and those of every trial.

    A direction that is `given` overrules the objective's, and that the one stated in `better`.
    """
    found = {name: Metric.named(name, objective) for name in (*MEASUREMENTS, *own)}
    stated = {
        name: None if way == UNSTATED else way == "higher"
        for name, way in better.items()
        if name != objective.metric or way == UNSTATED
    }
    return {
        name: replace(
            each,
            higher_is_better=given.get(name, stated.get(name, each.higher_is_better)),
            is_exact=each.is_exact or name in exact,
        )
        for name, each in found.items()
    }
