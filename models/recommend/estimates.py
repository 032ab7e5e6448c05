"""The best knowledge of one metric: the measured mean where there is one, else a prediction."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from models.arrays import UNKNOWN, Codes, Floats
from models.conditions import Folded
from models.errors import ModelError
from models.joint.cases import CaseModel
from models.joint.kernel import locate
from models.joint.matching import Hasher
from models.joint.model import JointModel
from models.joint.response import Response
from models.joint.sums import CostSum, cost_sum
from models.levels import Levels
from models.measurements import Measurements, clean

Flags = NDArray[np.bool_]
_FEW = 20


class Estimates:
    """Configurations include their conditions. A case that a machine lacks is unknown there."""

    def __init__(
        self,
        table: pd.DataFrame,
        space: pd.DataFrame,
        metric: str,
        seed: int,
        *,
        conditions: Sequence[str] = (),
        least: Callable[[pd.DataFrame, str], Floats] | None = None,
        may_add_up: bool = False,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        """`least` gives values below which no prediction may lie.

        With `may_add_up`, a sum of costs predicts in the model's place if the costs add up.
        """
        self._may_add_up = may_add_up
        self._sums: dict[str, CostSum | None] = {}
        self.metric, self._seed, self._least, self._progress = metric, seed, least, progress
        self._table, self._space, self._conditions = table, space, list(conditions)
        self.data = clean(table, space, metric)
        if not len(self.data.mean):
            raise ModelError(f"there is no successful measurement of {metric}")
        self.machines = self.data.machines.texts
        self.is_log = bool(self.data.is_one_sided and self.data.mean[0] > 0)
        self._is_count = not self.is_log and not (self.data.mean % 1).any()
        self._latest: tuple[pd.DataFrame, Codes] | None = None
        self._responses: dict[str, Response] = {}

    @cached_property
    def cases(self) -> CaseModel:
        """The model, to be asked about machines."""
        folded = Folded(self._table, self._space, self._conditions)
        data = clean(folded.table, folded.space, self.metric) if self._conditions else self.data
        return CaseModel(folded, JointModel(data, self._seed, self._progress))

    @property
    def model(self) -> JointModel:
        """The same, to be asked about the names of cases. Without conditions those are machines."""
        return self.cases.joint

    def response(self, machine: str) -> Response:
        if machine not in self._responses:
            code = self.data.machine_code(machine)
            self._responses[machine] = (
                _AcrossCases(self.data, code, lambda: self.cases, self._conditions)
                if self._conditions
                else Response(self.data, code, lambda: self.model)
            )
        return self._responses[machine]

    def tried(self, machine: str) -> pd.DataFrame:
        """The configurations that the machine has measured."""
        return self.data.decode(self.response(machine).codes)

    def values(self, configurations: pd.DataFrame, machine: str) -> tuple[Floats, Codes]:
        """Each value, or NaN if it is unknown, and the number of trials behind it."""
        values, repeats = np.full(len(configurations), np.nan), np.zeros(len(configurations), int)
        if self.data.machines.code(machine) == UNKNOWN:
            return values, repeats
        response = self.response(machine)
        found = response.find(self._encode(configurations))
        measured = found != UNKNOWN
        values[measured] = response.mean[found[measured]]
        repeats[measured] = response.count[found[measured]]
        for name, rows in self._by_case(configurations, machine, ~measured):
            asked = configurations.iloc[rows]
            fit = self._sum(name)
            predicted = fit.values(self._places(asked)) if fit else self.model.values(asked, name)
            values[rows] = self._possible(predicted[:, None], asked, machine)[:, 0]
        return values, repeats

    def of(self, configurations: pd.DataFrame, machine: str) -> pd.DataFrame:
        """The metric, its `.low` and `.high`, and whether it is `.measured`; NaN if unknown."""
        values, repeats = self.intervals(configurations, machine)
        return pd.DataFrame(
            dict(zip(self.columns, [*values.T, repeats > 0], strict=True)), configurations.index
        )

    @property
    def columns(self) -> list[str]:
        return [self.metric + part for part in ("", ".low", ".high", ".measured")]

    def intervals(self, configurations: pd.DataFrame, machine: str) -> tuple[Floats, Codes]:
        """Like `values`, with a column each for the value and the ends of its interval."""
        values, repeats = (
            np.full((len(configurations), 3), np.nan),
            np.zeros(len(configurations), int),
        )
        if self.data.machines.code(machine) != UNKNOWN:
            response = self.response(machine)
            found = response.find(self._encode(configurations))
            if (measured := found != UNKNOWN).any():
                values[measured] = self._with_interval(response, found[measured])
                repeats[measured] = response.count[found[measured]]
            for name, rows in self._by_case(configurations, machine, ~measured):
                asked = configurations.iloc[rows]
                if fit := self._sum(name):
                    predicted = fit.intervals(self._places(asked))
                else:
                    predicted = self.model.predict(asked, name).to_numpy()
                values[rows] = self._possible(predicted, asked, machine)
        return values, repeats

    def score(self, values: Floats) -> Floats:
        """For each row of values by case, a number that rises with their overall value."""
        return np.asarray((np.log(values) if self.is_log else values).mean(axis=1))

    def overall(
        self, value: Floats, low: Floats, high: Floats, measured: Flags
    ) -> tuple[Floats, Floats, Floats, Flags]:
        """From a column for each case, the geometric mean; the plain one if values reach zero."""
        if value.shape[1] == 1:
            return value[:, 0], low[:, 0], high[:, 0], measured[:, 0]
        middle, *ends = np.log([value, low, high]) if self.is_log else (value, low, high)
        found = [middle.mean(axis=1)]
        for sign, end in zip((-1, 1), ends, strict=True):
            # Noise averages out over the cases, but the errors of predictions go together.
            margins = np.abs(end - middle) / value.shape[1]
            noise, error = np.linalg.norm(margins * measured, axis=1), (margins * ~measured).sum(1)
            found.append(found[0] + sign * np.hypot(noise, error))
        value, low, high = np.exp(found) if self.is_log else found
        return value, low, high, np.asarray(measured.all(axis=1))

    def covariance(self, configurations: pd.DataFrame, machine: str, cases: int) -> Floats:
        """How the errors of some choices go together. Each is listed under that many cases."""
        parts = self._by_case(configurations, machine, np.ones(len(configurations), dtype=bool))
        total = sum(self.model.covariance(configurations.iloc[rows], name) for name, rows in parts)
        return np.asarray(total / cases)

    def _sum(self, case: str) -> CostSum | None:
        if self._may_add_up and case not in self._sums:
            self._sums[case] = cost_sum(self.model, case)
        return self._sums.get(case)

    def _places(self, configurations: pd.DataFrame) -> Codes:
        """A level that the model has not heard of counts as its nearest."""
        sizes = np.array([len(option) for option in self.model.data.options])
        return np.clip(locate(self.model.data, configurations).round(), 0, sizes - 1).astype(
            np.intp
        )

    def _encode(self, configurations: pd.DataFrame) -> Codes:
        """Each machine is asked about the same large frame, and then about a few of its rows."""
        options = self.data.options
        if 0 < len(configurations) <= _FEW and list(configurations) == [o.name for o in options]:
            rows = configurations.to_numpy(dtype=object)
            return np.array([list(map(Levels.code, options, row)) for row in rows], dtype=np.intp)
        if self._latest and self._latest[0] is configurations:
            return self._latest[1]
        self._latest = configurations, self.data.encode(configurations)
        return self._latest[1]

    def _by_case(
        self, configurations: pd.DataFrame, machine: str, wanted: Flags
    ) -> Iterator[tuple[str, Codes]]:
        """The name of each case that the model has, with the positions of its wanted rows."""
        if wanted.any():
            for case, rows in self.cases.folded.split(configurations, machine):
                if wanted[rows].any() and self.model.data.machines.code(case.name) != UNKNOWN:
                    yield case.name, rows[wanted[rows]]

    def _possible(self, predicted: Floats, configurations: pd.DataFrame, machine: str) -> Floats:
        if self._is_count:
            # Or a limit such as `faults = 0` would be met by no prediction.
            predicted = predicted.round()
        if self._least is None:
            return predicted
        return np.asarray(np.fmax(predicted, self._least(configurations, machine)[:, None]))

    def _with_interval(self, response: Response, rows: Codes) -> Floats:
        variance, freedom = (each[rows] for each in response.noise)
        margins = response.back((stdtrit(freedom, 0.95) * np.sqrt(variance))[:, None] * [0, -1, 1])
        mean = response.mean[rows, None]
        if self.is_log:
            return np.asarray(mean * margins)
        return np.asarray(np.maximum(mean + margins, 0 if self.data.mean.min() >= 0 else -np.inf))


class _AcrossCases(Response):
    """A machine's response under all conditions. The model takes each case for a machine."""

    def __init__(
        self,
        data: Measurements,
        machine: int,
        model: Callable[[], CaseModel],
        conditions: Sequence[str],
    ) -> None:
        super().__init__(data, machine, lambda: model().joint)
        self._data, self._cases, self._case_hasher = data, model, Hasher(data.options)
        self._given = [at for at, option in enumerate(data.options) if option.name in conditions]

    def covers(self, codes: Codes) -> Flags:
        asked, own = (self._case_hasher(each, self._given) for each in (codes, self.codes))
        return np.isin(asked, own)

    def _split(self, codes: Codes) -> Iterator[tuple[int, Codes]]:
        model, machine = self._cases(), self._data.machines.texts[self._machine]
        keys = self._case_hasher(codes, self._given)
        for key in np.unique(keys[self.covers(codes)]):
            rows = np.flatnonzero(keys == key)
            given = ((self._data.options[at], codes[rows[0], at]) for at in self._given)
            case = model.folded.case(machine, {each.name: each.texts[code] for each, code in given})
            yield model.joint.data.machine_code(case.name), rows

    def _places(self, codes: Codes) -> Floats:
        return np.delete(codes, self._given, axis=1).astype(float)
