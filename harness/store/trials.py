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
    """The arrays have an entry for each trial, oldest first."""

    specs: dict[str, dict[str, Any]]
    """By machine."""
    cells: list[tuple[str, Configuration]]
    """Each machine and configuration that has a trial."""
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
    def machine(self) -> Codes:
        """For each cell, its machine's position in `specs`."""
        codes = {name: code for code, name in enumerate(self.specs)}
        return np.array([codes[name] for name, _ in self.cells], dtype=np.intp)

    def told(self, metric: str) -> Flags:
        """The trials that have the metric or have failed. `evidence` has these."""
        return np.where(self.is_ok, np.isfinite(self.values[metric]), ~self.is_cut_short)

    def evidence(self, metric: str) -> Evidence:
        kept, value = self.told(metric), np.where(self.is_ok, self.values[metric], np.nan)
        trials = Observations(self.cell[kept], value[kept], self.run[kept], self.is_disturbed[kept])
        return Evidence(trials, self.machine)


def read_trials(view: View, *fields: str, required: Collection[str] = ()) -> StoredTrials:
    """`fields` are metrics, or numeric fields such as `repeat`.

    A trial that sought one of the `required` metrics, and found none, has failed.
    """
    definition, fields = view.definition, tuple(dict.fromkeys([*fields, *required]))
    own = [name for name in fields if name in definition.metrics]
    stored = [name for name in fields if name not in own] + (["metrics"] if own else [])
    codes: dict[Configuration, int] = {}
    code_of = {key: codes.setdefault(each, len(codes)) for key, each in view.configurations.items()}
    specs: dict[str, dict[str, Any]] = {}
    runs: dict[str, int] = {}
    layout = [(name, "i8") for name in ("id", "cell", "run")] + [("flags", "u1"), ("cut", "?")]
    parts = [np.zeros(0, [*layout, ("values", "f8", (len(fields),))])]
    for context, batch in view.scan("flags", "origin", "run", "is_cut_short", *stored):
        specs.setdefault(context.machine, {}).update(context.specs)
        parts.append(part := np.zeros(len(batch["id"]), parts[0].dtype))
        part["id"], part["flags"] = batch["id"], batch["flags"]
        part["cell"] = list(map(code_of.__getitem__, batch["configuration"]))
        part["cell"] += list(specs).index(context.machine) * len(codes)
        if any(batch["is_cut_short"]):
            part["cut"] = list(map(bool, batch["is_cut_short"]))
        names = view.run_names(batch)
        run_of = {name: runs.setdefault(name, len(runs)) for name in set(names)}
        part["run"] = list(map(run_of.__getitem__, names))
        metrics, outdated = (
            parse_metrics(batch) if own else [],
            context.outdated_metrics(definition),
        )
        for name, column in zip(fields, part["values"].T, strict=True):
            found = [each.get(name) for each in metrics] if name in own else batch[name]
            column[:] = np.nan if name in outdated else found
            if name in required and name in context.metrics_sought(definition):
                part["flags"][np.isnan(column)] |= NOT_OK
    rows = np.concatenate(parts)
    rows = rows[np.argsort(rows["id"], kind="stable")]
    keys, cell = np.unique(rows["cell"], return_inverse=True)
    machines, levels, flags = list(specs), list(codes), rows["flags"]
    return StoredTrials(
        specs=specs,
        cells=[(machines[key // len(codes)], levels[key % len(codes)]) for key in keys.tolist()],
        id=rows["id"],
        cell=cell,
        run=rows["run"],
        is_ok=flags & NOT_OK == 0,
        is_cut_short=rows["cut"],
        is_disturbed=flags & DISTURBED > 0,
        has_remark=flags & (NOT_OK | WARNED) > 0,
        values=dict(zip(fields, rows["values"].T, strict=True)),
    )
