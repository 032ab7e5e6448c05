"""The exact likelihood of a few hundred rows, and how it changes with the model's settings."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from models.arrays import Codes, Floats
from models.joint.algebra import add_diagonal, whitener
from models.joint.kernel import Pairs, identities
from models.joint.prior import Prior, Settings
from models.joint.sample import ANY_LEVEL, Sample


class Block:
    """Each machine's rows must be adjacent.

    Machines often measure the same configurations, so the kernel is worked out on the different
    ones and then spread over the rows.
    """

    def __init__(self, sample: Sample, rows: Codes, machine: Codes) -> None:
        self.rows, self.machine = rows, machine
        self.value, self.noise = sample.value[rows], sample.noise[rows]
        self._any_level = ANY_LEVEL * sample.variance
        self._column = column = pd.factorize(identities(sample.places[rows]))[0]
        places = sample.places[rows[np.unique(column, return_index=True)[1]]]
        self.pairs = Pairs(sample.axes, places, places)
        self._repeats = len(places) < len(rows)
        self._onehot = sparse.csr_array((np.ones(len(rows)), (column, np.arange(len(rows)))))
        ends = [0, *np.flatnonzero(np.diff(machine)) + 1, len(rows)]
        self._machines = [
            (machine[start], np.s_[start:end, start:end], _square(column[start:end]))
            for start, end in pairwise(ends)
        ]

    def log_likelihood(self, prior: Prior, raw: Floats, settings: Settings) -> tuple[float, Floats]:
        """The log likelihood, but for a constant, and its gradient in `raw`."""
        kernel, pairs, machine = settings.kernel, self.pairs, self.machine
        unlike = kernel.unlike(pairs)
        shared, shared_term, own, own_term = self._parts(settings, unlike)
        white = whitener(self._covariance(settings, shared, own))
        residual = white @ self.value
        weights = white.T @ residual
        # Twice the derivative in each cell of the covariance.
        pull = white.T @ white
        np.subtract(weights[:, None] * weights, pull, out=pull)

        gradient, at = np.zeros(len(raw)), prior.slices
        options, machines = len(kernel.axes), len(settings.slope)
        noise, slope = settings.noise[machine], settings.slope[machine]
        gradient[at["noise"]] = np.bincount(machine, pull.diagonal() * noise, machines)
        own_pull = np.zeros(own.shape)
        for code, rows, cells in self._machines:
            part = settings.departure[code] * pull[rows]
            gradient[at["departure"]][code] = np.einsum("ij,ij->", part, own[cells])
            own_pull[cells] += part
        pull *= slope[:, None]
        half = self._onehot @ pull if self._repeats else pull
        by_row = np.einsum("ij,ij->j", half, shared[:, self._column] if self._repeats else shared)
        in_slope = np.bincount(machine, 2 * by_row, machines)
        gradient[at["slope"]] = in_slope * prior.slope_derivative(raw)
        half *= slope
        shared_pull = self._onehot @ half.T if self._repeats else half
        gradient[at["quirk"]] = kernel.quirk * np.trace(shared_pull)

        def by_option(values: Floats) -> Floats:
            return np.bincount(pairs.option, values, options).astype(float)

        in_unlike = np.zeros(len(unlike))
        for name, surface, term, surface_pull in (
            ("shared", kernel.shared, shared_term, shared_pull),
            ("own", kernel.own, own_term, own_pull),
        ):
            in_main = pairs.gather(surface_pull) * surface.main[pairs.option]
            gradient[at[f"{name}.main"]] = by_option(in_main * (1 - unlike))
            surface_pull *= term
            gradient[at[f"{name}.amplitude"]] = surface_pull.sum()
            in_term = pairs.gather(surface_pull) * surface.sensitivity[pairs.option]
            gradient[at[f"{name}.sensitivity"]] = -by_option(in_term * unlike)
            in_unlike -= in_main + in_term
        by_rank, by_ratio, rough = (by_option(in_unlike * each) for each in kernel.bends(pairs))
        gradient[at["rates"]] = np.concatenate([by_rank, by_ratio])
        gradient[at["rough"]] = rough
        return np.log(white.diagonal()).sum() - residual @ residual / 2, gradient / 2

    def white(self, settings: Settings) -> Floats:
        """The whitener of the rows' covariance."""
        shared, _, own, _ = self._parts(settings, settings.kernel.unlike(self.pairs))
        return whitener(self._covariance(settings, shared, own))

    def derivatives(
        self, prior: Prior, raw: Floats, settings: Settings
    ) -> Iterator[tuple[int, Floats]]:
        """Each position in `raw` that has an effect, with the covariance's derivative in it."""
        kernel, pairs = settings.kernel, self.pairs
        unlike, bends = kernel.unlike(pairs), kernel.bends(pairs)
        shared, shared_term, own, own_term = map(self._spread, self._parts(settings, unlike))
        slope = settings.slope[self.machine]
        slopes = slope[:, None] * slope
        departures = (self.machine[:, None] == self.machine) * settings.departure[self.machine]
        shared_term, own_term = slopes * shared_term, departures * own_term
        at = {name: where.start for name, where in prior.slices.items()}
        yield at["shared.amplitude"], shared_term
        yield at["own.amplitude"], own_term
        yield at["quirk"], kernel.quirk * slopes * (self._column[:, None] == self._column)
        options = len(kernel.axes)
        for option, axis in enumerate(kernel.axes):
            cells = self._spread(pairs.of_option(option))
            apart, in_unlike = unlike[cells], np.zeros(cells.shape)
            for name, surface, factors, term in (
                ("shared", kernel.shared, slopes, shared_term),
                ("own", kernel.own, departures, own_term),
            ):
                main, rest = surface.main[option] * factors, -surface.sensitivity[option] * term
                yield at[f"{name}.main"] + option, main * (1 - apart)
                yield at[f"{name}.sensitivity"] + option, rest * apart
                in_unlike += rest - main
            if axis.by_ratio is not None:
                starts = at["rates"], at["rates"] + options, at["rough"]
                for start, bend in zip(starts, bends, strict=True):
                    yield start + option, in_unlike * bend[cells]
        for code, _, _ in self._machines:
            is_own = self.machine == code
            half = prior.slope_derivative(raw)[code] * is_own[:, None] * slope * shared
            yield at["slope"] + code, half + half.T
            yield at["departure"] + code, is_own * departures * own
            yield at["noise"] + code, np.diag(is_own * settings.noise[code])

    def _parts(self, settings: Settings, unlike: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The shared covariance and its interactions alone, then the same of a machine's own."""
        kernel = settings.kernel
        shared, shared_term = kernel.shared.parts(self.pairs, unlike)
        own, own_term = kernel.own.parts(self.pairs, unlike)
        shared += shared_term
        own += own_term
        return add_diagonal(shared, kernel.quirk), shared_term, own, own_term

    def _covariance(self, settings: Settings, shared: Floats, own: Floats) -> Floats:
        slope = settings.slope[self.machine]
        covariance = self._spread(shared) * slope
        covariance *= slope[:, None]
        for code, rows, cells in self._machines:
            covariance[rows] += settings.departure[code] * own[cells] + self._any_level
        return add_diagonal(covariance, settings.noise[self.machine] + self.noise)

    def _spread(self, matrix: Any) -> Any:
        """From a cell for every two configurations to one for every two rows."""
        return matrix.take(self._column, 1).take(self._column, 0) if self._repeats else matrix


def _square(positions: Codes) -> Any:
    """An index of these rows and columns. A slice is much quicker, where one will do."""
    start, end = positions[0], positions[-1] + 1
    if np.array_equal(positions, np.arange(start, end)):
        return np.s_[start:end, start:end]
    return np.ix_(positions, positions)
