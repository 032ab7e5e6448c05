"""How far off a machine's predictions are, why, and the one thing that would help most."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from models.errors import Doubt, MeasureMore
from models.measurements import Measurements

SMALL_SAMPLE = 5
"""A machine with fewer configurations than this gets the small-sample warning."""
GOOD_ENOUGH = 0.05
_ROUGH = 0.1
# Noise of this share of the error is half of its variance.
_MOSTLY = 0.7
_OFTEN_DISTURBED = 0.2
_MANY_REPEATS = 10

Remedy = Literal["nothing", "configurations", "repeats", "quiet"]


@dataclass(frozen=True)
class Accuracy:
    machine: str
    error: float
    """The mean relative error (0.05 is 5%) to expect of unmeasured configurations, or NaN."""
    noise: float
    """The part of `error` that would remain even if the response were known exactly."""
    measured: int
    unmeasured: int
    """Configurations that are likely to fail do not count."""
    repeats: int
    """How many trials the machine's typical configuration has."""
    remedy: Remedy
    amount: int
    """How many more configurations, or how many repeats in all; 0 for the other remedies."""
    relative: bool = True
    """If not, the metric reaches zero, and errors are shares of its mean size."""
    method: str = "joint"

    @property
    def lack_of_data(self) -> float:
        """The part of `error` that more configurations could remove."""
        return self.error - self.noise

    @property
    def is_noisy(self) -> bool:
        """Whether the error is over the target, and mostly noise."""
        return self.remedy in ("repeats", "quiet")

    @property
    def is_rough(self) -> bool:
        """Whether an answer that rests on predictions should carry a warning."""
        return self.unmeasured > 0 and (0 < self.measured < SMALL_SAMPLE or self.error > _ROUGH)

    @property
    def figure(self) -> str:
        """Such as "6.1% (4.0% from noise, 2.1% from lack of data)"."""
        if math.isnan(self.error):
            return "unknown, as too little is measured"
        whole = f"{self.error:.1%}" + ("" if self.relative else " of the metric's mean size")
        if math.isnan(self.noise):
            return whole if self.measured else f"{whole}, from other benchmarks"
        # The parts are rounded so that they add up.
        noise, error = round(self.noise, 3), round(self.error, 3)
        return f"{whole} ({noise:.1%} from noise, {error - noise:.1%} from lack of data)"

    @property
    def advice(self) -> str:
        """A clause in lower case, or ""."""
        return str(self.fix)

    @property
    def fix(self) -> MeasureMore | str:
        if self.remedy == "configurations":
            return MeasureMore(self.amount, self.machine, self.method)
        if self.remedy == "repeats":
            return (
                f"noise is most of the error on {self.machine}, so raise repeats to {self.amount}"
            )
        if self.remedy == "quiet":
            return (
                f"noise is most of the error on {self.machine}, so stop other work there "
                "or use a quieter machine"
            )
        return ""

    @property
    def doubts(self) -> list[Doubt]:
        """The figure with the advice, if the predictions are rough."""
        problem = f"predictions for {self.machine} are rough, off by about {self.error:.1%}"
        if 0 < self.measured < SMALL_SAMPLE:
            problem = (
                f"small sample: {self.machine} has {self.measured} measured, so how it differs "
                "from the others is mostly assumed"
            )
        return [Doubt(problem, self.fix)] if self.is_rough else []


def assess(
    data: Measurements,
    machine: int,
    error: float,
    noise: float,
    left: int,
    target: float = GOOD_ENOUGH,
    method: str = "joint",
) -> Accuracy:
    """Chooses the remedy for a model's error on the machine with this code."""
    rows = data.rows(machine)
    noise = float(np.minimum(noise, error))
    repeats = int(np.median(data.evidence.ok[rows]))
    remedy: Remedy = "nothing"
    amount = 0
    if left and len(rows) < SMALL_SAMPLE:
        remedy, amount = "configurations", min(2 * SMALL_SAMPLE - len(rows), left)
    elif error > target and noise > _MOSTLY * error:
        disturbed = data.evidence.tally(data.evidence.trials.is_disturbed)[rows]
        is_disturbed = disturbed.sum() > _OFTEN_DISTURBED * data.evidence.ok[rows].sum()
        # Four times the repeats halve the noise.
        wanted = math.ceil(repeats * np.clip((noise / (_MOSTLY * target)) ** 2, 2, 4))
        remedy = "quiet" if is_disturbed or repeats >= _MANY_REPEATS else "repeats"
        amount = max(wanted, 3) if remedy == "repeats" else 0
    elif left and not error <= target:
        remedy, amount = "configurations", min(max(10, len(rows) // 2), left)
    name, relative = data.machines.texts[machine], data.is_one_sided
    return Accuracy(name, error, noise, len(rows), left, repeats, remedy, amount, relative, method)


def worst(accuracies: Iterable[Accuracy]) -> Accuracy:
    """The one with the largest error, or an unknown one, of those that have any left to predict."""
    return max(accuracies, key=lambda a: (a.unmeasured > 0, np.nan_to_num(a.error, nan=np.inf)))
