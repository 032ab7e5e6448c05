"""`clean`: collects what is finished, then removes the product's files from the machines."""

from dataclasses import dataclass
from functools import partial

from agent.records import TrialLine
from harness.campaign import control
from harness.campaign.collector import Collector
from harness.campaign.events import Observer
from harness.campaign.lab import Lab, Work
from harness.campaign.leftovers import leftovers, retire
from harness.campaign.lock import machines_held
from harness.campaign.outcome import Outcome
from harness.campaign.preview import open_store
from harness.campaign.supervisor import supervise
from harness.config.inventory import Inventory
from harness.errors import MachineError
from harness.remote.machine import Machine
from harness.remote.session import Session
from harness.store.sites import close_site


@dataclass
class Cleaned:
    machine: str
    folder: str | None = None
    is_shared: bool = False
    """Whether other stores' files in the folder were left."""
    collected: int = 0
    error: str | None = None


def clean(inventory: Inventory, observer: Observer, forget: bool = False) -> Outcome[Cleaned]:
    """With `forget`, plans are given up where no entry leads any more."""

    def refuse(machine: str) -> None:
        raise MachineError(f"a run is measuring {machine}; end it, or use `harness stop` first")

    def work_for(machine: Machine) -> Work:
        collector = Collector(store, machine, partial(lab.tell, None))

        def work(session: Session) -> None:
            found = control.clean(session, collector, machine)
            collected = sum(isinstance(record, TrialLine) for record in collector.records)
            rows[machine.name] = Cleaned(machine.name, collected=collected, **found)
            if machine.name not in missed:
                close_site(store, machine.name)

        return work

    rows = {machine.name: Cleaned(machine.name) for machine in inventory.machines}
    with open_store(inventory) as store:
        store.verify()
        lab = Lab(inventory, store.id)
        with machines_held(inventory.store, lab.states, refuse):
            for machine in leftovers(store, inventory) if forget else ():
                close_site(store, machine.name)
            missed = retire(store, inventory, leftovers(store, inventory), observer, stop=False)
            supervise(lab, observer, work_for)
    states = list(lab.states.values())
    for state in states:
        rows[state.name].error = str(state.error) if state.error else None
    return Outcome(rows.values(), states, max(int(bool(missed)), *(s.exit_status for s in states)))
