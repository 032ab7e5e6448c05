"""What the machines share, learnt from all of their rows in time and memory linear in the rows.

The shared response is carried by its values at a basis of measured configurations. Given those,
machines are independent, so each adds one term to a precision matrix, and one machine's term can
be taken out again to see what the others say of it. With few configurations this is exact.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from models.joint.algebra import add_diagonal, squares, whitener
from models.joint.kernel import identities
from models.joint.prior import Settings
from models.joint.sample import ANY_LEVEL, Sample
from models.levels import Codes, Floats

_BASIS = 500
_BASIS_POOL = 2000
_CHUNK = 400
_MOST_ROWS = 150_000


@dataclass(frozen=True)
class Evidence:
    """What some rows of one machine say of the shared response."""

    rows: Codes
    features: Floats  # (rows, basis), whitened
    value: Floats  # whitened
    white: Floats
    own: Floats  # (rows, basis): the covariance of the machine's own response
    remainder: Floats | None  # the covariance of the shared response that the basis misses


class Lab:
    def __init__(
        self, sample: Sample, settings: Settings, learnt: Codes, rng: np.random.Generator
    ) -> None:
        self.sample, self.kernel = sample, settings.kernel
        machines = len(sample.rows)
        self.typical_departure = float(np.exp(np.log(settings.departure).mean()))
        self.typical_noise = float(np.exp(np.log(settings.noise).mean()))
        self.slope = np.full(machines, settings.slope.mean())
        self.departure = np.full(machines, settings.departure.mean())
        self.noise = np.full(machines, settings.noise.mean())
        if len(learnt):
            self.slope[learnt] = settings.slope
            self.departure[learnt] = settings.departure
            self.noise[learnt] = settings.noise
        each = max(_MOST_ROWS // max(machines, 1), _CHUNK)
        self.chunks = [
            np.array_split(rows[:each], -(-len(rows[:each]) // _CHUNK)) for rows in sample.rows
        ]

        self.basis, self.exact = self._choose_basis(rng)
        shared, main, interactions = self.kernel.between(self.basis, self.basis)
        self.basis_white = whitener(add_diagonal(shared, 1e-10 * self.kernel.shared_variance))
        own_white = whitener(add_diagonal(main + interactions, 1e-8 * self.kernel.own.variance))

        self.precision, self.shift = np.eye(len(self.basis)), np.zeros(len(self.basis))
        for machine, chunks in enumerate(self.chunks):
            for rows in chunks:
                evidence = self.evidence(machine, rows)
                self.precision += evidence.features.T @ evidence.features
                self.shift += evidence.features.T @ evidence.value
        white = whitener(self.precision)
        weights = white.T @ (white @ self.shift)

        # Each machine's own response, as weights on the basis; and, for each row, what it says of
        # the part of the shared response that the basis misses, as a precision and a shift.
        self.departures = np.zeros((len(self.basis), machines))
        self.local = np.zeros((2, len(sample.value)))
        for machine, chunks in enumerate(self.chunks):
            for rows in chunks:
                evidence = self.evidence(machine, rows)
                pull = evidence.white.T @ (evidence.value - evidence.features @ weights)
                self.departures[:, machine] += evidence.own.T @ pull / len(chunks)
                if evidence.remainder is not None:
                    linked = self.slope[machine] * evidence.remainder
                    before = np.maximum(evidence.remainder.diagonal(), self.tiny)
                    after = np.maximum(before - squares(linked @ evidence.white.T), before * 1e-6)
                    self.local[:, rows] = 1 / after - 1 / before, linked @ pull / after
        self.departures = own_white.T @ (own_white @ self.departures)

    @property
    def tiny(self) -> float:
        return 1e-10 * self.kernel.shared_variance

    def evidence(self, machine: int, rows: Codes) -> Evidence:
        sample, slope, size = self.sample, self.slope[machine], len(self.basis)
        places = sample.places[rows]
        shared, own, interactions = self.kernel.between(
            places, np.concatenate([self.basis, places])
        )
        own += interactions
        own *= self.departure[machine]
        features = shared[:, :size] @ self.basis_white.T
        covariance = own[:, size:] + ANY_LEVEL * sample.variance
        remainder = None
        if not self.exact:
            remainder = shared[:, size:] - features @ features.T
            covariance += slope**2 * remainder
        white = whitener(add_diagonal(covariance, self.noise[machine] + sample.noise[rows]))
        return Evidence(
            rows,
            slope * white @ features,
            white @ sample.value[rows],
            white,
            own[:, :size],
            remainder,
        )

    def _choose_basis(self, rng: np.random.Generator) -> tuple[Floats, bool]:
        """All measured configurations, or those that leave the least of the others unexplained."""
        places = self.sample.places
        first = np.unique(identities(places), return_index=True)[1]
        if len(first) <= _BASIS:
            return places[first], True
        pool = places[rng.permutation(first)[:_BASIS_POOL]]
        covariance, main, interactions = self.kernel.between(pool, pool)
        covariance += main
        covariance += interactions
        _, order, rank, _ = lapack.dpstrf(covariance, tol=self.typical_noise / 100, lower=True)
        return pool[order[: np.clip(rank, 1, _BASIS)] - 1], False
