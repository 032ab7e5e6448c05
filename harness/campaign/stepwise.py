"""Measures one benchmark in steps, for commands that look at all machines between the steps."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from harness.analysis.compare.places import levels_at
from harness.analysis.question import Question, ask
from harness.analysis.results import Results
from harness.benchmark.space import Configuration
from harness.campaign.events import Observer
from harness.campaign.invalidation import with_known_layouts
from harness.campaign.preview import begin
from harness.campaign.running import INTERRUPTED, measure
from harness.config.inventory import read_inventory
from harness.config.locate import is_inventory, label, pick
from harness.designs.further import Further
from harness.errors import InputError, MachineError
from harness.store.database import Store
from models.history.ends import Probe


class Stepwise:
    def __init__(self, question: Question, purpose: str, observer: Observer) -> None:
        data, benchmark = question.data, question.benchmark
        if not is_inventory(data):
            raise InputError(
                f"{purpose} needs the machines, and {label(data)} does not say how to reach them; "
                "give the inventory in its place"
            )
        inventory = read_inventory(data, only=benchmark)
        self.benchmark = pick({each.name: each for each in inventory.benchmarks}, benchmark, data)
        self.inventory, self._observer = inventory.select(None, [self.benchmark.name]), observer
        self.machines = [machine.name for machine in inventory.machines]
        """Those that can still be used."""
        self._question = replace(question, data=inventory.store, benchmark=self.benchmark.name)
        self.problems: list[str] = []
        self.spent = self.exit_status = 0
        # From here on, the store's current trials are those of today's definition.
        with Store(inventory.store, create=True) as store:
            begin(store, with_known_layouts(store, self.inventory), False, observer.tell)

    def results(self) -> Results:
        return ask(self._question).results

    def add(self, wanted: Iterable[tuple[Mapping[str, str], int]]) -> bool:
        """Interleave so many trials of these levels, which name the `machine` too.

        Returns whether another step may follow.
        """
        space, spent, machines = self.benchmark.space, self.spent, len(self.machines)
        counts: dict[str, dict[Configuration, int]] = defaultdict(dict)
        for levels, count in wanted:
            counts[levels["machine"]][tuple(levels[name] for name in space.options)] = count
        step = replace(self.benchmark, design=Further.once(counts))
        inventory = replace(self.inventory.select(list(counts)), benchmarks=[step])
        outcome = measure(inventory, self._observer)
        if outcome.exit_status == INTERRUPTED:
            self.exit_status = INTERRUPTED
            return False
        for state in outcome.states:
            self.spent += state.new_trials
            if problems := list(filter(None, [state.error, *state.skipped.values()])):
                self.problems += [f"{state.name}: {problem}" for problem in problems]
                self.machines.remove(state.name)
                status = state.error.exit_status if state.error else MachineError.exit_status
                self.exit_status = max(self.exit_status, status)
        return bool(self.machines) and (self.spent > spent or len(self.machines) < machines)

    def probe(self, probe: Probe, places: pd.DataFrame, revisions: Sequence[str]) -> bool:
        """One run of a search of the commits. Returns whether another may follow."""
        goes_on = self.add(
            (levels_at(places, place) | {"revision": revisions[at]}, count)
            for (place, at), count in probe.items()
        )
        if self.exit_status == INTERRUPTED:
            self._observer.tell("the same command goes on from here")
            raise KeyboardInterrupt
        return goes_on

    def refuse_if_idle(self, results: Results) -> None:
        """With no trial to show, the machines' problems are the answer."""
        if self.problems and results.table.empty:
            raise MachineError("; ".join(self.problems))
