"""Where a search stands. All that it has learnt is in the trials, so this holds only the round."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from harness.benchmark.space import Configuration
from harness.designs.search.goal import Goal
from harness.store.database import Store
from harness.store.decisions import read_decision, write_decision
from harness.store.standings import read_standing

if TYPE_CHECKING:
    from harness.designs.search.tried import TriedChoices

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
    confirmations: int = 0
    """How many picks have reached the last stage."""

    @classmethod
    def read(cls, store: Store, benchmark: str, machine: str) -> "SearchState":
        stored = read_decision(store, _key(store, benchmark, machine)) or {}
        known = {name: stored[name] for name in stored.keys() & cls.__dataclass_fields__}
        known["requests"] = [Request(*each) for each in known.get("requests", ())]
        return cls(**known)

    def write(self, store: Store, benchmark: str, machine: str) -> None:
        write_decision(store, _key(store, benchmark, machine), asdict(self))

    def round(self, goal: Goal) -> dict[Configuration, Request]:
        """The requests that are still in the space."""
        names = goal.space.options
        alike = (each for each in self.requests if each.levels.keys() == names.keys())
        found = {tuple(each.levels[name] for name in names): each for each in alike}
        return {key: each for key, each in found.items() if key in goal.space}

    def holds_for(self, tried: "TriedChoices") -> bool:
        """Whether the goal is the same, and the trials that the round builds on are current."""
        goal, is_done = tried.goal, self.stage == "done"
        if self.goal != goal.digest or goal.recalled(self.baseline) != goal.baseline:
            return False
        if is_done and self.pick is None:
            return bool(tried) and not tried.eligible
        if is_done and goal.recalled(self.pick) not in [each.choice for each in tried.eligible]:
            return False
        round_ = self.round(goal)
        return len(round_) == len(self.requests) and all(
            tried.last_repeat(key) >= (each.total if is_done else each.before)
            for key, each in round_.items()
        )

    def is_final(self, tried: "TriedChoices", budget: int) -> bool:
        has_room = tried.goal.allowance(budget) > max(self.allowed, len(tried))
        return self.stage == "done" and not has_room and self.holds_for(tried)


def _key(store: Store, benchmark: str, machine: str) -> list[object]:
    return ["optimize", benchmark, machine, read_standing(store, benchmark, machine).pass_number]
