"""The joint model as its callers see it: tables in, tables out."""

import zlib

import numpy as np
import pandas as pd

from models.joint.algebra import one_thread
from models.joint.kernel import locate
from models.joint.lab import Lab
from models.joint.learning import learn
from models.joint.sample import Sample
from models.joint.selection import most_informative
from models.joint.target import Target
from models.levels import Codes, as_text
from models.measurements import Measurements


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
        margin = 1.645 * np.sqrt(variance + target.noise)
        logs = {"predicted": mean, "low": mean - margin, "high": mean + margin}
        return pd.DataFrame(
            {name: np.exp(values) for name, values in logs.items()}, index=configurations.index
        )

    def error(self, machine: object) -> float:
        return float("nan")

    def warnings(self, machine: object) -> list[str]:
        return []

    def explain(self, machine: object) -> str:
        return ""

    def suggest(self, machine: object, count: int) -> Codes:
        """Positions in the space of the configurations to measure next."""
        code = self.data.machines.code(machine)
        free = self.data.unmeasured(code)
        # Machines that know the same get different picks, which teach the lab more.
        rng = np.random.default_rng([self.seed, zlib.crc32(as_text(machine).encode())])
        with one_thread():
            places = self.data.space[free].astype(float)
            return free[most_informative(self.target(code), places, count, rng)]
