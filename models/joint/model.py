"""The joint model as its callers see it: tables in, tables out."""

import zlib

import numpy as np
import pandas as pd

from models.errors import ModelError
from models.joint import account
from models.joint.algebra import add_diagonal, one_thread
from models.joint.effects import Effects
from models.joint.kernel import locate
from models.joint.lab import Lab
from models.joint.learning import learn
from models.joint.sample import Sample
from models.joint.selection import most_informative
from models.joint.target import Target
from models.levels import Codes, Floats, as_text
from models.measurements import Measurements

_SURVEYED = 1000
_DRAWS = 200


class JointModel:
    def __init__(self, data: Measurements, seed: int) -> None:
        self.data, self.seed = data, seed
        rng = np.random.default_rng(seed)
        with one_thread():
            sample = Sample.of(data, rng)
            self.lab = Lab(sample, *learn(sample, rng), rng)
        self._targets: dict[int, Target] = {}

    @property
    def left_out(self) -> int:
        return self.data.left_out

    def target(self, code: int) -> Target:
        """The process of the machine with this code. Only the latest few are kept."""
        if code not in self._targets:
            if len(self._targets) >= 4:
                del self._targets[next(iter(self._targets))]
            with one_thread():
                self._targets[code] = Target(self.lab, code)
        return self._targets[code]

    def predict(self, configurations: pd.DataFrame, machine: object) -> pd.DataFrame:
        target = self.target(self.data.machine_code(machine))
        with one_thread():
            mean, variance = target.predict(locate(self.data, configurations))
        margin = target.reach * np.sqrt(variance + target.noise)
        logs = {"predicted": mean, "low": mean - margin, "high": mean + margin}
        return pd.DataFrame(
            {name: np.exp(values) for name, values in logs.items()}, index=configurations.index
        )

    def forecast(self, configurations: pd.DataFrame, machine: object) -> tuple[Floats, Floats]:
        """The logarithm of each prediction, and the absolute error to expect of it."""
        target = self.target(self.data.machine_code(machine))
        with one_thread():
            mean, variance = target.predict(locate(self.data, configurations))
        return mean, np.sqrt(2 / np.pi * (variance + target.noise))

    def noise(self, machine: object) -> float:
        """The mean relative error that would remain if the response were known exactly."""
        return float(np.sqrt(2 / np.pi * self.target(self.data.machine_code(machine)).noise))

    def error(self, machine: object, cross_validated: bool = True) -> float:
        """The model's own expectation, scaled by its leave-one-out errors unless told not to."""
        code = self.data.machine_code(machine)
        if len(self.data.rows(code)) < 3:
            return float("nan")
        free = self.data.unmeasured(code)
        codes = self.data.space[free] if len(free) else self.data.codes[self.data.rows(code)]
        target = self.target(code)
        with one_thread():
            variance = target.predict(self._survey(codes).astype(float))[1]
        expected = float(np.mean(np.sqrt(2 / np.pi * (variance + target.noise))))
        return expected * target.optimism if cross_validated else expected

    def warnings(self, machine: object) -> list[str]:
        return account.warnings(self.data, self.data.machine_code(machine), self.error(machine))

    def explain(self, machine: object) -> str:
        return account.explanation(
            self.data, self.data.machine_code(machine), self.effects(machine)
        )

    def covariance(self, configurations: pd.DataFrame, machine: object) -> Floats:
        """How the errors of a short list of predictions go together, in logarithms."""
        target = self.target(self.data.machine_code(machine))
        places = locate(self.data, configurations)
        with one_thread():
            return add_diagonal(target.covariance(places, places), target.noise)

    def effects(self, machine: object) -> Effects:
        target = self.target(self.data.machine_code(machine))
        if not len(self.data.space):
            raise ModelError("the space is empty, so no option has an effect in it")
        codes = self._survey(self.data.space)
        places = codes.astype(float)
        with one_thread():
            mean = target.predict(places)[0][:, None]
            variances, axes = np.linalg.eigh(target.covariance(places, places))
            normal = np.random.default_rng(self.seed).standard_normal((len(codes), _DRAWS))
            draws = mean + (axes * np.sqrt(np.maximum(variances, 0))) @ normal
            return Effects(self.data.options, codes, np.hstack([mean, draws]))

    def suggest(self, machine: object, count: int) -> Codes:
        """Positions in the space of the configurations to measure next."""
        code = self.data.machines.code(machine)
        free = self.data.unmeasured(code)
        # Machines that know the same get different picks, which teach the lab more.
        rng = np.random.default_rng([self.seed, zlib.crc32(as_text(machine).encode())])
        with one_thread():
            places = self.data.space[free].astype(float)
            return free[most_informative(self.target(code), places, count, rng)]

    def _survey(self, codes: Codes) -> Codes:
        """A sample that is large enough for any average over these configurations."""
        return codes[np.sort(np.random.default_rng(self.seed).permutation(len(codes))[:_SURVEYED])]
