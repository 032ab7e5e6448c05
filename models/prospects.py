"""Which of the configurations that a machine lacks are worth a trial there."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.levels import Codes, as_text
from models.measurements import Measurements, only_failed
from models.tuning.failures import FailureModel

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
        tried = only_failed(data.table, configurations, machine) | (chance == 1)
        chance = chance[~tried]
        left, order = free[~tried], np.argsort(chance, kind="stable")
        # Failures that no levels explain make every configuration somewhat risky.
        bar = min(_RISKY + chance.min(initial=1), _HOPELESS) if self.failures.causes else 1
        is_risky = chance > bar
        return Unmeasured(left[~is_risky], left[order][is_risky[order]], free[tried])
