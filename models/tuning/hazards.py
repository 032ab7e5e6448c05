"""The chance that a configuration works, and that it meets the limits."""

import numpy as np
from scipy.special import log_ndtr

from models.arrays import Codes, Flags, Floats
from models.failures.rules import RuleList
from models.levels import Levels
from models.spaces import Lattice
from models.tuning.features import FeatureMap
from models.tuning.history import TuningHistory
from models.tuning.surrogate import MOST_ROWS, Surrogate, plain_sites, telling_rows

_MOST_BORROWED = 2000
_ENOUGH_OWN = 10


class Hazards:
    def __init__(
        self,
        lattice: Lattice,
        features: FeatureMap,
        history: TuningHistory,
        rng: np.random.Generator,
    ) -> None:
        self._features = features
        places = [history.own, *history.others]
        place = np.repeat(np.arange(len(places)), [len(each.codes) for each in places])
        borrowed = rng.permutation(np.flatnonzero(place))[:_MOST_BORROWED]
        rows = np.concatenate([np.flatnonzero(place == 0), borrowed])
        place = place[rows]
        codes = np.concatenate([each.codes for each in places])[rows]
        self._rules = RuleList(
            [*lattice.options, Levels("place", [f"place {at}" for at in range(len(places))])],
            np.column_stack([codes, place]),
            np.concatenate([each.failed for each in places])[rows],
        )
        # What has only failed elsewhere may work here.
        self._trust = 1.0 if history.own.failed.any() else 0.9
        self._limits: list[tuple[Surrogate, float]] = []
        for excess in np.concatenate([each.excess for each in places])[rows].T:
            known = ~np.isnan(excess)
            if (known & (place == 0)).sum() >= _ENOUGH_OWN:
                known &= place == 0
            if (excess[known] > 0).any():
                self._limits.append(_limit_model(features, codes[known], excess[known], rng))

    def failing(self, codes: Codes) -> Floats:
        return self._trust * self._rules.chance(_here(codes))

    def has_cause(self, codes: Codes) -> Flags:
        covered = np.zeros(len(codes), dtype=bool)
        for cause in self._rules.causes:
            covered |= cause.covers(_here(codes))
        return covered

    def probes(self, codes: Codes) -> list[Flags]:
        """Where the failures have several equal suspects: for each, the rows that test it alone."""
        found = []
        for cause, doubles in zip(self._rules.causes, self._rules.doubles, strict=True):
            if doubles:
                covered = np.array([rule.covers(_here(codes)) for rule in [cause, *doubles]])
                found += list(covered & (covered.sum(axis=0) == 1))
        return found

    def log_within_limits(self, codes: Codes) -> Floats:
        total = np.zeros(len(codes))
        for model, bound in self._limits:
            belief = model.belief(plain_sites(self._features(codes)))
            total += log_ndtr((bound - belief.mean) / np.sqrt(belief.spread**2 + model.noise))
        return total


def _here(codes: Codes) -> Codes:
    return np.hstack([codes, np.zeros((len(codes), 1), dtype=np.intp)])


def _limit_model(
    features: FeatureMap, codes: Codes, excess: Floats, rng: np.random.Generator
) -> tuple[Surrogate, float]:
    """A surrogate of the excess over a limit, and where the limit lies on its scale."""
    # Far from the limit, the distance hardly matters.
    values = np.arcsinh(excess / np.quantile(np.abs(excess), 0.75))
    centre, spread = values.mean(), max(values.std(), 1e-3 * np.abs(values).max())
    rows = telling_rows(np.abs(values), MOST_ROWS, rng)
    sites, values = plain_sites(features(codes[rows])), (values[rows] - centre) / spread
    return Surrogate(features, sites, values, features.limit_weights), float(-centre / spread)
