"""Fills the gaps in a table of logarithms, with a row for a machine and a column for a case."""

from collections.abc import Iterator

import numpy as np

from models.arrays import Codes, Flags, Floats
from models.lab.peers import Filled, Peers

# Until a lab shows otherwise, a machine is about this far from its usual speed in any one case.
DEPARTURE, _DEPARTURE_WORTH = 0.2, 1.0
_SLIGHT = 0.15  # a smaller share of a prediction is not worth the work


def linked_parts(seen: Flags) -> Iterator[tuple[Codes, Codes]]:
    """The rows and the columns of each group that measured cells hold together."""
    left = seen.any(axis=1)
    while left.any():
        rows, columns = np.zeros(len(seen), dtype=bool), np.zeros(seen.shape[1], dtype=bool)
        met = np.arange(len(seen)) == left.argmax()
        while met.any():
            rows |= met
            new = seen[met].any(axis=0) & ~columns
            columns |= new
            met = seen[:, new].any(axis=1) & ~rows
        left &= ~rows
        yield np.flatnonzero(rows), np.flatnonzero(columns)


def complete(values: Floats, noise: Floats, wanted: Flags | None = None) -> Filled:
    """Measured values stand. A gap that nothing links is NaN, and one not `wanted` is rough."""
    mean, variance = np.full((2, *values.shape), np.nan)
    for rows, columns in linked_parts(~np.isnan(values)):
        part = np.ix_(rows, columns)
        filled = complete_linked(values[part], noise[part], wanted is None or wanted[part])[0]
        mean[part], variance[part] = filled.mean, filled.variance
    return Filled(mean, variance)


def one_speed(values: Floats) -> tuple[Filled, float]:
    """A level for each row plus one for each column, and the variance of departures from that."""
    if len(values) > values.shape[1]:
        filled, departure = one_speed(values.T)
        return Filled(filled.mean.T, filled.variance.T), departure
    seen, known = ~np.isnan(values), np.nan_to_num(values)
    shares = seen / seen.sum(axis=0)
    # The constant pins the rows' mean, which the columns' levels would otherwise trade with.
    inverse = np.linalg.inv(np.diag(seen.sum(axis=1)) - shares @ seen.T + 1)
    rows = inverse @ (known.sum(axis=1) - shares @ known.sum(axis=0))
    mean = rows[:, None] + (shares * (known - rows[:, None])).sum(axis=0)
    freedom = seen.sum() - sum(values.shape) + 1
    squares = np.nansum((values - mean) ** 2) + _DEPARTURE_WORTH * DEPARTURE**2
    departure = float(squares / (freedom + _DEPARTURE_WORTH))
    links = inverse @ shares
    doubt = inverse.diagonal()[:, None] - 2 * links + (shares * links).sum(axis=0)
    return Filled(mean, departure * (1 + doubt + 1 / seen.sum(axis=0))), departure


def complete_linked(
    values: Floats, noise: Floats, wanted: Flags | bool = True
) -> tuple[Filled, float]:
    """A gap is predicted from the other rows and the other columns, once their own are sketched."""
    seen = ~np.isnan(values)
    plain, departure = one_speed(values)
    filled = Filled(np.where(seen, values, plain.mean), np.where(seen, noise, plain.variance))
    by_row = row_share(seen)
    for gaps, method in (~seen, Peers.sketch), (~seen & wanted, Peers.predict):
        total = np.zeros((2, *values.shape))
        for turn, share in (np.asarray, by_row), (np.transpose, 1 - by_row):
            if len(rows := np.flatnonzero(turn(gaps & (share > 0)).any(axis=1))):
                turned = Filled(turn(filled.mean), turn(filled.variance))
                found = method(Peers(turn(values), turned, departure), rows)
                turn(total[0])[rows] += turn(share)[rows] * found.mean
                turn(total[1])[rows] += turn(share)[rows] * found.variance
        filled = Filled(*np.where(gaps, total, [filled.mean, filled.variance]))
    # Where only a chain of machines links a cell, the doubts of all its links add up.
    direct = (1 + 1 / seen.sum(axis=0)) * (1 + 1 / seen.sum(axis=1, keepdims=True))
    chain = np.maximum(plain.variance - departure * direct, 0) * ~seen
    return Filled(filled.mean, filled.variance + chain), departure


def row_share(seen: Flags) -> Floats:
    """How far each cell is predicted from the other rows, and not from the other columns.

    The better peers are those of which many, and a large share, have measured the cell.
    """
    rows = seen.sum(axis=0) * (seen.sum(axis=0) / max(len(seen) - 1, 1)) ** 2
    columns = seen.sum(axis=1) * (seen.sum(axis=1) / max(seen.shape[1] - 1, 1)) ** 2
    share = rows / (rows + columns[:, None])
    return np.asarray(np.clip((share - _SLIGHT) / (1 - 2 * _SLIGHT), 0, 1))
