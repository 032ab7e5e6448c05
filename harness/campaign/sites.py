"""Remembers where plans were started, so that an edit of the inventory cannot lose sight of one."""

import os
from dataclasses import asdict, replace
from pathlib import Path

from harness.config.inventory import Inventory
from harness.remote.machine import Machine
from harness.remote.scheduler import Scheduler
from harness.remote.slurm import Slurm
from harness.remote.transports.base import Address
from harness.store.database import Store
from harness.store.sites import Site, read_sites, write_site


def open_site(store: Store, inventory: Inventory, machine: Machine) -> None:
    paths = machine.python, machine.workdir, machine.scratch
    site = Site(
        _name(store, inventory), asdict(machine.address), *paths, machine.scheduler.is_batch
    )
    write_site(store, machine.name, site)


def moved_machines(store: Store, inventory: Inventory) -> list[Machine]:
    """The machines whose entry now leads elsewhere, as they were when their plan started."""
    sites, moved = read_sites(store), []
    for now in (machine for machine in inventory.machines if machine.name in sites):
        then = _machine(now.name, sites[now.name])
        if _place(then) != _place(now):
            moved.append(replace(then, init=now.init))
    return moved


def removed_machines(store: Store, inventory: Inventory) -> list[Machine]:
    """Those that this inventory started and no longer lists. Others may share its store."""
    return [
        _machine(name, site)
        for name, site in read_sites(store).items()
        if name not in inventory.listed and site.inventory == _name(store, inventory)
    ]


def _name(store: Store, inventory: Inventory) -> str:
    return os.path.relpath(inventory.path.resolve(), store.path.resolve().parent)


def _place(machine: Machine) -> tuple[object, ...]:
    address = machine.address
    return address.host, address.user, address.port, machine.workdir, machine.scheduler.is_batch


def _machine(name: str, site: Site) -> Machine:
    key = site.address["key"]
    address = Address(**{**site.address, "key": key and Path(key)})
    scheduler = Slurm() if site.slurm else Scheduler()
    return Machine(name, address, site.python, site.workdir, site.scratch, scheduler=scheduler)
