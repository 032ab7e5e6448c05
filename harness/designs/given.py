"""Configurations that a command names for each machine, such as the picks to verify."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harness.benchmark.space import Configuration
from harness.designs.base import Design, Situation, Wanted


@dataclass(frozen=True)
class Given(Design):
    picks: Mapping[str, Sequence[Configuration]]

    def wanted(self, situation: Situation) -> Wanted:
        return Wanted(self.picks.get(situation.machine, []))
