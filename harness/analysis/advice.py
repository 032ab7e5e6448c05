"""The answer of `recommend`. docs/recommend.md defines the fields, which are its JSON's keys."""

from dataclasses import dataclass, field

from harness.benchmark.recipe import PickCommands
from harness.text import brief
from models.compare.needs import SettingNeed
from models.joint.effects import Interaction, OptionEffect
from models.lab.grid import Grounds
from models.recommend.carrying import CarryOver
from models.recommend.picks import ConditionPick, Pick


@dataclass(frozen=True)
class ExpectedError:
    """How far off the predictions on one machine are, and what would help."""

    machine: str
    error: float | None
    noise: float | None
    figure: str
    advice: str


@dataclass(frozen=True)
class Verification:
    """A prediction, and what measuring it gave; None if the trial failed or did not run."""

    machine: str
    levels: dict[str, str]
    metric: str
    predicted: float
    low: float
    high: float
    measured: float | None
    conditions: dict[str, str] = field(default_factory=dict)
    """Empty if the values are overall ones."""

    @property
    def held(self) -> bool:
        return self.measured is not None and self.low <= self.measured <= self.high


@dataclass(frozen=True)
class Advice:
    benchmark: str
    metric: str
    where: list[str]
    best: list[Pick]
    front: list[Pick]
    machines: list[Pick]
    effects_on: str | None
    effects: list[OptionEffect]
    interactions: list[Interaction]
    verified: list[Verification]
    warnings: list[str]
    space_warnings: list[str]
    """Doubts about which configurations were searched. The JSON does not hold these."""
    metrics: list[str] = field(default_factory=list)
    """Those that are ranked: `metric`, and the others of a front."""
    maximize: list[str] = field(default_factory=list)
    conditions: list[dict[str, str]] = field(default_factory=list)
    """The cases that the answer is for."""
    by_condition: list[ConditionPick] = field(default_factory=list)
    nearest_misses: list[ConditionPick] = field(default_factory=list)
    """For each case in which nothing meets the limits, what comes nearest."""
    needs: list[SettingNeed] = field(default_factory=list)
    """Of the first pick."""
    carry_over: CarryOver | None = None
    """What the first pick costs on the other machines."""
    accuracy: ExpectedError | None = None
    commands: PickCommands | None = None
    """Of the first pick."""
    command_needs: list[str] = field(default_factory=list)
    rests_on: list[Grounds] = field(default_factory=list)
    """For each machine of the picks that never ran one of the cases."""

    @property
    def picks(self) -> list[Pick]:
        """`best` or `front`, whichever was asked for."""
        return self.best or self.front

    def __repr__(self) -> str:
        end = "highest" if self.metric in self.maximize else "lowest"
        goal = f"front of {', '.join(self.metrics)}" if self.metrics[1:] else f"{end} {self.metric}"
        title = f"{self.benchmark}: {' and '.join([goal, *self.where])}"
        if not self.picks:
            title += "; nothing qualifies" + (
                ", and these come nearest" if self.nearest_misses else ""
            )
        return brief(title, self.picks or self.nearest_misses, self.warnings)
