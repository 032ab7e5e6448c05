"""Checks a history against its two ends, which were measured side by side.

Noise can hide a step from the fit. The ends still differ by it, and more repeats will show that.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from models.arrays import Codes, Flags, Floats, blocks
from models.compare.causes import matching
from models.compare.estimates import BETTER, UNCLEAR, WORSE, Standard
from models.compare.judgement import Judgement, finding, judge
from models.compare.pace import EARLY_RISK
from models.history.ends import Readings
from models.history.fit import Sizes
from models.history.interleaved import sizes_in
from models.history.records import CREEP, STEP, Ends, Shift, Timeline, shared_levels
from models.history.series import Series

_RECENT, _FOLLOWED_UP = 10, 6
"""Searches. The ends of older ones count only if a row has had so many trials at each."""


def judged_ends(
    series: Series, fitted: Floats, found: Timeline, since: int
) -> tuple[list[Shift], list[Ends]]:
    """What the changes leave unexplained between the ends of each search, and the recent ends."""
    shifts, ends, standard = list[Shift](), list[Ends](), found.standard
    spans = list(_spans(series.readings, since))
    for age, (low, high) in enumerate(spans):
        columns = np.searchsorted(series.revisions, (low, high))
        if age >= _RECENT and series.count[:, columns].min(axis=1).max() < _FOLLOWED_UP:
            continue
        readings = series.readings.only(np.isin(series.readings.commit, (low, high)))
        readings = readings.only(series.is_known[readings.place[:, None], columns].sum(axis=1) == 2)
        explained = _explained(np.diff(fitted[:, columns])[:, 0], found, low, high)
        value = readings.value / np.exp(explained[readings.place] * (readings.commit == high))
        rows, sides = readings._replace(value=value).between(low, high)
        if not len(rows):
            continue
        judged = judge(sides, series.factors[rows], standard, EARLY_RISK / min(len(spans), _RECENT))
        # The changes' sizes are not known exactly, and their own trials may differ from the fit.
        is_left, seen = judged.evidence.pairs.is_interleaved, judged.evidence.pairs.change
        for rise in (explained, _explained(_sum_of_steps(found, low, high), found, low, high)):
            is_left = is_left & (abs(seen + (explained - rise)[rows]) > abs(rise[rows]) / 2)
        sizes = sizes_in(judged.evidence, rows, len(series.factors))
        own = list(_shifts(judged, rows, is_left, sizes, series, (low, high), standard))
        shifts += own
        if age < _RECENT:
            is_rest = np.isin(np.arange(len(explained)), rows[is_left])
            for shift in own:
                is_rest[shift.rows] = False
            rest = Sizes(*(each * is_rest for each in sizes))
            ends.append(Ends(low, high, *_doubts(judged, rows, is_left, standard), rest))
    return shifts, ends


def _sum_of_steps(found: Timeline, low: int, high: int) -> Floats:
    rise = np.zeros(len(found.values))
    for each in found.changes:
        if each.kind == STEP and each.sizes and low < each.revision <= high:
            rise[each.rows] += each.sizes.size[each.rows]
    return rise


def _explained(rise: Floats, found: Timeline, low: int, high: int) -> Floats:
    """Each row's rise, if a change that goes the same way still holds at `high`."""
    is_told = np.zeros(len(rise), dtype=bool)
    for each in (*found.changes, *found.undecided):
        is_within = each.after < high and (each.until or each.revision) > low
        if each.kind in (STEP, CREEP) and is_within and (each.undone_at or math.inf) > high:
            is_told[each.rows] |= rise[each.rows] * each.size > 0
    return rise * is_told


def _spans(readings: Readings, since: int) -> Iterator[tuple[int, int]]:
    """From the newest revision back: the oldest one that ran beside it in many rows, and so on."""
    readings = readings.only(~np.isnan(readings.value) & (readings.commit >= since))
    (visit, place), high = blocks(readings.place, readings.run), int(readings.commit.max(initial=0))
    shape = len(place), high + 1
    by_visit = sparse.csr_array((np.ones(len(visit)), (visit, readings.commit)), shape=shape)
    by_commit = by_visit.T.tocsr()
    while True:
        visits = by_commit[[high]].indices
        at, commit = by_visit[visits][:, :high].nonzero()
        if not len(at):
            return
        rows = np.bincount(blocks(commit.astype(np.intp), place[visits[at]])[1])
        yield (low := int((2 * rows >= rows.max()).argmax())), high
        high = low


def _shifts(
    judged: Judgement,
    rows: Codes,
    is_left: Flags,
    sizes: Sizes,
    series: Series,
    ends: tuple[int, int],
    standard: Standard,
) -> Iterator[Shift]:
    evidence, factors = judged.evidence, series.factors[rows]
    deviation = np.sqrt(evidence.noise.variance / evidence.pairs.dilution)
    noise = np.nan_to_num(deviation / np.maximum(abs(evidence.pairs.change), 1e-9))
    for verdict in (WORSE, BETTER):
        is_so = np.array([row.verdict == verdict for row in judged.rows])
        for rule, cause, _ in judged.causes:
            is_so |= matching(factors, rule) & (cause.verdict == verdict)
        if not (is_so := is_so & evidence.poolable & is_left).any():
            continue
        estimate, own = evidence.pooled(is_so), np.flatnonzero(is_so)
        is_against = evidence.pairs.change[own] * estimate.change < 0
        own = own[np.lexsort((noise[own], is_against))]
        found = finding(estimate, standard, 1.0)._replace(verdict=UNCLEAR, more_trials=0)
        if not series.has_ratio[rows[own]].all():
            found = found._replace(ratio=None, low=None, high=None)
        rule = shared_levels(factors, own)
        yield Shift(
            *(STEP, ends[1], ends[0], rule, rows[own], found, ends),
            is_scattered=bool(matching(factors, rule).sum() > len(own)),
            is_of_ends=True,
            size=float(evidence.pairs.change[own[0]]),
            sizes=sizes,
            noise=float(noise[own[0]]),
        )


def _doubts(
    judged: Judgement, rows: Codes, is_left: Flags, standard: Standard
) -> tuple[Codes, Codes, float]:
    """`unsure`, `suspects` and `unseen`, as `Ends` has them."""
    pairs, error = judged.evidence.pairs, np.sqrt(judged.evidence.noise.variance)
    loss = standard.worse_way * pairs.change
    is_open = np.array([row.verdict == UNCLEAR for row in judged.rows]) & is_left
    # Were only losses measured again, chance gains would stay, and add up over the nights.
    is_open &= abs(loss) > np.maximum(standard.limit(1), error)
    order = np.argsort(-loss / np.maximum(np.nan_to_num(error), 1e-9), kind="stable")
    bounds = [(row.low if standard.maximize else row.high) for row in judged.rows]
    worst = max(
        (abs(math.log(each)) for each in bounds if each and (each > 1) != standard.maximize),
        default=0,
    )
    is_far = judged.suspects & is_left
    return rows[order][(is_open | is_far)[order]], rows[order][is_far[order]], worst
