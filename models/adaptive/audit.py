"""Holds the model to its word: each pick is predicted before it is measured, and compared after.

A fit to the model's own picks looks better than it is. A forecast that was made before the trial
cannot, however the configuration was chosen.
"""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from models.joint.model import JointModel
from models.levels import as_text

# The model's own figure counts as this many forecasts that came out as expected.
_BENEFIT = 4.0
# Each round's forecasts count less with every later one, as they are of an older model.
_FADING = 0.7
# One disturbed trial may cost a few rounds, but not the whole budget.
_LARGEST_MISS = 8.0


@dataclass
class Audit:
    """What one machine's rounds remember. Its fields are plain JSON."""

    pending: list[dict[str, Any]] = field(default_factory=list)
    weight: float = 0.0
    misses: float = 0.0
    """The weighted sum of each forecast's error over the error that the model expected of it."""
    failed: int = 0
    noisy_rounds: int = 0
    ended: list[Any] = field(default_factory=list)
    """The state in which it stopped, then the goal and the measurements that it had then."""

    @property
    def factor(self) -> float:
        """How much larger the errors were than the model said."""
        return (_BENEFIT + self.misses) / (_BENEFIT + self.weight)

    def expect(self, model: JointModel, machine: object, picks: pd.DataFrame) -> None:
        rows = picks.to_numpy(dtype=object).tolist()
        self.pending = [{"levels": list(map(as_text, row))} for row in rows]
        if len(picks) and len(model.data.rows(model.data.machines.code(machine))) > 1:
            for entry, log, error in zip(
                self.pending, *model.forecast(picks, machine), strict=True
            ):
                entry.update(log=float(log), error=float(error))

    def settle(self, model: JointModel, machine: object) -> None:
        data, pending, self.pending = model.data, self.pending, []
        names = [option.name for option in data.options]
        if not pending or len(pending[0]["levels"]) != len(names):
            return
        picks = pd.DataFrame([entry["levels"] for entry in pending], columns=names)
        values = data.lookup(data.encode(picks), data.machines.code(machine))
        self.weight *= _FADING
        self.misses *= _FADING
        for entry, scaled in zip(pending, model.scale.forward(values), strict=True):
            if np.isnan(scaled):
                self.failed += 1
            elif "log" in entry:
                miss = abs(scaled - entry["log"]) / entry["error"]
                self.weight += 1
                self.misses += min(float(miss), _LARGEST_MISS)

    def memory(self) -> dict[str, Any]:
        return asdict(self)
