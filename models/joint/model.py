"""The joint model as its callers see it: tables in, tables out."""

import zlib

import numpy as np
import pandas as pd

from models.accuracy import GOOD_ENOUGH, Accuracy, assess
from models.arrays import Codes, Floats, match_rows
from models.errors import Doubt, ModelError
from models.failures.risks import Prospects
from models.joint import account
from models.joint.algebra import add_diagonal
from models.joint.effects import Effects
from models.joint.kernel import locate
from models.joint.lab import SharedResponse
from models.joint.learning import learn
from models.joint.matching import Matcher
from models.joint.response import Response
from models.joint.sample import Sample
from models.joint.selection import most_informative
from models.joint.target import Target
from models.levels import as_text
from models.measurements import Measurements
from models.progress import Progress, stage
from models.threads import one_thread

_SURVEYED = 1000
_KEPT_BYTES = 150 * 2**20
_FEWEST_FOR_ERROR = 3
# Equal values may be chance, as with a coarse clock, unless there are this many.
_SURELY_CONSTANT = 10
_TELLING_REPEATS = 4


class JointModel:
    def __init__(self, data: Measurements, seed: int, progress: Progress | None = None) -> None:
        self.data, self.seed = data, seed
        rng = np.random.default_rng(seed)
        with one_thread():
            sample = Sample.of(data, rng)
            learnt = learn(sample, rng, stage(progress, 0, 50))
            self.lab = SharedResponse(sample, learnt, rng, stage(progress, 50, 100))
        self.scale = sample.scale
        self.prospects = Prospects(data)
        self._constant = _constants(data)
        self._targets: dict[int, Target] = {}
        self._errors: dict[int, tuple[float, float, int]] = {}

    @property
    def left_out(self) -> int:
        return self.data.left_out

    def target(self, code: int) -> Target:
        """The process of the machine with this code. As many are kept as memory allows."""
        kept = self._targets
        if code not in kept:
            while len(kept) > 1 and sum(each.size for each in kept.values()) > _KEPT_BYTES:
                del kept[next(iter(kept))]
            with one_thread():
                kept[code] = Target(self.lab, code)
        return kept[code]

    def predict(self, configurations: pd.DataFrame, machine: object) -> pd.DataFrame:
        code, places = self.data.machine_code(machine), locate(self.data, configurations)
        values = np.full((len(places), 3), self._constant[code])
        if np.isnan(self._constant[code]):
            target = self.target(code)
            with one_thread():
                mean, variance = target.predict(places)
            margin = target.reach * target.widening(places) * np.sqrt(variance + target.noise)
            values = self.scale.back(np.column_stack([mean, mean - margin, mean + margin]))
        return pd.DataFrame(values, configurations.index, ["predicted", "low", "high"])

    def values(self, configurations: pd.DataFrame, machine: object) -> Floats:
        """The column `predicted` alone, which takes far less work."""
        code, places = self.data.machine_code(machine), locate(self.data, configurations)
        if not np.isnan(self._constant[code]):
            return np.full(len(places), self._constant[code])
        with one_thread():
            return self.scale.back(self.target(code).mean(places))

    def forecast(self, configurations: pd.DataFrame, machine: object) -> tuple[Floats, Floats]:
        """Each prediction on the model's scale, and the absolute error to expect of it there."""
        target = self.target(self.data.machine_code(machine))
        mean, spread = _spread(target, locate(self.data, configurations))
        return mean, spread * target.calibration.mean_miss

    def scatter(self, code: int) -> float:
        """The variance of one row of the machine with this code, without the cost of a target."""
        return float(self.lab.noise[code] + self.lab.sample.noise[self.data.rows(code)].mean())

    def accuracy(self, machine: object, target: float = GOOD_ENOUGH) -> Accuracy:
        """The error, its causes, and what would bring it under the target."""
        code = self.data.machine_code(machine)
        if code not in self._errors:
            self._errors[code] = self._error(code)
        return assess(self.data, code, *self._errors[code], target)

    def error(self, machine: object) -> float:
        return self.accuracy(machine).error

    def _error(self, code: int) -> tuple[float, float, int]:
        """The error, its noise, and the number of configurations that are left to measure."""
        data, rows = self.data, self.data.rows(code)
        free = self.prospects.of(data.machines.texts[code]).safe
        if not np.isnan(self._constant[code]):
            return 0.0, 0.0, len(free)
        if len(rows) < _FEWEST_FOR_ERROR:
            return np.nan, np.nan, len(free)
        target = self.target(code)
        # With nothing left to predict, each row stands for one that is new.
        mean, spreads = self.scale.forward(data.mean[target.rows]), target.calibration.misses.spread
        if len(free):
            mean, spreads = _spread(target, self._survey(data.space[free]).astype(float))
        sizes = np.ones(len(mean))
        if not data.is_one_sided:
            sizes = self.scale.slope(self.scale.back(mean)) / data.mean_size(code)
        error = target.calibration.error(spreads, None if self.scale.is_log else sizes)
        # Without repeats, noise cannot be told from a response that is rough.
        has_repeats = (data.count[rows] - 1).sum() >= _TELLING_REPEATS
        noise = self.lab.sample.noise[rows].mean() if has_repeats else target.noise
        return error, float(np.sqrt(2 / np.pi * noise) * sizes.mean()), len(free)

    def doubts(self, machine: object) -> list[Doubt]:
        return account.doubts(self.data, self.accuracy(machine))

    def explain(self, machine: object) -> str:
        return account.explanation(
            self.data, self.data.machine_code(machine), self.effects(machine)
        )

    def covariance(self, configurations: pd.DataFrame, machine: object) -> Floats:
        """How the errors of a short list of predictions go together, in logarithms."""
        target = self.target(self.data.machine_code(machine))
        places = locate(self.data, configurations)
        with one_thread():
            found = add_diagonal(target.covariance(places, places), target.noise)
        return target.widened(found, places)

    def effects(self, machine: object) -> Effects:
        response = Response(self.data, self.data.machine_code(machine), lambda: self)
        if not len(self.data.space):
            raise ModelError("the space is empty, so no option has an effect in it")
        return Effects(Matcher(self.data.options, self.data.space, self.seed), response)

    def suggest(self, machine: object, count: int, among: Codes | None = None) -> Codes:
        """Positions in the space to measure next. Those that are likely to fail come last."""
        code, space = self.data.machines.code(machine), self.data.space
        left = self.prospects.of(machine)
        free, last = left.safe, np.append(left.risky, left.tried)
        if among is not None:
            free, last = free[np.isin(free, among)], last[np.isin(last, among)]
        # Machines that know the same get different picks, which teach the lab more.
        rng = np.random.default_rng([self.seed, zlib.crc32(as_text(machine).encode())])
        places, tried = space[free].astype(float), space[left.tried].astype(float)
        with one_thread():
            picks = most_informative(self.target(code), places, count, rng, tried)
        return np.append(free[picks], last)[:count]

    def among(self, candidates: pd.DataFrame, machine: object, count: int) -> Codes:
        """The same as positions in `candidates`, which are rows of the space."""
        among = match_rows(self.data.encode(candidates), self.data.space)
        return match_rows(self.suggest(machine, count, among)[:, None], among[:, None])

    def _survey(self, codes: Codes) -> Codes:
        """A sample that is large enough for any average over these configurations."""
        return codes[np.sort(np.random.default_rng(self.seed).permutation(len(codes))[:_SURVEYED])]


def _spread(target: Target, places: Floats) -> tuple[Floats, Floats]:
    """The predictions, and standard deviations that the target's calibration holds for."""
    with one_thread():
        mean, variance = target.predict(places)
    widening = target.widening(places, lambda each: each.mean_miss)
    return mean, widening * np.sqrt(variance + target.noise)


def _constants(data: Measurements) -> Floats:
    """For each machine, the value of a metric that does not vary there; otherwise NaN."""
    trials = pd.Series(data.trial_value).groupby(data.machine[data.trial_row])
    least, counts = trials.min().to_numpy(), np.bincount(data.machine)
    is_equal = least == trials.max().to_numpy()
    is_everywhere = is_equal.all() and counts.max(initial=0) >= _FEWEST_FOR_ERROR
    return np.where(is_equal & (is_everywhere | (counts >= _SURELY_CONSTANT)), least, np.nan)
