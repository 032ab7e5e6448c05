"""The stretches of revisions in which rows do not work."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from models.arrays import Codes
from models.compare.causes import matching, single_out
from models.compare.estimates import BETTER, UNCLEAR, WORSE
from models.compare.judgement import Finding
from models.history.records import FAILS, WORKS, Shift, shared_levels
from models.history.scan import RISK
from models.history.series import Series

_MOST_RULES = 8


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
        is_real = np.log(rate + 1e-300) * stretch.trials + ways < np.log(RISK / 10 / columns)
        is_real &= stretch.trials > 1 or stretch.back == columns
        if is_real or stretch.back == columns:
            yield from _shifts(series, stretch, np.flatnonzero(seen), bool(is_real))


def _of_rows(series: Series) -> Iterator[_Stretch]:
    fails = (series.failed > 0) & ~series.works
    for row in np.flatnonzero(fails.any(axis=1) & series.works.any(axis=1)).tolist():
        works = np.concatenate([[-1], np.flatnonzero(series.works[row]), [fails.shape[1]]])
        bad = np.flatnonzero(fails[row])
        gap = np.searchsorted(works, bad)
        for own in np.split(bad, np.flatnonzero(np.diff(gap)) + 1):
            at, trials = np.searchsorted(works, own[0]), int(series.failed[row, own].sum())
            ends = own[0], own[-1], works[at - 1], works[at]
            first, last, before, back = map(int, ends)
            yield _Stretch(first, last, before, back, [row], trials)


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
