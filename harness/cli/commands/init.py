"""`harness init`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.arguments import AcceptNewHostKeys
from harness.cli.output import say
from harness.cli.units import command
from harness.errors import InputError


def register(app: typer.Typer) -> None:
    app.command()(init)


def init(
    hosts: Annotated[
        list[str] | None,
        typer.Argument(metavar="[HOST]...", help="ssh aliases or user@host:port; default: here."),
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")] = Path(
        "inventory.yaml"
    ),
    slurm: Annotated[
        bool, typer.Option("--slurm", help="Ask Slurm there, and list each type of node.")
    ] = False,
    ssh_config: Annotated[
        Path | None, typer.Option("--ssh-config", help="Use this file in place of your own.")
    ] = None,
    accept_new_host_keys: AcceptNewHostKeys = False,
) -> None:
    """Write a commented inventory."""
    import json

    from harness import starter

    if output.exists():
        raise InputError(f"{output} exists and is left as it is; name another file with -o")
    hosts = list(dict.fromkeys(hosts or ()))
    ending = f"ssh_config: {json.dumps(str(ssh_config.resolve()))}\n" if ssh_config else ""
    text = starter.inventory_text(starter.host_entries(hosts)) + ending
    with output.open("x", encoding="utf-8") as file:
        file.write(text)
    try:
        entries = _inspect(output, bool(hosts), slurm, accept_new_host_keys)
    except BaseException:
        output.unlink()
        raise
    if entries:
        output.write_text(starter.inventory_text(entries) + ending, "utf-8")
    say(f"wrote {output}\nnext: `{command('check', output)}`, then `{command('run', output)}`")


def _inspect(path: Path, is_remote: bool, slurm: bool, accept_new_host_keys: bool) -> list[str]:
    """Check the hosts' names. With `slurm`, return the entries for their clusters' nodes."""
    from harness.campaign.batch import node_types
    from harness.cli.attending import Attendant
    from harness.config.inventory import read_inventory
    from harness.starter import slurm_entries

    inventory = read_inventory(path, with_benchmarks=False)
    if not slurm:
        return []
    listings: dict[str, str] = {}
    attendant = Attendant(inventory, "init", accept_new_host_keys)
    attendant.attend(
        lambda machine: lambda session: listings.update({machine.name: session.call("list_nodes")})
    )
    entries, names = [], set[str]()
    for name, state in attendant.lab.states.items():
        if state.error:
            raise type(state.error)(f"{name}: {state.error}")
        entries += slurm_entries(name if is_remote else None, node_types(listings[name]), names)
    if not entries:
        raise InputError("sinfo lists no node that you may use")
    return entries
