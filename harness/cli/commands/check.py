"""`harness check`."""

from collections.abc import Iterator
from typing import Any

import typer

from harness.cli.arguments import (
    AcceptNewHostKeys,
    AsJson,
    BenchmarkNames,
    InventoryPath,
    MachineNames,
)
from harness.cli.output import print_json, say, warn
from harness.cli.units import command


def register(app: typer.Typer) -> None:
    app.command()(check)


def check(
    path: InventoryPath,
    machines: MachineNames = None,
    benchmarks: BenchmarkNames = None,
    accept_new_host_keys: AcceptNewHostKeys = False,
    as_json: AsJson = False,
) -> None:
    """Connect, and show specs, tools and sources of noise. Measures nothing."""
    from harness.campaign import control
    from harness.campaign.lab import Work
    from harness.cli.attending import Attendant
    from harness.cli.specs import print_specs
    from harness.cli.summary import print_remarks
    from harness.config.inventory import read_inventory
    from harness.config.machine import Machine

    inventory = read_inventory(path).select(machines, benchmarks)
    for doubt in inventory.doubts:
        warn(doubt)
    found: dict[str, dict[str, Any]] = {
        machine.name: {"machine": machine.name, "specs": {}, "tools": {}, "noise": {}}
        for machine in inventory.machines
    }

    def work_for(machine: Machine) -> Work:
        return lambda session: found[machine.name].update(
            control.check(session, machine, inventory.benchmarks)
        )

    attendant = Attendant(inventory, "check", accept_new_host_keys)
    attendant.attend(work_for)
    for name, state in attendant.lab.states.items():
        found[name]["error"] = state.error and str(state.error)
    if as_json:
        print_json(list(found.values()))
    else:
        print_specs({name: each["specs"] for name, each in found.items() if each["specs"]})
        print_remarks((name, text) for name, each in found.items() for text in _remarks(each))
    lacking = any(tool["missing"] for each in found.values() for tool in each["tools"].values())
    status = max(lacking, *(state.exit_status for state in attendant.lab.states.values()))
    if not status:
        say(f"next: `{command('run', path)}`")
    raise typer.Exit(int(status))


def _remarks(found: dict[str, Any]) -> Iterator[str]:
    if found["error"]:
        yield found["error"]
    elif not found["specs"]:
        yield "Slurm would accept its job; a run reports the node's specs, tools and noise"
    elif not found["noise"]:
        yield "no source of noise found"
    for name, tool in found["tools"].items():
        if tool["missing"]:
            yield f"{name} would be skipped: it needs {', '.join(tool['missing'])}"
        else:
            version = f" ({tool['version'].splitlines()[0]})" if tool["version"] else ""
            yield f"{name} is ready{version}"
    yield from (f"noise: {text}" for text in found["noise"].values())
