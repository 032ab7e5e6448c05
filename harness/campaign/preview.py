"""What a run would measure, worked out from the store alone."""

import contextlib
from dataclasses import replace

from harness.campaign.currency import (
    Tell,
    adopt_definition,
    adopt_fresh_pass,
    adopt_identity,
    settings_of,
)
from harness.campaign.missing import find_missing, read_history
from harness.campaign.rounds import Rounds
from harness.campaign.tally import MachineState
from harness.config.inventory import Inventory
from harness.store.database import Store
from harness.store.standings import read_standing


class _Undo(Exception):
    pass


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
        begin(store, inventory, fresh, tell)
        rounds = Rounds(store, inventory)
        for machine in inventory.machines:
            state = states[machine.name]
            for benchmark in inventory.benchmarks:
                if known := read_standing(store, benchmark.name, machine.name).identity:
                    identity = replace(known, settings=settings_of(machine))
                    adopt_identity(store, benchmark.name, machine.name, identity, tell)
                history = read_history(store, benchmark, machine.name)
                wanted = rounds.wanted(benchmark, machine.name, history, decide=False)
                state.tallies[benchmark.name] = find_missing(
                    wanted.configurations, history, benchmark.repeats, retry_failed * 2**62
                ).tally
                state.outcomes[benchmark.name] = wanted.outcome or wanted.later
                state.rounds_follow |= bool(wanted.later)
        raise _Undo
