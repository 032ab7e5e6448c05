"""Machines side by side: which pairs to look at, and the configurations that they share."""

from collections.abc import Iterable
from itertools import permutations

import numpy as np

from models.arrays import UNKNOWN, Codes, Floats, as_list, row_ids
from models.designs import sample_count
from models.errors import ModelError
from models.levels import as_text
from models.measurements import Measurements

Pairs = Iterable[tuple[object, object]]
Size = int | str

ALL = "all"


class Panel:
    """Measurements, with one number for a configuration on whatever machine."""

    def __init__(self, data: Measurements) -> None:
        if not len(data.mean):
            raise ModelError(f"there is no successful measurement of {data.metric} to evaluate")
        self.data = data
        self.names = data.machines.texts
        self.configuration: Codes = np.unique(row_ids(data.codes), return_inverse=True)[1]
        self.size = int(self.configuration.max()) + 1
        self._starts = np.searchsorted(data.machine, np.arange(len(self.names) + 1))

    def rows(self, machine: int) -> Codes:
        return np.arange(self._starts[machine], self._starts[machine + 1])

    def on(self, machine: int, rows: Codes) -> Codes:
        """The machine's rows for the same configurations; UNKNOWN where it has none."""
        start, stop = self._starts[machine : machine + 2]
        wanted = self.configuration[rows]
        found = np.searchsorted(self.configuration[start : stop - 1], wanted) + start
        return np.where(self.configuration[found] == wanted, found, UNKNOWN)

    def shared(self, source: int, target: int) -> tuple[Floats, Floats]:
        """Both machines' values for the configurations that both have, in the source's order."""
        ours = self.rows(source)
        theirs = self.on(target, ours)
        x, y = self.data.mean[ours[theirs != UNKNOWN]], self.data.mean[theirs[theirs != UNKNOWN]]
        order = np.argsort(x, kind="stable")
        return x[order], y[order]

    def machines(self, names: Iterable[object] | None) -> list[int]:
        if names is None:
            return list(range(len(self.names)))
        return list(dict.fromkeys(map(self.data.machine_code, as_list(names))))

    def pairs(self, names: Pairs | None) -> list[tuple[int, int]]:
        """The named pairs, or every ordered pair of different machines."""
        if names is None:
            return list(permutations(range(len(self.names)), 2))
        pairs = list(names)
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
            raise ModelError("pairs must be a list of (source, target)")
        code = self.data.machine_code
        return list(dict.fromkeys((code(source), code(target)) for source, target in pairs))

    def count(self, size: Size) -> int | None:
        """The number of configurations that 30 or 3N stands for; None for `all`."""
        text = as_text(size).strip()
        if text.lower() == ALL:
            return None
        try:
            return sample_count(text, map(len, self.data.options))
        except ModelError:
            raise ModelError(
                f"{text!r} is not a sample size; give a number such as 30, a multiple of the "
                f"number of features such as 3N, or {ALL}"
            ) from None
