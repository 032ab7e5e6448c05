"""What is known of a metric on one machine: its measured means, and the model for the rest."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from models.arrays import UNKNOWN, Codes, Floats
from models.joint.matching import Hasher
from models.joint.scale import Scale
from models.joint.target import Target
from models.lab.grid import NORMAL_REACH
from models.measurements import Measurements
from models.threads import one_thread

_TELLING_REPEATS = 6
_MANY_ROWS = 100
_MOST_CASES = 3


class Fitted(Protocol):
    """The part of the joint model that is needed here."""

    scale: Scale

    def target(self, code: int) -> Target: ...

    def scatter(self, code: int) -> float: ...


class Response:
    """Values are logarithms or, for a metric that reaches zero, shares of its mean size.

    The model is fitted only if it is needed.
    """

    def __init__(self, data: Measurements, machine: int, model: Callable[[], Fitted]) -> None:
        self._machine, self._model = machine, model
        self.least: Callable[[Codes], Floats] = lambda codes: np.full(len(codes), np.nan)
        """What the trials that were stopped say that a prediction must reach; NaN if nothing."""
        rows = data.rows(machine)
        self.codes, self.mean, self.count = data.codes[rows], data.mean[rows], data.count[rows]
        self.lab = data
        self.is_log = bool(data.is_one_sided and data.mean[0] > 0)
        self._unit = float(np.abs(data.mean).mean()) or 1.0
        self.known = self._forward(self.mean)
        self.evidence, self.rows = data.evidence, rows
        self._hasher = Hasher(data.options)
        keys = self._hasher(self.codes)
        self._order = np.argsort(keys)
        self._keys = keys[self._order]
        self._predicted: dict[int, float] = {}
        self._expected: list[Codes] = []

    def back(self, values: Floats) -> Floats:
        """In the metric's unit. A difference of logarithms becomes a ratio."""
        return np.asarray(np.exp(values) if self.is_log else values * self._unit)

    @property
    def has_repeats(self) -> bool:
        return bool((self.count - 1).sum() >= min(_TELLING_REPEATS, len(self.count)))

    @cached_property
    def noise(self) -> tuple[Floats, Floats]:
        """The variance of each measured mean, and the degrees of freedom behind it."""
        evidence, rows = self.evidence, self.rows
        if not self.has_repeats:
            return self._modelled_noise() / self.count, np.full(len(rows), max(len(rows), 3))
        error = evidence.error[rows] * evidence.size[rows] / self._slope(self.mean)
        return error**2, np.minimum(evidence.noise[1][rows], 1e6)

    def find(self, codes: Codes) -> Codes:
        """Each configuration's position among the measured ones, or UNKNOWN."""
        keys = self._hasher(codes)
        at = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        is_found = (self._keys[at] == keys) & (codes != UNKNOWN).all(axis=-1)
        return np.where(is_found, self._order[at], UNKNOWN)

    def covers(self, codes: Codes) -> NDArray[np.bool_]:
        """Which configurations can be predicted."""
        return np.ones(len(codes), dtype=bool)

    def expect(self, codes: Codes) -> None:
        """These will be predicted with the next, since one large call is quicker than many."""
        self._expected.append(codes.reshape(int(np.prod(codes.shape[:-1])), codes.shape[-1]))

    def predict(self, codes: Codes) -> Floats:
        self.expect(codes)
        flat, self._expected = np.concatenate(self._expected), []
        keys = self._hasher(flat).tolist()
        if new := {key: at for at, key in enumerate(keys) if key not in self._predicted}:
            model, asked, means = self._model(), flat[list(new.values())], np.full(len(new), np.nan)
            for code, rows in self._split(asked):
                with one_thread():
                    means[rows] = model.target(code).mean(self._places(asked[rows]))
            values = self._forward(np.fmax(model.scale.back(means), self.least(asked)))
            self._predicted.update(zip(new, values.tolist(), strict=True))
        own = keys[len(keys) - int(np.prod(codes.shape[:-1])) :]
        return np.array([self._predicted[key] for key in own]).reshape(codes.shape[:-1])

    def values(self, codes: Codes) -> Floats:
        """Measured, or else predicted."""
        found = self.find(codes)
        values: Floats = self.known[found]
        values[found == UNKNOWN] = self.predict(codes[found == UNKNOWN])
        return values

    def doubt(self, codes: Codes) -> tuple[Floats, float]:
        """The covariance of the model's errors, and its 90% interval in standard deviations.

        Errors in different cases are taken to go together, which errs on the wide side.
        """
        model, places, is_open = self._model(), self._places(codes), self.find(codes) == UNKNOWN
        parts = sorted(self._split(codes), key=lambda part: -is_open[part[1]].sum())[:_MOST_CASES]
        weights = [is_open[rows].sum() + 1e-9 for _, rows in parts]
        covariances, reaches = [], []
        for code, _ in parts:
            target = model.target(code)
            with one_thread():
                covariances.append(target.widened(target.covariance(places, places), places))
            reaches.append(target.reach)
        covariance = np.average(covariances, axis=0, weights=weights)
        if not self.is_log:
            slope = model.scale.slope(self.back(self.values(codes))) / self._unit
            covariance *= np.outer(slope, slope)
        return covariance, float(np.average(reaches, weights=weights))

    def _split(self, codes: Codes) -> Iterator[tuple[int, Codes]]:
        """The model's code for each machine that stands for some of these, with their positions."""
        yield self._machine, np.arange(len(codes))

    def _places(self, codes: Codes) -> Floats:
        return codes.astype(float)

    def _modelled_noise(self) -> Floats:
        model, noise = self._model(), np.empty(len(self.codes))
        for code, rows in self._split(self.codes):
            if len(rows) >= _MANY_ROWS:
                noise[rows] = model.scatter(code)
            else:
                # A fit to few rows takes some noise for effects. Its reach says how much.
                target = model.target(code)
                noise[rows] = target.noise * (target.reach / NORMAL_REACH) ** 2
        return np.asarray(noise * (model.scale.slope(self.mean) / self._slope(self.mean)) ** 2)

    def _forward(self, values: Floats) -> Floats:
        return np.asarray(np.log(values) if self.is_log else values / self._unit)

    def _slope(self, values: Floats) -> Floats | float:
        return values if self.is_log else self._unit
