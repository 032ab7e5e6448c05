"""Predicts the gaps in each row of a table of logarithms from the other rows, its peers.

A row is a machine and a column a case, or the reverse. A row has a level of its own, and departs
from it in the ways that its peers do. Its own values never shape what is expected of it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from models.arrays import Codes, Floats

_RANK = 24
# The priors that are averaged. A row's departures are partly unlike any peer's, by one of these
# shares, and it may take after a single peer, with one of these correlations.
_UNLIKE = np.array([0.03, 0.15, 0.5, 1.0])
_KINSHIP = np.array([0.0, 0.7, 0.95])
_SKETCH = 0.15
_PLAIN = 3.0  # imagined rows that are like no peer, so that a small lab starts from one speed each
_FREEDOM = 4.0  # of Student's t: some rows depart much further than others
_BORROWED = 4.0  # how many cells the lab's variance is worth to a column's
_QUIETEST = 0.25  # of the mean departure: a row that departs less gains little more say
_MOST_KIN = 256
_JUDGES = 32
_BATCH = 256


@dataclass(frozen=True)
class Filled:
    """A value for every cell, and its variance: that of its noise, where it is measured."""

    mean: Floats
    variance: Floats


class Peers:
    def __init__(self, values: Floats, filled: Filled, departure: float) -> None:
        """`values` has NaN for a gap. `departure` is the variance about one level for each row."""
        self._values, self._noise = values, filled.variance
        self._seen = seen = ~np.isnan(values)
        # A row that is mostly filled in has hardly shown how it departs.
        self._worth = worth = (seen.sum(axis=1) / seen.sum(axis=1).max()) ** 2
        shapes = filled.mean - filled.mean.mean(axis=1, keepdims=True)
        self._centre = worth @ shapes / worth.sum()
        shapes -= self._centre
        self._squares, self._departure = seen * shapes**2, departure
        spread = np.sqrt(self._variance(self._squares.sum(axis=0), seen.sum(axis=0)))
        # As in a fit of Student's t, a row that departs far has no more say than another.
        sizes = (seen * (shapes / spread) ** 2).sum(axis=1) / seen.sum(axis=1)
        sway = worth / (sizes + _QUIETEST * sizes.mean() + 1e-12)
        self._sway = sway * (worth @ sizes + 1e-12) / (sway @ sizes + 1e-12)
        self._squares *= (self._sway / worth)[:, None]
        spread = np.sqrt(self._variance(self._squares.sum(axis=0), seen.sum(axis=0)))
        weighted = np.sqrt(self._sway)[:, None] * shapes / spread
        axes = np.linalg.svd(weighted, full_matrices=False)[2][:_RANK]
        self._scores, self._axes = shapes / spread @ axes.T, axes * spread
        rest = (shapes - self._scores @ self._axes) ** 2 + filled.variance * ~seen
        self._rest = worth[:, None] * rest
        self._products = (self._axes[:, None] * self._axes).reshape(-1, values.shape[1])
        self._kin = _spaced(np.flatnonzero(worth >= np.median(worth) / 2), _MOST_KIN)

    def predict(self, rows: Codes) -> Filled:
        """Every cell of these rows."""
        batches = np.split(rows, range(_BATCH, len(rows), _BATCH))
        return Filled(*np.concatenate(list(map(self._predict, batches)), axis=1))

    def sketch(self, rows: Codes) -> Filled:
        """The same for far less work: from one middling prior, in which no row has kin."""
        fit = _Fit(self, rows, _SKETCH, self._kin[:1])
        return Filled(*fit.predict(np.ones_like(fit.scores) * (_KINSHIP == 0)[:, None]))

    def _predict(self, rows: Codes) -> Floats:
        prior = self._prior
        used = np.flatnonzero(prior.sum(axis=1) > 0.02)
        fits = [_Fit(self, rows, _UNLIKE[at], self._kin) for at in used]
        scores = [
            fit.scores + np.log(prior[at])[:, None] for fit, at in zip(fits, used, strict=True)
        ]
        weights = softmax(np.array(scores), axis=(0, 2, 3))
        shares = weights.sum(axis=(2, 3))[..., None]
        means, variances = np.swapaxes(list(map(_Fit.predict, fits, weights)), 0, 1)
        mean = (shares * means).sum(axis=0)
        return np.array([mean, (shares * (variances + (means - mean) ** 2)).sum(axis=0)])

    def expectation(self) -> tuple[Floats, Floats]:
        """The covariance of a new row, but for its level: factors, and a variance for each cell."""
        unlike, worth = float(self._prior.sum(axis=1) @ _UNLIKE), self._worth
        sizes = np.sqrt(self._sway @ self._scores**2 / worth.sum() * (1 - unlike))
        own = unlike * self._variance(self._squares.sum(axis=0), self._seen.sum(axis=0))
        return sizes[:, None] * self._axes, own + self._rest.sum(axis=0) / worth.sum()

    def _variance(self, squares: Floats, count: Codes) -> Floats:
        freedom = np.maximum(count - 1, 0) * (1 - 1 / self._seen.shape[1])
        return np.asarray((squares + _BORROWED * self._departure) / (freedom + _BORROWED))

    @cached_property
    def _prior(self) -> Floats:
        """The weight of each share and correlation: how often it suits the best measured rows."""
        judges = _spaced(self._kin, _JUDGES)
        scores = np.array([_Fit(self, judges, unlike, self._kin).scores for unlike in _UNLIKE])
        suits = softmax(scores, axis=(0, 2, 3)).sum(axis=3)
        prior = np.ones((len(_UNLIKE), 1, len(_KINSHIP)))
        imagined = np.full(prior.shape, 0.2)
        imagined[-1, 0, 0] += _PLAIN
        for _ in range(10):
            shares = prior * suits / (prior * suits).sum(axis=(0, 2), keepdims=True)
            prior = shares.sum(axis=1, keepdims=True) + imagined
        return np.asarray(prior[:, 0] / prior.sum())


class _Fit:
    """Some rows under one share of unlikeness, with `family` for kin. Arrays have the row first."""

    def __init__(self, peers: Peers, rows: Codes, unlike: float, family: Codes) -> None:
        seen, axes, scores, worth = peers._seen[rows], peers._axes, peers._scores, peers._worth
        own, weight = scores[rows], worth[rows, None]
        others = np.maximum(worth.sum() - weight, 1e-9)
        self._start = start = -weight * own / others
        sway = peers._sway[rows, None]
        pattern = (scores.T * peers._sway) @ scores - _outer(own * sway, own)
        shift = _outer(peers._sway @ scores - own * sway, start)
        pattern -= shift + shift.transpose(0, 2, 1)
        pattern += _outer(start * (peers._sway.sum() - sway), start)
        pattern *= ((1 - unlike) / np.maximum(others - 1, 1))[..., None]

        count = peers._seen.sum(axis=0) - seen
        squares = peers._squares.sum(axis=0) - peers._squares[rows] * (1 + weight / others)
        alone = unlike * peers._variance(np.maximum(squares, 0), count)
        alone += (peers._rest.sum(axis=0) - peers._rest[rows]) / others
        # The peers' mean is an estimate too.
        self._alone = alone = alone * (1 + 1 / np.maximum(count, 1))
        precision = seen / (alone + peers._noise[rows])
        self._total = total = precision.sum(axis=1, keepdims=True)

        # The row's level is free, so everything is taken about its weighted mean.
        residual = np.nan_to_num(peers._values[rows]) - peers._centre - start @ axes
        level = (precision * residual).sum(axis=1, keepdims=True) / total
        residual -= level
        self._base, self._axes = peers._centre + level, axes
        self._middle = middle = precision @ axes.T / total
        shape = len(rows), len(axes), len(axes)
        self._products = peers._products
        told = (precision @ self._products.T).reshape(shape) - _outer(middle * total, middle)
        pull = (precision * residual) @ axes.T
        system = np.eye(len(axes)) + pattern @ told
        self._kept = kept = np.linalg.inv(system)
        self._doubt = kept @ pattern
        self._moved = _times(self._doubt, pull)

        self._kin = kin = scores[family] - start[:, None]
        misfit = (precision * residual**2).sum(axis=1) - (pull * self._moved).sum(axis=1)
        toward = _times(kin, _times(kept.transpose(0, 2, 1), pull))[:, None]
        apart = (kin @ (told @ kept) * kin).sum(axis=2)[:, None]
        kinship = _KINSHIP[:, None]
        misfits = np.maximum(misfit[:, None, None] - 2 * kinship * toward + kinship**2 * apart, 0)
        size, count = (1 - kinship**2) * (_FREEDOM - 2), seen.sum(axis=1)[:, None, None] - 1
        self._scale = (size + misfits) / (_FREEDOM + count - 2)
        volume = np.linalg.slogdet(system)[1] + np.log(total[:, 0])
        volume -= np.log(np.where(seen, precision, 1)).sum(axis=1)
        chance = worth[family] * (family != rows[:, None]) + 1e-300
        chance = np.log(chance / chance.sum(axis=1, keepdims=True))[:, None]
        surprise = count * np.log(size) + (_FREEDOM + count) * np.log1p(misfits / size)
        self.scores: Floats = chance - (volume[:, None, None] + surprise) / 2
        """The log likelihood, by row, correlation and peer."""

    def predict(self, weights: Floats) -> tuple[Floats, Floats]:
        weights = weights + 1e-300
        weights /= weights.sum(axis=(1, 2), keepdims=True)
        scale = (weights * self._scale).sum(axis=(1, 2))[:, None]
        kin, kept, middle = self._kin, self._kept, self._middle
        near = _times(kin.transpose(0, 2, 1), _KINSHIP @ weights)
        between = kin.transpose(0, 2, 1) @ (kin * (_KINSHIP**2 @ weights)[..., None])
        doubt = kept @ (between - _outer(near, near)) @ kept.transpose(0, 2, 1)
        doubt += scale[..., None] * self._doubt
        moved = self._moved + _times(kept, near)
        mean = self._base + (self._start + moved) @ self._axes
        mean -= (moved * middle).sum(axis=1, keepdims=True)
        link = _times(doubt, middle)
        variance = doubt.reshape(len(doubt), -1) @ self._products - 2 * link @ self._axes
        variance += (link * middle).sum(axis=1, keepdims=True)
        return mean, np.maximum(variance, 0) + scale * (self._alone + 1 / self._total)


def _spaced(rows: Codes, most: int) -> Codes:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(np.intp)]


def _outer(left: Floats, right: Floats) -> Floats:
    return left[:, :, None] * right[:, None]


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray((matrices @ vectors[..., None])[..., 0])
