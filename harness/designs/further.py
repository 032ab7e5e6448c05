"""More trials of some configurations, however many they have, in rounds that a command decides."""

import math
from collections.abc import Callable, Mapping

from harness.benchmark.space import Configuration
from harness.designs.base import Design, Situation, Wanted
from harness.store.repeats import Repeat, read_repeats
from harness.store.view import View

Counts = Mapping[Configuration, int]
NextRound = Callable[[str, dict[Configuration, list[Repeat]]], Counts]
"""From a machine and the trials that this design has added there, how many more to add."""


class Further(Design):
    """It holds the state of one run. Each round is one plan, so its trials are interleaved."""

    def __init__(self, next_round: NextRound) -> None:
        self._next_round = next_round
        self._totals: dict[str, dict[Configuration, int]] = {}
        self._starts: dict[str, int] = {}

    @classmethod
    def once(cls, counts: Mapping[str, Counts]) -> "Further":
        left = dict(counts)
        return cls(lambda machine, _: left.pop(machine, {}))

    def added_among(self, machine: str, trials: list[Repeat]) -> list[Repeat]:
        return [trial for trial in trials if trial.id > self._starts.get(machine, math.inf)]

    def wanted(self, situation: Situation) -> Wanted:
        machine = situation.machine
        totals = self._totals.setdefault(machine, {})
        if situation.may_decide:
            view = View(situation.store, situation.definition, machine)
            stored = read_repeats(view)
            self._starts.setdefault(machine, view.last_id)

            def last(configuration: Configuration) -> int:
                return max((trial.repeat for trial in stored[configuration]), default=0)

            if all(last(each) >= total for each, total in totals.items()):
                added = {each: self.added_among(machine, stored[each]) for each in totals}
                more = self._next_round(machine, added)
                totals |= {each: last(each) + count for each, count in more.items()}
        return Wanted(list(totals), repeats=dict(totals))
