"""Every machine's value for as many configurations as a page can hold."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.analysis.study.base import Study, evenly
from harness.analysis.study.picks import Best

BASES = ("measured", "predicted", "failed", "unknown", "measured, often fails")
MOST_VALUES = 30_000
_MOST_LEVELS = 100_000
_FEWEST = 20


@dataclass(frozen=True)
class Lookup:
    configurations: pd.DataFrame
    """The best pick is first."""
    values: dict[str, pd.DataFrame]
    """By machine, a row for each configuration: value, low, high, and basis from BASES."""
    left_out: int
    """How many configurations of the space are not among them."""


def lookup(study: Study, best: Best | None) -> Lookup:
    picks = (
        pd.concat([best.top[:1], best.by_machine, best.top]) if best else study.results.space[:1]
    )
    most = min(MOST_VALUES // len(study.lab.everyone), _MOST_LEVELS // len(study.results.options))
    rows = _by_interest(study, picks, max(most, _FEWEST))
    inside = (
        len(rows.merge(study.results.space))
        if len(study.results.space) == study.results.space_size
        else len(rows)
    )
    values = {machine: _values(study, rows, machine) for machine in study.lab.everyone}
    return Lookup(rows, values, study.results.space_size - inside)


def _by_interest(study: Study, picks: pd.DataFrame, most: int) -> pd.DataFrame:
    """The picks, what differs from the first in one level, the most widely tried, and a sample."""
    space = study.results.space
    chosen = picks[study.choices]
    if study.results.conditions:
        given = space[study.results.conditions].drop_duplicates()
        is_usual = (given == pd.Series(study.case.levels)[study.results.conditions]).sum(axis=1)
        chosen = chosen.merge(
            given.loc[is_usual.sort_values(ascending=False, kind="stable").index], how="cross"
        )
        if len(space) == study.results.space_size:
            chosen = chosen.merge(space)
    chosen = chosen[study.results.options][: most // 2]
    first = (chosen if len(chosen) else space).iloc[0]
    tried = study.cells.keys[study.results.options].value_counts(sort=False)
    parts = [
        chosen[:1],
        chosen,
        _neighbours(study, first)[: most // 4],
        tried.sort_values(ascending=False, kind="stable").index.to_frame(index=False),
        study.sample(space, most),
    ]
    return pd.concat(parts).drop_duplicates()[:most].reset_index(drop=True)


def _neighbours(study: Study, levels: "pd.Series[str]") -> pd.DataFrame:
    space = study.results.definition.space if study.results.definition else None
    if space is None or len(study.results.space) == study.results.space_size:
        return study.results.space[(study.results.space[levels.index] != levels).sum(axis=1) == 1]
    others = (
        tuple(level if each == name else levels[each] for each in study.results.options)
        for name in study.results.options
        for level in evenly(study.levels_of(name), _FEWEST)
    )
    return pd.DataFrame([each for each in others if each in space], columns=study.results.options)


def _values(study: Study, rows: pd.DataFrame, machine: str) -> pd.DataFrame:
    values, cells = study.advisor.model(study.metric).estimate(rows, machine)
    found, is_measured = pd.DataFrame(values, rows.index, ["value", "low", "high"]), cells >= 0
    evidence, cell = study.cells.evidence, study.cells.find(rows, machine)
    fails = (cell >= 0) & ((evidence.failed > 0) & ~evidence.works)[cell]
    found[fails & ~is_measured] = np.nan
    cases = [fails & is_measured, is_measured, fails, found["value"].isna()]
    return found.assign(basis=np.select(cases, [4, 0, 2, 3], default=1))
