"""The prediction for one machine: what the others say of it, corrected by its own rows."""

from dataclasses import dataclass

import numpy as np

from models.joint.algebra import add_diagonal, in_parallel, lower_product, squares, whitener
from models.joint.calibration import calibrate
from models.joint.hedge import COUNT, Hedge
from models.joint.kernel import Pairs, keys
from models.joint.lab import Lab
from models.joint.sample import ANY_LEVEL, NOISE_FLOOR
from models.levels import UNKNOWN, Codes, Floats

_OWN_CHUNKS = 4
_SCALE_ROWS = 160
_BATCH = 500
_TELLING_ROWS = 20


@dataclass(frozen=True)
class View:
    """What the other machines say of some configurations."""

    places: Floats
    mean: Floats  # of the shared response
    explained: Floats  # features of the part of it that the basis carries
    doubt: Floats  # features of what the others leave unknown of that part
    kept: Floats  # how much of the rest they leave unknown, as a factor on its spread
    patterns: Floats  # the ways in which they differ from each other


class Others:
    """The lab without one machine's rows."""

    def __init__(self, lab: Lab, machine: int) -> None:
        self.lab = lab
        self.hedge = Hedge(lab.kernel, np.sqrt(lab.sample.variance))
        chunks = [] if machine == UNKNOWN else lab.chunks[machine][:_OWN_CHUNKS]
        self.left_out = np.concatenate([np.zeros(0, dtype=np.intp), *chunks])
        precision, shift = lab.precision.copy(), lab.shift.copy()
        for rows in chunks:
            own_precision, own_shift = lab.term(machine, rows)
            precision -= own_precision
            shift -= own_shift
        self.white = whitener(precision)
        self.weights = self.white.T @ (self.white @ shift)

        some = lab.basis[:: len(lab.basis) // 50 + 1]
        own = np.add(*lab.kernel.between(some, some)[1:])
        varying = lab.kernel.own.variance - own.sum() / max(own.size, 1)
        self.own_variance = float(max(varying, 1e-3 * lab.kernel.own.variance))

        others = np.arange(len(lab.slope)) != machine
        # A machine with few rows has hardly shown how it differs, so it counts as a part of one.
        sizes = np.array([len(rows) for rows in lab.sample.rows], dtype=float)[others]
        shares = np.clip((sizes - 1) / (_TELLING_ROWS - 1), 1e-6, 1)
        self.count = float(shares.sum())
        patterns = np.vstack([lab.slope, lab.departures])[:, others]
        mean = patterns @ (shares / shares.sum())
        self.slope = float(mean[0] if others.any() else lab.slope.sum() or 1)
        self.own_mean = mean[1:]
        self.patterns = (patterns - mean[:, None]) * np.sqrt(shares / max(self.count - 1, 1))
        if not lab.exact:
            local = lab.local.copy()
            local[:, self.left_out] = 0
            # By configuration, with a last column of zeros for those that nobody measured.
            size = len(lab.columns) + 1
            self.local = np.array([np.bincount(lab.column, values, size) for values in local])

    def view(self, places: Floats) -> View:
        lab = self.lab
        shared, own, interactions = lab.kernel.between(places, lab.basis)
        own += interactions
        explained = lower_product(shared, lab.basis_white)
        mean, kept = explained @ self.weights, np.ones(len(places))
        if not lab.exact:
            rest = np.maximum(lab.kernel.shared_variance - squares(explained), lab.tiny)
            precision, shift = self.local[:, [lab.columns.get(key, -1) for key in keys(places)]]
            mean += shift / (precision + 1 / rest)
            kept = 1 / np.sqrt(1 + rest * precision)
        patterns = mean[:, None] * self.patterns[0] + own @ self.patterns[1:]
        mean = self.slope * mean + own @ self.own_mean
        return View(places, mean, explained, lower_product(explained, self.white), kept, patterns)

    def parts(self, rows: View, columns: View) -> list[Floats]:
        """The covariance of a machine about the others' mean, one matrix for each cause."""
        pairs = Pairs(self.lab.kernel.axes, rows.places, columns.places)
        shared, main, interactions = self.lab.kernel.of(pairs)
        shared -= rows.explained @ columns.explained.T
        shared *= rows.kept[:, None] * columns.kept
        shared += rows.doubt @ columns.doubt.T
        slope = rows.mean[:, None] * columns.mean
        patterns = rows.patterns @ columns.patterns.T
        hedges = self.hedge.parts(pairs, rows.mean, columns.mean)
        return [shared, slope, patterns, main, interactions, *hedges]

    def variances(self, view: View) -> Floats:
        """The diagonals of `parts`."""
        kernel = self.lab.kernel
        rest = np.maximum(kernel.shared_variance - squares(view.explained), 0)
        ones = np.ones(len(rest))
        return np.array(
            [
                rest * view.kept**2 + squares(view.doubt),
                view.mean**2,
                squares(view.patterns),
                ones * kernel.own.main.sum(),
                ones * kernel.own.amplitude.sum(),
                *[ones] * COUNT,
            ]
        )


class Target:
    """A Gaussian process for the logarithm of the metric on one machine, which may be new."""

    def __init__(self, lab: Lab, machine: int) -> None:
        sample = lab.sample
        self.others = others = Others(lab, machine)
        self.rows: Codes = others.left_out
        self.seen = others.view(sample.places[self.rows])
        self.any_level = ANY_LEVEL * sample.variance
        residual = sample.value[self.rows] - self.seen.mean
        offset = residual.sum() / max(len(residual), 1)
        residual -= offset
        self.level = offset + (0 if machine == UNKNOWN else sample.centre[machine])
        parts = others.parts(self.seen, self.seen)
        repeats = sample.noise[self.rows]

        few = slice(_SCALE_ROWS)
        scales = _fit_scales(
            np.array([part[few, few] for part in parts] + [np.eye(len(residual[few]))]),
            np.diag(repeats[few]) + self.any_level,
            residual[few],
            *_expected_scales(others, machine),
        )
        self.scales = scales[:-1]
        lab_repeats = repeats if len(repeats) else sample.noise
        # Effects that were fitted to few rows have taken up some of the noise, if it rivals them.
        rivalry = scales[-1] / (scales[-1] + 0.1**2 * sample.variance)
        noise = scales[-1] * (1 + 20 * rivalry / max(len(sample.value), 8))
        self.noise = noise + (lab_repeats.mean() if len(lab_repeats) else NOISE_FLOOR)
        self.white = whitener(add_diagonal(self._sum(parts), scales[-1] + repeats))
        self.weights = self.white.T @ (self.white @ residual)
        self.reach, self.optimism = calibrate(self.weights / np.sqrt(squares(self.white.T)))

    def _sum(self, parts: list[Floats]) -> Floats:
        total = np.full(parts[0].shape, self.any_level)
        for scale, part in zip(self.scales, parts, strict=True):
            total += scale * part
        return total

    def predict(self, places: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance of the response, without the noise of measuring it."""
        batches = [places[start : start + _BATCH] for start in range(0, len(places), _BATCH)]
        mean, variance = np.hstack([np.empty((2, 0)), *in_parallel(self._predict, batches)])
        return mean, np.maximum(variance, 0)

    def _predict(self, places: Floats) -> Floats:
        view = self.others.view(places)
        link = self._sum(self.others.parts(view, self.seen))
        before = self.scales @ self.others.variances(view) + self.any_level
        mean = self.level + view.mean + link @ self.weights
        return np.array([mean, before - squares(lower_product(link, self.white))])

    def covariance(self, rows: Floats, columns: Floats) -> Floats:
        """The covariance of the response between two short lists of configurations."""
        first, second = self.others.view(rows), self.others.view(columns)
        left, right = (
            self._sum(self.others.parts(view, self.seen)) @ self.white.T for view in (first, second)
        )
        return self._sum(self.others.parts(first, second)) - left @ right.T


def _expected_scales(others: Others, machine: int) -> tuple[Floats, Floats]:
    """The prior mean and covariance of the logarithm of each cause's scale, noise being last."""
    lab, count = others.lab, max(others.count, 1)
    slope = others.slope if machine == UNKNOWN else lab.slope[machine]
    departure = lab.typical_departure
    # Hedges start between what the lab has shown and a tenth of the options' effects. They fade
    # as more machines show how machines really differ.
    guess = 0.4 / np.sqrt(count)
    shown, assumed = departure * others.own_variance, 0.1**2 * lab.sample.variance
    hedge = shown ** (1 - guess) * assumed**guess / (count + 1)
    # Settings that were learnt from few rows take some of the noise for effects.
    noise = lab.typical_noise * (1 + 50 / max(len(lab.sample.value), 8))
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
    parts: Floats, fixed: Floats, residual: Floats, expected: Floats, spread: Floats
) -> Floats:
    """The size of each cause of variance on this machine, by Fisher scoring on its logarithm."""
    prior = np.linalg.inv(spread)
    logs = expected.copy()
    for _ in range(20 if len(residual) > 1 else 0):
        scaled = parts * np.exp(logs)[:, None, None]
        white = whitener(scaled.sum(axis=0) + fixed)
        inverse = white.T @ white
        weights = inverse @ residual
        shares = inverse @ scaled
        moved = scaled @ weights
        gradient = (moved @ weights - np.einsum("kii->k", shares)) / 2 - prior @ (logs - expected)
        flat = len(parts), -1
        fisher = shares.reshape(flat) @ shares.transpose(0, 2, 1).reshape(flat).T / 2
        curvature = prior + fisher
        step = np.linalg.solve(curvature + moved @ inverse @ moved.T / 2, gradient)
        logs += step / max(1, np.abs(step).max() / 2)
        if np.abs(step).max() < 0.05:
            break
    return np.exp(logs)
