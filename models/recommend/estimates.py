"""The best knowledge of one metric: the measured mean where there is one, else a prediction."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from models.errors import ModelError
from models.joint.model import JointModel
from models.levels import UNKNOWN, Floats
from models.measurements import clean, match_rows

Z = float(ndtri(0.95))


class Estimates:
    """A metric with a value of zero or less has no model, and is known only where measured."""

    def __init__(self, table: pd.DataFrame, space: pd.DataFrame, metric: str, seed: int) -> None:
        self.metric, self._seed, self._shift = metric, seed, 0.0
        if metric in table and len(table):
            values = pd.to_numeric(table[metric], errors="coerce")
            if -np.inf < values.min() <= 0:
                # Means and their errors move with a shift, so the positive-only cleaning serves.
                self._shift = 1 - float(values.min())
                table = table.assign(**{metric: values + self._shift})
        self.data = clean(table, space, metric)
        if not len(self.data.mean):
            raise ModelError(f"there is no successful measurement of {metric}")

    @property
    def predictable(self) -> bool:
        return not self._shift

    @cached_property
    def model(self) -> JointModel:
        if not self.predictable:
            raise ModelError(f"{self.metric} has values of zero or less, so it cannot be modelled")
        return JointModel(self.data, self._seed)

    def of(self, configurations: pd.DataFrame, machine: str) -> pd.DataFrame:
        """The metric, its `.low` and `.high`, and whether it is `.measured`; NaN if unknown."""
        code = self.data.machines.code(machine)
        rows = self.data.rows(code)
        found = match_rows(self.data.encode(configurations), self.data.codes[rows])
        measured = found != UNKNOWN
        values = np.full((len(found), 3), np.nan)
        if measured.any():
            mean = self.data.mean[rows]
            values[measured] = self._with_interval(mean, code)[found[measured]] - self._shift
        if self.predictable and len(rows) and not measured.all():
            values[~measured] = self.model.predict(configurations[~measured], machine).to_numpy()
        columns = [self.metric, f"{self.metric}.low", f"{self.metric}.high"]
        frame = pd.DataFrame(values, index=configurations.index, columns=columns)
        return frame.assign(**{f"{self.metric}.measured": measured})

    def _with_interval(self, mean: Floats, machine: int) -> Floats:
        rows = self.data.rows(machine)
        count, variance = self.data.count[rows], np.nan_to_num(self.data.variance[rows])
        freedom = count - 1
        if not self.predictable:
            margin = np.nan_to_num(stdtrit(freedom, 0.95)) * np.sqrt(variance / count)
            return np.column_stack([mean, mean - margin, mean + margin])
        if freedom.any():
            # A few repeats say little, so a row's scatter leans on that of the machine's others.
            squares = freedom * variance / mean**2
            lean = np.minimum(freedom.sum() - freedom, 6)
            others = (squares.sum() - squares) / np.maximum(freedom.sum() - freedom, 1)
            pooled = (squares + lean * np.maximum(others, 0)) / (freedom + lean)
            margin = stdtrit(freedom + lean, 0.95) * np.sqrt(pooled / count)
        else:
            margin = np.full(len(rows), Z * np.sqrt(self.model.target(machine).noise))
        return np.asarray(mean[:, None] * np.exp(margin[:, None] * [0, -1, 1]))
