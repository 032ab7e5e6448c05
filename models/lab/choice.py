"""Chooses the gaps whose measurement would most lower the error of the others."""

from collections import Counter
from functools import cached_property

import numpy as np

from models.arrays import Flags, Floats
from models.lab.completion import complete_linked, linked_parts
from models.lab.peers import Peers

_ANY_LEVEL = 100.0
_MOST_COMPARED = 400
_MOST_EXCHANGED = 10
_MOST_CHOSEN = 50


def telling_gaps(
    values: Floats, noise: Floats, offered: Flags, count: int
) -> list[tuple[int, int]]:
    """The row and the column of offered gaps, the best first. A row or a column may be empty."""
    seen = ~np.isnan(values)
    offered = offered & ~seen
    rows, columns = offered.any(axis=1).sum(), offered.any(axis=0).sum()
    # A gap is chosen for the sake of its row or of its column, whichever is less known.
    by_row = seen.mean(axis=1, keepdims=True) <= seen.mean(axis=0)
    if min(rows, columns) == 1:
        by_row[:] = rows == 1
    sides = (
        _Side(values, noise, offered & by_row),
        _Side(values.T, noise.T, (offered & ~by_row).T),
    )
    gains = [
        (-gain, side, row)
        for side in (0, 1)
        for row in sides[side].emptiest(2 * count)
        for gain in sides[side].picks(row, count, exchange=False)[1]
    ]
    turns = [(side, row) for _, side, row in sorted(gains)[:count]]
    picks = {key: iter(sides[key[0]].picks(key[1], n)[0]) for key, n in Counter(turns).items()}
    return [
        (next(picks[side, row]), row) if side else (row, next(picks[side, row]))
        for side, row in turns
    ]


class _Side:
    """Picks within rows."""

    def __init__(self, values: Floats, noise: Floats, offered: Flags) -> None:
        self._values, self._noise, self._offered = values, noise, offered
        self._seen = ~np.isnan(values)

    def emptiest(self, most: int) -> list[int]:
        rows = np.flatnonzero(self._offered.any(axis=1))
        return list(map(int, rows[np.argsort(self._seen[rows].sum(axis=1), kind="stable")[:most]]))

    def picks(self, row: int, count: int, exchange: bool = True) -> tuple[list[int], list[float]]:
        return _most_telling(
            *self._covariance, self._seen[row], self._offered[row], count, exchange
        )

    @cached_property
    def _covariance(self) -> tuple[Floats, Floats]:
        """Of any row. Its level is free in each linked part, and in each column outside them."""
        width = self._seen.shape[1]
        blocks, alone = [np.zeros((0, width))], np.full(width, _ANY_LEVEL)
        for rows, columns in linked_parts(self._seen):
            if len(columns) > 1:
                values, noise = (
                    each[np.ix_(rows, columns)] for each in (self._values, self._noise)
                )
                factors, alone[columns] = Peers(
                    values, *complete_linked(values, noise)
                ).expectation()
                blocks.append(np.zeros((len(factors) + 1, width)))
                blocks[-1][:, columns] = [*factors, np.full(len(columns), np.sqrt(_ANY_LEVEL))]
        return np.vstack(blocks), alone


def _most_telling(
    factors: Floats, alone: Floats, seen: Flags, offered: Flags, count: int, exchange: bool
) -> tuple[list[int], list[float]]:
    """Offered cells, the best first, and by how much each lowers the row's summed deviations.

    The row's covariance is `factors.T @ factors`, with `alone` on its diagonal.
    """
    gaps = np.flatnonzero(~seen)
    step = len(gaps) // _MOST_COMPARED + 1
    wanted = gaps[::step]

    def best(picks: list[int]) -> tuple[int, float]:
        known = seen.copy()
        known[picks] = True
        told = (factors * (known / alone)) @ factors.T + np.eye(len(factors))
        left = np.linalg.solve(np.linalg.cholesky(told), factors)
        variance = (left**2).sum(axis=0) + alone
        free, rest = np.flatnonzero(offered & ~known), wanted[~known[wanted]]
        after = variance[rest] - (left[:, free].T @ left[:, rest]) ** 2 / variance[free, None]
        gains = np.sqrt(variance[rest]).sum() - np.sqrt(np.maximum(after, 0)).sum(axis=1)
        # A measured cell has no error left.
        gains += np.sqrt(variance - (variance - alone) ** 2 / variance)[free] / step
        at = int(np.argmax(gains.round(9)))
        return int(free[at]), float(gains[at] * step)

    picks, gains = list[int](), list[float]()
    for _ in range(min(count, _MOST_CHOSEN, int((offered & ~seen).sum()))):
        pick, gain = best(picks)
        picks.append(pick)
        gains.append(min([gain, *gains]))
    # An early pick was made as if it were the last, so each is chosen again given the others.
    for at in [*range(len(picks))] * 2 if exchange and 1 < len(picks) <= _MOST_EXCHANGED else ():
        picks[at] = best(picks[:at] + picks[at + 1 :])[0]
    return picks, gains
