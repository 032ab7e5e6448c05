"""The rows in which the new side breaks a limit of the objective that the base keeps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.analysis.compare.matching import match
from harness.analysis.compare.question import Contrast
from harness.analysis.compare.records import Row
from harness.analysis.results import Results
from harness.text import number
from models.arrays import Floats
from models.cells import Cells
from models.compare.pace import FIRST_REPEATS
from models.evidence import Evidence
from models.history.ends import Readings
from models.limits import Limit


def with_breaches(
    results: Results, trials: pd.DataFrame, contrast: Contrast, rows: Sequence[Row]
) -> list[Row]:
    """Such a row is `worse`. It is only a suspect while noise could explain the breach."""
    found = {tuple(row.key.values()): row for row in rows}
    for limit in contrast.limits:
        for key, value, is_clear in _breaches(results, trials, contrast, limit):
            if (row := found.get(key)) and (is_clear or row.verdict != "worse"):
                found[key] = replace(
                    row,
                    verdict="worse" if is_clear else "unclear",
                    more_trials=0 if is_clear else max(row.more_trials, 2 * FIRST_REPEATS),
                    suspect=not is_clear,
                    breaks=str(limit),
                    note=f"new breaks the limit {limit}, at {number(value)}",
                )
    return list(found.values())


def with_limit(
    results: Results, trials: pd.DataFrame, readings: Readings, good: int, bad: int, limit: Limit
) -> Readings:
    """Where only the bad end breaks the limit, each commit that does counts as a timeout."""
    value = trials[limit.name].where(trials["status"] == "ok").to_numpy(float, na_value=np.nan)
    place, is_good, is_bad = readings.place, readings.commit == good, readings.commit == bad
    [best] = _bests(results, limit, trials[is_bad])
    if best is not None:
        best = np.asarray(pd.Series(best).groupby(place[is_bad]).first().reindex(place))
    keeps, is_known = limit.holds(value, best), ~np.isnan(value)
    places = np.intersect1d(place[is_good & is_known], place[is_bad & is_known])
    places = np.setdiff1d(places, place[is_known & ((is_good & ~keeps) | (is_bad & keeps))])
    mean = pd.Series(value).groupby([place, readings.commit]).transform("mean")
    breaks = np.isin(place, places) & is_known & ~limit.holds(mean, best)
    return readings._replace(value=np.where(breaks, np.nan, readings.value), is_timeout=breaks)


def _breaches(
    results: Results, trials: pd.DataFrame, contrast: Contrast, limit: Limit
) -> list[tuple[tuple[str, ...], float, bool]]:
    matched = match(trials, replace(contrast, metric=limit.name))
    if matched.keys.empty:
        return []
    evidence = Evidence(matched.sides.observations, np.repeat(matched.factors[:, -1], 2))
    cells = np.arange(len(evidence.mean))
    mean, low, high = (each.reshape(-1, 2) for each in evidence.intervals(cells))
    sides = (matched.keys.assign(**side) for side in (contrast.base, contrast.new))
    before, after = _bests(results, limit, *sides)
    is_new = limit.holds(mean[:, 0], before) & ~limit.holds(mean[:, 1], after)
    is_new &= ~np.isnan(mean[:, 1])
    is_clear = ~limit.holds(low[:, 1], after) & ~limit.holds(high[:, 1], after)
    keys = matched.keys[is_new].itertuples(index=False, name=None)
    return list(zip(keys, mean[is_new, 1].tolist(), is_clear[is_new].tolist(), strict=True))


def _bests(results: Results, limit: Limit, *sides: pd.DataFrame) -> list[Floats | None]:
    """For each side's rows, the best in their cases, also among rows that are not compared."""
    if limit.factor is None:
        return [None] * len(sides)
    cells, names = (
        Cells(results.trials, results.options, limit.name),
        ["machine", *results.conditions],
    )
    cases, works = np.asarray(cells.keys.groupby(names).ngroup(), np.intp), cells.evidence.works
    if results.definition and results.definition.space:
        # A commit of `bisect` is no level of the space.
        space = results.definition.space.without(results.conditions)
        works = works & [tuple(row) in space for row in cells.keys[list(space.options)].to_numpy()]
    best = limit.best(cells.evidence.mean, works, cases)
    known = cells.keys[names].assign(**{limit.name: best}).drop_duplicates(names)
    return [rows[names].merge(known, how="left")[limit.name].to_numpy() for rows in sides]
