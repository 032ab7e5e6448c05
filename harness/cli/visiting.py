"""`status` and `stop`: one visit to each machine, and where the campaign stands afterwards."""

from pathlib import Path

from harness.campaign import control
from harness.campaign.collector import Collector
from harness.campaign.currency import is_still_defined
from harness.campaign.lab import Work
from harness.campaign.news import News
from harness.campaign.preview import preview
from harness.campaign.sites import close_site
from harness.campaign.tally import Phase
from harness.cli.attending import Attendant
from harness.cli.leftovers import leftovers, retire, warn_of
from harness.cli.output import print_json, say, warn
from harness.cli.summary import print_states, state_record
from harness.cli.units import command
from harness.config.inventory import Inventory, read_inventory
from harness.config.machine import Machine
from harness.errors import InputError
from harness.link.session import Session
from harness.store.database import Store


def open_store(inventory: Inventory) -> Store:
    """A blank one in memory if there is none yet: only measuring and importing make a store."""
    exists = inventory.store.exists()
    return Store(inventory.store if exists else Path(":memory:"), create=not exists)


def visit(
    path: Path, machines: list[str] | None, accept_new_host_keys: bool, as_json: bool, stop: bool
) -> int:
    inventory = _read_leniently(path).select(machines)
    with open_store(inventory) as store:
        store.verify()
        attendant = Attendant(inventory, store.id, accept_new_host_keys)
        lab = attendant.lab

        def work_for(machine: Machine) -> Work:
            state, news = lab.states[machine.name], News(lab, machine.name)
            collector = Collector(store, machine, news.tell)

            def work(session: Session) -> None:
                if stop:
                    control.stop_plans(session, collector, state)
                control.look(session, collector, state, news)
                if state.phase in (Phase.INCOMPLETE, Phase.STOPPED) and machine.name in settled:
                    close_site(store, machine.name)

            return work

        former = leftovers(store, inventory)
        missed = []
        if stop:
            control.announce_stop(store, [*inventory.machines, *former])
            missed = retire(store, inventory, former, accept_new_host_keys)
        else:
            warn_of(inventory, former)
        settled = inventory.listed - {machine.name for machine in former}
        attendant.attend(work_for)
        for benchmark in inventory.benchmarks:
            is_still_defined(store, benchmark)
        preview(store, inventory, lab.states, lambda text: None)
    states = list(lab.states.values())
    for state in states:
        is_whole = state.tallies and not (state.total.missing or state.rounds_follow)
        if is_whole and state.phase in (Phase.INCOMPLETE, Phase.STOPPED):
            state.phase, state.detail = Phase.DONE, ""
    if as_json:
        print_json([state_record(state) for state in states])
    else:
        print_states(states)
    if any(state.phase in (Phase.INCOMPLETE, Phase.STOPPED) for state in states):
        say(f"next: `{command('run', path)}` measures what is missing")
    return max(int(bool(missed)), *(s.error.exit_status if s.error else 0 for s in states))


def _read_leniently(path: Path) -> Inventory:
    """A benchmark file that is being edited must not keep anyone from stopping a campaign."""
    machines_only = read_inventory(path, with_benchmarks=False)
    try:
        return read_inventory(path)
    except InputError as error:
        warn(f"{error}. The counts of planned trials are left out")
        return machines_only
