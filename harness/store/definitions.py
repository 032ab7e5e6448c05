"""The stored definition of each benchmark, and which configurations are current under it."""

import json
from dataclasses import asdict, dataclass, field

from harness.space import Space
from harness.store.database import Store
from harness.workload import Workload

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

    @property
    def space(self) -> Space | None:
        """None if the space is just the configurations seen in imported data."""
        return None if self.digest == IMPORTED else Space(self.options, self.exclude)


def read_definitions(store: Store) -> dict[str, Definition]:
    rows = store.query("SELECT name, definition FROM benchmarks ORDER BY rowid")
    return {name: Definition(**json.loads(text)) for name, text in rows}


def write_definition(store: Store, definition: Definition) -> None:
    with store.transaction() as connection:
        connection.execute(
            "INSERT INTO benchmarks VALUES (?, ?) "
            "ON CONFLICT (name) DO UPDATE SET definition = excluded.definition",
            [definition.name, json.dumps(asdict(definition))],
        )


def resolve_configurations(store: Store, benchmark: str, workload: Workload) -> None:
    """Work out what the configurations stored under other definitions are under this one."""
    with store.transaction() as connection:
        rows = connection.execute(
            "SELECT id, fingerprint, levels FROM configurations "
            "WHERE resolved_for != ?2 AND +benchmark = ?1",
            [benchmark, workload.digest],
        ).fetchall()
        for row_id, fingerprint, levels in rows:
            found = workload.recognise(json.loads(levels), fingerprint)
            connection.execute(
                "UPDATE configurations SET resolved_for = ?, current_levels = ? WHERE id = ?",
                [workload.digest, None if found is None else json.dumps(found), row_id],
            )
