"""Choose levels, and see every machine's value."""

import pandas as pd

from harness.analysis.study.explorer import BASES, Lookup, lookup
from harness.report.content import Column, Explorer, Section, Table, Text
from harness.report.styled import StyledStudy
from harness.report.wording import machine_column

_NOTE = (
    "A measured value is the mean of its trials. A predicted one is what `harness predict` gives. "
    "Low and high bound a 90% interval."
)


def section(study: StyledStudy) -> Section | None:
    if study.results.space_size < 2:
        return None
    found = lookup(study, study.picks)
    rows, unit = found.configurations, study.unit
    levels = [_in_order(study, rows[name]) for name in study.varied]
    codes = [
        pd.Index(own).get_indexer(pd.Index(rows[name]))
        for name, own in zip(study.varied, levels, strict=True)
    ]
    cells = [
        list(
            zip(
                *(unit.cells(own[name]) for name in ("value", "low", "high")),
                map(str, own["basis"]),
                strict=True,
            )
        )
        for own in found.values.values()
    ]
    values = {
        "options": study.varied,
        "levels": levels,
        "configurations": list(zip(*(each.tolist() for each in codes), strict=True)),
        "cells": [";".join(map(" ".join, each)) for each in zip(*cells, strict=True)],
        "bases": BASES,
        "command": study.asking("predict", "--target", study.case.source) if found.left_out else "",
    }
    value, low, high, basis = map(list, zip(*(own[0] for own in cells), strict=True))
    columns = [
        machine_column(found.values),
        Column(unit.label(), value, "number"),
        Column("Low", low, "number"),
        Column("High", high, "number"),
        Column("Basis", [BASES[int(each)] for each in basis]),
        Column("", [""] * len(value), "bar"),
    ]
    table = Table("On each machine", columns, _NOTE)
    introduction, absence = _extent(study, found)
    return Section([Text(introduction), Explorer(values, table, absence)])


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


def _extent(study: StyledStudy, found: Lookup) -> tuple[str, str]:
    """What the page holds, and why it may lack a choice of levels."""
    text = "Choose a level for each option. It starts at the best configuration."
    if not found.left_out:
        definition = study.results.definition
        if definition and definition.space:
            return text, "The benchmark rules out this combination of levels."
        return text, "The data has this combination of levels on no machine."
    text += (
        f" To stay small, the page holds {len(found.configurations):,} of the "
        f"{study.results.space_size:,} configurations. The best come first, then those one level "
        "away from the very best, then the most widely measured, then a random sample."
    )
    return text, (
        "The page does not hold this combination of levels. "
        "If the benchmark allows it, this command gives its value on one machine:"
    )
