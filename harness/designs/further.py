"""More trials of some configurations, however many they have, in rounds that a command decides."""

from collections import Counter
from collections.abc import Callable, Mapping

from harness.benchmark.space import Configuration
from harness.designs.base import Design, Situation, Wanted
from harness.store.view import View

Counts = Mapping[Configuration, int]
NextRound = Callable[[str, View], Counts]
"""From a machine and its trials, how many more to add."""


class Further(Design):
    """It holds the state of one run. Each round is one plan, so its trials are interleaved."""

    def __init__(self, next_round: NextRound) -> None:
        self._next_round = next_round
        self._totals: dict[str, dict[Configuration, int]] = {}

    @classmethod
    def once(cls, counts: Mapping[str, Counts]) -> "Further":
        left = dict(counts)
        return cls(lambda machine, _: left.pop(machine, {}))

    def wanted(self, situation: Situation) -> Wanted:
        machine = situation.machine
        totals = self._totals.setdefault(machine, {})
        if situation.may_decide:
            view, last = (
                View(situation.store, situation.definition, machine),
                Counter[Configuration](),
            )
            for _, batch in view.scan("repeat"):
                for key, repeat in zip(batch["configuration"], batch["repeat"], strict=True):
                    last[view.configurations[key]] = max(last[view.configurations[key]], repeat)
            if all(last[each] >= total for each, total in totals.items()):
                more = self._next_round(machine, view)
                totals |= {each: last[each] + count for each, count in more.items()}
        return Wanted(list(totals), repeats=dict(totals))
