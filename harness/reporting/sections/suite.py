"""An imported suite: each test's value, and how it changed."""

from collections import Counter

import numpy as np
import pandas as pd

from harness.analysis.compare.records import Row
from harness.analysis.compare.stored import latest_comparison
from harness.analysis.compare.wording import strength
from harness.analysis.results import short
from harness.analysis.study.base import REVISION
from harness.reporting.content import Answer, Column, Section, Table, filled
from harness.reporting.styled import StyledStudy
from harness.reporting.wording import Unit, counts, level_columns, machine_column, signed
from harness.text import counted, percent, some

_MOST_ROWS = 3000
_ORDER = "worse", "better", "unclear", "same", ""


def section(study: StyledStudy) -> Section | None:
    if not study.is_suite:
        return None
    names = [
        x for x in study.results.options if x != REVISION and (x in study.varied or x == "name")
    ]
    rows, changes, base = study.cells.keys, dict[tuple[str, ...], Row](), ""
    if REVISION in rows:
        newest = [each for each in study.levels_of(REVISION) if each in set(rows[REVISION])][-1]
        rows = rows[rows[REVISION] == newest]
        found = latest_comparison(study.results, study.data) if REVISION in study.varied else None
        if found and found.new[REVISION] == newest:
            base = found.base[REVISION]
            changes = {(x.machine, *(x.levels[n] for n in names)): x for x in found.measured}
    own = [changes.get(key) for key in rows[["machine", *names]].itertuples(False, None)]
    rows = rows[["machine", *names]].copy()
    rows["test.verdict"] = [each.verdict if each else "" for each in own]
    rows["test.ratio"] = np.array([each and each.ratio for each in own], dtype=float)
    rows = rows.iloc[np.argsort([-strength(each) if each else 0 for each in own], kind="stable")]
    rows = rows.sort_values("test.verdict", key=lambda each: each.map(_ORDER.index), kind="stable")
    return Section([_table(study, rows, names, base)], _answer(study, rows, names, base))


def _table(study: StyledStudy, every: pd.DataFrame, names: list[str], base: str) -> Table:
    rows, evidence = every[:_MOST_ROWS], study.cells.evidence
    at = rows.index.to_numpy()
    value, low, high = evidence.intervals(at)
    changes = list(map(signed, rows["test.ratio"]))
    unit = Unit.of(study.metrics[study.metric], pd.Series(value))
    columns = [
        *(Column(each.name, each.cells, "level") for each in level_columns(rows, names)),
        *([machine_column(rows["machine"])] if len(study.lab.everyone) > 1 else []),
        unit.column("", value),
        Column("Low", unit.cells(low), "number"),
        Column("High", unit.cells(high), "number"),
        Column("Change", changes, "number"),
        Column("Verdict", list(rows["test.verdict"]), "verdict"),
        counts("Trials", evidence.ok[at]),
        *([counts("Failed", evidence.failed[at])] if evidence.failed[at].any() else []),
    ]
    note = "Low and high bound a 90% interval of the mean."
    note += f" The change is since {short(base)}." if base else ""
    if len(rows) < len(every):
        note += f" These are the first {len(rows):,} of {len(every):,}."
    return Table("Each test", filled(columns), note)


def _answer(study: StyledStudy, rows: pd.DataFrame, names: list[str], base: str) -> Answer:
    # A test has the gravest verdict of its machines, which the order of the rows puts first.
    tests = rows.drop_duplicates(names)
    tally = Counter(tests["test.verdict"])
    headline, facts = counted(len(tests), "test"), {"tests": len(tests)}
    detail = f"To see what changes, import another revision's file with `--set {REVISION}=NAME`."
    if REVISION in study.varied:
        detail = "No test was measured in the revision before."
    if base:
        facts |= {verdict: tally[verdict] for verdict in _ORDER if verdict}
        moved = [f"{tally[each]:,} {each}" for each in _ORDER[:3] if tally[each]]
        headline += f": {', '.join(moved) or 'none changed'}"
        changed = tests[tests["test.verdict"].isin(_ORDER[:2])].to_dict("records")
        told = [
            " ".join(filter(None, (row[name] for name in names)))
            + f" is {_size(row['test.ratio'])}{row['test.verdict']}"
            for row in changed
        ]
        listed = some(told, 3, prose=True) or "no change is clear"
        detail = f"Against {short(base)}, the revision before, {listed}."
    return Answer("suite", "The suite", headline, detail, facts)


def _size(ratio: float) -> str:
    return "" if np.isnan(ratio) else f"{percent(abs(ratio - 1))} "
