"""`harness clean`."""

from typing import Annotated, Any

import typer

from harness.cli.arguments import AcceptNewHostKeys, AsJson, InventoryPath, MachineNames
from harness.cli.output import print_json, say
from harness.cli.units import counted
from harness.errors import MachineError


def register(app: typer.Typer) -> None:
    app.command()(clean)


def clean(
    path: InventoryPath,
    machines: MachineNames = None,
    forget: Annotated[
        bool, typer.Option("--forget", help="Give up on plans where no entry leads any more.")
    ] = False,
    accept_new_host_keys: AcceptNewHostKeys = False,
    as_json: AsJson = False,
) -> None:
    """Collect what is finished, then remove the product's files from the machines."""
    from harness.campaign import control
    from harness.campaign.collector import Collector
    from harness.campaign.lab import Work
    from harness.campaign.lock import machines_held
    from harness.campaign.sites import close_site
    from harness.cli.attending import Attendant
    from harness.cli.leftovers import leftovers, retire
    from harness.cli.summary import print_remarks
    from harness.cli.visiting import open_store
    from harness.config.inventory import read_inventory
    from harness.config.machine import Machine
    from harness.link.session import Session

    def refuse(machine: str) -> None:
        raise MachineError(f"a run is measuring {machine}; end it, or use `harness stop` first")

    inventory = read_inventory(path, with_benchmarks=False).select(machines)
    results: dict[str, dict[str, Any]] = {}
    with open_store(inventory) as store:
        store.verify()
        attendant = Attendant(inventory, store.id, accept_new_host_keys)

        def work_for(machine: Machine) -> Work:
            collector = Collector(store, machine, say)

            def work(session: Session) -> None:
                results[machine.name] = control.clean(session, collector, machine)
                collected = sum(record["kind"] == "trial" for record in collector.records)
                results[machine.name]["collected"] = collected
                if machine.name not in missed:
                    close_site(store, machine.name)

            return work

        with machines_held(inventory.store, attendant.lab.states, refuse):
            for machine in leftovers(store, inventory) if forget else ():
                close_site(store, machine.name)
            former = leftovers(store, inventory)
            missed = retire(store, inventory, former, accept_new_host_keys, stop=False)
            attendant.attend(work_for)
    states = attendant.lab.states.values()
    for state in states:
        results.setdefault(state.name, {})["error"] = state.error and str(state.error)
    if as_json:
        print_json([{"machine": state.name, **results[state.name]} for state in states])
    else:
        print_remarks((state.name, _outcome(results[state.name])) for state in states)
    raise typer.Exit(max(int(bool(missed)), *(state.exit_status for state in states)))


def _outcome(result: dict[str, Any]) -> str:
    if result["error"]:
        return str(result["error"])
    collected = f"collected {counted(result['collected'], 'trial')}, then " * bool(
        result["collected"]
    )
    if result["is_shared"]:
        return f"{collected}removed its files; others still use {result['folder']}"
    return f"{collected}removed {result['folder']}"
