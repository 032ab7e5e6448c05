"""Reads the two tables that a model learns from: run times and metrics."""

import math
from array import array
from pathlib import Path

import numpy as np
import pandas as pd

from harness.errors import InputError
from harness.formats.tables import open_table
from harness.platform.listings import filled
from models.platform import metrics

_LARGEST_METRIC = 1e30
# How R, pandas and spreadsheets write a number that is not there.
_MISSING = frozenset(("", "na", "n/a", "#n/a", "nan"))


def read_runtimes(path: Path) -> pd.DataFrame:
    """A missing time means that the program was not run there."""
    names = ["program", "platform", "seconds"]
    rows = []
    with open_table(path, names) as table:
        program, platform, seconds = map(table.column, names)
        for line, cells in table:
            if cells[seconds].lower() in _MISSING:
                continue
            time = table.number(cells[seconds], line, seconds)
            if time <= 0:
                raise table.error(line, f"seconds is {cells[seconds]}; a run time is above zero")
            labels = (filled(table, line, cells, column) for column in (program, platform))
            rows.append((*labels, time))
    if not rows:
        raise InputError(f"{path} has no run times")
    return pd.DataFrame(rows, columns=names)


def read_metrics(path: Path) -> pd.DataFrame:
    known = (*metrics.ALL, metrics.CALL_FREQUENCY)
    programs, groups, values = [], [], array("d")
    with open_table(path, ["program", *known]) as table:
        program, group = table.column("program"), table.find("group")
        columns = {name: at for name in known if (at := table.find(name)) is not None}
        for line, cells in table:
            if not any(cells):
                continue
            programs.append(filled(table, line, cells, program))
            groups.append("" if group is None else cells[group])
            for name, at in columns.items():
                missing = cells[at].lower() in _MISSING
                value = math.nan if missing else table.number(cells[at], line, at)
                if value < 0 or value > _LARGEST_METRIC:
                    raise table.error(line, f"{name} is {cells[at]}, which no function can have")
                values.append(value)
    if not programs:
        raise InputError(f"{path} has no functions")
    numbers = np.array(values).reshape(len(programs), len(columns))
    return pd.DataFrame(numbers, columns=list(columns)).assign(program=programs, group=groups)
