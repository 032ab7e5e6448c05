"""`status` and `stop`: one visit to each machine, and where the campaign stands afterwards."""

import contextlib
from collections.abc import Sequence
from functools import partial

from harness.campaign import control
from harness.campaign.collector import Collector
from harness.campaign.events import Observer, OnEvent
from harness.campaign.invalidation import is_still_defined, with_known_layouts
from harness.campaign.lab import Lab, Work
from harness.campaign.leftovers import leftovers, retire, warn_of
from harness.campaign.lock import noted_store_id
from harness.campaign.outcome import MachineStatus, Outcome, status_of
from harness.campaign.preview import open_store, preview
from harness.campaign.supervisor import supervise
from harness.campaign.tally import Phase
from harness.campaign.tracker import Tracker
from harness.config.data import Data
from harness.config.inventory import Inventory, read_inventory
from harness.errors import InputError, StoreError
from harness.remote.machine import Machine
from harness.remote.session import Session
from harness.store.database import Store, stays_locked
from harness.store.sites import close_site
from harness.text import command, some

_PATIENCE_S = 2
"""How long a locked store may delay the stopping of the machines."""


def status(
    inventory: Data,
    machines: Sequence[str] | None = None,
    on_event: OnEvent = None,
    *,
    accept_new_host_keys: bool = False,
) -> Outcome[MachineStatus]:
    """Collect what is finished, and say where each machine stands."""
    return _visit(inventory, machines, Observer.of(on_event), accept_new_host_keys, stop=False)


def stop(
    inventory: Data,
    machines: Sequence[str] | None = None,
    on_event: OnEvent = None,
    *,
    accept_new_host_keys: bool = False,
) -> Outcome[MachineStatus]:
    """End this store's work on the machines, and collect what is finished."""
    observer = Observer.of(on_event)
    chosen = read_inventory(inventory, False).select(machines, None, accept_new_host_keys)
    try:
        exists = chosen.store.exists()
        is_locked = exists and stays_locked(chosen.store, _PATIENCE_S)
        if (is_locked or not exists) and noted_store_id(chosen.store):
            _stop_unheard(chosen, observer)
        if is_locked:
            observer.tell(f"{chosen.store} is locked; waiting for it, to collect the last trials")
        return _visit(inventory, machines, observer, accept_new_host_keys, stop=True)
    except StoreError:
        _stop_unheard(chosen, observer)
        raise


def _stop_unheard(inventory: Inventory, observer: Observer) -> None:
    """Stop the machines without the store. Their results stay there, for a later run."""
    store_id = noted_store_id(inventory.store)
    if not store_id:
        with contextlib.suppress(StoreError), Store(inventory.store) as store:
            store_id = store.id
    if not store_id:
        observer.warn("the machines were not stopped, since the store is needed to find their work")
        return
    lab = Lab(inventory, store_id)
    supervise(
        lab, observer, lambda machine: partial(control.stop_uncollected, lab.states[machine.name])
    )
    for name, state in lab.states.items():
        if state.error:
            observer.warn(f"{name} could not be stopped: {state.error}")
    if stopped := [name for name, state in lab.states.items() if not state.error]:
        observer.tell(f"nothing runs on {some(stopped)} now; what was not collected stays there")


def _visit(
    data: Data, machines: Sequence[str] | None, observer: Observer, accept: bool, stop: bool
) -> Outcome[MachineStatus]:
    inventory = _read_leniently(data, observer).select(machines, accept_new_host_keys=accept)
    with open_store(inventory) as store:
        store.verify()
        lab = Lab(inventory, store.id)

        def work_for(machine: Machine) -> Work:
            state, tracker = lab.states[machine.name], Tracker(lab, machine.name)
            collector = Collector(store, machine, tracker.tell)

            def work(session: Session) -> None:
                if stop:
                    control.stop_plans(session, collector, state)
                control.look(session, collector, state, tracker)
                if state.phase in (Phase.INCOMPLETE, Phase.STOPPED) and machine.name in settled:
                    close_site(store, machine.name)

            return work

        former = leftovers(store, inventory)
        missed = []
        if stop:
            control.announce_stop(store, [*inventory.machines, *former])
            missed = retire(store, inventory, former, observer)
        else:
            warn_of(inventory, former, observer)
        settled = inventory.listed - {machine.name for machine in former}
        supervise(lab, observer, work_for)
        for benchmark in with_known_layouts(store, inventory).benchmarks:
            is_still_defined(store, benchmark)
        preview(store, inventory, lab.states, lambda text: None)
    states = list(lab.states.values())
    for state in states:
        is_whole = state.tallies and not (state.total.missing or state.rounds_follow)
        if is_whole and state.phase in (Phase.INCOMPLETE, Phase.STOPPED):
            state.phase, state.detail = Phase.DONE, ""
    is_idle = any(state.phase in (Phase.INCOMPLETE, Phase.STOPPED) for state in states)
    next_step = f"`{command('run', inventory.path)}` measures what is missing" if is_idle else ""
    worst = max(int(bool(missed)), *(s.error.exit_status if s.error else 0 for s in states))
    return Outcome(map(status_of, states), states, worst, next_step)


def _read_leniently(data: Data, observer: Observer) -> Inventory:
    """A benchmark file that is being edited must not keep anyone from stopping a campaign."""
    machines_only = read_inventory(data, with_benchmarks=False)
    try:
        return read_inventory(data)
    except InputError as error:
        observer.warn(f"{error}. The counts of planned trials are left out")
        return machines_only
