"""The inventory: which benchmarks to measure on which machines."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from harness.config.benchmark import Benchmark, read_benchmark
from harness.config.data import Data
from harness.config.document import Document
from harness.config.layers import Layers
from harness.config.machine import MOST_MACHINES, read_machines
from harness.config.schema import InventoryKeys
from harness.designs.base import check_size
from harness.errors import InputError
from harness.remote.machine import Machine
from harness.text import closest

Named = TypeVar("Named", Machine, Benchmark)
Names = Sequence[str] | None


@dataclass(frozen=True)
class Inventory:
    path: Path
    machines: list[Machine]
    benchmarks: list[Benchmark]
    seed: int
    store: Path
    ssh_config: Path | None
    reconnect_for_s: float
    listed: frozenset[str]
    """The names of all its machines, selected or not."""
    accept_new_host_keys: bool = False

    @property
    def warnings(self) -> list[str]:
        return [text for benchmark in self.benchmarks for text in benchmark.warnings]

    def select(
        self,
        machines: Sequence[str] | None = None,
        benchmarks: Sequence[str] | None = None,
        accept_new_host_keys: bool = False,
    ) -> "Inventory":
        return replace(
            self,
            machines=self._named("machine", self.machines, machines),
            benchmarks=self._named("benchmark", self.benchmarks, benchmarks),
            accept_new_host_keys=accept_new_host_keys,
        )

    def _named(self, kind: str, items: list[Named], wanted: Sequence[str] | None) -> list[Named]:
        if wanted is None:
            return items
        if not wanted:
            raise InputError(f"the list of {kind}s is empty; name some, or pass None for all")
        known = [item.name for item in items]
        names = _split(wanted, known)
        for name in names:
            if name not in known:
                raise InputError(f"{self.path} has no {kind} '{name}'; {closest(name, known)}")
        return [item for item in items if item.name in names]


def store_of(data: Data) -> Path:
    """The store that an inventory names. Its benchmarks' files need not exist any more."""
    document = Document(data)
    return _store(document, _keys(document, with_benchmarks=False))


def read_inventory(
    data: Data, with_benchmarks: bool = True, with_designs: bool = True, only: Names = None
) -> Inventory:
    """Without designs nothing is chosen, so a list need not exist yet nor a plan be small.

    If `only` names benchmarks that it has, the others' files need not exist, and they are left out.
    """
    document = Document(data)
    keys = _keys(document, with_benchmarks)
    for key in ("machines", "benchmarks"):
        if not getattr(keys, key):
            raise document.error((key,), "is empty; list at least one")
    if keys.defaults and keys.defaults.name:
        raise document.error(("defaults", "name"), "each machine has its own name; move it there")
    ssh_config = document.resolve(keys.ssh_config) if keys.ssh_config else None
    if ssh_config and not os.path.exists(ssh_config):
        raise document.error(("ssh_config",), f"there is no file {ssh_config}; correct the path")
    machines = _machines(document, keys)
    benchmarks = (
        _benchmarks(document, keys, list(machines), with_designs, only) if with_benchmarks else []
    )
    store = _store(document, keys)
    return Inventory(
        path=document.path,
        machines=list(machines.values()),
        benchmarks=benchmarks,
        seed=keys.seed,
        store=store,
        ssh_config=ssh_config,
        reconnect_for_s=keys.reconnect_for,
        listed=frozenset(machines),
    )


def _keys(document: Document, with_benchmarks: bool) -> InventoryKeys:
    """A mistake among the benchmarks must not keep anyone from the machines or the store."""
    data = document.data
    if not with_benchmarks and isinstance(data, dict) and data.get("benchmarks"):
        data = {**data, "benchmarks": ["unread"]}
    return document.validate(InventoryKeys, data)


def readable_benchmarks(data: Data) -> list[Benchmark]:
    """Without designs. One that has a mistake, or whose files are gone, is left out."""
    document = Document(data)
    keys, found = _keys(document, True), []
    machines, store = list(_machines(document, keys)), _store(document, keys)
    for index, entry in enumerate(keys.benchmarks):
        with suppress(InputError):
            layers = Layers(document, ("benchmarks", index), entry, store)
            found.append(read_benchmark(layers, keys, machines, False))
    return found


def _store(document: Document, keys: InventoryKeys) -> Path:
    if not document.is_file:
        if not keys.store:
            raise document.error(("store",), "is missing; a mapping must name its store")
        return document.resolve(keys.store)
    if keys.store:
        return document.path.parent / os.path.expanduser(keys.store)
    return document.path.with_suffix(".db")


def _machines(document: Document, keys: InventoryKeys) -> dict[str, Machine]:
    machines: dict[str, Machine] = {}
    for index, entry in enumerate(keys.machines):
        place = ("machines", index)
        for machine in read_machines(document, place, entry, keys.defaults):
            if machines.setdefault(machine.name, machine) is not machine:
                raise document.error(place, f"'{machine.name}' is repeated; give each a 'name:'")
        if len(machines) > MOST_MACHINES:
            raise document.error(place, f"over {MOST_MACHINES:,} machines; split the inventory")
    return machines


def _entries(document: Document, keys: InventoryKeys, only: Names) -> Sequence[int]:
    """The positions of the wanted benchmarks. If one is not found, all, so that errors are told."""
    names: dict[int, str | None] = {}
    for index, entry in enumerate(keys.benchmarks if only else ()):
        with suppress(InputError):
            layers = Layers(document, ("benchmarks", index), entry, _store(document, keys))
            names[index] = layers.keys.name
    if only and (wanted := set(_split(only, names.values()))) <= set(names.values()):
        return [index for index, name in names.items() if name in wanted]
    return range(len(keys.benchmarks))


def _split(wanted: Sequence[str], known: Collection[str | None]) -> list[str]:
    wanted = [wanted] if isinstance(wanted, str) else wanted
    return [name for text in wanted for name in ([text] if text in known else text.split(","))]


def _benchmarks(
    document: Document, keys: InventoryKeys, machines: list[str], with_designs: bool, only: Names
) -> list[Benchmark]:
    benchmarks: dict[str, Benchmark] = {}
    for index in _entries(document, keys, only):
        place = ("benchmarks", index)
        layers = Layers(document, place, keys.benchmarks[index], _store(document, keys))
        benchmark = read_benchmark(layers, keys, machines, with_designs)
        if benchmarks.setdefault(benchmark.name, benchmark) is not benchmark:
            raise document.error(place, f"'{benchmark.name}' is repeated; give each a 'name:'")
        try:
            check_size(sum(len(b.configurations) * b.repeats.max for b in benchmarks.values()))
        except InputError as error:
            raise document.error(place, str(error)) from error
    return list(benchmarks.values())
