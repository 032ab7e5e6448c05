"""`harness stop`."""

import typer

from harness.cli.arguments import AcceptNewHostKeys, AsJson, InventoryPath, MachineNames


def register(app: typer.Typer) -> None:
    app.command()(stop)


def stop(
    path: InventoryPath,
    machines: MachineNames = None,
    accept_new_host_keys: AcceptNewHostKeys = False,
    as_json: AsJson = False,
) -> None:
    """Stop measuring, and collect the finished trials."""
    from harness.campaign.status import stop
    from harness.cli.status_text import finish
    from harness.cli.terminal import Terminal

    finish(stop(path, machines, Terminal(), accept_new_host_keys=accept_new_host_keys), as_json)
