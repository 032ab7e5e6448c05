"""A benchmark's current trials and its space, as DataFrames."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from harness.columns import FURTHER_SPECS, SPECS
from harness.space import LISTABLE, Configuration, Space
from harness.store.arrow import schema_of, to_batch
from harness.store.database import Store
from harness.store.definitions import Definition, read_definitions
from harness.store.locate import is_inventory, pick, store_path
from harness.store.table import Columns, Table, column_names
from harness.store.view import View


@dataclass(frozen=True)
class Results:
    benchmark: str
    options: list[str]
    metrics: list[str]
    trials: pd.DataFrame
    """Every current trial, with the columns of an export."""
    table: pd.DataFrame
    """The trials whose status is ok."""
    space: pd.DataFrame
    """A row per configuration; above 100,000, the measured ones and a seeded sample."""
    space_size: int
    machines: pd.DataFrame
    """The latest specs, indexed by machine."""
    sources: list[Path]
    provenance: dict[str, Any]
    """How the data was made: `command`, `params`, and the distinct `origins` of the trials."""

    @property
    def left_out(self) -> int:
        """How many trials failed or timed out."""
        return len(self.trials) - len(self.table)


def load(data: str | os.PathLike[str], benchmark: str | None = None) -> Results:
    """Read a benchmark from a store, or from the store that an inventory names."""
    path = Path(data)
    stored = _stored_definitions(path)
    if is_inventory(path) and (not stored or (benchmark and benchmark not in stored)):
        return _results(pick(_planned_definitions(path), benchmark, path), [], [])
    with Store(store_path(path)) as store:
        view = View(store, pick(stored, benchmark, path))
        origins: list[dict[str, Any]] = []
        for context in view.contexts.values():
            if context.is_current and context.provenance not in origins:
                origins.append(context.provenance)
        return _results(view.definition, Table(view), origins)


def load_planned(data: Path, benchmark: str | None) -> Results:
    """Like `load`, with the space that an inventory has now and not the one of its last run."""
    planned = _planned_definitions(data)
    if not planned or (benchmark and benchmark not in planned):
        return load(data, benchmark)
    definition = pick(planned, benchmark, data)
    results = load(data, definition.name)
    if set(results.options) != set(definition.options):
        return _results(definition, [], [])
    space = Space(definition.options, definition.exclude)
    seen = results.trials[list(space.options)].drop_duplicates().itertuples(index=False, name=None)
    return replace(results, space=space_frame(space, seen), space_size=space.size)


def benchmark_names(data: str | os.PathLike[str]) -> list[str]:
    return list(_stored_definitions(Path(data)) or _planned_definitions(Path(data)))


def space_frame(space: Space, measured: Iterable[Configuration], seed: int = 0) -> pd.DataFrame:
    if space.size <= LISTABLE:
        return _frame(list(space), list(space.options))
    known = dict.fromkeys(each for each in measured if each in space)
    unknown = [each for each in space.sample(LISTABLE, seed) if each not in known]
    return _frame(
        [*known, *unknown[: max(LISTABLE - len(known), LISTABLE // 10)]], list(space.options)
    )


def _frame(configurations: list[Configuration], options: list[str]) -> pd.DataFrame:
    index = pd.RangeIndex(len(configurations))
    return pd.DataFrame(configurations if options else None, index=index, columns=options)


def _stored_definitions(data: Path) -> dict[str, Definition]:
    path = store_path(data)
    if is_inventory(data) and not path.exists():
        return {}
    with Store(path) as store:
        return read_definitions(store)


def _planned_definitions(data: Path) -> dict[str, Definition]:
    from harness.config.inventory import read_inventory

    benchmarks = read_inventory(data, with_designs=False).benchmarks if is_inventory(data) else []
    return {benchmark.name: benchmark.definition for benchmark in benchmarks}


def _results(
    definition: Definition, batches: Iterable[Columns], origins: list[dict[str, Any]]
) -> Results:
    options, metrics = list(definition.options), definition.metrics
    schema = schema_of(column_names(options, metrics), options, metrics)
    arrow = pa.Table.from_batches([to_batch(batch, schema) for batch in batches], schema)
    trials: pd.DataFrame = arrow.to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get)
    is_ok = trials["status"] == "ok"
    table = trials if is_ok.all() else trials[is_ok].reset_index(drop=True)
    seen = list(trials[options].drop_duplicates().itertuples(index=False, name=None))
    space = definition.space
    candidates = space_frame(space, seen) if space else _frame(seen if options else [()], options)
    specs = [*SPECS, *(f"spec.{name}" for name in FURTHER_SPECS)]
    return Results(
        benchmark=definition.name,
        options=options,
        metrics=metrics,
        trials=trials,
        table=table,
        space=candidates,
        space_size=space.size if space else len(candidates),
        machines=trials.groupby("machine", sort=False)[specs].last(),
        sources=[Path(source) for source in definition.sources],
        provenance={"command": definition.command, "params": definition.params, "origins": origins},
    )
