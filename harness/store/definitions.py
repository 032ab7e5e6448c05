"""The stored definition of each benchmark, and which configurations are current under it."""

import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from harness.benchmark.objective import Objective
from harness.benchmark.recipe import Recipe
from harness.benchmark.space import Configuration, Space
from harness.benchmark.workload import Workload
from harness.store.database import Store
from harness.store.decisions import read_decision

IMPORTED = "imported"
"""The digest of a benchmark that has only been imported."""


@dataclass(frozen=True)
class Definition:
    name: str
    digest: str
    options: dict[str, list[str]]
    metrics: list[str]
    exclude: list[dict[str, list[str]]] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    command: str = ""
    params: dict[str, str] = field(default_factory=dict)
    parts: dict[str, str] = field(default_factory=dict)
    metric_rules: dict[str, str] = field(default_factory=dict)
    """A hash of how each metric is read. A value that was read otherwise is another quantity."""
    conditions: list[str] = field(default_factory=list)
    """The options that are given and never chosen. The last level of `revision` is the newest."""
    objective: Objective = field(default_factory=Objective)
    constraints: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    """A short hash of each file, input and revision, to tell users which one changed."""
    recipe: Recipe | None = None

    @property
    def space(self) -> Space | None:
        """None if the space is just the configurations seen in imported data."""
        return (
            None if self.digest == IMPORTED else Space(self.options, self.exclude, self.constraints)
        )


def read_definitions(store: Store) -> dict[str, Definition]:
    rows = store.query("SELECT name, definition FROM benchmarks ORDER BY rowid")
    return {name: store.record(_definition, text) for name, text in rows}


def _definition(**fields: Any) -> Definition:
    fields["objective"] = Objective(**fields.get("objective", {}))
    fields["recipe"] = Recipe(**fields["recipe"]) if fields.get("recipe") else None
    return Definition(**fields)


def write_definition(store: Store, definition: Definition) -> None:
    with store.transaction() as connection:
        connection.execute(
            "INSERT INTO benchmarks VALUES (?, ?) "
            "ON CONFLICT (name) DO UPDATE SET definition = excluded.definition",
            [definition.name, json.dumps(asdict(definition))],
        )


def as_stored(store: Store, benchmark: str, workload: Workload) -> Workload:
    first = read_decision(store, ["layout", benchmark, workload.parts["files"]])
    is_in_folders = any(file.is_in_folder for file in workload.files)
    is_moved = is_in_folders and first not in (None, workload.layout)
    return replace(workload, is_rearranged=True) if is_moved else workload


def recognise_configurations(
    store: Store, benchmark: str, workload: Workload
) -> dict[int, Configuration | None]:
    """What the configurations stored under other definitions are under this one, by id."""
    rows = store.query(
        "SELECT id, fingerprint, levels FROM configurations "
        "WHERE resolved_for != ?2 AND +benchmark = ?1",
        [benchmark, workload.digest],
    )
    return {key: workload.recognise(json.loads(levels), work) for key, work, levels in rows}


def resolve_configurations(store: Store, benchmark: str, workload: Workload) -> None:
    with store.transaction():
        for key, found in recognise_configurations(store, benchmark, workload).items():
            set_current_levels(store, key, workload.digest, found)


def set_current_levels(store: Store, key: int, digest: str, levels: Configuration | None) -> None:
    """What a stored configuration is under the definition with that digest, if anything."""
    store.query(
        "UPDATE configurations SET resolved_for = ?, current_levels = ? WHERE id = ?",
        [digest, None if levels is None else json.dumps(levels), key],
    )
