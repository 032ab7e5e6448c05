"""Imports one file: all of it, or nothing."""

import tempfile
from pathlib import Path

from harness.config.benchmark import Benchmark
from harness.config.inventory import read_inventory
from harness.config.locate import is_inventory, store_path
from harness.errors import InputError
from harness.formats.readers import open_measurements
from harness.importing.merge import Merge
from harness.importing.request import ImportOutcome, ImportRequest
from harness.importing.staging import StagedRows, stage
from harness.store.database import Store
from harness.store.definitions import read_definitions


def import_file(request: ImportRequest, data: Path) -> list[ImportOutcome]:
    """`data` is a store, which is made if need be, or an inventory that names one."""
    path = store_path(data)
    is_new = not path.exists()
    benchmarks = read_inventory(data).benchmarks if is_inventory(data) else []
    planned = {benchmark.name: benchmark for benchmark in benchmarks}
    expected = [*({"machine": "machine", "time_s": "time_s"} | request.columns).values()]
    # The system's temporary folder is often held in memory; the store's disk has to have room.
    folder = next(each for each in path.resolve().parents if each.is_dir())
    with tempfile.TemporaryFile(dir=folder) as spool:
        with open_measurements(request.file, expected, request.encoding, request.decimal) as table:
            parts = stage(table, request, spool)
        _check_renames(request, parts)
        parts = _named(
            parts, request, [] if is_new or request.benchmark else _stored_names(path), planned
        )
        with Store(path, create=True) as store:
            store.verify()
            with store.transaction():
                return [
                    Merge(store, name, part, planned.get(name), request).run()
                    for name, part in parts.items()
                ]


def _stored_names(path: Path) -> list[str]:
    with Store(path, create=True) as store:
        store.verify()
        return list(read_definitions(store))


def _named(
    parts: dict[str, StagedRows],
    request: ImportRequest,
    stored: list[str],
    planned: dict[str, Benchmark],
) -> dict[str, StagedRows]:
    """-b names the file's only benchmark, or picks one of several."""
    name = request.benchmark
    if not name and "" in parts:
        if len(known := {*stored, *planned}) != 1:
            raise InputError(f"{request.file} does not name its benchmark; name it with -b")
        name = known.pop()
    if not name:
        return parts
    if len(parts) == 1:
        return {name: next(iter(parts.values()))}
    if name not in parts:
        raise InputError(
            f"{request.file} holds {', '.join(parts)}, but not '{name}'; "
            "name one of them with -b, or leave -b out to import all"
        )
    return {name: parts[name]}


def _check_renames(request: ImportRequest, parts: dict[str, StagedRows]) -> None:
    machines = {group.machine for part in parts.values() for group in part.groups}
    for old, new in request.renames.items():
        if new not in machines:
            raise InputError(f"--rename: {request.file} has no machine '{old}'")
