"""Remembers where plans were started, so that an edit of the inventory cannot lose sight of one."""

import json
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from harness.config.inventory import Inventory
from harness.config.machine import Machine
from harness.config.schema import Slurm
from harness.store.database import Store
from harness.transports import Address

_PREFIX = "site:"


def open_site(store: Store, inventory: Inventory, machine: Machine) -> None:
    """`init` and `env` are left out, since they may hold secrets."""
    site = {
        "inventory": _name(store, inventory),
        "address": asdict(machine.address),
        "python": machine.python,
        "workdir": machine.workdir,
        "scratch": machine.scratch,
        "slurm": machine.slurm is not None,
    }
    with store.transaction() as connection:
        values = [_PREFIX + machine.name, json.dumps(site, default=str)]
        connection.execute("REPLACE INTO meta VALUES (?, ?)", values)


def close_site(store: Store, machine: str) -> None:
    """Nothing runs there, and all is collected."""
    if store.query("SELECT 1 FROM meta WHERE key = ?", [_PREFIX + machine]):
        with store.transaction() as connection:
            connection.execute("DELETE FROM meta WHERE key = ?", [_PREFIX + machine])


def moved_machines(store: Store, inventory: Inventory) -> list[Machine]:
    """The machines whose entry now leads elsewhere, as they were when their plan started."""
    sites, moved = _open_sites(store), []
    for now in (machine for machine in inventory.machines if machine.name in sites):
        then = _machine(now.name, sites[now.name])
        if _place(then) != _place(now):
            moved.append(replace(then, init=now.init))
    return moved


def removed_machines(store: Store, inventory: Inventory) -> list[Machine]:
    """Those that this inventory started and no longer lists. Others may share its store."""
    return [
        _machine(name, site)
        for name, site in _open_sites(store).items()
        if name not in inventory.listed and site["inventory"] == _name(store, inventory)
    ]


def _open_sites(store: Store) -> dict[str, dict[str, Any]]:
    rows = store.query("SELECT key, value FROM meta WHERE key GLOB ?", [_PREFIX + "*"])
    return {key.removeprefix(_PREFIX): json.loads(value) for key, value in rows}


def _name(store: Store, inventory: Inventory) -> str:
    return os.path.relpath(inventory.path.resolve(), store.path.resolve().parent)


def _place(machine: Machine) -> tuple[object, ...]:
    address = machine.address
    return address.host, address.user, address.port, machine.workdir, machine.slurm is None


def _machine(name: str, site: dict[str, Any]) -> Machine:
    key = site["address"]["key"]
    return Machine(
        name=name,
        address=Address(**{**site["address"], "key": key and Path(key)}),
        python=site["python"],
        workdir=site["workdir"],
        scratch=site["scratch"],
        cpus=[],
        init=None,
        env={},
        slurm=Slurm() if site["slurm"] else None,
    )
