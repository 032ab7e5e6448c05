"""Work on machines that the inventory has since moved, renamed or dropped."""

from collections.abc import Sequence
from dataclasses import replace

from harness.campaign import control, sites
from harness.campaign.collector import Collector
from harness.campaign.lab import Work
from harness.cli.attending import Attendant
from harness.cli.output import say, warn
from harness.cli.units import command, some
from harness.config.inventory import Inventory
from harness.config.machine import Machine
from harness.link.session import Session
from harness.store.database import Store


def leftovers(store: Store, inventory: Inventory) -> list[Machine]:
    """The removed machines count only if no --machine narrows the inventory."""
    is_whole = len(inventory.machines) == len(inventory.listed)
    removed = sites.removed_machines(store, inventory) if is_whole else []
    return [*sites.moved_machines(store, inventory), *removed]


def warn_of(inventory: Inventory, machines: Sequence[Machine]) -> None:
    if machines:
        warn(
            f"{some([machine.name for machine in machines])} may still be measuring where "
            f"{inventory.path} no longer leads; `{command('stop', inventory.path)}` ends and "
            "collects that, and `harness clean --forget` gives it up"
        )


def retire(
    store: Store,
    inventory: Inventory,
    machines: Sequence[Machine],
    accept_new_host_keys: bool,
    stop: bool = True,
) -> list[str]:
    """Collect from these machines and remove the store's files. Returns those where it failed."""
    if not machines:
        return []
    former = replace(inventory, machines=list(machines), benchmarks=[])
    attendant = Attendant(former, store.id, accept_new_host_keys)
    states = attendant.lab.states

    def work_for(machine: Machine) -> Work:
        collector = Collector(store, machine, say)

        def work(session: Session) -> None:
            if stop:
                control.stop_plans(session, collector, states[machine.name])
            control.clean(session, collector, machine)
            sites.close_site(store, machine.name)

        return work

    attendant.attend(work_for)
    for name, state in states.items():
        if state.error:
            warn(f"{name}: could not collect from where its entry used to lead: {state.error}")
        else:
            say(f"{name}: ended and collected the plan where its entry used to lead")
    return [name for name, state in states.items() if state.error]
