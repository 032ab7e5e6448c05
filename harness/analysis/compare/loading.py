"""Loads the trials to compare, with the revisions and the objective that an inventory has now."""

from harness.analysis.results import Results, load, load_planned
from harness.config.locate import Data, is_inventory, label, store_path
from harness.errors import InputError
from harness.store.database import Store
from harness.store.definitions import IMPORTED, read_definitions
from harness.text import command, some


def load_for_comparing(data: Data, benchmark: str | None) -> tuple[Results, list[str]]:
    """Also gives a warning if the trials are of something else than the inventory says."""
    if not is_inventory(data) or not store_path(data).exists():
        return load(data, benchmark), []
    try:
        results = load_planned(data, benchmark)
    except InputError:
        # Stored trials can be compared where the repository or the benchmark's files are gone.
        return load(data, benchmark), []
    with Store(store_path(data)) as store:
        stored, planned = read_definitions(store).get(results.benchmark), results.definition
    if not stored or not planned or stored.digest in (IMPORTED, planned.digest):
        return results, []
    moved = [name for name, held in planned.files.items() if stored.files.get(name, held) != held]
    return results, [
        f"{some(moved, prose=True) or label(data)} changed after these trials were measured, "
        f"so they may be out of date; `{command('run', label(data))}` or --measure "
        "brings them up to date"
    ]
