"""What a search has found on one machine, as records."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from models.compare.needs import SettingNeed
    from models.limits import Binding


@dataclass(frozen=True)
class Measurement:
    """A choice's mean, and with several inputs the geometric mean of theirs."""

    levels: dict[str, str]
    value: float
    low: float | None
    high: float | None
    repeats: int


@dataclass(frozen=True)
class SearchPoint:
    configurations: int
    trials: int
    best: float
    """By all the trials that each choice has today. The best of many is still a lucky figure."""


@dataclass(frozen=True)
class Search:
    machine: str
    metric: str
    maximize: bool
    where: list[str]
    budget: int
    configurations: int
    trials: int
    failed: int
    """Configurations with a trial that failed, or reached the benchmark's timeout."""
    cut_short: int
    progress: list[SearchPoint]
    """A point for each new best, and one for the last trial."""
    is_confirmed: bool = False
    """Whether the search has ended with a pick."""
    levels: dict[str, str] | None = None
    """The pick, or the best so far. None if nothing has worked within the limits."""
    value: float | None = None
    low: float | None = None
    high: float | None = None
    repeats: int = 0
    baseline: Measurement | None = None
    ratio: float | None = None
    """The pick's value over the baseline's, from the rounds that measured both."""
    ratio_low: float | None = None
    ratio_high: float | None = None
    essential: Measurement | None = None
    """The pick with every setting that is not in `matter` back at the baseline's level."""
    matter: dict[str, str] | None = None
    unproven: list[str] = field(default_factory=list)
    """The options of `matter` whose worth no trial has shown beyond doubt."""
    needs: list["SettingNeed"] = field(default_factory=list)
    nearest_miss: Measurement | None = None
    """If nothing meets the limits."""
    limits: list["Binding"] = field(default_factory=list)
    """Of the pick, or of the nearest miss."""
    summary: str = ""

    def __repr__(self) -> str:
        return f"{self.machine}: {self.summary}"
