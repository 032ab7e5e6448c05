"""The current trials as arrays of numbers, for those who need few columns of many trials."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from harness.benchmark.space import Configuration
from harness.store.table import parse_metrics
from harness.store.view import DISTURBED, NOT_OK, WARNED, View
from models.arrays import Codes, Flags, Floats
from models.evidence import Evidence, Observations


@dataclass(frozen=True)
class StoredTrials:
    """The arrays from `id` on have an entry for each trial, oldest first."""

    specs: dict[str, dict[str, Any]]
    """By machine."""
    configurations: list[Configuration]
    machine: Codes
    """For each cell, its machine's position in `specs`."""
    configuration: Codes
    """The same in `configurations`. A cell is a machine and a configuration that has a trial."""
    id: Codes
    cell: Codes
    run: Codes
    is_ok: Flags
    is_cut_short: Flags
    is_disturbed: Flags
    has_remark: Flags
    """Whether it has an error or a warning."""
    values: dict[str, Floats]
    """NaN where there is none. One that timed out has the time that it had reached."""

    @cached_property
    def cells(self) -> list[tuple[str, Configuration]]:
        names, pairs = list(self.specs), zip(self.machine, self.configuration, strict=True)
        return [(names[machine], self.configurations[at]) for machine, at in pairs]

    def told(self, metric: str) -> Flags:
        """The trials that have the metric or have failed. `evidence` has these."""
        return np.where(self.is_ok, np.isfinite(self.values[metric]), ~self.is_cut_short)

    def reached(self, metric: str) -> Floats:
        """For each cell, the most that a trial had reached when it was cut short, or 0."""
        most = np.zeros(len(self.cells))
        np.fmax.at(most, self.cell[self.is_cut_short], self.values[metric][self.is_cut_short])
        return most

    def evidence(self, metric: str) -> Evidence:
        kept, value = self.told(metric), np.where(self.is_ok, self.values[metric], np.nan)
        trials = Observations(self.cell, value, self.run, self.is_disturbed)
        return Evidence(trials if kept.all() else trials.only(kept), self.machine)


def read_trials(view: View, *fields: str, required: Collection[str] = ()) -> StoredTrials:
    """`fields` are metrics, or numeric fields such as `repeat`.

    A trial that sought one of the `required` metrics, and found none, has failed.
    """
    definition, fields = view.definition, tuple(dict.fromkeys([*fields, *required]))
    own = [name for name in fields if name in definition.metrics]
    stored = [name for name in fields if name not in own] + (["metrics"] if own else [])
    codes: dict[Configuration, int] = {}
    known = view.configurations
    code_of = np.zeros(max(known, default=0) + 1, dtype=np.intp)
    code_of[list(known)] = [codes.setdefault(each, len(codes)) for each in known.values()]
    specs: dict[str, dict[str, Any]] = {}
    runs: dict[str, int] = {}
    kinds = {"id": np.intp, "cell": np.intp, "run": np.intp, "flags": np.uint8, "cut": np.bool_}
    size, filled = view.count_all(), 0
    # Pages of zeros take no memory until they are written, so former trials cost none.
    rows: dict[str, Any] = {name: np.zeros(size, kind) for name, kind in kinds.items()}
    values = {name: np.zeros(size) for name in fields}
    for context, batch in view.scan("flags", "origin", "run", "is_cut_short", *stored):
        specs.setdefault(context.machine, {}).update(context.specs)
        part = slice(filled, filled := filled + len(batch["id"]))
        rows["id"][part], rows["flags"][part] = batch["id"], batch["flags"]
        rows["cell"][part] = code_of.take(batch["configuration"])
        rows["cell"][part] += list(specs).index(context.machine) * len(codes)
        if any(batch["is_cut_short"]):
            rows["cut"][part] = list(map(bool, batch["is_cut_short"]))
        is_one_run = not any(batch["run"]) and len(set(batch["origin"])) == 1
        names = [view.runs[batch["origin"][0]]] if is_one_run else view.run_names(batch)
        rows["run"][part] = [runs.setdefault(name, len(runs)) for name in names]
        metrics, outdated = (
            parse_metrics(batch) if own else [],
            context.outdated_metrics(definition),
        )
        for name, column in values.items():
            found = [each.get(name) for each in metrics] if name in own else batch[name]
            column[part] = np.nan if name in outdated else found
            if name in required and name in context.metrics_sought(definition):
                rows["flags"][part][np.isnan(column[part])] |= NOT_OK
    order = np.argsort(rows["id"][:filled], kind="stable")
    for columns in rows, values:
        for name in columns:
            columns[name] = columns[name][order]
    keys, flags = np.unique(rows["cell"]), rows["flags"]
    return StoredTrials(
        specs=specs,
        configurations=list(codes),
        machine=keys // max(len(codes), 1),
        configuration=keys % max(len(codes), 1),
        id=rows["id"],
        cell=np.searchsorted(keys, rows["cell"]),
        run=rows["run"],
        is_ok=flags & NOT_OK == 0,
        is_cut_short=rows["cut"],
        is_disturbed=flags & DISTURBED > 0,
        has_remark=flags & (NOT_OK | WARNED) > 0,
        values=values,
    )
