"""What a run would measure, worked out from the store alone."""

import contextlib
from dataclasses import dataclass, replace
from pathlib import Path

from harness.campaign.invalidation import (
    Tell,
    adopt_definition,
    adopt_fresh_pass,
    adopt_identity,
    with_known_layouts,
)
from harness.campaign.missing import find_missing
from harness.campaign.outcome import Outcome
from harness.campaign.rounds import Rounds
from harness.campaign.tally import MachineState
from harness.config.inventory import Inventory
from harness.store.database import Store
from harness.store.standings import read_standing


class _Undo(Exception):
    pass


@dataclass(frozen=True)
class Forecast:
    machine: str
    benchmark: str
    planned: int
    stored: int
    missing: int
    left_s: float | None
    design: str | None
    builds: int = 0


def open_store(inventory: Inventory) -> Store:
    """A blank one in memory if there is none yet: only measuring and importing make a store."""
    exists = inventory.store.exists()
    return Store(inventory.store if exists else Path(":memory:"), create=not exists)


def dry_run(inventory: Inventory, tell: Tell, fresh: bool, retry_failed: bool) -> Outcome[Forecast]:
    states = {machine.name: MachineState(machine.name) for machine in inventory.machines}
    with open_store(inventory) as store:
        store.verify()
        preview(store, inventory, states, tell, fresh, retry_failed)
    rows = (
        Forecast(
            *(state.name, name, tally.planned, tally.done, tally.missing),
            left_s=(tally.missing * tally.seconds / tally.done + tally.builds_left_s)
            if tally.done
            else tally.builds_left_s or None,
            builds=len(tally.unbuilt),
            design=state.outcomes[name] or None,
        )
        for state in states.values()
        for name, tally in state.tallies.items()
    )
    return Outcome(rows, list(states.values()))


def begin(store: Store, inventory: Inventory, fresh: bool, tell: Tell) -> None:
    """The changes that a run makes to the store before it connects."""
    with store.transaction():
        for benchmark in inventory.benchmarks:
            adopt_definition(store, benchmark, tell)
            if fresh:
                names = [machine.name for machine in inventory.machines]
                adopt_fresh_pass(store, benchmark, names, tell)


def preview(
    store: Store,
    inventory: Inventory,
    states: dict[str, MachineState],
    tell: Tell,
    fresh: bool = False,
    retry_failed: bool = False,
) -> None:
    """Fill in the states' tallies. The store is left as it was."""
    with contextlib.suppress(_Undo), store.transaction():
        inventory = with_known_layouts(store, inventory)
        begin(store, inventory, fresh, tell)
        rounds = Rounds(store, inventory)
        for machine in inventory.machines:
            state = states[machine.name]
            for benchmark in inventory.benchmarks:
                if known := read_standing(store, benchmark.name, machine.name).identity:
                    identity = replace(known, settings=machine.settings)
                    adopt_identity(store, benchmark.name, machine.name, identity, tell)
                wanted = rounds.wanted(benchmark, machine.name, decide=False)
                state.tallies[benchmark.name] = find_missing(
                    store,
                    benchmark,
                    machine.name,
                    wanted,
                    retry_failed * 2**62,
                    not machine.scheduler.is_batch,
                ).tally
                state.outcomes[benchmark.name] = wanted.outcome or wanted.later
                state.found[benchmark.name] = wanted.found
                state.rounds_follow |= bool(wanted.later)
        raise _Undo
