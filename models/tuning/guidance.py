"""What other machines, inputs and revisions say about where to look."""

from collections.abc import Sequence

import numpy as np

from models.arrays import Codes, Floats, Keys, match_rows
from models.spaces import Lattice
from models.tuning.features import FeatureMap
from models.tuning.history import Experience
from models.tuning.surrogate import Sites, Surrogate, plain_sites, telling_rows, warped

# The slope to expect of this machine on the guides' mean, and its standard deviation. The second
# is wide enough for a few results here to cancel the first.
_SLOPE = 0.7
_SLOPE_DOUBT = 0.6
# How far the guides decide which options are expected to matter.
_BORROWED_WEIGHT = 0.7
_MOST_GUIDES = 6
_MOST_ROWS = 120
_FEWEST_ROWS = 3


class _Guide:
    """The warped results of one other place, measured or else predicted."""

    def __init__(
        self,
        lattice: Lattice,
        features: FeatureMap,
        codes: Codes,
        values: Floats,
        rng: np.random.Generator,
    ) -> None:
        self._keys, first, group = np.unique(
            lattice.keys(codes), return_index=True, return_inverse=True
        )
        self._values = np.bincount(group, values) / np.bincount(group)
        rows = telling_rows(self._values, _MOST_ROWS, rng)
        sites = plain_sites(features(codes[first][rows]))
        self.surrogate = Surrogate(features, sites, self._values[rows], features.log_weights)

    def __call__(self, keys: Keys, sites: Sites) -> Floats:
        at = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        return np.where(self._keys[at] == keys, self._values[at], self.surrogate.mean(sites))


class Guidance:
    """Each of the most alike places is a guide, and the rest together are one more."""

    def __init__(
        self,
        lattice: Lattice,
        features: FeatureMap,
        own: Experience,
        others: Sequence[Experience],
        rng: np.random.Generator,
    ) -> None:
        self._lattice, self._features = lattice, features
        usable = [each for each in others if each.valued.sum() >= _FEWEST_ROWS]
        usable.sort(key=lambda each: (-_likeness(own, each), -each.valued.sum()))
        groups = [[each] for each in usable[: _MOST_GUIDES - 1]] + [usable[_MOST_GUIDES - 1 :]]
        self._guides = [
            _Guide(
                lattice,
                features,
                np.concatenate([each.codes[each.valued] for each in group]),
                np.concatenate([warped(each.loss[each.valued]) for each in group]),
                rng,
            )
            for group in groups
            if group
        ]
        self.leaders = [each.ranked()[:10] for each in usable[:_MOST_GUIDES]]
        self.log_weights = features.log_weights
        if self._guides:
            learnt = np.mean([guide.surrogate.log_weights for guide in self._guides], axis=0)
            self.log_weights = self.log_weights + _BORROWED_WEIGHT * (learnt - self.log_weights)

    def sites(self, codes: Codes) -> Sites:
        sites = plain_sites(self._features(codes))
        if not self._guides:
            return sites
        keys = self._lattice.keys(codes)
        said = np.column_stack([guide(keys, sites) for guide in self._guides])
        common = said.mean(axis=1, keepdims=True)
        apart = (said - common) / np.sqrt(len(self._guides))
        hints = np.hstack([2 * sites.hints, _SLOPE_DOUBT * common, apart])
        return Sites(sites.points, _SLOPE * common[:, 0], hints)


def _likeness(own: Experience, other: Experience) -> float:
    """The correlation over shared configurations, drawn towards a half where they are few."""
    rows = match_rows(own.codes[own.valued], other.codes[other.valued])
    shared = rows >= 0
    if shared.sum() < 3:
        return 0.5
    here, there = (
        warped(own.loss[own.valued][shared]),
        warped(other.loss[other.valued][rows[shared]]),
    )
    return float((here @ there + 0.5 * 4) / (shared.sum() + 4))
