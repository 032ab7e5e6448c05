"""A benchmark's current trials and its space, as DataFrames."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from harness.analysis.numeric import with_numbers
from harness.analysis.searches import read_searches
from harness.benchmark.columns import SPEC_COLUMNS, Columns, column_types
from harness.benchmark.metric import Metric
from harness.benchmark.objective import Objective
from harness.benchmark.space_frame import configuration_frame, configurations_in, space_frame
from harness.config.locate import Data, is_inventory, pick, store_path
from harness.designs.search.result import Search
from harness.formats.arrow import schema_of, to_batch
from harness.store.database import open_verified
from harness.store.definitions import IMPORTED, Definition, read_definitions
from harness.store.table import TrialTable
from harness.store.view import View
from harness.text import brief, counted, some

if TYPE_CHECKING:
    from models.lab.grid import Surroundings

COMMIT_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_SHORT_HASH = 10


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
    conditions: list[str] = field(default_factory=list)
    """Those of the options that are given and never chosen, such as `input`."""
    objective: Objective = field(default_factory=Objective)
    definition: Definition | None = field(default=None, repr=False)
    searches: dict[str, Search] = field(default_factory=dict, repr=False)
    """What the optimize design has found, by machine."""
    maximized: frozenset[str] = frozenset()
    """The metrics of which more is better."""
    lab: "Surroundings | None" = field(default=None, repr=False)
    """The other benchmarks, for a question that may draw on them."""
    metric: Metric | None = field(default=None, repr=False)
    """That of the objective."""
    lacking: int = 0
    """How many trials are taken as failed because they lack a limit's metric."""

    def __repr__(self) -> str:
        sizes = counted(len(self.trials), "trial"), counted(len(self.machines), "machine")
        title = f"{self.benchmark}: {' on '.join(sizes)}, {len(self.table):,} of them ok"
        names = {"options": self.options, "metrics": ["time_s", *self.metrics]}
        lines = [f"{kind}: {some(own, 8)}" for kind, own in names.items() if own]
        return brief(title, [*lines, "DataFrames: .trials, .table, .space and .machines"])

    @property
    def left_out(self) -> int:
        """How many trials failed or timed out."""
        return len(self.trials) - len(self.table)

    @property
    def is_imported(self) -> bool:
        """Whether no benchmark file defines it, so that harness cannot measure more."""
        return self.definition is not None and self.definition.digest == IMPORTED

    @property
    def is_from_bisect(self) -> "pd.Series[bool]":
        """For each trial, whether its revision is a commit that the benchmark does not list."""
        if not self.definition or self.is_imported or "revision" not in self.conditions:
            return pd.Series(False, index=self.trials.index)
        revisions = self.trials["revision"]
        unlisted = set(revisions.unique()) - set(self.definition.options["revision"])
        return revisions.isin([each for each in unlisted if COMMIT_HASH.fullmatch(str(each))])

    @property
    def commits(self) -> dict[str, str]:
        """The level of `revision` that has the trials of each commit."""
        if "revision" not in self.options or "trial.commit" not in self.trials:
            return {}
        known = self.trials.dropna(subset="trial.commit")
        return dict(zip(known["trial.commit"], known["revision"], strict=True))

    def revisions_named(self, settings: Iterable[str]) -> list[str]:
        """The levels of the measured commits that `revision=HASH` may stand for."""
        starts = tuple(e.removeprefix("revision=") for e in settings if e.startswith("revision="))
        if not starts or "revision" not in self.options:
            return []
        stored = {each: each for each in self.trials["revision"].unique()} | self.commits
        return [level for name, level in stored.items() if name.startswith(starts)]

    def without_bisect(self) -> "Results":
        """What answers about the space rest on: `bisect` measures outside it."""
        if not (is_outside := self.is_from_bisect).any():
            return self
        trials = self.trials[~is_outside].reset_index(drop=True)
        return replace(
            self,
            trials=trials,
            table=trials[trials["status"] == "ok"].reset_index(drop=True),
            machines=self.machines[self.machines.index.isin(trials["machine"])],
        )


def load(data: Data, benchmark: str | None = None, numeric: bool = False) -> Results:
    """Read a benchmark from a store, or from the store that an inventory names.

    Levels are text. With `numeric`, those of an option are numbers if they all are different ones.
    """
    if (path := store_path(data)).exists() or not is_inventory(data):
        with open_verified(path) as store:
            stored = read_definitions(store)
            if not is_inventory(data) or (stored and (not benchmark or benchmark in stored)):
                view = View(store, pick(stored, benchmark, data))
                return _as_defined(view.definition, view, numeric)
    return _as_defined(pick(_planned_definitions(data), benchmark, data), None, numeric)


def benchmark_names(data: Data) -> list[str]:
    path = store_path(data)
    if is_inventory(data) and not path.exists():
        return list(_planned_definitions(data))
    with open_verified(path) as store:
        return list(read_definitions(store) or _planned_definitions(data))


def warned_trials(trials: pd.DataFrame) -> list[str]:
    """A warning if some of these trials have one, since an answer from them may be wrong."""
    texts = trials["trial.warning"].dropna() if "trial.warning" in trials else pd.Series()
    if not len(texts := texts[texts != ""]):
        return []
    commonest = str(texts.mode().iloc[0]).partition("\n")[0]
    return [f"this rests on {counted(len(texts), 'trial')} with a warning, such as: {commonest}"]


def _trials(definition: Definition, batches: Iterable[Columns]) -> pd.DataFrame:
    options, metrics = list(definition.options), definition.metrics
    schema = schema_of(column_types(options, metrics))
    arrow = pa.Table.from_batches([to_batch(batch, schema) for batch in batches], schema)
    trials: pd.DataFrame = arrow.to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get)
    return trials


def _planned_definitions(data: Data) -> dict[str, Definition]:
    if not is_inventory(data):
        return {}
    from harness.config.inventory import read_inventory

    benchmarks = read_inventory(data, with_designs=False).benchmarks
    return {benchmark.name: benchmark.definition for benchmark in benchmarks}


def _as_defined(definition: Definition, view: View | None, numeric: bool) -> Results:
    metrics = definition.metric_records({})
    results = read_results(definition, view, definition.objective, metrics, (), numeric)
    for frame in results.trials, results.table, results.space:
        # So that `models.fit` knows them without being told.
        frame.attrs["conditions"] = results.conditions
    return results


def read_results(
    definition: Definition,
    view: View | None,
    objective: Objective,
    metrics: Mapping[str, Metric],
    required: Collection[str],
    numeric: bool = False,
) -> Results:
    """Without a view, nothing is measured yet. `TrialTable` explains `required`."""
    options, space = list(definition.options), definition.space
    batches = TrialTable(view, required=required) if view else None
    trials = _trials(definition, batches or [])
    seen = configurations_in(trials, options)
    candidates = space_frame(space, seen) if space else configuration_frame(seen, options)
    if numeric:
        trials, candidates = with_numbers(definition.options, trials, candidates)
    is_ok = trials["status"] == "ok"
    table = trials if is_ok.all() else trials[is_ok].reset_index(drop=True)
    origins: list[dict[str, Any]] = []
    for context in view.contexts.values() if view else ():
        if context.is_current and context.provenance not in origins:
            origins.append(context.provenance)
    specs = list(SPEC_COLUMNS)
    return Results(
        benchmark=definition.name,
        options=options,
        metrics=definition.metrics,
        trials=trials,
        table=table,
        space=candidates,
        space_size=space.size if space else len(candidates),
        machines=trials.groupby("machine", sort=False)[specs].last(),
        sources=[Path(source) for source in definition.sources],
        provenance={"command": definition.command, "params": definition.params, "origins": origins},
        conditions=definition.conditions,
        objective=objective,
        lacking=batches.lacking if batches else 0,
        maximized=frozenset(name for name, each in metrics.items() if each.maximize),
        metric=metrics.get(objective.metric),
        searches=read_searches(view) if view else {},
        definition=definition,
    )


def short(revision: str) -> str:
    return revision[:_SHORT_HASH] if COMMIT_HASH.fullmatch(revision) else revision
