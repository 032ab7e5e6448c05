"""The stored definition of each benchmark."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from harness.benchmark.metric import Metric, metrics_of
from harness.benchmark.objective import Objective
from harness.benchmark.recipe import Recipe
from harness.benchmark.space import Space
from harness.store.database import Store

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
    better: dict[str, str] = field(default_factory=dict)
    """`higher` or `lower`, for the metrics whose direction is stated."""
    exact: list[str] = field(default_factory=list)
    """The metrics that are stated to have no noise."""
    revision_dates: dict[str, dict[str, str]] = field(default_factory=dict)
    """Every imported revision, oldest first, with when it was `committed` and first `measured`."""
    commits: dict[str, dict[str, str]] = field(default_factory=dict)
    """The `commit`, `date` and `subject` of each listed revision."""

    def metric_records(self, given: Mapping[str, bool]) -> dict[str, Metric]:
        """All that the benchmark has, by name. `given` says of some whether higher is better."""
        return metrics_of(self.metrics, self.objective, given, self.better, self.exact)

    @property
    def space(self) -> Space | None:
        """None if the space is just the configurations seen in imported data."""
        return (
            None if self.digest == IMPORTED else Space(self.options, self.exclude, self.constraints)
        )


def read_definitions(store: Store) -> dict[str, Definition]:
    rows = store.query("SELECT name, definition FROM benchmarks ORDER BY rowid")
    return {name: store.record(decode_definition, text) for name, text in rows}


def decode_definition(**fields: Any) -> Definition:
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
