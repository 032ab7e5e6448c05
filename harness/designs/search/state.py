"""Where a search stands. All that it has learnt is in the trials, so this holds only the round."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from harness.benchmark.space import Configuration
from harness.designs.search.evidence import SearchEvidence
from harness.designs.search.goal import Goal

Stage = Literal["search", "race", "trim", "confirm", "done"]
Named = dict[str, str]


class Request(NamedTuple):
    """More trials of one configuration: the repeats after `before`, up to `total`."""

    levels: Named
    before: int
    total: int
    cut_after_s: float | None = None


@dataclass(frozen=True)
class SearchState:
    goal: str = ""
    budget: int = 0
    allowed: int = 0
    """The budget, or the size of the space if that is less."""
    stage: Stage = "search"
    heat: int = 0
    requests: list[Request] = field(default_factory=list)
    """The round being measured. Once the search is done, its fresh trials."""
    leaders: list[Named] = field(default_factory=list)
    """A search that has to begin again, as for a new revision, tries these first."""
    baseline: Named | None = None
    pick: Named | None = None
    essential: Named | None = None
    unproven: list[str] = field(default_factory=list)

    @classmethod
    def decode(cls, fields: dict[str, Any] | None) -> "SearchState":
        if not fields:
            return cls()
        return cls(**{**fields, "requests": [Request(*each) for each in fields["requests"]]})

    def round(self, goal: Goal) -> dict[Configuration, Request]:
        """The requests that are still in the space."""
        names = goal.space.options
        alike = (each for each in self.requests if each.levels.keys() == names.keys())
        found = {tuple(each.levels[name] for name in names): each for each in alike}
        return {key: each for key, each in found.items() if key in goal.space}

    def holds_for(self, evidence: SearchEvidence) -> bool:
        """Whether the goal is the same, and the trials that the round builds on are current."""
        goal = evidence.goal
        if self.goal != goal.digest or goal.recalled(self.baseline) != goal.baseline:
            return False
        working = [each.choice for each in evidence.leaders]
        if (
            self.stage == "done"
            and self.pick is not None
            and goal.recalled(self.pick) not in working
        ):
            return False
        if self.stage == "done" and self.pick is None:
            return bool(evidence.tried) and not evidence.leaders
        round_ = self.round(goal)
        return len(round_) == len(self.requests) and all(
            evidence.last_repeat(key) >= (each.total if self.stage == "done" else each.before)
            for key, each in round_.items()
        )

    def is_final(self, evidence: SearchEvidence, budget: int) -> bool:
        has_room = evidence.goal.allowance(budget) > max(self.allowed, len(evidence.tried))
        return self.stage == "done" and not has_room and self.holds_for(evidence)
