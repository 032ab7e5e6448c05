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
    """End this store's work on the machines, and collect what is finished."""
    from harness.cli.visiting import visit

    raise typer.Exit(visit(path, machines, accept_new_host_keys, as_json, stop=True))
