"""Imports files: all of them, or nothing."""

import itertools
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from harness.config.inventory import read_inventory
from harness.config.locate import is_inventory, store_path
from harness.errors import InputError
from harness.formats.readers import open_measurements
from harness.formats.tables import TextTable
from harness.formats.tools.table import ToolTable
from harness.importing.merge import Merge
from harness.importing.request import ImportOutcome, ImportRequest
from harness.importing.staging import StagedRows, stage
from harness.store.database import Store
from harness.store.definitions import Definition, read_definitions


def import_files(files: Sequence[Path], request: ImportRequest, data: Path) -> list[ImportOutcome]:
    """`data` is a store, which is made if need be, or an inventory that names one."""
    path = store_path(data)
    benchmarks = read_inventory(data).benchmarks if is_inventory(data) else []
    planned = {benchmark.name: benchmark for benchmark in benchmarks}
    known = _stored(path) | {name: each.definition for name, each in planned.items()}
    # The system's temporary folder is often held in memory; the store's disk has to have room.
    folder = next(each for each in path.resolve().parents if each.is_dir())
    parts = _parts(files, request, known, folder)
    first = next(parts)  # so that a single bad file leaves no store behind
    merges: dict[str, Merge] = {}
    with Store(path, create=True) as store:
        store.verify()
        with store.transaction():
            for name, part in itertools.chain([first], parts):
                if name not in merges:
                    merges[name] = Merge(store, name, planned.get(name), request)
                try:
                    merges[name].add(part)
                except InputError as error:
                    if len(files) == 1 or str(part.path) in str(error):
                        raise
                    raise InputError(f"{part.path}: {error}") from error
            return [merge.finish() for merge in merges.values()]


def _stored(path: Path) -> dict[str, Definition]:
    if not path.exists():
        return {}
    with Store(path, create=True) as store:
        return read_definitions(store)


def _parts(
    files: Sequence[Path], request: ImportRequest, known: Mapping[str, Definition], folder: Path
) -> Iterator[tuple[str, StagedRows]]:
    """Each benchmark of each file. One file is held at a time."""
    own = [each for name, each in known.items() if request.benchmark in (None, name)]
    # The options of a benchmark whose imports are all forgotten have no levels.
    settled = {name.casefold() for each in own for name, levels in each.options.items() if levels}
    request = replace(request, settled=settled | {name.casefold() for name in request.conditions})
    columns = {"machine": "machine", "time_s": "time_s"} | request.columns
    machines: set[str] = set()
    for number, file in enumerate(files, 1):
        with tempfile.TemporaryFile(dir=folder) as spool:
            with open_measurements(file, columns, request.encoding, request.decimal) as table:
                parts = stage(_as_asked(table, request.benchmark), request, spool)
            machines.update(group.machine for part in parts.values() for group in part.groups)
            for old, new in request.renames.items() if number == len(files) else ():
                if new not in machines:
                    lacks = f"{file} has no" if len(files) == 1 else "no file has a"
                    raise InputError(f"--rename: {lacks} machine '{old}'")
            parts = _named(parts, file, request.benchmark, list(known))
            for part in parts.values():
                part.refuse_doubts()
            yield from parts.items()


def _as_asked(table: TextTable, benchmark: str | None) -> TextTable:
    """A file that names its benchmarks is one suite only under a name that is none of them."""
    if isinstance(table, ToolTable) and table.names_benchmarks:
        names = [result.label for result in table.results]
        return table.by_benchmark() if benchmark in (None, *names) else table
    return table


def _named(
    parts: dict[str, StagedRows], file: Path, name: str | None, known: list[str]
) -> dict[str, StagedRows]:
    """-b names the file's only benchmark, or picks one of several."""
    if not name and "" in parts:
        if len(known) != 1:
            raise InputError(f"{file} does not name its benchmark; name it with -b")
        name = known[0]
    if not name:
        return parts
    if len(parts) == 1:
        return {name: next(iter(parts.values()))}
    if name not in parts:
        raise InputError(
            f"{file} holds {', '.join(parts)}, but not '{name}'; "
            "name one of them with -b, or leave -b out to import all"
        )
    return {name: parts[name]}
