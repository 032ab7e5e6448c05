"""`harness check`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.arguments import (
    AcceptNewHostKeys,
    AsJson,
    BenchmarkNames,
    InventoryPath,
    MachineNames,
)

if TYPE_CHECKING:
    from harness.campaign.checking import Checked


def register(app: typer.Typer) -> None:
    app.command()(check)


def check(
    path: InventoryPath,
    machines: MachineNames = None,
    benchmarks: BenchmarkNames = None,
    try_: Annotated[
        bool,
        typer.Option("--try", help="Run one configuration, and show each step and its output."),
    ] = False,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="OPTION=LEVEL", help="The level to try. Repeatable."),
    ] = None,
    accept_new_host_keys: AcceptNewHostKeys = False,
    as_json: AsJson = False,
) -> None:
    """Connect, and show specs, tools and sources of noise. Stores nothing."""
    from harness.campaign.checking import check
    from harness.cli.specs import print_specs
    from harness.cli.status_text import finish, print_remarks
    from harness.cli.terminal import Terminal
    from harness.config.inventory import read_inventory

    def print_findings() -> None:
        print_specs({row.machine: row.specs for row in outcome if row.specs})
        print_remarks((row.machine, text) for row in outcome for text in _remarks(row))

    is_try = try_ or bool(settings)
    inventory = read_inventory(path, with_designs=not is_try, only=benchmarks)
    inventory = inventory.select(machines, benchmarks, accept_new_host_keys)
    if is_try:
        from harness.campaign.trying import try_one
        from harness.cli.try_text import print_tried

        tried = try_one(inventory, settings or [], Terminal())
        finish(tried, as_json, lambda: print_tried(tried))
    outcome = check(inventory, Terminal())
    finish(outcome, as_json, print_findings)


def _remarks(found: "Checked") -> Iterator[str]:
    if found.error:
        yield found.error
    elif not found.specs:
        yield "Slurm would accept its job. The node's specs, tools and noise are known after a run"
    elif not found.noise:
        yield "no source of noise found"
    for name, tool in found.tools.items():
        if tool["missing"]:
            yield f"{name} would be skipped: it needs {', '.join(tool['missing'])}"
        else:
            version = f" ({tool['version'].splitlines()[0]})" if tool["version"] else ""
            yield f"{name} is ready{version}"
    yield from (f"noise: {text}" for text in found.noise.values())
