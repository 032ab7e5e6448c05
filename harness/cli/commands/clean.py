"""`harness clean`."""

from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.arguments import AcceptNewHostKeys, AsJson, InventoryPath, MachineNames
from harness.text import counted

if TYPE_CHECKING:
    from harness.campaign.cleaning import Cleaned


def register(app: typer.Typer) -> None:
    app.command()(clean)


def clean(
    path: InventoryPath,
    machines: MachineNames = None,
    forget: Annotated[
        bool,
        typer.Option("--forget", help="Give up on work on machines that are no longer listed."),
    ] = False,
    accept_new_host_keys: AcceptNewHostKeys = False,
    as_json: AsJson = False,
) -> None:
    """Collect finished trials, then remove harness's files from the machines."""
    from harness.campaign.cleaning import clean
    from harness.cli.status_text import finish, print_remarks
    from harness.cli.terminal import Terminal
    from harness.config.inventory import read_inventory

    inventory = read_inventory(path, with_benchmarks=False)
    outcome = clean(inventory.select(machines, None, accept_new_host_keys), Terminal(), forget)
    finish(outcome, as_json, lambda: print_remarks((row.machine, _remark(row)) for row in outcome))


def _remark(row: "Cleaned") -> str:
    collected = f"collected {counted(row.collected, 'trial')}, then " if row.collected else ""
    removed = f"its files; others still use {row.folder}" if row.is_shared else row.folder
    return row.error or f"{collected}removed {removed}"
