"""Asks a benchmark's design what a machine is to measure, and keeps it waiting for its source."""

from collections.abc import Sequence

from harness.benchmark.space import Configuration
from harness.campaign.missing import find_missing
from harness.config.benchmark import Benchmark
from harness.config.inventory import Inventory
from harness.designs.base import Situation, Wanted
from harness.store.database import Store


class Rounds:
    def __init__(self, store: Store, inventory: Inventory) -> None:
        self._store, self._seed = store, inventory.seed
        self._busy = {(b.name, m.name) for b in inventory.benchmarks for m in inventory.machines}

    def settle(self, benchmark: Benchmark, machine: str) -> None:
        """The machine will add nothing more to this benchmark."""
        self._busy.discard((benchmark.name, machine))

    def awaits_source(self, benchmark: Benchmark, machine: str) -> bool:
        return (benchmark.name, benchmark.design.waits_for(machine)) in self._busy

    def wanted(self, benchmark: Benchmark, machine: str, decide: bool) -> Wanted:
        """Without `decide`, only what has been decided before."""

        def is_measured(name: str, picks: Wanted | Sequence[Configuration]) -> bool:
            return not find_missing(self._store, benchmark, name, picks).needs

        situation = Situation(
            store=self._store,
            definition=benchmark.definition,
            space=benchmark.space,
            machine=machine,
            seed=self._seed,
            repeats=benchmark.repeats.min,
            fixed=benchmark.configurations,
            may_decide=decide and not self.awaits_source(benchmark, machine),
            is_measured=is_measured,
        )
        return benchmark.design.wanted(situation)
