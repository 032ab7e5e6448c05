"""What the trials that did not succeed say: which configurations are broken, and which slow."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from models.levels import Floats, as_text
from models.tuning.failures import FailureModel
from models.tuning.outcomes import row_outcomes
from models.tuning.space import Flags

_RAN = "trial.ran"
_CUT_SHORT = "trial.cut_short"
_LIKELY = 0.5
# A prediction has no successful trial to speak for it, so less doubt rules it out.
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
        self._cut_short = np.zeros(len(table), dtype=bool)
        if _CUT_SHORT in table:
            self._cut_short = self._timed_out & table[_CUT_SHORT].eq(True).fillna(False).to_numpy(
                bool
            )

    @cached_property
    def failures(self) -> FailureModel | None:
        """None if no trial failed. One that timed out is not a failure."""
        return FailureModel(self._table, self._options, _RAN) if self._failed.any() else None

    def unfit(self, configurations: pd.DataFrame, machine: str, measured: Flags) -> Flags:
        """Which are likely to fail, or to outlast the benchmark's timeout."""
        if self._unfinished is None:
            return np.zeros(len(configurations), dtype=bool)
        chance = self._unfinished.chance(configurations, machine)
        return np.asarray(chance > np.where(measured, _LIKELY, _TOO_RISKY))

    def broken(self, configurations: pd.DataFrame, machine: str) -> Flags:
        """Which of some that have no measurement are likely to fail. A slow one is not broken."""
        if self.failures is None:
            return np.zeros(len(configurations), dtype=bool)
        return np.asarray(self.failures.chance(configurations, machine) > _TOO_RISKY)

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
        return FailureModel(self._table[~self._cut_short], self._options, _RAN, timeouts=True)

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
