"""`harness status`."""

import typer

from harness.cli.arguments import AcceptNewHostKeys, AsJson, InventoryPath, MachineNames


def register(app: typer.Typer) -> None:
    app.command()(status)


def status(
    path: InventoryPath,
    machines: MachineNames = None,
    accept_new_host_keys: AcceptNewHostKeys = False,
    as_json: AsJson = False,
) -> None:
    """Collect finished trials, and show how far each machine is."""
    from harness.campaign.status import status
    from harness.cli.status_text import finish
    from harness.cli.terminal import Terminal

    finish(status(path, machines, Terminal(), accept_new_host_keys=accept_new_host_keys), as_json)
