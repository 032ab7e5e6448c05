"""A case that a machine never ran: the lab gives its level, and the joint model its shape."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from models.accuracy import GOOD_ENOUGH, SMALL_SAMPLE, Accuracy
from models.arrays import UNKNOWN, Codes, Floats
from models.conditions import Case, Folded
from models.errors import Doubt
from models.joint.algebra import add_diagonal
from models.joint.kernel import locate
from models.joint.model import JointModel
from models.lab.case_levels import Cell, cell_levels
from models.lab.grid import Grid, Grounds, Surroundings
from models.measurements import Measurements
from models.threads import one_thread

_ITSELF = "this benchmark"
_REFERENCE = 40
_MOST_ANCHORS = 300
_MOST_ALIKE = 4
_BATCH = 1000
# A level that no replay has checked may be off by more than the model says.
_CAUTION = 3.0
_MEAN_MISS = 0.47  # over half of the 90% interval, for Student's t with few degrees of freedom

_Given = tuple[tuple[str, str], ...]


class Borrowed:
    """Without a lab around it, a benchmark's own cases are the lab."""

    def __init__(
        self,
        data: Measurements,
        folded: Folded,
        joint: Callable[[], JointModel],
        lab: Surroundings | None,
        seed: int,
    ) -> None:
        """`data` takes the cases for machines."""
        self._data, self._folded, self._joint = data, folded, joint
        self._lab, self._seed = lab, seed
        self.has_shape = any(len(option) > 1 for option in data.options)
        self._measured = [folded.cases[name] for name in data.machines.texts]
        self._named: dict[str, Case] = {}
        self._offsets: dict[_Given, float] = {}
        self._pulls: dict[Case, float] = {}

    def is_lacking(self, case: Case) -> bool:
        """Whether only others have tried it. One that has only failed may well not run there."""
        return case.name not in self._folded.cases and case.levels in self._alike

    def telling(self, cases: Sequence[Case], count: int) -> list[Case]:
        return [cell.case for cell in self._grid.telling(list(map(self._cell, cases)), count)]

    def covers(self, case: Case) -> bool:
        if not self.is_lacking(case):
            return False
        if not (self._lab or self._folded.conditions) or not self._data.evidence.is_positive:
            return False
        self._named[case.name] = case
        return bool(self._anchors(case.levels)) and self._grid.links(self._cell(case))

    def cases(self, machine: str) -> list[Case]:
        return list(filter(self.covers, (Case(machine, given) for given in self._alike)))

    def grounds(self, cases: Sequence[Case]) -> Grounds:
        error = float(np.mean([self._error(case) for case in cases]))
        return self._grid.grounds(list(map(self._cell, cases)), error)

    def predict(self, case: Case, asked: pd.DataFrame, with_ends: bool) -> Floats:
        level, places = self._grid.forecast(self._cell(case)), locate(self._data, asked)
        mean = level.value + self._offset(case.levels) + self._shape(case.levels, places)
        if not with_ends:
            return np.exp(mean)[:, None]
        margin = np.hypot(level.margin, self._shape_margin(places))
        return np.exp(np.column_stack([mean, mean - margin, mean + margin]))

    def correction(self, case: Case, asked: pd.DataFrame) -> Floats:
        """A factor on the joint model's predictions, where the case has only a few trials.

        The level that other benchmarks expect counts as one more measurement, of the average
        configuration. So it has less say with each trial.
        """
        code = self._data.machines.code(case.name)
        is_few = len(self._data.rows(code)) < SMALL_SAMPLE
        if not (self._lab and is_few and self._data.evidence.is_positive):
            return np.ones(len(asked))
        if case not in self._pulls:
            self._pulls[case] = self._pull(case, code)
        if not self._pulls[case]:
            return np.ones(len(asked))
        return np.exp(self._pulls[case] * self._with_level(code, locate(self._data, asked)))

    def scatter(self, case: Case) -> float:
        """The most that the `margin` of a case's one trial can be, or NaN. Noise is part of it."""
        is_lab = (self._lab or self._folded.conditions) and self._data.evidence.is_positive
        return self._grid.scatter(self._cell(case)) if is_lab and not self.has_shape else np.nan

    def covariance(self, configurations: pd.DataFrame, name: str) -> Floats:
        """How the errors of a short list of predictions go together."""
        shared = self._grid.forecast(self._cell(self._named[name])).margin ** 2
        if not self.has_shape:
            return np.full((len(configurations),) * 2, shared)
        places, target = locate(self._data, configurations), self._joint().target(UNKNOWN)
        link = self._with_level(UNKNOWN, places)
        with one_thread():
            own = target.covariance(places, places) - link - link[:, None] + self._level_variance
        own = target.widened(add_diagonal(own, target.noise), places)
        return np.asarray(shared + target.reach**2 * own)

    def accuracy(self, machine: object, target: float = GOOD_ENOUGH) -> Accuracy:
        name, left = str(machine), len(self._folded.space)
        error, more = self._error(self._named[name]), min(SMALL_SAMPLE, left)
        if error <= target:
            return Accuracy(name, error, np.nan, 0, left, 0, "nothing", 0)
        return Accuracy(name, error, np.nan, 0, left, 0, "configurations", more)

    def doubts(self, machine: object) -> list[Doubt]:
        return self.accuracy(machine).doubts

    def explain(self, machine: object) -> str:
        grounds = self.grounds([self._named[str(machine)]])
        shape = " Its options are taken to act as on the others." if self.has_shape else ""
        return f"{machine} has no trial. Its level rests on {grounds}.{shape}"

    @cached_property
    def _grid(self) -> Grid:
        if self._lab:
            return self._lab.grid(self._data.metric)
        cases = [self._measured[code] for code in self._data.machine]
        return Grid(
            cell_levels(_ITSELF, cases, self._data.codes.tolist(), self._data.mean), self._seed
        )

    def _cell(self, case: Case) -> Cell:
        return Cell(self._lab.benchmark if self._lab else _ITSELF, case)

    @cached_property
    def _alike(self) -> dict[_Given, list[int]]:
        """The codes of the measured cases under each level of the conditions, the fullest first."""
        found: dict[_Given, list[int]] = {}
        for code in np.argsort(-np.bincount(self._data.machine), kind="stable").tolist():
            found.setdefault(self._measured[code].levels, []).append(code)
        return found

    def _anchors(self, given: _Given) -> dict[int, float]:
        """The lab's level for each of those."""
        cells = {code: self._cell(self._measured[code]) for code in self._alike[given]}
        levels = self._grid.levels
        return {code: levels[cell].value for code, cell in cells.items() if cell in levels}

    def _shape(self, given: _Given, places: Floats) -> Floats:
        """What the options do, but for a constant. An input changes that more than a machine."""
        if not self.has_shape:
            return np.zeros(len(places))
        codes = self._alike[given][:_MOST_ALIKE] if len(self._alike) > 1 else [UNKNOWN]
        targets = [self._joint().target(code) for code in codes]
        weights = [len(target.rows) + 1 for target in targets]
        with one_thread():
            means = [target.mean(places) for target in targets]
        return np.asarray(np.average(means, axis=0, weights=weights))

    def _offset(self, given: _Given) -> float:
        """That constant: with it, a measured case's level and the shape give its measurements."""
        if given not in self._offsets:
            data, levels = self._data, self._anchors(given)
            rows = _some(np.concatenate(list(map(data.rows, levels))), _MOST_ANCHORS)
            left = np.log(data.mean[rows]) - [levels[code] for code in data.machine[rows]]
            shape = self._shape(given, data.codes[rows].astype(float))
            self._offsets[given] = float((left - shape).mean())
        return self._offsets[given]

    @cached_property
    def _reference(self) -> Floats:
        """Configurations whose mean stands for a level."""
        codes = np.random.default_rng(self._seed).permutation(self._data.codes)
        return codes[:_REFERENCE].astype(float)

    def _with_level(self, code: int, places: Floats) -> Floats:
        """The covariance of each of these with the case's level."""
        target, batches = self._joint().target(code), range(_BATCH, len(places), _BATCH)
        with one_thread():
            parts = [target.covariance(each, self._reference) for each in np.split(places, batches)]
        return np.asarray(np.concatenate(parts).mean(axis=1))

    @cached_property
    def _level_variance(self) -> float:
        return float(self._with_level(UNKNOWN, self._reference).mean())

    def _shape_spread(self, places: Floats) -> Floats:
        """How far a new machine's configurations may be off, once its level is known."""
        target = self._joint().target(UNKNOWN)
        with one_thread():
            variance = target.predict(places)[1]
        variance += self._level_variance - 2 * self._with_level(UNKNOWN, places)
        return np.asarray(target.widening(places) * np.sqrt(np.maximum(variance, 0) + target.noise))

    def _shape_margin(self, places: Floats) -> Floats:
        if not self.has_shape:
            return np.zeros(len(places))
        return self._joint().target(UNKNOWN).reach * self._shape_spread(places)

    @cached_property
    def _shape_error(self) -> float:
        if not self.has_shape:
            return 0.0
        spreads = self._shape_spread(_some(self._data.space, _MOST_ANCHORS).astype(float))
        # The misses of a machine without rows are those of the lab's typical one.
        return float(spreads.mean() * self._joint().target(UNKNOWN).reach * _MEAN_MISS)

    def _error(self, case: Case) -> float:
        return float(np.hypot(self._grid.forecast(self._cell(case)).error, self._shape_error))

    def _pull(self, case: Case, code: int) -> float:
        """By how much the lab's level exceeds the case's own, over the variance of that."""
        cell = self._cell(case)
        if cell not in self._grid.levels or not self._grid.has_others(cell):
            return 0.0
        level, variance = self._grid.apart_from(cell)
        if np.isnan(level):
            return 0.0
        level += self._offset(case.levels) + self._shape(case.levels, self._reference).mean()
        with one_thread():
            own = self._joint().target(code).mean(self._reference).mean()
        doubt = self._with_level(code, self._reference).mean()
        return float((level - own) / (doubt + _CAUTION * variance))


def _some(rows: Codes, most: int) -> Codes:
    return rows[:: len(rows) // most + 1]
