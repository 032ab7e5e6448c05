"""`harness init`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.arguments import AcceptNewHostKeys
from harness.cli.output import say
from harness.text import command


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
    from harness.campaign.discovery import write_inventory
    from harness.cli.terminal import Terminal

    write_inventory(output, hosts or [], Terminal(), slurm, ssh_config, accept_new_host_keys)
    say(f"wrote {output}\nnext: `{command('check', output)}`, then `{command('run', output)}`")
