"""A run from start to end."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from harness.campaign.driver import Driver
from harness.campaign.events import Observer, OnEvent
from harness.campaign.invalidation import with_known_layouts
from harness.campaign.lab import Lab
from harness.campaign.leftovers import retire, warn_of
from harness.campaign.lock import machines_held, note_store_id
from harness.campaign.outcome import MachineStatus, Outcome, status_of
from harness.campaign.planner import Campaign
from harness.campaign.preview import begin
from harness.campaign.rounds import Rounds
from harness.campaign.sites import moved_machines, removed_machines
from harness.campaign.supervisor import supervise
from harness.campaign.tally import MachineState, Phase
from harness.config.data import Data
from harness.config.inventory import Inventory, read_inventory
from harness.config.revisions import WORKTREE
from harness.designs.given import Given
from harness.errors import InputError
from harness.remote.machine import Machine
from harness.store.database import Store
from harness.store.units import mixed_units
from harness.store.view import View
from harness.text import command, counted, duration

INTERRUPTED = 130


def run(
    inventory: Data,
    machines: Sequence[str] | None = None,
    benchmarks: Sequence[str] | None = None,
    fresh: bool = False,
    detach: bool = False,
    on_event: OnEvent = None,
    *,
    retry_failed: bool = False,
    accept_new_host_keys: bool = False,
) -> Outcome[MachineStatus]:
    """Measure what is missing, on all machines at once, and say where each stands afterwards."""
    observer = Observer.of(on_event)
    chosen = read_inventory(inventory, only=benchmarks).select(
        machines, benchmarks, accept_new_host_keys
    )
    for warning in chosen.warnings:
        observer.warn(warning)
    return measure(chosen, observer, fresh, detach, retry_failed)


def measure(
    inventory: Inventory,
    observer: Observer,
    fresh: bool = False,
    detach: bool = False,
    retry_failed: bool = False,
) -> Outcome[MachineStatus]:
    started_s = time.monotonic()

    def on_wait(machine: str) -> None:
        observer.tell(
            f"another run of {inventory.store} is measuring {machine}; waiting for it to end"
        )

    for benchmark in inventory.benchmarks:
        # It is packed now, since the user may edit on while the machines are reached.
        if worktree := benchmark.workload.contents.get("revision", {}).get(WORKTREE):
            worktree.files()
    with Store(inventory.store, create=True) as store:
        store.verify()
        inventory = with_known_layouts(store, inventory)
        lab, rounds = Lab(inventory, store.id), Rounds(store, inventory)
        store.interrupted = lab.interrupted
        campaign = Campaign(lab, store, rounds, detach, retry_failed)

        def on_end(machine: Machine) -> None:
            # A source that was only started still has its sample before it.
            if lab.states[machine.name].phase != Phase.STARTED:
                for benchmark in inventory.benchmarks:
                    rounds.settle(benchmark, machine.name)

        with machines_held(inventory.store, lab.states, on_wait):
            note_store_id(inventory.store, store.id)
            warn_of(inventory, removed_machines(store, inventory), observer)
            retire(store, inventory, moved_machines(store, inventory), observer)
            begin(store, inventory, fresh, observer.tell)
            supervise(lab, observer, lambda machine: Driver(campaign, machine), True, on_end)
        mixed = _mixed_units(store, inventory, observer)
    states = list(lab.states.values())
    added = counted(sum(state.new_trials for state in states), "trial")
    observer.tell(f"added {added} to {inventory.store} in {duration(time.monotonic() - started_s)}")
    status = max((replace(each, tallies={}) if detach else each).exit_status for each in states)
    if mixed and not lab.interrupted.is_set():
        raise InputError(mixed[0])
    if lab.interrupted.is_set() or any(state.phase == Phase.STOPPED for state in states):
        status = INTERRUPTED
    outcome = Outcome(map(status_of, states), states, status, _next_step(inventory, states, status))
    if lab.interrupted.is_set():
        observer.interrupted()
    return outcome


def _mixed_units(store: Store, inventory: Inventory, observer: Observer) -> list[str]:
    """The problems of the objectives' metrics. Those of the others are warnings."""
    found: list[str] = []
    for benchmark in (each for each in inventory.benchmarks if each.regex_metrics):
        for metric, problem in mixed_units(View(store, benchmark.definition)).items():
            if benchmark.objective.needs(metric):
                found.append(problem)
            else:
                observer.warn(problem)
    return found


def measure_picks(
    data: Data,
    picks: Mapping[str, Mapping[str, Sequence[Mapping[str, str]]]],
    observer: Observer,
    accept_new_host_keys: bool = False,
) -> int:
    """Measure these configurations, by benchmark and machine, and return the exit status.

    One that leaves a condition open is measured under each of its levels.
    """
    machines = list({machine: None for each in picks.values() for machine in each})
    inventory = read_inventory(data, only=list(picks)).select(
        machines, list(picks), accept_new_host_keys
    )
    given = []
    for benchmark in inventory.benchmarks:
        ordered = {
            machine: list(
                {each: None for pick in own for each in benchmark.space.completions(pick)}
            )
            for machine, own in picks[benchmark.name].items()
        }
        given.append(replace(benchmark, design=Given(ordered)))
    outcome = measure(replace(inventory, benchmarks=given), observer)
    for state in outcome.states:
        for problem in filter(None, [state.error, *state.skipped.values()]):
            observer.warn(f"{state.name}: {problem}")
    return outcome.exit_status


def _next_step(inventory: Inventory, states: Sequence[MachineState], status: int) -> str:
    path, phases = inventory.path, {state.phase for state in states}
    if Phase.STARTED in phases:
        return f"`{command('status', path)}` to check on it, or `{command('run', path)}` to wait"
    if status == INTERRUPTED:
        left = phases & {Phase.MEASURING, Phase.RECONNECTING, Phase.UNREACHABLE, Phase.CONNECTING}
        stop = f"; `{command('stop', path)}` ends what may still be running" if left else ""
        return f"`{command('run', path)}` goes on from here{stop}"
    if any(state.error or state.total.missing for state in states):
        again = ["--retry-failed"] if any(state.total.failed for state in states) else []
        return f"fix the problems above, then `{command('run', path, *again)}`"
    for benchmark in inventory.benchmarks:
        if any(benchmark.design.has_pick(state.found.get(benchmark.name)) for state in states):
            return f"`{command('recommend', path, '-b', benchmark.name, '--command')}`"
    if any(state.total.failed for state in states):
        return f"`{command('show', path)}`, or `{command('run', path, '--retry-failed')}`"
    for benchmark in inventory.benchmarks:
        if benchmark.repository and len(benchmark.space.options["revision"]) > 1:
            return f"`{command('compare', path, '-b', benchmark.name)}`"
        for state in reversed(states):
            if 5 * benchmark.repeats.min <= state.total.ok and (
                state.tallies[benchmark.name].ok < benchmark.space.size * benchmark.repeats.min
            ):
                words = ("predict", path, "-b", benchmark.name, "--target", state.name)
                return f"`{command('show', path)}`, or `{command(*words)}`"
    return f"`{command('show', path)}`, or `{command('report', path, '-o', 'report.html')}`"
