"""One machine's evidence by choice: what a search has tried, and which choices lead."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.benchmark.space import Configuration
from harness.designs.search.goal import Case, Choice, Goal
from harness.store.trials import StoredTrials, read_trials
from harness.store.view import View
from models.arrays import Codes, Floats
from models.compare.leader import losses, ranked
from models.limits import Binding, Limit

_USUAL_NOISE = 0.03
"""It is assumed until this many trials have repeated an earlier one:"""
_FEWEST_REPEATS = 3


@dataclass(frozen=True)
class TriedChoice:
    choice: Choice
    cells: dict[Case, int]
    """Of each case that has a trial."""
    loss: float = math.inf
    """Lower is better, and 0.01 is about 1%. Infinite unless every case has a value."""
    error: float = math.inf
    repeats: int = 0
    """The fewest trials that went well in a case."""
    is_within: bool = False
    """Whether it meets the limits in every case."""
    is_eligible: bool = False
    """Whether it also works."""
    breach: float = math.inf
    """How far it misses the limits on metrics. Infinite if anything else rules it out."""

    def doubt(self, other: "TriedChoice") -> float:
        """The standard error of the difference between their losses."""
        return math.hypot(self.error, other.error)


class TriedChoices(dict[Choice, TriedChoice]):
    def __init__(self, goal: Goal, trials: StoredTrials) -> None:
        """`trials` have the field `repeat`, and the goal's metrics."""
        self.goal, self.trials = goal, trials
        self.evidence = trials.evidence(goal.objective.metric)
        last = np.zeros(len(trials.cells), dtype=int)
        np.maximum.at(last, trials.cell, trials.values["repeat"].astype(int))
        self._last = dict(zip((each for _, each in trials.cells), last.tolist(), strict=True))
        self.choice_of: dict[int, Choice] = {}
        """By cell, for the cells that the goal is about."""
        counting = set(goal.cases)
        for cell, (choice, case) in enumerate(map(goal.parted, self._last)):
            if case in counting and choice in goal:
                self.choice_of[cell] = choice
                self.setdefault(choice, TriedChoice(choice, {})).cells[case] = cell
        self.noise = _USUAL_NOISE / math.sqrt(max(len(goal.cases), 1))
        """The standard deviation of a typical choice's loss, with one trial in each case."""
        self._rate()
        self.eligible = [each for each in self.values() if each.is_eligible]

    @classmethod
    def read(cls, view: View, goal: Goal) -> "TriedChoices":
        return cls(goal, read_trials(view, "repeat", required=goal.metrics))

    def cells(self, choices: Sequence[TriedChoice]) -> Codes:
        """A row for each choice and a column for each case, with -1 where it has no trial."""
        rows = [[each.cells.get(case, -1) for case in self.goal.cases] for each in choices]
        return np.array(rows, dtype=np.intp).reshape(len(choices), len(self.goal.cases))

    def leaders(self, held: Choice | None = None) -> list[TriedChoice]:
        """The eligible choices, as every command ranks them."""
        if not (among := self.eligible):
            return []
        at = next((at for at, each in enumerate(among) if each.choice == held), None)
        order = ranked(self.evidence, self.cells(among), self.goal.objective.maximize, at)
        return [among[at] for at in order]

    def last_repeat(self, configuration: Configuration) -> int:
        return int(self._last.get(configuration, 0))

    def bindings(self, one: TriedChoice) -> list[Binding]:
        goal, (cells,) = self.goal, self.cells([one])
        cases = [dict(zip(goal.conditions, case, strict=True)) for case in goal.cases]
        found = ((limit, *self._limited(limit)) for limit in goal.metric_limits)
        return [limit.binding(means[cells], best[cells], cases) for limit, means, best in found]

    def _limited(self, limit: Limit) -> tuple[Floats, Floats]:
        """For each cell, the mean of the limit's metric, and the best in its case."""
        means, grid = self.trials.evidence(limit.name).mean, self.cells(list(self.values()))
        # The cells that the goal is not about share the number 0.
        cases = np.zeros(len(means), dtype=np.intp)
        cases[grid[grid >= 0]] = np.nonzero(grid >= 0)[1] + 1
        return means, limit.best(means, self.evidence.works, cases)

    def _rate(self) -> None:
        goal, evidence, every = self.goal, self.evidence, list(self.values())
        cells = self.cells(every)
        valued = np.flatnonzero(((cells >= 0) & (evidence.count > 0)[cells]).all(axis=1))
        if not len(cells := cells[valued]):
            return
        loss, error = losses(evidence, cells, goal.objective.maximize)
        root = np.sqrt(evidence.count[cells].min(axis=1))
        if np.maximum(evidence.count - 1, 0).sum() < _FEWEST_REPEATS:
            error = self.noise / root
        self.noise = float(np.median(error * root))
        is_permitted = np.array([goal.permits(every[at].choice) for at in valued])
        breach = np.zeros(len(valued))
        for limit in goal.metric_limits:
            breach += limit.breach(*(each[cells] for each in self._limited(limit))).max(axis=1)
        is_within = is_permitted & (breach == 0)
        works = evidence.works[cells].all(axis=1)
        breach[~(is_permitted & works)] = math.inf
        repeats = evidence.ok[cells].min(axis=1)
        columns = valued, loss, error, repeats, is_within, is_within & works, breach
        for at, *figures in zip(*(each.tolist() for each in columns), strict=True):
            self[every[at].choice] = TriedChoice(every[at].choice, every[at].cells, *figures)
