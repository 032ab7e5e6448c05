"""A small Gaussian process that is fitted afresh in every round.

Its covariance has a part that fades with distance, and so allows cliffs, and a part in which the
options add up. What other machines predict enters as a regression, whose slopes it learns too.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri
from scipy.optimize import minimize
from scipy.special import ndtri

from models.arrays import Codes, Floats
from models.tuning.features import FeatureMap, Points, squared_distances

# The size to expect of the fading part, the adding part and the noise; and the standard deviation
# of each one's logarithm.
MOST_ROWS = 250
_SIZES = (1.0, 0.3, 0.01)
_DOUBTS = (0.7, 1.0, 1.5)
_MOST_FITTING_STEPS = 12
_LEAST_NOISE = 1e-4


@dataclass(frozen=True)
class Sites:
    """Configurations as a surrogate sees them."""

    points: Points
    expected: Floats  # before any measurement here
    hints: Floats  # (rows, hints) regressors, whose slopes are standard normal beforehand

    def only(self, row: int) -> "Sites":
        return Sites(self.points[[row]], self.expected[[row]], self.hints[[row]])


def plain_sites(points: Points) -> Sites:
    return Sites(points, np.zeros(len(points)), np.ones((len(points), 1)))


class Surrogate:
    """`values` have a spread of about 1. `log_weights` is what to expect of each way to differ."""

    def __init__(
        self, features: FeatureMap, sites: Sites, values: Floats, log_weights: Floats
    ) -> None:
        self.sites = sites
        residuals = values - sites.expected
        learnt = _learn(features, sites, residuals, log_weights)
        self.log_weights = np.log(learnt[:-3])
        self.scale = np.sqrt(learnt[features.way]).astype(np.float32)
        self._fading, self._adding = float(learnt[-3]), float(learnt[-2])
        self._farthest = float(learnt[:-3].sum())
        self.noise = float(learnt[-1]) + _LEAST_NOISE
        # Single precision errs in proportion to the largest covariance.
        jitter = 3e-5 * (self._fading + self._adding * self._farthest)
        covariance = self.covariance(sites, sites).astype(float)
        covariance.flat[:: len(values) + 1] += self.noise + jitter
        whiten = _inverse_factor(covariance)
        self._whiten = whiten.T.astype(np.float32)
        self._whitened = (whiten @ residuals).astype(np.float32)

    def covariance(self, first: Sites, second: Sites) -> Points:
        apart = squared_distances(first.points * self.scale, second.points * self.scale)
        covariance = np.exp(-apart)
        covariance *= self._fading
        apart *= self._adding
        covariance -= apart
        covariance += self._adding * self._farthest
        covariance += np.dot(first.hints.astype(np.float32), second.hints.T.astype(np.float32))
        return np.asarray(covariance)

    def mean(self, sites: Sites) -> Floats:
        return sites.expected + _times(
            self.covariance(sites, self.sites), _times(self._whiten, self._whitened)
        )

    def belief(self, sites: Sites) -> "Belief":
        known = self.covariance(sites, self.sites) @ self._whiten
        prior = self._fading + self._adding * self._farthest + (sites.hints**2).sum(axis=1)
        variance = prior - np.einsum("ij,ij->i", known, known)
        return Belief(self, sites, known, sites.expected + _times(known, self._whitened), variance)


class Belief:
    """What a surrogate expects of some configurations, as results are imagined one by one."""

    def __init__(
        self, surrogate: Surrogate, sites: Sites, known: Points, mean: Floats, variance: Floats
    ) -> None:
        self._surrogate, self._sites, self._known = surrogate, sites, known
        self._imagined: list[Floats] = []
        self.mean = mean
        self._variance = variance

    @property
    def spread(self) -> Floats:
        return np.sqrt(np.maximum(self._variance, 1e-6))

    def imagine(self, row: int, surprise: float = 0.0) -> None:
        """Take the row as measured, `surprise` standard deviations above its mean."""
        shared = self._surrogate.covariance(self._sites, self._sites.only(row))[:, 0].astype(float)
        shared -= _times(self._known, self._known[row])
        for earlier in self._imagined:
            shared -= earlier * earlier[row]
        shared /= np.sqrt(max(self._variance[row], 0) + self._surrogate.noise)
        self._imagined.append(shared)
        self._variance = self._variance - shared**2
        self.mean = self.mean + surprise * shared


def _times(matrix: Points, vector: Points) -> Points:
    """In single precision, `@` can warn of invalid values that are not there."""
    return np.asarray(np.einsum("ij,j->i", matrix, vector))


def _learn(features: FeatureMap, sites: Sites, residuals: Floats, log_weights: Floats) -> Floats:
    """The most probable weights, then the sizes of the fading part, the adding part and noise."""
    centre = np.concatenate([log_weights, np.log(_SIZES)])
    width = np.concatenate([np.ones(len(log_weights)), _DOUBTS])
    points, count = sites.points.astype(float), len(residuals)
    squares, hinted = points**2, sites.hints @ sites.hints.T

    def cost(standard: Floats) -> tuple[float, Floats]:
        sizes = np.exp(centre + width * standard)
        weights = sizes[features.way]
        fading, adding, noise = sizes[-3:]
        lengths = squares @ weights
        apart = lengths[:, None] + lengths - 2 * (points * weights) @ points.T
        faded, added = np.exp(-apart), sizes[:-3].sum() - apart
        covariance = fading * faded + adding * added + hinted
        covariance.flat[:: count + 1] += noise + _LEAST_NOISE
        whiten = _inverse_factor(covariance)
        precision = whiten.T @ whiten
        solved = precision @ residuals
        slope = precision - solved[:, None] * solved
        by_distance = slope * (-fading * faded - adding)
        by_column = by_distance.sum(axis=0) @ squares - (by_distance @ points * points).sum(axis=0)
        by_way = 2 * np.bincount(features.way, by_column) + adding * slope.sum()
        by_size = [np.vdot(slope, faded), np.vdot(slope, added), slope.trace()]
        gradient = np.concatenate([by_way, by_size]) * sizes * width / 2
        misfit = residuals @ solved / 2 - np.log(whiten.diagonal()).sum()
        return misfit + standard @ standard / 2, gradient + standard

    found = minimize(
        cost,
        np.zeros(len(centre)),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-5, 5)] * len(centre),
        options={"maxfun": _MOST_FITTING_STEPS, "ftol": 1e-3},
    )
    return np.asarray(np.exp(centre + width * found.x))


def _inverse_factor(covariance: Floats) -> Floats:
    """The inverse of the lower Cholesky factor. Rounding can call for a heavier diagonal."""
    try:
        factor = cholesky(covariance, lower=True, check_finite=False)
    except np.linalg.LinAlgError:
        extra = 1e-6 * covariance.diagonal().max() - np.linalg.eigvalsh(covariance)[0]
        factor = cholesky(covariance + extra * np.eye(len(covariance)), lower=True)
    return np.asarray(dtrtri(factor, lower=1)[0])


def warped(loss: Floats) -> Floats:
    """Stretches the differences among the best, and shrinks those among the worst.

    It is half ranks, which no cliff can dominate, and half distances from the best, which keep a
    plateau flat.
    """
    ordered = np.sort(loss)
    behind = loss - ordered[0]
    if not behind.any():
        return np.asarray(behind)
    ranks = np.searchsorted(ordered, loss) + np.searchsorted(ordered, loss, side="right")
    near = max(np.quantile(behind, 0.1), 0.02 * np.median(behind[behind > 0]))
    by_rank, by_distance = ndtri(ranks / (2 * len(loss))), np.log(behind + near)
    return _standardised(_standardised(by_rank) + _standardised(by_distance))


def gently_warped(loss: Floats) -> Floats:
    """Shrinks only the differences among the worst. The values must differ."""
    behind = loss - loss.min()
    return _standardised(np.log(behind + np.median(behind[behind > 0]) / 2))


def telling_rows(values: Floats, most: int, rng: np.random.Generator) -> Codes:
    """At most `most` positions: the lowest values, and a sample of the rest."""
    order = np.argsort(values, kind="stable")
    return np.concatenate([order[: most // 2], rng.permutation(order[most // 2 :])])[:most]


def _standardised(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / (values.std() or 1))
