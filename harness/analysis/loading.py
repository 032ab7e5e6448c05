"""Loads the trials for a question, and says if the inventory has changed since they were run."""

from collections.abc import Sequence
from dataclasses import replace

from harness.analysis.results import Results, load, load_planned, planned_definitions
from harness.benchmark.columns import MEASUREMENTS
from harness.config.locate import Data, is_inventory, label, store_path
from harness.errors import InputError
from harness.store.database import Store
from harness.store.definitions import IMPORTED, Definition, read_definitions
from harness.text import command, some

_SHAPING = ("digest", "options", "exclude", "constraints", "conditions", "metric_rules")


def load_for_answering(data: Data, benchmark: str | None) -> tuple[Results, list[str]]:
    """The space of the last run, with the objective that an inventory has now. Also warnings."""
    return load_each_for_answering(data, [benchmark])[0]


def load_each_for_answering(
    data: Data, benchmarks: Sequence[str | None]
) -> list[tuple[Results, list[str]]]:
    """Reading an inventory hashes all its files, so that is done once."""
    loaded = [load(data, name) for name in benchmarks]
    try:
        planned = planned_definitions(data)
    except InputError:
        # Stored trials give answers where the repository or the benchmark's files are gone.
        planned = {}
    return [_held_against(data, each, planned.get(each.benchmark)) for each in loaded]


def _held_against(
    data: Data, results: Results, planned: Definition | None
) -> tuple[Results, list[str]]:
    stored = results.definition
    if not stored or not planned or results.is_imported:
        return results, []
    if planned.objective.metric in (*MEASUREMENTS, *results.metrics):
        results = replace(results, objective=planned.objective)
    is_same = all(getattr(stored, part) == getattr(planned, part) for part in _SHAPING)
    return results, [] if is_same else [_out_of_date(data, stored, planned)]


def load_for_comparing(data: Data, benchmark: str | None) -> tuple[Results, list[str]]:
    """With the space and the revisions that an inventory has now. Also warnings."""
    if not is_inventory(data) or not store_path(data).exists():
        return load(data, benchmark), []
    try:
        results = load_planned(data, benchmark)
    except InputError:
        return load(data, benchmark), []
    with Store(store_path(data)) as store:
        stored, planned = read_definitions(store).get(results.benchmark), results.definition
    if not stored or not planned or stored.digest in (IMPORTED, planned.digest):
        return results, []
    return results, [_out_of_date(data, stored, planned, " or --measure")]


def _out_of_date(data: Data, stored: Definition, planned: Definition, other: str = "") -> str:
    moved = [name for name, held in planned.files.items() if stored.files.get(name, held) != held]
    return (
        f"{some(moved, prose=True) or label(data)} changed after these trials were measured, "
        f"so they may be out of date; `{command('run', label(data))}`{other} brings them up to date"
    )
