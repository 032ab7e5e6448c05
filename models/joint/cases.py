"""The one estimate of a metric: the measured value where there is one, and else a prediction."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from models.accuracy import GOOD_ENOUGH, Accuracy, assess, worst
from models.arrays import UNKNOWN, Codes, Flags, Floats
from models.conditions import Case, Folded, conditions_of
from models.errors import Doubt, MeasureMore, ModelError, listing
from models.failures.risks import Risks
from models.joint.borrowed import Borrowed
from models.joint.kernel import locate
from models.joint.matching import Hasher
from models.joint.model import JointModel
from models.joint.response import Response
from models.joint.sums import CostSum, cost_sum
from models.lab.grid import NORMAL_REACH, Grounds, Surroundings
from models.levels import Levels, as_text
from models.measurements import Measurements, clean, unmeasured_machine
from models.progress import Progress
from models.spaces import MOST_LISTED

_FEW = 20
_ROWS_AT_ONCE = 10_000


class _Method(Protocol):
    """It is asked about the names of cases."""

    def accuracy(self, machine: object, target: float = GOOD_ENOUGH) -> Accuracy: ...

    def doubts(self, machine: object) -> list[Doubt]: ...

    def explain(self, machine: object) -> str: ...


class CaseModel:
    """Configurations include their conditions. A case that a machine lacks comes from the lab.

    Nothing is fitted until it is needed.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        space: pd.DataFrame,
        conditions: Sequence[str] | None = None,
        *,
        metric: str = "time_s",
        seed: int = 0,
        source: object = None,
        risks: Risks | None = None,
        is_huge: bool = False,
        progress: Progress | None = None,
        lab: Surroundings | None = None,
    ) -> None:
        """`is_huge` says that `space` is only a sample of the configurations."""
        self.metric, self.conditions = metric, conditions_of(table, space, conditions)
        self._table, self._space, self._source = table, space, source
        self._seed, self._risks, self._progress = seed, risks, progress
        self._lab = lab
        self._is_huge = is_huge or len(space) >= MOST_LISTED
        self._sums: dict[Case, CostSum | None] = {}
        self._responses: dict[str, Response] = {}
        self._latest: tuple[pd.DataFrame, Codes] | None = None

    @cached_property
    def data(self) -> Measurements:
        """It takes the conditions for options."""
        return clean(self._table, self._space, self.metric)

    @cached_property
    def folded(self) -> Folded:
        return Folded(self._table, self._space, self.conditions)

    @cached_property
    def by_case(self) -> Measurements:
        """It takes the cases for machines."""
        if not self.conditions:
            return self.data
        return clean(self.folded.table, self.folded.space, self.metric)

    @cached_property
    def joint(self) -> JointModel:
        return JointModel(self.by_case, self._seed, self._progress)

    @cached_property
    def borrowed(self) -> Borrowed:
        return Borrowed(self.by_case, self.folded, lambda: self.joint, self._lab, self._seed)

    @cached_property
    def machines(self) -> list[str]:
        """Those with a measurement, and then those of which the lab can tell."""
        measured = self.data.machines.texts
        others = sorted(set(self._lab.machines if self._lab else ()).difference(measured))
        return [*measured, *(name for name in others if self.borrowed.cases(name))]

    def is_borrowed(self, case: Case) -> bool:
        """Whether the machine never ran the case, and what it did in others tells of it."""
        return self.borrowed.covers(case)

    def grounds(self, configurations: pd.DataFrame, machine: str) -> Grounds | None:
        """None unless some of these are in a borrowed case."""
        cases = (case for case, _ in self.folded.split(configurations, machine))
        found = list(filter(self.is_borrowed, cases))
        return self.borrowed.grounds(found) if found else None

    def are_borrowed(self, configurations: pd.DataFrame, machine: str) -> Flags:
        found = np.zeros(len(configurations), dtype=bool)
        for case, rows in self.folded.split(configurations, machine):
            found[rows] = self.is_borrowed(case)
        return found

    @property
    def left_out(self) -> int:
        """How many rows of the table were failed trials, or had no value."""
        return self.by_case.left_out

    def require_data(self) -> None:
        if not len(self.data.mean):
            problem = f"there is no successful measurement of {self.metric} to learn from"
            raise ModelError(problem, "`harness suggest` says what to measure first")

    def fit(self) -> None:
        _ = self.joint

    def cases(self, machine: object) -> list[Case]:
        """Those of the machine that have a measurement, or else the borrowed. There must be one."""
        measured = self.by_case.machines
        if found := [x for x in self.folded.on(machine) if measured.code(x.name) != UNKNOWN]:
            return found
        if found := list(filter(self.is_borrowed, self.borrowed.cases(as_text(machine)))):
            return found
        machines = list(dict.fromkeys(self.folded.cases[name].machine for name in measured.texts))
        may_borrow = self.data.evidence.is_positive and not self.folded.on(machine)
        if self._lab and as_text(machine) in self._lab.machines and may_borrow:
            problem = (
                f"there is no measurement of {self.metric} on {as_text(machine)!r}, and no "
                f"benchmark links it to {listing(machines)}, which ran {self._lab.benchmark}"
            )
            raise ModelError(problem, MeasureMore(min(10, len(self._space)), as_text(machine)))
        raise unmeasured_machine(self.metric, machine, machines)

    def model_of(self, case: Case) -> _Method:
        """Raises ModelError if the case cannot be predicted."""
        if self.is_borrowed(case):
            return self.borrowed
        if self.by_case.machines.code(case.name) == UNKNOWN:
            problem = f"there is no measurement of {self.metric} on {case.name}"
            raise ModelError(problem, MeasureMore(10, case.name))
        return self.joint if self.borrowed.has_shape else _Settled(self)

    def predict(self, configurations: pd.DataFrame, machine: object) -> pd.DataFrame:
        """`predicted`, and its 90% interval `low` to `high`, on the same index."""
        values, _ = self.estimate(configurations.copy(), self.cases(machine)[0].machine)
        return pd.DataFrame(values, configurations.index, ["predicted", "low", "high"])

    def estimate(
        self, configurations: pd.DataFrame, machine: str, with_ends: bool = True
    ) -> tuple[Floats, Codes]:
        """Columns of values and of their intervals' ends, and each row's cell in `data`.

        Where nothing is known these are NaN, and UNKNOWN. The ends take far more work.
        """
        values = np.full((len(configurations), 3 if with_ends else 1), np.nan)
        cells = np.full(len(values), UNKNOWN)
        if self.data.machines.code(machine) != UNKNOWN:
            response = self.response(machine)
            found = response.find(self._encode(configurations))
            own = np.flatnonzero(found != UNKNOWN)
            cells[own] = response.rows[found[own]]
            evidence = self.data.evidence
            if not with_ends or not len(own):
                values[own] = evidence.mean[cells[own], None]
            elif response.has_repeats:
                values[own] = np.transpose(evidence.intervals(cells[own]))
            else:
                margin = self._unrepeated(configurations.iloc[own], machine)
                values[own] = np.transpose(evidence.intervals(cells[own], margin))
        for case, rows in self._known(configurations, machine, cells == UNKNOWN):
            for batch in np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE)):
                asked = configurations.iloc[batch]
                predicted = self._predicted(case, asked, with_ends)
                values[batch] = self._possible(predicted, asked, machine)
        return values, cells

    def accuracies(self, machine: object, target: float = GOOD_ENOUGH) -> dict[Case, Accuracy]:
        return {case: self.accuracy_of(case, target) for case in self.cases(machine)}

    def accuracy_of(self, case: Case, target: float = GOOD_ENOUGH) -> Accuracy:
        method = self.model_of(case)
        found = method.accuracy(case.name, target)
        if isinstance(method, JointModel) and (fit := self._sum(case)):
            return replace(found, error=fit.error, noise=min(found.noise, fit.error))
        return found

    def accuracy(self, machine: object, target: float = GOOD_ENOUGH) -> Accuracy:
        """That of the machine's case which is known least well."""
        return worst(self.accuracies(machine, target).values())

    def error(self, machine: object) -> float:
        """The mean relative error (0.05 is 5%) to expect of unmeasured configurations, or NaN."""
        return self.accuracy(machine).error

    def doubts(self, accuracy: Accuracy) -> list[Doubt]:
        """About the case with this accuracy."""
        case = self.folded.cases.get(accuracy.machine)
        return (self.model_of(case) if case else self.borrowed).doubts(accuracy.machine)

    def warnings(self, machine: object) -> list[str]:
        """Reasons to doubt the predictions, each with what to try."""
        return list(map(str, self.doubts(self.accuracy(machine))))

    def explain(self, machine: object) -> str:
        """What the model learnt, as lines of text."""
        return "\n\n".join(self.model_of(case).explain(case.name) for case in self.cases(machine))

    def response(self, machine: str) -> Response:
        if machine not in self._responses:
            code = self.data.machine_code(machine)
            self._responses[machine] = response = (
                _AcrossCases(self, code)
                if self.conditions
                else Response(self.data, code, lambda: self.joint)
            )
            if self.data.left_out and self._times_stopped(machine):
                response.least = lambda codes: self._least(self.data.decode(codes), machine)
        return self._responses[machine]

    def tried(self, machine: str) -> pd.DataFrame:
        """The configurations that the machine has measured."""
        return self.data.decode(self.data.codes[self.data.rows(self.data.machines.code(machine))])

    def covariance(self, configurations: pd.DataFrame, machine: str, cases: int) -> Floats:
        """How the errors of some choices go together. Each is listed under that many cases."""
        parts = self._known(configurations, machine, np.ones(len(configurations), dtype=bool))
        total = sum(
            (self.borrowed if self.is_borrowed(case) else self.joint).covariance(
                configurations.iloc[at], case.name
            )
            for case, at in parts
        )
        return np.asarray(total / cases)

    def _known(
        self, configurations: pd.DataFrame, machine: str, wanted: Flags
    ) -> Iterator[tuple[Case, Codes]]:
        """Each case that is measured or borrowed, with the positions of its wanted rows."""
        for case, rows in self.folded.split(configurations, machine) if wanted.any() else ():
            is_measured = self.by_case.machines.code(case.name) != UNKNOWN
            if wanted[rows].any() and (is_measured or self.is_borrowed(case)):
                yield case, rows[wanted[rows]]

    def _predicted(self, case: Case, asked: pd.DataFrame, with_ends: bool) -> Floats:
        if self.is_borrowed(case):
            return self.borrowed.predict(case, asked, with_ends)
        if fit := self._sum(case):
            # A level that the model has not heard of counts as its nearest.
            sizes = np.array([len(option) for option in self.by_case.options])
            places = np.clip(locate(self.by_case, asked).round(), 0, sizes - 1).astype(np.intp)
            return fit.intervals(places) if with_ends else fit.values(places)[:, None]
        factor = self.borrowed.correction(case, asked)[:, None]
        if with_ends:
            return np.asarray(factor * self.joint.predict(asked, case.name).to_numpy())
        return factor * self.joint.values(asked, case.name)[:, None]

    def scatter(self, measured: pd.DataFrame, machine: str) -> Floats:
        """Without options, the lab tells how much one trial's `margin` can be. Otherwise NaN."""
        margin = np.empty(len(measured))
        for case, at in self.folded.split(measured, machine):
            margin[at] = self.borrowed.scatter(case)
        return margin

    def _unrepeated(self, asked: pd.DataFrame, machine: str) -> Floats:
        """The `margin` of measured configurations, where too few have repeats to tell it."""
        response, evidence = self.response(machine), self.data.evidence
        if len(evidence.mean) > 2 and not np.ptp(evidence.mean):
            return np.zeros(len(asked))
        if not np.isnan(margin := self.scatter(asked, machine)).any():
            return margin
        rows = response.find(self.data.encode(asked))
        variance, freedom = (each[rows] for each in response.noise)
        margin = stdtrit(freedom, 0.95) * np.sqrt(variance)
        if not evidence.is_positive:
            margin = response.back(margin) / evidence.size[response.rows[rows]]
        return np.asarray(margin)

    def _sum(self, case: Case) -> CostSum | None:
        if self._is_huge and case not in self._sums:
            self._sums[case] = cost_sum(self.joint, case.name)
        return self._sums.get(case)

    def _encode(self, configurations: pd.DataFrame) -> Codes:
        """Each machine is asked about the same large frame, and then about a few of its rows."""
        options = self.data.options
        if 0 < len(configurations) <= _FEW and list(configurations) == [o.name for o in options]:
            rows = configurations.to_numpy(dtype=object)
            return np.array([list(map(Levels.code, options, row)) for row in rows], dtype=np.intp)
        if not self._latest or self._latest[0] is not configurations:
            self._latest = configurations, self.data.encode(configurations)
        return self._latest[1]

    def _possible(self, predicted: Floats, asked: pd.DataFrame, machine: str) -> Floats:
        if not self.data.evidence.is_positive and not (self.data.mean % 1).any():
            # Or a limit such as `faults = 0` would be met by no prediction.
            predicted = predicted.round()
        return np.asarray(np.fmax(predicted, self._least(asked, machine)[:, None]))

    def _least(self, asked: pd.DataFrame, machine: str) -> Floats:
        risks = self._times_stopped(machine)
        return risks.least_time(asked, machine) if risks else np.full(len(asked), np.nan)

    def _times_stopped(self, machine: str) -> Risks | None:
        """None unless the machine has stopped trials that bound this metric."""
        if self.metric != "time_s":
            return None
        self._risks = self._risks or Risks(self._table, list(self._space.columns), self.conditions)
        return self._risks if self._risks.has_stopped(machine) else None


class _Settled:
    """A measured case of a benchmark without options. Nothing is left to fit a model for."""

    def __init__(self, model: CaseModel) -> None:
        self._model = model

    def accuracy(self, machine: object, target: float = GOOD_ENOUGH) -> Accuracy:
        data = self._model.by_case
        return assess(data, data.machine_code(machine), np.nan, np.nan, 0, target)

    def doubts(self, machine: object) -> list[Doubt]:
        return []

    def explain(self, machine: object) -> str:
        return f"{machine} is measured, and there is no option to explain."


def fit_cases(
    table: pd.DataFrame,
    space: pd.DataFrame,
    conditions: Sequence[str] | None = None,
    *,
    metric: str = "time_s",
    seed: int = 0,
    progress: Progress | None = None,
    lab: Surroundings | None = None,
) -> CaseModel:
    """One fit for all machines and conditions. The table and the space hold the conditions."""
    model = CaseModel(
        table, space, conditions, metric=metric, seed=seed, progress=progress, lab=lab
    )
    model.fit()
    return model


class _AcrossCases(Response):
    """A machine's response under all conditions. The model takes each case for a machine."""

    def __init__(self, model: CaseModel, machine: int) -> None:
        super().__init__(data := model.data, machine, lambda: model.joint)
        self._data, self._cases, self._case_hasher = data, model, Hasher(data.options)
        self._name = data.machines.texts[machine]
        self._given = [at for at, each in enumerate(data.options) if each.name in model.conditions]

    def covers(self, codes: Codes) -> Flags:
        asked, own = (self._case_hasher(each, self._given) for each in (codes, self.codes))
        return np.isin(asked, own)

    def _split(self, codes: Codes) -> Iterator[tuple[int, Codes]]:
        model, machine = self._cases, self._name
        keys = self._case_hasher(codes, self._given)
        for key in np.unique(keys[self.covers(codes)]):
            rows = np.flatnonzero(keys == key)
            given = ((self._data.options[at], codes[rows[0], at]) for at in self._given)
            case = model.folded.case(machine, {each.name: each.texts[code] for each, code in given})
            yield model.joint.data.machine_code(case.name), rows

    def _modelled_noise(self) -> Floats:
        """A suite has too many cases to fit a process for each."""
        model = self._cases
        if not model.borrowed.has_shape:
            margins = model.scatter(model.tried(self._name), self._name)
            if not np.isnan(margins).any():
                return np.asarray((margins / NORMAL_REACH) ** 2)
        return super()._modelled_noise()

    def _places(self, codes: Codes) -> Floats:
        return np.delete(codes, self._given, axis=1).astype(float)
