"""How alike two configurations are expected to perform.

A configuration is a row of places: for each option, the rank of its level. A numeric level that
lies between known ones has a fractional place.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from models.arrays import UNKNOWN, Codes, Floats, row_ids
from models.errors import ModelError, listing
from models.levels import Levels, as_text
from models.measurements import Measurements

_FEW_LEVELS = 4


@dataclass(frozen=True)
class Axis:
    """An option's levels. Numeric ones lie on two scales from 0 to 1: by rank, and by ratio."""

    size: int
    by_ratio: Floats | None

    @classmethod
    def of(cls, levels: Levels) -> "Axis":
        numbers = levels.numbers
        if numbers is None or len(np.unique(numbers)) < 3:
            return cls(len(levels), None)
        if numbers[0] <= 0:
            numbers = numbers - numbers[0]
            numbers = numbers + numbers[numbers > 0][0]
        logs = np.log(numbers) - np.log(numbers[0])
        return cls(len(levels), logs / logs[-1] if logs[-1] > 0 else None)

    def gaps(self, first: Floats, second: Floats) -> Floats:
        """(3, first, second): whether two places differ, and their distance on either scale."""
        apart = np.abs(first[:, None] - second)
        if self.by_ratio is None:
            # Levels without an order are all far from each other.
            return np.array([apart > 0, 1e6 * (apart > 0), 0 * apart])
        ratio = np.abs(self._on_ratio_scale(first)[:, None] - self._on_ratio_scale(second))
        return np.array([apart > 0, apart / (self.size - 1), ratio])

    @cached_property
    def all_gaps(self) -> Floats:
        """(3, pairs): the gaps between every two levels."""
        places = np.arange(self.size, dtype=float)
        return self.gaps(places, places).reshape(3, -1)

    def _on_ratio_scale(self, places: Floats) -> Floats:
        assert self.by_ratio is not None
        beyond = places - np.clip(places, 0, self.size - 1)
        return np.interp(places, np.arange(self.size), self.by_ratio) + beyond / (self.size - 1)


def locate(data: Measurements, configurations: pd.DataFrame) -> Floats:
    """The places of configurations, which may hold numeric levels that the data lacks."""
    codes = data.encode(configurations)
    places = codes.astype(float)
    for index, levels in enumerate(data.options):
        unknown = codes[:, index] == UNKNOWN
        if not unknown.any():
            continue
        column = configurations[levels.name][unknown]
        numbers = levels.as_numbers(column)
        if levels.numbers is None or not np.isfinite(numbers).all():
            level = as_text(column.iloc[np.argmin(np.isfinite(numbers))])
            raise ModelError(
                f"{levels.name} has no level {level!r}; its levels are {listing(levels.texts)}"
            )
        known = levels.numbers
        inside = np.interp(numbers, known, np.arange(len(known)))
        steps = np.diff(np.unique(known)) if known[-1] > known[0] else np.ones(1)
        above = np.log2(1 + np.maximum(numbers - known[-1], 0) / steps[-1])
        below = np.log2(1 + np.maximum(known[0] - numbers, 0) / steps[0])
        places[unknown, index] = inside + above - below
    return places


def identities(places: Floats) -> Codes:
    """A number for each row, equal for equal configurations."""
    return row_ids(np.rint(places * 1024).astype(np.intp) - int(places.min(initial=0) * 1024) + 1)


def keys(places: Floats) -> list[bytes]:
    """Like `identities`, and comparable between calls."""
    return [row.tobytes() for row in np.rint(places * 1024).astype(np.intp)]


class Pairs:
    """Two lists of configurations, kept as the pairs of levels that occur between them.

    A sum over options for every two configurations is then one matrix product.
    """

    def __init__(self, axes: tuple[Axis, ...], rows: Floats, columns: Floats) -> None:
        self.shape = (len(rows), len(columns))
        gaps, pairs, options, cells = [np.zeros((3, 0))], [], [], []
        pair_count = level_count = 0
        # Where there are few levels, taking them all is quicker than finding those that occur.
        sizes = np.array([axis.size for axis in axes])
        both = np.concatenate([rows, columns])
        is_plain = (sizes <= _FEW_LEVELS) & (both == both.round().clip(0, sizes - 1)).all(axis=0)
        for option, axis in enumerate(axes):
            if is_plain[option]:
                row_levels = column_levels = np.arange(axis.size, dtype=float)
                row_codes, column_codes = (
                    each[:, option].astype(np.intp) for each in (rows, columns)
                )
                gaps.append(axis.all_gaps)
            else:
                row_levels, row_codes = np.unique(rows[:, option], return_inverse=True)
                column_levels, column_codes = np.unique(columns[:, option], return_inverse=True)
                gaps.append(axis.gaps(row_levels, column_levels).reshape(3, -1))
            starts = pair_count + len(column_levels) * np.arange(len(row_levels))
            pairs.append(starts[:, None] + column_codes)
            options.append(gaps[-1].shape[1])
            cells.append(level_count + row_codes)
            pair_count += options[-1]
            level_count += len(row_levels)
        self.gaps = np.concatenate(gaps, axis=1)
        self.option = np.repeat(np.arange(len(axes)), options)
        self._pair = np.concatenate([np.zeros((0, len(columns)), dtype=np.intp), *pairs])
        ones = np.array(cells, dtype=np.intp).T.ravel()
        indicator = sparse.csr_array(
            (np.ones(len(ones)), ones, len(axes) * np.arange(len(rows) + 1)),
            shape=(len(rows), level_count),
        )
        self._indicator = indicator.toarray() if level_count <= 16 * len(axes) else indicator
        self._places = rows, columns
        self._cells = cells

    @cached_property
    def same(self) -> tuple[Codes, ...]:
        """The cells whose two configurations are equal."""
        ids = identities(np.concatenate(self._places))
        return np.nonzero(ids[: self.shape[0], None] == ids[self.shape[0] :])

    def total(self, values: Floats, weights: Floats | None = None) -> Floats:
        """From a value for each pair of levels, their sum for each two configurations.

        With weights, that matrix times them, which is found without making the matrix.
        """
        by_level = values[self._pair]
        totals: Floats = self._indicator @ (by_level if weights is None else by_level @ weights)
        return totals

    def of_option(self, option: int) -> Codes:
        """For each two configurations, the pair of this option's levels that they have."""
        return self._pair[self._cells[option]]

    def gather(self, matrix: Floats) -> Floats:
        """The transpose of `total`: the sum of a matrix's cells for each pair of levels."""
        by_level = self._indicator.T @ matrix
        return np.bincount(self._pair.ravel(), by_level.ravel(), len(self.option)).astype(float)


@dataclass(frozen=True)
class Surface:
    """The covariance of a response to the options: main effects, and interactions of any order."""

    main: Floats  # the variance of each option's main effect
    sensitivity: Floats  # how far each option decorrelates the interactions
    amplitude: float  # the variance of the interactions

    @property
    def variance(self) -> float:
        return float(self.main.sum() + self.amplitude)

    def parts(self, pairs: Pairs, unlike: Floats) -> tuple[Floats, Floats]:
        """The covariance of the main effects, and that of the interactions."""
        return pairs.total(self.main[pairs.option] * (1 - unlike)), self.term(pairs, unlike)

    def term(self, pairs: Pairs, unlike: Floats) -> Floats:
        term = pairs.total(-self.sensitivity[pairs.option] * unlike)
        np.exp(term, out=term)
        term *= self.amplitude
        return term

    def times(self, pairs: Pairs, unlike: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Each of `parts` times the weights."""
        main = pairs.total(self.main[pairs.option] * (1 - unlike), weights)
        return main, self.term(pairs, unlike) @ weights


@dataclass(frozen=True)
class Kernel:
    axes: tuple[Axis, ...]
    rates: Floats  # (2, options): how fast levels grow unlike with distance, on either scale
    rough: Floats  # (options,): the share of an option's effect that ignores the order of levels
    shared: Surface  # what all machines have in common
    quirk: float  # the variance of what they share in a single configuration
    own: Surface  # how a typical machine departs from that

    @property
    def shared_variance(self) -> float:
        return self.shared.variance + self.quirk

    def distance(self, pairs: Pairs) -> Floats:
        distance: Floats = (self.rates[:, pairs.option] * pairs.gaps[1:]).sum(axis=0)
        return distance

    def unlike(self, pairs: Pairs) -> Floats:
        """For each pair of levels, from 0 (the same) to 1 (unrelated): a Matérn 3/2 curve."""
        distance, rough = self.distance(pairs), self.rough[pairs.option]
        smooth = 1 - (1 + distance) * np.exp(-distance)
        return np.asarray(rough * pairs.gaps[0] + (1 - rough) * smooth)

    def bends(self, pairs: Pairs) -> Floats:
        """(3, pairs): the derivatives of `unlike` in the option's two rates and its roughness."""
        distance, rough = self.distance(pairs), self.rough[pairs.option]
        in_distance = (1 - rough) * distance * np.exp(-distance)
        in_rates = in_distance * self.rates[:, pairs.option] * pairs.gaps[1:]
        return np.vstack([in_rates, rough * (pairs.gaps[0] - self.unlike(pairs))])

    def between(self, rows: Floats, columns: Floats) -> tuple[Floats, Floats, Floats]:
        """The covariances of the shared response, of own main effects, and of own interactions."""
        return self.of(Pairs(self.axes, rows, columns))

    def shared_times(self, pairs: Pairs, unlike: Floats, weights: Floats) -> Floats:
        """The covariance of the shared response, times the weights."""
        product: Floats = np.add(*self.shared.times(pairs, unlike, weights))
        np.add.at(product, pairs.same[0], self.quirk * weights[pairs.same[1]])
        return product

    def of(self, pairs: Pairs) -> tuple[Floats, Floats, Floats]:
        unlike = self.unlike(pairs)
        shared, term = self.shared.parts(pairs, unlike)
        shared += term
        shared[pairs.same] += self.quirk
        main, interactions = self.own.parts(pairs, unlike)
        return shared, main, interactions
