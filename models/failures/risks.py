"""What the trials that did not succeed say: which configurations are broken, and which slow."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from models.arrays import Codes, Flags, Floats
from models.evidence import MOST_FAILED
from models.failures.causes import FailureCause, FailureModel
from models.levels import as_text
from models.measurements import Measurements, only_failed
from models.outcomes import marked, row_outcomes, statuses

_RAN = "trial.ran"
_LIKELY = 0.5
_TOO_RISKY = 0.3


class Risks:
    def __init__(
        self, table: pd.DataFrame, options: Sequence[str], conditions: Sequence[str]
    ) -> None:
        """`options` include the `conditions`."""
        self._options, self._conditions = list(options), list(conditions)
        # Only the status tells here: a trial may lack a metric because it is older than that.
        self._table = table.assign(**{_RAN: 1.0})
        outcomes = row_outcomes(self._table, options, _RAN)
        self._failed, self._timed_out = outcomes.failed, outcomes.timed_out
        self._cut_short = self._timed_out & marked(table, "trial.cut_short")

    @cached_property
    def failures(self) -> FailureModel | None:
        """None if no trial failed. One that timed out is not a failure."""
        if not self._failed.any():
            return None
        return FailureModel(self._table, self._options, _RAN, conditions=self._conditions)

    @property
    def causes(self) -> list[FailureCause]:
        """The levels with which trials fail, or outlast the benchmark's timeout."""
        return self._unfinished.causes if self._unfinished else []

    def unfit(self, configurations: pd.DataFrame, machine: str, measured: Flags) -> Flags:
        """Which are likely to fail, or to outlast the benchmark's timeout."""
        if self._unfinished is None:
            return np.zeros(len(configurations), dtype=bool)
        chance = self._unfinished.chance(configurations, machine)
        return np.asarray(chance > np.where(measured, MOST_FAILED + 1e-9, _TOO_RISKY))

    def broken(self, configurations: pd.DataFrame, machine: str) -> Flags:
        """Which of some that have no measurement are likely to fail. A slow one is not broken."""
        if self.failures is None:
            return np.zeros(len(configurations), dtype=bool)
        return np.asarray(self.failures.chance(configurations, machine) > _TOO_RISKY)

    def has_stopped(self, machine: str) -> bool:
        """If not, `least_time` knows nothing."""
        return machine in self._stopped

    def least_time(self, configurations: pd.DataFrame, machine: str) -> Floats:
        """For those that were stopped, or are like those, the time by then. For others, NaN."""
        stopped = self._stopped.get(machine)
        if stopped is None:
            return np.full(len(configurations), np.nan)
        own = _lookup(stopped, configurations, self._options, "max")
        alike = _lookup(stopped, configurations, self._conditions, "min")
        is_alike = self._slowness.chance(configurations, machine) > _LIKELY
        return np.where(np.isnan(own) & is_alike, alike, own)

    @cached_property
    def _unfinished(self) -> FailureModel | None:
        if not (self._timed_out & ~self._cut_short).any():
            return self.failures
        table = self._table[~self._cut_short]
        return FailureModel(table, self._options, _RAN, timeouts=True, conditions=self._conditions)

    @cached_property
    def _slowness(self) -> FailureModel:
        return FailureModel(self._table[~self._failed], self._options, _RAN, timeouts=True)

    @cached_property
    def _stopped(self) -> dict[str, pd.DataFrame]:
        if "time_s" not in self._table:
            return {}
        rows = self._table[self._timed_out]
        return {as_text(machine): own for machine, own in rows.groupby("machine")}


def _lookup(stopped: pd.DataFrame, asked: pd.DataFrame, names: list[str], how: str) -> Floats:
    """The `how` of the times of the stopped trials that have each row's levels, or NaN."""
    times = pd.to_numeric(stopped["time_s"], errors="coerce")
    if not names:
        return np.full(len(asked), times.agg(how))
    known = stopped[names].astype(str).assign(time_s=times).groupby(names, as_index=False).agg(how)
    return asked[names].astype(str).merge(known, how="left")["time_s"].to_numpy(dtype=float)


# Nothing is known where trials fail, which draws picks there. So the bar is well under one half.
_RISKY = 0.3
_HOPELESS = 0.75


@dataclass(frozen=True)
class Unmeasured:
    """Positions in the space."""

    safe: Codes
    risky: Codes
    """Likely to fail, the least likely first."""
    tried: Codes
    """They failed or timed out on the machine."""


class Prospects:
    def __init__(self, data: Measurements) -> None:
        self._data = data
        self._latest: dict[str, Unmeasured] = {}

    @cached_property
    def failures(self) -> FailureModel:
        data = self._data
        return FailureModel(data.table, [option.name for option in data.options], data.metric)

    @cached_property
    def _has_timeouts(self) -> bool:
        return bool(statuses(self._data.table, [each.name for each in self._data.options])[1].any())

    def of(self, machine: object) -> Unmeasured:
        if (name := as_text(machine)) not in self._latest:
            self._latest = {name: self._sort(machine)}
        return self._latest[name]

    def _sort(self, machine: object) -> Unmeasured:
        data = self._data
        free = data.unmeasured(data.machines.code(machine))
        if not data.left_out or not len(free):
            return Unmeasured(free, free[:0], free[:0])
        configurations = data.decode(data.space[free])
        chance = self.failures.chance(configurations, machine)
        tried = chance == 1
        if self._has_timeouts:
            tried |= only_failed(data.table_of(machine), configurations, machine)
        chance = chance[~tried]
        left, order = free[~tried], np.argsort(chance, kind="stable")
        # Failures that no levels explain make every configuration somewhat risky.
        bar = min(_RISKY + chance.min(initial=1), _HOPELESS) if self.failures.causes else 1
        is_risky = chance > bar
        return Unmeasured(left[~is_risky], left[order][is_risky[order]], free[tried])
