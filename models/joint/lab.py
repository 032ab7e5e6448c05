"""What the machines share, learnt from all of their rows in time and memory linear in the rows.

The shared response is carried by its values at a basis of measured configurations. Given those,
machines are independent, so each adds one term to a precision matrix, and one machine's term can
be taken out again to see what the others say of it. With few configurations this is exact.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from models.arrays import Codes, Floats
from models.joint.algebra import add_diagonal, in_parallel, lower_product, squares, whitener
from models.joint.hedge import Hedge
from models.joint.kernel import Pairs, identities, keys
from models.joint.learning import Learnt
from models.joint.sample import ANY_LEVEL, Sample
from models.progress import Progress, counting

_BASIS = 500
_BASIS_POOL = 2000
_CHUNK = 400
_MOST_ROWS = 150_000
_KEPT_CHUNKS = 4
_MOST_TABLED = 160


@dataclass(frozen=True)
class Chunk:
    """Covariances of a few hundred configurations, which are the same on every machine."""

    features: Floats  # (rows, basis)
    own_with_basis: Floats  # (rows, basis): of a typical machine's own response
    own: Floats  # (rows, rows)
    remainder: Floats | None  # (rows, rows): of the shared response that the basis misses


@dataclass(frozen=True)
class _Told:
    """What some rows of one machine say of the shared response."""

    chunk: Chunk
    white: Floats


class SharedResponse:
    def __init__(
        self, sample: Sample, found: Learnt, rng: np.random.Generator, progress: Progress
    ) -> None:
        settings, learnt = found.settings, found.machines
        self.sample, self.kernel, self.learnt = sample, settings.kernel, found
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

        _, first, self.column = np.unique(
            identities(sample.places), return_index=True, return_inverse=True
        )
        self.columns = {key: at for at, key in enumerate(keys(sample.places[first]))}
        """A number for each measured configuration. `column` has it for each row."""
        self.basis, self.exact = self._choose_basis(first, rng)
        pairs = Pairs(self.kernel.axes, self.basis, self.basis)
        shared, main, interactions = self.kernel.of(pairs)
        if self.tabled:
            self._on_basis = pairs, shared.copy(), main, interactions
        self.basis_white = whitener(add_diagonal(shared, 1e-10 * self.kernel.shared_variance))
        own_white = whitener(add_diagonal(main + interactions, 1e-8 * self.kernel.own.variance))

        self.hedge = Hedge(self.kernel, np.sqrt(sample.variance))
        stride = len(self.basis) // 50 + 1
        some = main[::stride, ::stride] + interactions[::stride, ::stride]
        varying = self.kernel.own.variance - some.sum() / max(some.size, 1)
        self.own_variance = float(max(varying, 1e-3 * self.kernel.own.variance))

        self.precision, self.shift = np.eye(len(self.basis)), np.zeros(len(self.basis))
        pieces = [(machine, rows) for machine, chunks in enumerate(self.chunks) for rows in chunks]
        pieces.sort(key=lambda piece: self.column[piece[1]].tobytes())
        self._latest: dict[bytes, Chunk] = {}
        step = counting(progress, 2 * len(pieces))
        for precision, shift in in_parallel(lambda piece: self.term(*piece), pieces):
            step()
            self.precision += precision
            self.shift += shift
        white = whitener(self.precision)
        weights = white.T @ (white @ self.shift)

        self.departures = np.zeros((len(self.basis), machines))
        self.local = np.zeros((2, len(sample.value)))
        beyond = in_parallel(lambda piece: self._beyond(*piece, weights), pieces)
        for (machine, rows), (departure, local) in zip(pieces, beyond, strict=True):
            step()
            self.departures[:, machine] += departure / len(self.chunks[machine])
            self.local[:, rows] = local
        self.departures = own_white.T @ (own_white @ self.departures)

    @property
    def tiny(self) -> float:
        return 1e-10 * self.kernel.shared_variance

    @property
    def tabled(self) -> int:
        """How many configurations `find` knows: all that are measured, if they are few.

        A machine's answers about so few take hardly longer all at once than one of them alone.
        """
        return len(self.basis) if self.exact and len(self.basis) <= _MOST_TABLED else 0

    def find(self, places: Floats) -> Codes | None:
        """Their positions in the basis, if all of them are tabled."""
        if not self.tabled or len(places) > _BASIS:
            return None
        at = np.array([self.columns.get(key, 0) for key in keys(places)], dtype=np.intp)
        return at if np.array_equal(self.basis[at], places) else None

    def between(self, rows: Floats, columns: Floats) -> tuple[Pairs, Floats, Floats, Floats]:
        """The pairs, and the kernel's covariances. Those of the basis are shared: change none."""
        if self.tabled and rows is columns is self.basis:
            return self._on_basis
        pairs = Pairs(self.kernel.axes, rows, columns)
        return pairs, *self.kernel.of(pairs)

    def term(self, machine: int, rows: Codes) -> tuple[Floats, Floats]:
        """What these rows add to the precision and to the shift."""
        evidence = self._evidence(machine, rows)
        whitened = self.slope[machine] * lower_product(evidence.chunk.features.T, evidence.white)
        return whitened @ whitened.T, whitened @ (evidence.white @ self.sample.value[rows])

    def _beyond(self, machine: int, rows: Codes, weights: Floats) -> tuple[Floats, Floats]:
        """The machine's own response, as weights on the basis; and what each row says of the part
        of the shared response that the basis misses, as a precision and a shift.
        """
        evidence, slope = self._evidence(machine, rows), self.slope[machine]
        residual = self.sample.value[rows] - slope * (evidence.chunk.features @ weights)
        pull = evidence.white.T @ (evidence.white @ residual)
        local = np.zeros((2, len(rows)))
        if evidence.chunk.remainder is not None:
            linked = slope * evidence.chunk.remainder
            before = np.maximum(evidence.chunk.remainder.diagonal(), self.tiny)
            explained = squares(lower_product(linked, evidence.white))
            after = np.maximum(before - explained, before * 1e-6)
            local[:] = 1 / after - 1 / before, linked @ pull / after
        return self.departure[machine] * (evidence.chunk.own_with_basis.T @ pull), local

    def _evidence(self, machine: int, rows: Codes) -> _Told:
        sample, slope = self.sample, self.slope[machine]
        chunk, departure = self._chunk(rows), self.departure[machine]
        covariance = departure * chunk.own + ANY_LEVEL * sample.variance
        if chunk.remainder is not None:
            covariance += slope**2 * chunk.remainder
        white = whitener(add_diagonal(covariance, self.noise[machine] + sample.noise[rows]))
        return _Told(chunk, white)

    def _chunk(self, rows: Codes) -> Chunk:
        """Machines often measure the same configurations, so the latest few are kept."""
        key, size = self.column[rows].tobytes(), len(self.basis)
        if chunk := self._latest.get(key):
            return chunk
        places = self.sample.places[rows]
        # An exact basis holds every measured configuration.
        columns = self.basis if self.exact else np.concatenate([self.basis, places])
        shared, own, interactions = self.kernel.between(places, columns)
        own += interactions
        features = lower_product(shared[:, :size], self.basis_white)
        if self.exact:
            chunk = Chunk(features, own, own[:, self.column[rows]], None)
        else:
            remainder = shared[:, size:] - features @ features.T
            chunk = Chunk(features, own[:, :size], own[:, size:], remainder)
        # Replaced whole, as other threads may be reading it.
        self._latest = dict([*self._latest.items(), (key, chunk)][-_KEPT_CHUNKS:])
        return chunk

    def _choose_basis(self, first: Codes, rng: np.random.Generator) -> tuple[Floats, bool]:
        """All measured configurations, or those that leave the least of the others unexplained."""
        places = self.sample.places
        if len(first) <= _BASIS:
            return places[first], True
        pool = places[rng.permutation(first)[:_BASIS_POOL]]
        covariance, main, interactions = self.kernel.between(pool, pool)
        covariance += main
        covariance += interactions
        _, order, rank, _ = lapack.dpstrf(covariance, tol=self.typical_noise / 100, lower=True)
        return pool[order[: np.clip(rank, 1, _BASIS)] - 1], False
