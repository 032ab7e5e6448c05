"""Work on machines that the inventory has since moved, renamed or dropped."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from harness.campaign import control, sites
from harness.campaign.collector import Collector
from harness.campaign.events import Observer
from harness.campaign.lab import Lab, Work
from harness.campaign.supervisor import supervise
from harness.config.inventory import Inventory
from harness.remote.machine import Machine
from harness.remote.session import Session
from harness.store.database import Store
from harness.store.sites import close_site
from harness.text import command, some


def leftovers(store: Store, inventory: Inventory) -> list[Machine]:
    """The removed machines count only if no --machine narrows the inventory."""
    is_whole = len(inventory.machines) == len(inventory.listed)
    removed = sites.removed_machines(store, inventory) if is_whole else []
    return [*sites.moved_machines(store, inventory), *removed]


def warn_of(inventory: Inventory, machines: Sequence[Machine], observer: Observer) -> None:
    if machines:
        observer.warn(
            f"{some([machine.name for machine in machines])} may still be measuring, but "
            f"{inventory.path} no longer lists that host and workdir. "
            f"`{command('stop', inventory.path)}` ends that work and collects its trials. "
            "If the machine is gone, use `harness clean --forget`"
        )


def retire(
    store: Store,
    inventory: Inventory,
    machines: Sequence[Machine],
    observer: Observer,
    stop: bool = True,
) -> list[str]:
    """Collect from these machines and remove the store's files. Returns those where it failed."""
    if not machines:
        return []
    former = replace(inventory, machines=list(machines), benchmarks=[])
    lab = Lab(former, store.id)
    states = lab.states

    def work_for(machine: Machine) -> Work:
        collector = Collector(store, machine, partial(lab.tell, None))

        def work(session: Session) -> None:
            if stop:
                control.stop_plans(session, collector, states[machine.name])
            control.clean(session, collector, machine)
            close_site(store, machine.name)

        return work

    supervise(lab, observer, work_for)
    for name, state in states.items():
        if state.error:
            observer.warn(
                f"{name}: could not collect from its former host and workdir: {state.error}"
            )
        else:
            observer.tell(
                f"{name}: stopped at its former host and workdir, and collected the trials"
            )
    return [name for name, state in states.items() if state.error]
