"""Machines against benchmarks: how each does in each case, as measured or as predicted."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.store.definitions import Definition
from models.conditions import Case
from models.lab.case_levels import Cell
from models.lab.grid import OTHER_BENCHMARKS, Grid, Grounds

PREDICTED = OTHER_BENCHMARKS
PARTLY = "partly measured"
"""The basis of a cell with fewer configurations than another machine has measured."""
_COLUMNS = ["benchmark", "given", "machine", "basis", "value", "low", "high", "relative"]


@dataclass(frozen=True)
class LabTable:
    cells: pd.DataFrame
    """A row for each case on each machine. `relative` is `value` over the best measured.

    `basis` is "measured", "other benchmarks", "unknown", or why its trials give no value. Only
    predictions have a `low` and a `high`.
    """
    rests_on: list[Grounds]
    """For each machine that has a predicted cell."""


def lab_table(grid: Grid, shown: Sequence[Definition], maximize: bool) -> LabTable:
    """Of a benchmark with revisions, it has the newest that is measured."""
    seen = {(cell.benchmark, dict(cell.case.levels).get("revision")) for cell in grid.levels}
    newest: dict[str, str | None] = {each.name: None for each in shown}
    for each in (each for each in shown if "revision" in each.conditions):
        known = [name for name in each.options["revision"] if (each.name, name) in seen]
        newest[each.name] = known[-1] if known else None
    cases = dict.fromkeys(
        (cell.benchmark, cell.case.levels)
        for cell in grid.levels
        if cell.benchmark in newest
        and dict(cell.case.levels).get("revision") == newest[cell.benchmark]
    )
    rows, predicted = [], {name: list[Cell]() for name in grid.machines}
    for benchmark, levels in cases:
        cells = [Cell(benchmark, Case(machine, levels)) for machine in grid.machines]
        measured = [grid.levels[cell].value for cell in cells if cell in grid.levels]
        most = max(grid.levels[cell].configurations for cell in cells if cell in grid.levels)
        best = max(measured) if maximize else min(measured)
        for cell in cells:
            basis, value, margin = grid.barred.get(cell, "unknown"), np.nan, np.nan
            if cell in grid.levels:
                own = grid.levels[cell]
                basis, value = "measured" if own.configurations == most else PARTLY, own.value
            elif grid.links(cell):
                level = grid.forecast(cell)
                basis, value, margin = OTHER_BENCHMARKS, level.value, level.margin
                predicted[cell.case.machine].append(cell)
            ends = np.exp(value + np.array([0, -margin, margin, -best]))
            rows.append([benchmark, cell.case.given, cell.case.machine, basis, *ends])
    grounds = [grid.grounds(cells, _error(grid, cells)) for cells in predicted.values() if cells]
    return LabTable(pd.DataFrame(rows, columns=_COLUMNS), grounds)


def _error(grid: Grid, cells: Collection[Cell]) -> float:
    return float(np.mean([grid.forecast(cell).error for cell in cells]))
