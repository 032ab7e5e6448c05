"""The rows that look worse at either edge of a history, where too few values can prove it."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import stdtrit

from models.arrays import Codes, Floats, row_ids
from models.compare.causes import matching
from models.compare.estimates import UNCLEAR, WORSE, Standard
from models.compare.gate import is_far
from models.compare.judgement import Finding
from models.history.fit import Fit
from models.history.records import STEP, Shift, Timeline, shared_levels
from models.history.scan import RISK
from models.history.series import HEAVY_TAILS, LEAP

_BEYOND = 4
"""Standard errors, by which a change that is clear exceeds the threshold."""
_BLIP = 0.02
"""Even the steadiest row moves so far for a revision, now and then."""
_RECENT = 3
"""Columns. A step with no more values after it may have been taken for a disturbance."""


def suspects(fit: Fit, variance: Floats, unlisted: Floats, standard: Standard) -> Iterator[Shift]:
    """`unlisted` has the sizes of the fit's steps that are no change, in their first columns.

    One that noise hardly explains, however heavy its tails, gets an interval.
    """
    known = fit.series.is_known
    rows, columns = np.flatnonzero((known.sum(axis=1) > 1) & known[:, -1]), known.shape[1]
    recent = unlisted[rows] * (np.arange(columns) >= columns - _RECENT)
    first = np.where(recent.any(axis=1), abs(recent).argmax(axis=1), columns - 1)
    earlier = known[rows] & (np.arange(columns) < first[:, None])
    previous = columns - 1 - earlier[:, ::-1].argmax(axis=1)
    first = (known[rows] & ~earlier).argmax(axis=1)
    residual = fit.residual[rows]
    rise = residual[:, -1] + recent.sum(axis=1)
    # Of two values, the fit is their middle.
    rise -= residual[np.arange(len(rows)), previous] * (known[rows].sum(axis=1) == 2)
    ends = np.column_stack([previous, first])
    yield from _shifts(fit, rows, rise, variance[rows, -1], ends, standard)

    # A disturbance does not make a first value far better than all that follow.
    rows = np.flatnonzero(known.sum(axis=1) > 2)
    first = known[rows].argmax(axis=1)
    second = (known[rows] & (np.arange(columns) > first[:, None])).argmax(axis=1)
    rise, variance = -fit.residual[rows, first], variance[rows, first]
    rise *= abs(rise) > LEAP * np.sqrt(variance)
    yield from _shifts(fit, rows, rise, variance, np.column_stack([first, second]), standard)


def lasting_losses(found: Timeline, since: int) -> dict[int, float]:
    """The rows whose newest values are worse than those at `since`, with their ratios.

    The worst is first. The fit must have much of the loss, in more values than a disturbance moves.
    """
    losses, way = dict[int, float](), found.standard.worse_way
    limit, is_positive = found.standard.limit(way), (found.values > 0) & (found.fitted > 0)
    for row in np.flatnonzero(is_positive[:, -1]).tolist():
        is_own = is_positive[row] & (found.revisions >= since)
        fitted, values = (way * np.log(each[row, is_own]) for each in (found.fitted, found.values))
        if is_own.any() and fitted[-_RECENT:].min() - fitted[:_RECENT].max() > limit / 2:
            loss = float(np.median(values[-_RECENT:]) - np.median(values[:_RECENT]))
            if loss > limit + np.median(abs(values - fitted)):
                losses[row] = loss
    return {row: math.exp(way * losses[row]) for row in sorted(losses, key=lambda x: -losses[x])}


def _shifts(
    fit: Fit, rows: Codes, rise: Floats, variance: Floats, ends: Codes, standard: Standard
) -> Iterator[Shift]:
    """`ends` has each row's columns before and after its rise."""
    series = fit.series
    error = np.sqrt(variance) * (math.nan if fit.scatter.freedom < 1 else 1)
    errors = -stdtrit(min(HEAVY_TAILS, fit.scatter.freedom), RISK / 5 / max(len(rows), 1))
    is_clear = abs(rise) > np.maximum(standard.limit(1) + _BEYOND * error, _BLIP + errors * error)
    is_so = np.array(
        [
            standard.direction(change) == WORSE
            and standard.is_beyond(change)
            and not abs(change) < 2 * unsure
            and (clear or is_far(abs(change), unsure))
            for change, unsure, clear in zip(rise.tolist(), error.tolist(), is_clear, strict=True)
        ],
        dtype=bool,
    )
    ends = ends[is_so]
    for each in np.unique(ids := row_ids(ends)):
        chosen = np.flatnonzero(is_so)[ids == each]
        own, size = rows[chosen[np.argsort(-abs(rise[chosen]))]], float(rise[chosen].mean())
        after, revision = series.revisions[ends[ids == each][0]].tolist()
        rule, found = shared_levels(series.factors, own), Finding(None, None, None, UNCLEAR)
        if series.has_ratio[own].all():
            found = found._replace(ratio=math.exp(size))
            if is_clear[chosen].any():
                margin = stdtrit(HEAVY_TAILS, 0.95) * error[chosen][is_clear[chosen]].min()
                found = found._replace(low=math.exp(size - margin), high=math.exp(size + margin))
        is_scattered = bool(matching(series.factors, rule).sum() > len(own))
        bracket = after, revision
        clearest = chosen[abs(rise[chosen]).argmax()]
        yield Shift(
            *(STEP, revision, after, rule, own, found, bracket, is_scattered),
            is_confirmed=False,
            size=float(rise[clearest]),
            noise=float(np.nan_to_num(error[clearest] / abs(rise[clearest]))),
        )
