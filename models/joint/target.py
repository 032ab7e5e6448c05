"""The prediction for one machine: what the others say of it, corrected by its own rows."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from models.arrays import UNKNOWN, Codes, Floats
from models.joint.algebra import add_diagonal, in_parallel, lower_product, squares, whitener
from models.joint.calibration import Calibration
from models.joint.kernel import keys
from models.joint.lab import SharedResponse
from models.joint.others import Conditioned, Others
from models.joint.overfit import Misses
from models.joint.sample import ANY_LEVEL, NOISE_FLOOR
from models.joint.strays import find_strays
from models.threads import one_thread

_SCALE_ROWS = 160
_BATCH = 500
_FEW_ROWS = 10
_STRAY_ROUNDS = 3
_STRAY_DOUBT = 10
_NOISE_SHARE = 0.5
# The causes in `Others.parts` whose size is assumed, and not learnt with the settings.
_HEDGES = [1, 5, 6, 7]
# As their share of a machine's misses grows over this range, they take the place of overfit.
_HEDGED = (0.1, 0.45)
# As the share of the lab's rows that repeat a configuration grows over this range, they tell less.
_REPEATED = (0.25, 0.45)


class Target:
    """A Gaussian process for the logarithm of the metric on one machine, which may be new."""

    def __init__(self, lab: SharedResponse, machine: int) -> None:
        sample = lab.sample
        self.others = others = Others(lab, machine)
        self.rows: Codes = others.left_out
        # Where the lab's configurations are few, one pass over all of them answers everything.
        view = others.view(lab.basis) if lab.tabled else self.seen
        at = lab.column[self.rows] if lab.tabled else np.arange(len(self.rows))
        every = others.parts(view, view)
        parts = [each[at[:, None], at] for each in every] if lab.tabled else every
        self.any_level = ANY_LEVEL * sample.variance
        residual = sample.value[self.rows] - view.mean[at]
        offset = residual.sum() / max(len(residual), 1)
        residual -= offset
        self.level = offset + (0 if machine == UNKNOWN else sample.centre[machine])
        repeats = sample.noise[self.rows]

        prior = _expected_scales(others, machine)
        self._logs = self._expected = prior[0]
        nugget = self._fit(parts, residual, repeats, prior)
        lab_repeats = repeats if len(repeats) else sample.noise
        self.noise = nugget + float(lab_repeats.mean() if len(lab_repeats) else NOISE_FLOOR)
        # Effects that were fitted to few rows have taken up some of the noise, if it rivals them.
        rivalry = nugget / (nugget + 0.1**2 * sample.variance)
        self.cautious_noise = self.noise + nugget * 20 * rivalry / max(len(sample.value), 8)
        """For choosing picks, which no calibration corrects."""
        self._misses = plain = Misses.plain(squares(self.white.T), self.weights)
        # Where the misses are not mostly noise, a large one is news of a cliff.
        is_noise = nugget + repeats > _NOISE_SHARE * plain.spread**2
        ignored = np.zeros(len(repeats), dtype=bool)
        for _ in range(_STRAY_ROUNDS):
            strays = find_strays(self._misses) & is_noise
            if np.array_equal(strays, ignored):
                break
            ignored, doubt = strays, strays * _STRAY_DOUBT * self._misses.value**2
            steady = self._fit(parts, residual, repeats + doubt, prior)
            misses = Misses.plain(squares(self.white.T), self.weights)
            # The next trial may stray too, so the noise that intervals allow for stays whole.
            self._misses = Misses(misses.value, np.sqrt(misses.spread**2 - doubt - steady + nugget))
        if lab.tabled:
            before = self._sum(every)
            told = lower_product(before[:, at], self.white)
            self._means: Floats = self.level + view.mean + before[:, at] @ self.weights
            self._covariance: Floats = before - told @ told.T

    @cached_property
    def seen(self) -> Conditioned:
        return self.others.view(self.others.lab.sample.places[self.rows])

    def _fit(
        self, parts: list[Floats], residual: Floats, known: Floats, prior: tuple[Floats, Floats]
    ) -> float:
        """Sets the scales and the weights. Returns the noise that is learnt beyond the `known`.

        It starts from the last fit, which is near.
        """
        few = slice(_SCALE_ROWS)
        causes = np.array([part[few, few] for part in parts] + [np.eye(len(residual[few]))])
        fixed = np.diag(known[few]) + self.any_level
        self._logs, self._shares = _fit_scales(causes, fixed, residual[few], self._logs, *prior)
        scales = np.exp(self._logs)
        self.scales = scales[:-1]
        self.white = whitener(add_diagonal(self._sum(parts), scales[-1] + known))
        self.weights: Floats = self.white.T @ (self.white @ residual)
        return float(scales[-1])

    @cached_property
    def calibration(self) -> Calibration:
        learnt = self.others.lab.learnt
        used = np.isin(self.rows, np.concatenate([self.rows[:0], *learnt.groups]))
        with one_thread():
            overfit = learnt.overfit
        # Both stand for what the settings have missed, so together they would count it twice.
        overfit = overfit.to_power(float(np.interp(self._shares[_HEDGES].sum(), _HEDGED, (1, 0))))
        return Calibration(self._misses, overfit, float(used.sum() / max(len(used), 1)))

    @property
    def reach(self) -> float:
        """The half-width of a 90% interval, in standard deviations."""
        return self.calibration.reach

    def widening(
        self, places: Floats, size: Callable[[Calibration], float] = lambda each: each.reach
    ) -> Floats:
        """The factor by which these miss more than the machine's own rows suggest.

        A row that other machines have too is easy to predict, the more so the more alike they are.
        So such rows say little of a configuration that no machine has measured.
        """
        lab = self.others.lab
        repeated = (len(lab.column) - len(lab.columns)) / max(len(lab.column), 1)
        weight = float(np.interp(repeated, _REPEATED, (0, 1)))
        is_new = np.array([key not in lab.columns for key in keys(places)] if weight else [])
        if not is_new.any():
            return np.ones(len(places))
        with one_thread():
            unseen = size(lab.learnt.unseen)
        # Such rows also shrink what is taken to be unknown of the shared response.
        unseen *= np.exp(max(self._expected[0] - self._logs[0], 0) / 2)
        return np.asarray(max(unseen / size(self.calibration), 1) ** (weight * is_new))

    def widened(self, covariance: Floats, places: Floats) -> Floats:
        """The covariance of these with each other, after `widening`."""
        factors = self.widening(places)
        return np.asarray(covariance * np.outer(factors, factors))

    @property
    def size(self) -> int:
        """About how many bytes it holds."""
        return 8 * (len(self.rows) + len(self.others.white)) ** 2 + 8 * self.others.lab.tabled**2

    def _sum(self, parts: list[Floats]) -> Floats:
        total = np.full(parts[0].shape, self.any_level)
        for scale, part in zip(self.scales, parts, strict=True):
            total += scale * part
        return total

    def predict(self, places: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance of the response, without the noise of measuring it."""
        if (at := self.others.lab.find(places)) is not None:
            return self._means[at], np.maximum(self._covariance[at, at], 0)
        mean, variance = np.hstack(
            [np.empty((2, 0)), *in_parallel(self._predict, _batches(places))]
        )
        return mean, np.maximum(variance, 0)

    def mean(self, places: Floats) -> Floats:
        """The first result of `predict`, for less work."""
        if (at := self.others.lab.find(places)) is not None:
            return self._means[at]
        return np.concatenate([np.empty(0), *in_parallel(self._mean, _batches(places))])

    def _mean(self, places: Floats) -> Floats:
        mean, parts = self.others.link(places, self.seen, self.weights)
        level = self.level + self.any_level * self.weights.sum()
        return np.asarray(level + mean + self.scales @ parts)

    def _predict(self, places: Floats) -> Floats:
        view = self.others.view(places)
        link = self._sum(self.others.parts(view, self.seen))
        before = self.scales @ self.others.variances(view) + self.any_level
        mean = self.level + view.mean + link @ self.weights
        return np.array([mean, before - squares(lower_product(link, self.white))])

    def covariance(self, rows: Floats, columns: Floats) -> Floats:
        """The covariance of the response between two short lists of configurations."""
        down, across = map(self.others.lab.find, (rows, columns))
        if down is not None and across is not None:
            return self._covariance[down[:, None], across]
        first, left = self._linked(rows)
        second, right = (first, left) if columns is rows else self._linked(columns)
        return self._sum(self.others.parts(first, second)) - left @ right.T

    def _linked(self, places: Floats) -> tuple[Conditioned, Floats]:
        view = self.others.view(places)
        return view, lower_product(self._sum(self.others.parts(view, self.seen)), self.white)


def _batches(places: Floats) -> list[Floats]:
    return [places[start : start + _BATCH] for start in range(0, len(places), _BATCH)]


def _expected_scales(others: Others, machine: int) -> tuple[Floats, Floats]:
    """The prior mean and covariance of the logarithm of each cause's scale, noise being last."""
    lab, count = others.lab, max(others.count, 1)
    slope = others.slope if machine == UNKNOWN else lab.slope[machine]
    departure = lab.typical_departure
    # Hedges start between what the lab has shown and a tenth of the options' effects. They fade
    # as more machines show how machines really differ.
    guess = 0.4 / np.sqrt(count)
    shown, assumed = departure * lab.own_variance, 0.1**2 * lab.sample.variance
    hedge = shown ** (1 - guess) * assumed**guess / (count + 1)
    noise = lab.typical_noise
    if all(len(rows) <= _FEW_ROWS for at, rows in enumerate(lab.sample.rows) if at != machine):
        # Settings from few rows take some noise for effects, and no other machine corrects them.
        noise *= 1 + 50 / max(len(lab.sample.value), 8)
    # The scale, its own spread, and its part in a spread that all kinds of departure share.
    scale, alone, together = np.transpose(
        [
            (max(slope**2, 0.01), 0.5, 0),  # what is unknown of the shared response
            (0.1**2 / (1 if count < 3 else count), 1.5, 0),  # slope
            (1.5, 1.0, 0.8),  # the other machines' patterns
            (departure / 4, 0.7, 1.2),  # own main effects
            (departure / 4, 0.7, 1.2),  # own interactions
            (hedge / 10, 1.5, 1.2),  # main effects with steps
            (hedge / 10, 1.5, 1.2),  # their interactions
            (hedge, 1.5, 1.2),  # a bent line
            (noise, 1.0, 0),
        ]
    )
    return np.log(scale), np.diag(alone**2) + np.outer(together, together)


def _fit_scales(
    parts: Floats, fixed: Floats, residual: Floats, logs: Floats, expected: Floats, spread: Floats
) -> tuple[Floats, Floats]:
    """The logarithm of each cause's size on this machine, by Fisher scoring from `logs`; and each
    cause's share of the machine's misses. The last of the `parts` is the identity, for noise.
    """
    prior, explained = np.linalg.inv(spread), np.zeros(len(parts))
    shares = np.empty_like(parts)
    for _ in range(20 if len(residual) > 1 else 0):
        scales = np.exp(logs)
        white = whitener(np.tensordot(scales, parts, 1) + fixed)
        shares[-1] = inverse = white.T @ white
        weights = inverse @ residual
        np.matmul(inverse, parts[:-1], out=shares[:-1])
        moved, explained = scales[:, None] * (parts @ weights), scales * np.einsum("kii->k", shares)
        gradient = (moved @ weights - explained) / 2 - prior @ (logs - expected)
        flat = len(parts), -1
        fisher = shares.reshape(flat) @ shares.transpose(0, 2, 1).reshape(flat).T / 2
        curvature = prior + fisher * np.outer(scales, scales)
        step = np.linalg.solve(curvature + moved @ inverse @ moved.T / 2, gradient)
        logs = logs + step / max(1, np.abs(step).max() / 2)
        if np.abs(step).max() < 0.05:
            break
    # One row is spent on the machine's level.
    return logs, explained / max(len(residual) - 1, 1)
