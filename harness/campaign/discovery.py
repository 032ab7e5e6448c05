"""`init`: writes a first inventory, and asks a cluster for its types of node."""

import json
from collections.abc import Sequence
from pathlib import Path

from harness.campaign.events import Observer
from harness.campaign.lab import Lab
from harness.campaign.supervisor import supervise
from harness.config import starter
from harness.config.inventory import Inventory, read_inventory
from harness.errors import InputError
from harness.remote.slurm import node_types


def write_inventory(
    output: Path,
    hosts: Sequence[str],
    observer: Observer,
    with_nodes: bool,
    ssh_config: Path | None,
    accept_new_host_keys: bool,
) -> None:
    if output.exists():
        raise InputError(f"{output} exists and is left as it is; name another file with -o")
    hosts = list(dict.fromkeys(hosts))
    ending = f"ssh_config: {json.dumps(str(ssh_config.resolve()))}\n" if ssh_config else ""
    text = starter.inventory_text(starter.host_entries(hosts)) + ending
    with output.open("x", encoding="utf-8") as file:
        file.write(text)
    try:
        read = read_inventory(output, with_benchmarks=False).select(
            None, None, accept_new_host_keys
        )
        entries = _node_entries(read, bool(hosts), observer) if with_nodes else []
    except BaseException:
        output.unlink()
        raise
    if entries:
        output.write_text(starter.inventory_text(entries) + ending, "utf-8")


def _node_entries(inventory: Inventory, is_remote: bool, observer: Observer) -> list[str]:
    listings: dict[str, str] = {}
    lab = Lab(inventory, "init")
    supervise(
        lab,
        observer,
        lambda machine: lambda session: listings.update({machine.name: session.call("list_nodes")}),
    )
    entries, names = [], set[str]()
    for name, state in lab.states.items():
        if state.error:
            raise type(state.error)(f"{name}: {state.error}")
        entries += starter.slurm_entries(
            name if is_remote else None, node_types(listings[name]), names
        )
    if not entries:
        raise InputError("sinfo lists no node that you may use")
    return entries
