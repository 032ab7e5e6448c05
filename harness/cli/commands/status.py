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
    """Show detached work, and collect what is finished."""
    from harness.cli.visiting import visit

    raise typer.Exit(visit(path, machines, accept_new_host_keys, as_json, stop=False))
