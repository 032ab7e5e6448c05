"""Looks through every stretch of revisions, for every group of rows, for steps that a fit lacks."""

import math
from collections.abc import Iterator
from itertools import combinations, pairwise

import numpy as np
from scipy import sparse
from scipy.special import ndtri, stdtrit

from models.arrays import Codes, Floats, blocks, medians
from models.compare.noise import MAD_TO_DEVIATION
from models.history.fit import Break, Fit
from models.history.series import ENOUGH_REVISIONS

RISK = 0.05
"""Of a false step somewhere in a history, if all columns and groups were independent."""

_SECOND_EDGE = 4.0
_FAR, _FEWEST_FAR = 10.0, 3
"""Standard deviations, and values in a run, that heavy tails do not explain."""
_MOST_PAIRS_OF_FACTORS = 66


class Scanner:
    """Its groups are all rows, those with one level, those with two, and each row alone."""

    def __init__(self, factors: Codes) -> None:
        columns = [column for column in factors.T if np.ptp(column)]
        pairs = list(combinations(columns, 2))
        kinds = (
            [np.zeros(len(factors), dtype=np.intp)],
            columns,
            [blocks(*pair)[0] for pair in pairs] if len(pairs) <= _MOST_PAIRS_OF_FACTORS else [],
            [np.arange(len(factors))],
        )
        groups: dict[bytes, tuple[Codes, int]] = {}
        for kind, splits in enumerate(kinds):
            for split in splits:
                order = np.argsort(split, kind="stable")
                for rows in np.split(order, np.flatnonzero(np.diff(split[order])) + 1):
                    groups.setdefault(rows.tobytes(), (rows, kind))
        self._rows = [rows for rows, _ in groups.values()]
        kind_of = np.array([kind for _, kind in groups.values()])
        self._rivals = np.bincount(kind_of)[kind_of] * len(set(kind_of))
        self._size = np.array([len(rows) for rows in self._rows])
        members = np.concatenate(self._rows)
        self._add = sparse.csr_array(
            (np.ones(len(members)), members, np.append(0, self._size.cumsum()))
        )
        self.tried: set[tuple[int, int, int]] = set()

    def propose(self, fit: Fit) -> Iterator[tuple[int, Break]]:
        """The clearest steps that have no bearing on each other. None is proposed twice."""
        weight, (first, end) = fit.scatter.weight, fit.bounds()
        if fit.scatter.freedom < 1:
            return
        scores, kept = _scores(fit)
        columns, tiny = weight.shape[1], 1e-300
        # Noise that the rows share takes from what they tell together.
        mass = self._add @ weight
        told = mass.copy()
        for machine, lost in enumerate(kept):
            told -= (self._add @ (weight * (fit.series.machine == machine)[:, None])) ** 2 * lost
        share = told.sum(axis=1) / (mass.sum(axis=1) + tiny)
        doubt = (stdtrit(fit.scatter.freedom, 1e-3) / ndtri(1e-3)) ** 2
        excess = self._excess(self._add @ scores, told) * doubt
        price = 2 * np.log(columns * self._rivals / RISK)
        rebate = np.zeros(columns + 1)
        rebate[list(fit.steps)] = 2 * math.log(max(columns / (2 * len(fit.steps) + 2), 1))

        sums, masses = (np.pad(each.cumsum(axis=1), ((0, 0), (1, 0))) for each in (scores, weight))
        offset = (columns + 1) * np.arange(len(weight))[:, None]
        whole = masses.take(end + offset) - masses.take(first + offset) + tiny
        mean = (sums.take(end + offset) - sums.take(first + offset)) / whole
        best, widths = np.zeros(mass.shape), np.zeros(mass.shape, dtype=np.intp)
        for width in (columns, *_widths(columns)):
            stop = np.minimum(np.arange(columns) + width, end) + offset
            part = masses.take(stop) - masses[:, :-1]
            pull = self._add @ (sums.take(stop) - sums[:, :-1] - part * mean)
            information = self._add @ (part * (1 - part / whole))
            gain = pull**2 / (np.maximum(information, 1e-6) * (share * excess + tiny)[:, None])
            gain += rebate[:-1] - price[:, None] - (_SECOND_EDGE if width < columns else 0)
            widths[gain > best] = width
            best = np.maximum(best, gain)

        is_taken = np.zeros(weight.shape, dtype=bool)
        for group, column in _peaks(best):
            rows, width = self._rows[group], int(widths[group, column])
            if is_taken[rows, column].any() or (group, column, width) in self.tried:
                continue
            self.tried.add((group, column, width))
            start, stop = first[rows, column].min(), end[rows, column].max()
            # A large group moves what its revisions share, and so it moves all other rows.
            is_taken[rows if 10 * len(rows) < len(weight) else slice(None), start:stop] = True
            for edge in (column, column + width):
                if 0 < edge < stop:
                    yield edge, Break(rows, 0.8 * (price[group] - rebate[edge]) * excess[group])

        if is_taken.any():
            return
        for row, start, stop in _far_stretches(fit):
            if (-1 - row, start, stop) not in self.tried:
                self.tried.add((-1 - row, start, stop))
                for edge in (each for each in (start, stop) if 0 < each < columns):
                    yield edge, Break(np.array([row]), 0.8 * float(price.max()))

    def _excess(self, scores: Floats, told: Floats) -> Floats:
        """How much noisier each group is than the model says, as when its rows move together."""
        is_told = (told > 0) & (self._size > 1)[:, None]
        group, standard = np.nonzero(is_told)[0], scores[is_told] / np.sqrt(told[is_told])
        is_next = np.diff(group) == 0
        group, size = group[1:][is_next], abs(np.diff(standard)[is_next])
        seen = (MAD_TO_DEVIATION * medians(group, size, len(told))) ** 2 / 2
        is_known = np.bincount(group, minlength=len(told)) >= 2 * ENOUGH_REVISIONS
        return np.where(is_known, np.maximum(seen, 1), 1)


def _far_stretches(fit: Fit) -> Iterator[tuple[int, int, int]]:
    """Runs of a row's values that are all far off one way, of which softened scores show little.

    Each is a row, its first column, and that of the next value or the number of columns.
    """
    scatter, (row, column) = fit.scatter, np.nonzero(fit.series.is_known)
    variance = 1 / scatter.weight[row, column] + scatter.shared[fit.series.machine[row], 0]
    standard = fit.residual[row, column] / np.sqrt(variance)
    side = np.sign(standard) * (abs(standard) > _FAR) * (row + 1)
    edges = np.flatnonzero(np.diff(side, prepend=0, append=0))
    for start, stop in pairwise(edges.tolist()):
        if side[start] and stop - start >= _FEWEST_FAR:
            has_next = stop < len(row) and row[stop] == row[start]
            end = int(column[stop]) if has_next else fit.level.shape[1]
            yield int(row[start]), int(column[start]), end


def _widths(columns: int) -> list[int]:
    """Of the stretches that are tried as a change that is undone. Longer ones show as two steps."""
    return [width for width in (1, 2, 4, 8, 20, 50) if width < columns - 1]


def _peaks(gain: Floats) -> list[tuple[int, int]]:
    """The local maxima of each group, the best first."""
    padded = np.pad(gain, ((0, 0), (1, 1)))
    group, column = np.nonzero((gain > padded[:, 2:]) & (gain >= padded[:, :-2]))
    order = np.argsort(-gain[group, column], kind="stable")
    return list(zip(group[order].tolist(), column[order].tolist(), strict=True))


def _scores(fit: Fit) -> tuple[Floats, Floats]:
    """Each cell's pull on a step, with heavy tails brought in to those of a normal distribution.

    Also gives, for each machine and revision, what sharing takes from a squared sum of weights.
    """
    scatter, series, residual = fit.scatter, fit.series, fit.residual
    weight, machine = scatter.weight, series.machine
    common, mass = fit.common(residual, is_shrunk=False)[0], series.on_machine @ weight + 1e-300
    own = np.sqrt(weight) * _softened(np.sqrt(weight) * (residual - common[machine]), scatter.tails)
    deviation = np.sqrt(scatter.shared + 1 / mass)
    tails = np.where(
        mass * scatter.shared < 1,
        np.maximum(scatter.shared_tails, series.on_machine @ (weight * scatter.tails) / mass),
        scatter.shared_tails,
    )
    shared = _softened(common / deviation, tails) / deviation - series.on_machine @ own
    return own + weight * (shared / mass)[machine], 1 / (1 / scatter.shared + mass)


def _softened(standard: Floats, tails: Floats) -> Floats:
    return np.asarray(np.sign(standard) * np.sqrt(tails * np.log1p(standard**2 / tails)))
