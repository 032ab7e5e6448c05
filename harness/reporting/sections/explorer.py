"""Choose levels, and see every machine's value."""

import numpy as np
import pandas as pd

from harness.analysis.study.base import evenly
from harness.analysis.study.lab import PREDICTED
from harness.analysis.study.predictions import brief_caution
from harness.reporting.content import Column, Explorer, Section, Table, Text
from harness.reporting.styled import StyledStudy
from harness.reporting.wording import machine_column

_BASES = "measured", "predicted", "failed", "unknown", "measured, often fails", PREDICTED
_MOST_VALUES, _MOST_LEVELS, _FEWEST = 30_000, 100_000, 20
_NOTE = (
    "A measured value is the mean of its trials. A predicted one is what `harness predict` gives. "
    "Low and high bound a 90% interval."
)


def section(study: StyledStudy) -> Section | None:
    results, unit = study.results, study.unit
    if results.space_size < 2 or study.is_suite:
        return None
    everyone = list(
        dict.fromkeys([*study.lab.everyone, *study.advisor.model(study.metric).machines])
    )
    most = min(_MOST_VALUES // len(everyone), _MOST_LEVELS // len(results.options))
    rows = _by_interest(study, max(most, _FEWEST))
    is_listed = len(results.space) == results.space_size
    left_out = results.space_size - len(rows.merge(results.space) if is_listed else rows)
    levels = [_in_order(study, rows[name]) for name in study.varied]
    codes = [
        pd.Index(own).get_indexer(pd.Index(rows[name]))
        for name, own in zip(study.varied, levels, strict=True)
    ]
    cautions = {"": 0}
    # As one array of plain objects, each machine's rows are quick to take.
    plain = pd.DataFrame(rows.to_numpy(object), columns=rows.columns, dtype=object)
    cells = [_cells(study, plain, machine, cautions) for machine in everyone]
    is_open = bool(left_out) or results.is_imported
    values = {
        "options": study.varied,
        "levels": levels,
        "configurations": list(zip(*(each.tolist() for each in codes), strict=True)),
        "cells": [";".join(map(" ".join, each)) for each in zip(*cells, strict=True)],
        "bases": _BASES,
        "cautions": list(cautions),
        "command": study.asking("predict", "--target", study.case.source) if is_open else "",
    }
    value, low, high, basis, caution = map(list, zip(*(own[0] for own in cells), strict=True))
    columns = [
        machine_column(everyone),
        Column(unit.label(), value, "number", unit.aliases),
        Column("Low", low, "number"),
        Column("High", high, "number"),
        Column("Basis", [_BASES[int(each)] for each in basis]),
        Column("", [""] * len(value), "bar"),
    ]
    if len(cautions) > 1:
        columns.insert(-1, Column("Caution", [list(cautions)[int(x)] for x in caution], "caution"))
    note, unknown = _NOTE, str(_BASES.index("unknown"))
    if lacking := [
        x for x, own in zip(everyone, cells, strict=True) if unknown in (c[3] for c in own)
    ]:
        suggest = study.asking("suggest", "--target", lacking[0])
        note += f" Where a value is unknown, a command such as `{suggest}` says what to measure."
    table = Table("On each machine", columns, note)
    introduction, absence = _extent(study, len(rows), left_out)
    return Section([Text(introduction), Explorer(values, table, absence)])


def _by_interest(study: StyledStudy, most: int) -> pd.DataFrame:
    """The picks, what differs from the first in one level, the most widely tried, and a sample."""
    results, space, top = study.results, study.results.space, study.picks
    picks = [top[0], *study.advisor.machine_picks(**study.goal), *top] if top else []
    chosen = pd.DataFrame(pick.levels for pick in picks) if top else space[study.choices][:1]
    if results.conditions:
        given = space[results.conditions].drop_duplicates()
        is_usual = (given == pd.Series(study.case.levels)[results.conditions]).sum(axis=1)
        given = given.loc[is_usual.sort_values(ascending=False, kind="stable").index]
        chosen = chosen.merge(given, how="cross")
        chosen = chosen.merge(space) if len(space) == results.space_size else chosen
    chosen = chosen[results.options][: most // 2]
    tried = study.cells.keys[results.options].value_counts(sort=False)
    parts = [
        chosen,
        _neighbours(study, (chosen if len(chosen) else space).iloc[0])[: most // 4],
        tried.sort_values(ascending=False, kind="stable").index.to_frame(index=False),
        study.sample(space, most),
    ]
    return pd.concat(parts).drop_duplicates()[:most].reset_index(drop=True)


def _neighbours(study: StyledStudy, levels: "pd.Series[str]") -> pd.DataFrame:
    results, options = study.results, study.results.options
    space = results.definition.space if results.definition else None
    if space is None or len(results.space) == results.space_size:
        return results.space[(results.space[levels.index] != levels).sum(axis=1) == 1]
    others = (
        tuple(level if each == name else levels[each] for each in options)
        for name in options
        for level in evenly(study.levels_of(name), _FEWEST)
    )
    return pd.DataFrame([each for each in others if each in space], columns=options)


def _cells(
    study: StyledStudy, rows: pd.DataFrame, machine: str, cautions: dict[str, int]
) -> list[tuple[str, ...]]:
    """For each configuration, its value, the ends of its interval, and two positions.

    Those are in `_BASES`, and in `cautions`, which grows.
    """
    model = study.advisor.model(study.metric)
    values, found = model.estimate(rows, machine)
    fails, is_measured = study.cells.fail(rows, machine), found >= 0
    values[fails & ~is_measured] = np.nan
    cases = [fails & is_measured, is_measured, fails, np.isnan(values[:, 0])]
    cases.append(model.are_borrowed(rows, machine))
    bases = np.select(cases, [4, 0, 2, 3, 5], default=1)
    warned, predicted = np.zeros(len(rows), dtype=int), np.flatnonzero(np.isin(bases, (1, 5)))
    for case, at in model.folded.split(rows.iloc[predicted], machine) if len(predicted) else ():
        text = brief_caution(model.accuracy_of(case))
        warned[predicted[at]] = cautions.setdefault(text, len(cautions))
    positions = (map(str, each.tolist()) for each in (bases, warned))
    return list(zip(*map(study.unit.cells, values.T), *positions, strict=True))


def _in_order(study: StyledStudy, column: "pd.Series[str]") -> list[str]:
    """Numbers by their size, and other levels as the benchmark lists them."""
    name, present = str(column.name), set(column)
    texts = [each for each in dict.fromkeys([*study.levels_of(name), *column]) if each in present]
    if name in study.results.conditions:
        return texts
    try:
        return sorted(texts, key=float)
    except ValueError:
        return texts


def _extent(study: StyledStudy, held: int, left_out: int) -> tuple[str, str]:
    """What the page holds, and why it may lack a choice of levels."""
    text = "Choose a level for each option."
    text += " It starts at the best configuration." if study.picks else ""
    if not left_out:
        definition = study.results.definition
        if definition and definition.space:
            return text, "The benchmark rules out this combination of levels."
        return text, (
            "The data has this combination of levels on no machine, so it may not be a valid one. "
            "This command predicts it all the same:"
        )
    whole = f"combinations of {study.extent}" if study.extent.cases > 1 else "configurations"
    text += (
        f" To stay small, the page holds {held:,} of the "
        f"{study.results.space_size:,} {whole}. The best come first, then those one level "
        "away from the very best, then the most widely measured, then a random sample."
    )
    return text, (
        "The page does not hold this combination of levels. "
        "If the benchmark allows it, this command gives its value on one machine:"
    )
