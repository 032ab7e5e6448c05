"""The stretches of revisions in which rows do not work."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtr

from models.arrays import Codes, Floats
from models.compare.causes import matching, single_out
from models.compare.estimates import BETTER, UNCLEAR, WORSE
from models.compare.judgement import Finding, chance_of_failures
from models.history.records import FAILS, WORKS, Shift, shared_levels
from models.history.scan import RISK
from models.history.series import Series

_MOST_RULES = 8
_RISK = RISK / 10
_FEWEST_FLAKY = 3
"""Failures among trials that succeed, after which a row has to prove that it works again."""


class _Stretch(NamedTuple):
    """In columns. `before` is -1, or `back` is the number of columns, if there is no such one."""

    first: int
    last: int
    before: int
    back: int
    rows: list[int]
    trials: int


def failing(series: Series) -> Iterator[Shift]:
    """One that may be bad luck is left out, unless it is the newest word on its rows."""
    stretches, columns = _joined(sorted(_of_rows(series))), len(series.revisions)
    tried = series.ok + series.failed
    by_luck = sum(each.trials for each in stretches if each.first == each.last)
    by_luck += series.failed[series.works].sum()
    for stretch in stretches:
        rows, within = np.array(stretch.rows), slice(stretch.first, stretch.last + 1)
        own = stretch.trials if stretch.first == stretch.last else 0
        rate = (by_luck - own) / tried.sum()
        seen = tried[:, within].any(axis=1)
        # Any of the rows that were tried could have been the unlucky ones.
        ways = math.log(math.comb(int(seen.sum()), len(rows)))
        is_real = np.log(rate + 1e-300) * stretch.trials + ways < np.log(_RISK / columns)
        is_real &= stretch.trials > 1 or stretch.back == columns
        if series.ok[rows, within].any():
            ok, failed = _beside_the_rest(series, rows, within)
            chance, flaky = chance_of_failures(ok, failed, 1), int(series.failed.any(axis=1).sum())
            ways = math.log(math.comb(flaky, len(rows)))
            is_real &= math.log(chance + 1e-300) + ways < math.log(_RISK)
            is_as_ever = chance > RISK and failed[:, 0].all()
            if is_as_ever and series.ok[rows, stretch.last].all():
                continue
        # Rows that work at the newest revision may have been mended, or only lucky.
        is_real &= stretch.back < columns or not series.works[rows, stretch.last + 1 :].any()
        if is_real or stretch.back == columns:
            yield from _shifts(series, stretch, np.flatnonzero(seen), bool(is_real))


def _beside_the_rest(series: Series, rows: Codes, within: slice) -> tuple[Floats, Floats]:
    """These rows' trials that succeed and that fail: wherever else some succeed, and within."""
    is_inside = np.zeros(series.ok.shape[1], dtype=bool)
    is_inside[within] = True
    sides = (series.ok[rows] > 0) & ~is_inside, is_inside
    ok, failed = (
        np.column_stack([(each[rows] * side).sum(axis=1) for side in sides]).astype(float)
        for each in (series.ok, series.failed)
    )
    return ok, failed


def _of_rows(series: Series) -> Iterator[_Stretch]:
    fails = (series.failed > 0) & ~series.works
    for row in np.flatnonzero(fails.any(axis=1) & series.works.any(axis=1)).tolist():
        ok, failed, columns = series.ok[row], series.failed[row], fails.shape[1]
        works = np.concatenate([[-1], np.flatnonzero(series.works[row]), [columns]])
        bad, first = np.flatnonzero(fails[row]).tolist(), None
        for last, following in zip(bad, [*bad[1:], columns], strict=True):
            first = last if first is None else first
            back = int(works[np.searchsorted(works, last)])
            own, after = slice(first, last + 1), slice(last + 1, following)
            trials = int(failed[own].sum())
            if back < following and trials >= _FEWEST_FLAKY and works[1] < first:
                tried, rate = int((ok + failed)[after].sum()), trials / (trials + ok[own].sum())
                back = columns if bdtr(failed[after].sum(), tried, rate) > _RISK else back
            if back < following or following == columns:
                before = int(works[np.searchsorted(works, first) - 1])
                yield _Stretch(first, last, before, back, [row], trials)
                first = None


def _joined(stretches: list[_Stretch]) -> list[_Stretch]:
    """Those that can be one and the same, since rows are not all measured at the same revisions."""
    done: list[_Stretch] = []
    current: list[_Stretch] = []
    for new in stretches:
        done += [each for each in current if each.back <= new.first]
        current = [each for each in current if each.back > new.first]
        for index, old in enumerate(current):
            last, back = max(old.last, new.last), min(old.back, new.back)
            if new.before < old.first and last < back:
                before, trials = max(old.before, new.before), old.trials + new.trials
                old.rows.extend(new.rows)
                current[index] = _Stretch(old.first, last, before, back, old.rows, trials)
                break
        else:
            current.append(new)
    return done + current


def _shifts(series: Series, stretch: _Stretch, seen: Codes, is_real: bool) -> Iterator[Shift]:
    # A row that never works has no say in which levels are to blame.
    seen = seen[series.works[seen].any(axis=1)]
    factors, fails = series.factors[seen], np.isin(seen, stretch.rows)
    rules = single_out(
        factors, fails.astype(float), np.zeros(len(seen)), lambda part: float(fails[part].all())
    )
    parts = [(rule, seen[fails & matching(factors, rule)]) for rule in rules]
    if len(rules) > _MOST_RULES or len({row for _, rows in parts for row in rows}) < fails.sum():
        parts = [(shared_levels(factors, np.flatnonzero(fails)), seen[fails])]
    revisions: list[Any] = [*series.revisions.tolist(), None]
    first, last, before, back = (revisions[column] for column in stretch[:4])
    for rule, rows in parts:
        is_scattered = bool(matching(factors, rule).sum() > len(rows))
        if before is None:
            found = Finding(None, None, None, BETTER)
            yield Shift(WORKS, back, last, rule, rows, found, (last, back), is_scattered)
        else:
            found = Finding(None, None, None, WORSE if is_real else UNCLEAR)
            ends = before, first
            yield Shift(FAILS, first, before, rule, rows, found, ends, is_scattered, last, back)
