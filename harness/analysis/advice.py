"""The answer of `recommend`. docs/recommend.md defines the fields, which are its JSON's keys."""

from dataclasses import dataclass, field

from harness.benchmark.recipe import PickCommands
from models.joint.effects import Interaction, OptionEffect


@dataclass(frozen=True)
class MetricValue:
    value: float
    low: float
    high: float
    measured: bool


@dataclass(frozen=True)
class Pick:
    machine: str
    levels: dict[str, str]
    metrics: dict[str, MetricValue]
    """Those that are ranked or limited."""
    tied: bool
    within_limits_surely: bool
    repeats: int = 0
    """The trials of the ranked metric, in the case that has the fewest."""
    confirmed: bool = False
    """Whether a search ended with this pick. Its value is then from the fresh trials."""

    @property
    def predicted(self) -> dict[str, MetricValue]:
        return {name: each for name, each in self.metrics.items() if not each.measured}


@dataclass(frozen=True, kw_only=True)
class ConditionPick(Pick):
    """The best under one level of each condition."""

    conditions: dict[str, str]
    overall: MetricValue
    """What the overall pick gives here."""
    overall_cost: float | None
    """How much worse that is: 0.1 for 10%. None if this pick's value is zero."""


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
    accuracy: ExpectedError | None = None
    commands: PickCommands | None = None
    """Of the first pick."""
    command_needs: list[str] = field(default_factory=list)

    @property
    def picks(self) -> list[Pick]:
        """`best` or `front`, whichever was asked for."""
        return self.best or self.front
