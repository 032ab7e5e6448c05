"""All the benchmarks of a store, as one grid of machines against cases."""

from collections.abc import Collection, Iterable

import numpy as np

from harness.store.definitions import Definition
from harness.store.trials import read_trials
from harness.store.units import mixed_units
from harness.store.view import View
from models.conditions import Case
from models.lab.case_levels import Cell, Level, cell_levels
from models.lab.grid import Grid


def read_grid(
    views: Iterable[View],
    metric: str,
    asking: Definition,
    seed: int,
    outdated: Collection[tuple[str, str]],
) -> Grid:
    """Of the benchmarks in which the metric has the direction that it has in the `asking` one.

    `outdated` has benchmarks and machines whose trials tell nothing of the machine as it is now.
    """
    levels, barred = dict[Cell, Level](), dict[Cell, str]()
    for view in views:
        definition = view.definition
        is_alike = _direction(definition, metric) == _direction(asking, metric)
        if not is_alike or metric in mixed_units(view):
            continue
        trials, names = read_trials(view, metric), list(definition.options)
        given = [(name, names.index(name)) for name in definition.conditions]
        free = [at for at, name in enumerate(names) if name not in definition.conditions]
        cases = [
            Case(machine, tuple((name, own[at]) for name, at in given))
            for machine, own in trials.cells
        ]
        means = trials.evidence(metric).mean
        is_old = np.array([(definition.name, each.machine) in outdated for each in cases], bool)
        kept = np.flatnonzero(~np.isnan(means) & ~is_old)
        choices = [[trials.cells[row][1][at] for at in free] for row in kept]
        levels |= cell_levels(definition.name, [cases[row] for row in kept], choices, means[kept])
        ran = {cases[row] for row in np.unique(trials.cell[trials.is_ok])}
        for case in set(cases).difference(cases[row] for row in kept):
            why = "outdated" if (definition.name, case.machine) in outdated else "no value"
            barred[Cell(definition.name, case)] = why if case in ran else "failed"
    return Grid(levels, seed, barred=barred)


def _direction(definition: Definition, metric: str) -> bool | None:
    """None if the benchmark lacks the metric."""
    record = definition.metric_records({}).get(metric)
    return record.maximize if record else None
