"""What one machine's trials say of each choice, and how far noise may mislead."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import NamedTuple

from harness.benchmark.space import Configuration
from harness.designs.search.goal import Case, Choice, Goal

_USUAL_NOISE = 0.03
_USUAL_NOISE_WEIGHT = 2
# An odd failure among many repeats is the machine's doing more often than the choice's.
_MOST_FAILED = 0.2


class SearchTrial(NamedTuple):
    configuration: Configuration
    repeat: int
    status: str
    metrics: Mapping[str, float | None]
    is_cut_short: bool = False


@dataclass(frozen=True)
class TriedChoice:
    choice: Choice
    values: dict[Case, list[float]]
    """The objective's, for each case that has a trial."""
    loss: float
    """Lower is better, and 0.01 is about 1%. Infinite unless every case has a value."""
    repeats: int
    """The fewest values that a case has."""
    is_eligible: bool
    """Whether it works, and meets the limits in every case."""


class SearchEvidence:
    def __init__(self, goal: Goal, trials: Sequence[SearchTrial]) -> None:
        """`trials` are in the order in which they were measured."""
        self.goal = goal
        self.by_configuration: dict[Configuration, list[SearchTrial]] = {}
        for trial in trials:
            self.by_configuration.setdefault(trial.configuration, []).append(trial)
        parts = {each: goal.parted(each) for each in self.by_configuration}
        groups: dict[Choice, dict[Case, list[SearchTrial]]] = defaultdict(dict)
        counting = set(goal.cases)
        for configuration, (choice, case) in parts.items():
            if case in counting and choice in goal:
                groups[choice][case] = self.by_configuration[configuration]
        self.history = [
            choice
            for choice, case in (parts[trial.configuration] for trial in trials)
            if case in groups.get(choice, ())
        ]
        """The choice of each trial that counts."""
        cells = [self.values(cell) for group in groups.values() for cell in group.values()]
        values = [value for cell in cells for value in cell]
        self.has_values = bool(values)
        self.is_positive = all(value > 0 for value in values)
        self._unit = median([abs(value) for value in values if value] or [1])
        self.tried = {choice: self._summed(choice, group) for choice, group in groups.items()}
        self.leaders = sorted(
            (each for each in self.tried.values() if each.is_eligible), key=lambda each: each.loss
        )
        self.noise = self._scatter(cells) / math.sqrt(max(len(goal.cases), 1))
        """The standard deviation of a choice's loss, with one trial in each case."""

    def values(self, trials: Iterable[SearchTrial], metric: str | None = None) -> list[float]:
        metric = metric or self.goal.objective.metric
        found = (trial.metrics.get(metric) for trial in trials if trial.status == "ok")
        return [value for value in found if value is not None and math.isfinite(value)]

    def last_repeat(self, configuration: Configuration) -> int:
        return max(
            (each.repeat for each in self.by_configuration.get(configuration, ())), default=0
        )

    def doubt(self, one: TriedChoice, other: TriedChoice) -> float:
        """The standard error of the difference between two losses."""
        return self.noise * math.sqrt(1 / max(one.repeats, 1) + 1 / max(other.repeats, 1))

    def loss(self, value: float) -> float:
        scaled = math.log(value) if self.is_positive else value / self._unit
        return -scaled if self.goal.objective.maximize else scaled

    def overall(self, means: Sequence[float]) -> float:
        """The geometric mean over the cases, if no value is zero or negative."""
        is_plain = len(means) == 1 or not self.is_positive
        return fmean(means) if is_plain else math.exp(fmean(map(math.log, means)))

    def _summed(self, choice: Choice, group: Mapping[Case, list[SearchTrial]]) -> TriedChoice:
        values = {case: self.values(trials) for case, trials in group.items()}
        repeats = min(len(values.get(case, ())) for case in self.goal.cases)
        if not repeats:
            return TriedChoice(choice, values, math.inf, 0, False)
        loss = fmean(self.loss(fmean(each)) for each in values.values())
        works = all(len(values[case]) >= (1 - _MOST_FAILED) * len(group[case]) for case in group)
        is_within = self.goal.permits(choice) and all(
            limit.holds(fmean(self.values(trials, limit.name) or [math.nan]))
            for limit in self.goal.metric_limits
            for trials in group.values()
        )
        return TriedChoice(choice, values, loss, repeats, works and is_within)

    def _scatter(self, cells: Iterable[list[float]]) -> float:
        squares, freedom = 0.0, 0
        for losses in (list(map(self.loss, cell)) for cell in cells if cell):
            mean = fmean(losses)
            squares += sum((loss - mean) ** 2 for loss in losses) if len(set(losses)) > 1 else 0
            freedom += len(losses) - 1
        if freedom > _USUAL_NOISE_WEIGHT and not squares:
            return 0.0
        squares += _USUAL_NOISE_WEIGHT * _USUAL_NOISE**2
        return math.sqrt(squares / (freedom + _USUAL_NOISE_WEIGHT))
