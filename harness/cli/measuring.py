"""A run from start to end, for the commands that measure."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from harness.campaign.driver import Driver
from harness.campaign.lock import machines_held
from harness.campaign.planner import Campaign
from harness.campaign.preview import begin
from harness.campaign.rounds import Rounds
from harness.campaign.sites import moved_machines, removed_machines
from harness.campaign.tally import MachineState, Phase
from harness.cli.attending import Attendant
from harness.cli.leftovers import retire, warn_of
from harness.cli.output import say, warn
from harness.cli.units import counted, duration
from harness.config.inventory import Inventory, read_inventory
from harness.config.machine import Machine
from harness.space import Configuration
from harness.store.database import Store

INTERRUPTED = 130


def measure(
    inventory: Inventory,
    *,
    fresh: bool = False,
    detach: bool = False,
    retry_failed: bool = False,
    accept_new_host_keys: bool = False,
    picks: Mapping[str, Sequence[Configuration]] | None = None,
) -> tuple[list[MachineState], int]:
    """Where each machine stands afterwards, and the exit status."""
    started_s = time.monotonic()

    def on_wait(machine: str) -> None:
        say(f"another run of {inventory.store} is measuring {machine}; waiting for it to end")

    with Store(inventory.store, create=True) as store:
        store.verify()
        attendant = Attendant(inventory, store.id, accept_new_host_keys)
        lab, rounds = attendant.lab, Rounds(store, inventory, picks)
        campaign = Campaign(lab, store, rounds, detach, retry_failed)

        def on_end(machine: Machine) -> None:
            # A source that was only started still has its sample before it.
            if lab.states[machine.name].phase != Phase.STARTED:
                for benchmark in inventory.benchmarks:
                    rounds.settle(benchmark, machine.name)

        with machines_held(inventory.store, lab.states, on_wait):
            warn_of(inventory, removed_machines(store, inventory))
            retire(store, inventory, moved_machines(store, inventory), accept_new_host_keys)
            begin(store, inventory, fresh, say)
            attendant.attend(lambda machine: Driver(campaign, machine), True, on_end)
    states = list(lab.states.values())
    added = counted(sum(state.new_trials for state in states), "trial")
    say(f"added {added} to {inventory.store} in {duration(time.monotonic() - started_s)}")
    if lab.interrupted.is_set() or any(state.phase == Phase.STOPPED for state in states):
        return states, INTERRUPTED
    if detach:
        return states, max(replace(state, tallies={}).exit_status for state in states)
    return states, max(state.exit_status for state in states)


def measure_picks(
    inventory_path: Path, benchmark: str, picks: Mapping[str, Sequence[Mapping[str, str]]]
) -> int:
    """Measure these configurations on these machines, and return the exit status."""
    inventory = read_inventory(inventory_path).select(list(picks), [benchmark])
    options = inventory.benchmarks[0].space.options
    ordered = {
        machine: list(dict.fromkeys(tuple(levels[name] for name in options) for levels in chosen))
        for machine, chosen in picks.items()
    }
    states, status = measure(inventory, picks=ordered)
    for state in states:
        for problem in filter(None, [state.error, *state.skipped.values()]):
            warn(f"{state.name}: {problem}")
    return status
