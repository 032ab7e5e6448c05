"""The changes over all revisions, and the last two compared."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from harness.analysis.compare import wording
from harness.analysis.compare.question import unknown_direction
from harness.analysis.compare.records import Comparison, Row
from harness.analysis.compare.stored import latest_comparison
from harness.analysis.history.gate import is_in_doubt
from harness.analysis.history.records import History
from harness.analysis.history.wording import headline, place, strength
from harness.analysis.results import short
from harness.analysis.study.base import REVISION
from harness.reporting.content import Answer, Block, Column, Section, Table, Text, filled
from harness.reporting.sections.history import change_columns, history_of
from harness.reporting.styled import StyledStudy
from harness.reporting.wording import (
    Unit,
    bases,
    counts,
    level_columns,
    machine_column,
    sentence,
    signed,
)
from harness.text import counted, percent

_MOST_CELLS = 12_000
_ORDER = ("worse", "better", "unclear", "same")


def section(study: StyledStudy) -> Section | None:
    bisected = _bisected(study)
    if (
        not study.lab.ranking
        or REVISION not in study.varied
        or REVISION not in study.results.conditions
    ):
        return Section(bisected) if bisected else None
    found, (history, blocks) = latest_comparison(study.results, study.data), history_of(study)
    answer = None
    if found:
        base, new = ({REVISION: short(side[REVISION])} for side in (found.base, found.new))
        named, found = found, replace(found, base=base, new=new)
        answer = _answer(found, named)
        blocks.append(Text(f"{_verdict(found)} {_overall(study, found)}".strip()))
        blocks += [Text(f"Caution: {text}.", "warning") for text in found.warnings]
        blocks += [_causes(found)] if found.causes else []
        blocks.append(_rows(study, found))
    answer = _with_history(answer, found, history) if history else answer
    if answer and (doubt := unknown_direction(study.results)):
        answer = replace(answer, caution=sentence(doubt))
    return Section([*blocks, *bisected], answer)


def _with_history(answer: Answer | None, found: Comparison | None, history: History) -> Answer:
    """The last two revisions may be alike, and both slower than an older one."""
    facts = {"still_worse": [asdict(each) for each in history.regressions]}
    worst = max(history.regressions, key=strength, default=None)
    is_newest = all(each.revision == history.newest for each in history.regressions)
    if answer and found and (not worst or (is_newest and found.is_worse)):
        return replace(answer, facts=answer.facts | facts)
    if not worst:
        is_open = any(is_in_doubt(history, each) for each in (*history.changes, *history.undecided))
        title = "A change is in doubt" if is_open else "No change for the worse holds"
    elif found and found.only_fails:
        title = _headline(found)
    else:
        is_partly = place(worst) or (worst.remaining_rows or worst.rows) < worst.rows
        title = f"Worse {'in places ' if is_partly else ''}since {short(worst.revision)}"
    detail = f"{headline(history)} {wording.headline(found) if found else ''}".strip()
    answer = answer or Answer("revisions", "The newest revision", title, detail)
    return replace(answer, headline=title, detail=detail, facts=answer.facts | facts)


def _bisected(study: StyledStudy) -> list[Block]:
    if (trials := study.bisected).empty:
        return []
    listed = study.results.trials.dropna(subset="trial.commit")
    names = dict(zip(listed["trial.commit"], listed[REVISION], strict=True))
    options = [name for name in study.varied if name != REVISION]
    cells = study.cells_of(trials, [*options, REVISION])
    rows, evidence = cells.keys.assign(**{study.metric: cells.evidence.mean}), cells.evidence
    rows = rows.sort_values(["machine", *options, study.metric])
    rows = rows.head(_MOST_CELLS // (len(options) + 5))
    columns = [
        machine_column(rows["machine"]),
        Column("Revision", [short(names.get(each, each)) for each in rows[REVISION]], "level"),
        Unit.of(study.metrics[study.metric], rows[study.metric]).column("Mean", rows[study.metric]),
        counts("Trials", (evidence.ok + evidence.failed)[rows.index]),
        counts("Failed", evidence.failed[rows.index]),
        *level_columns(rows, options),
    ]
    text = (
        f"The {counted(len(trials), 'trial')} below came from `harness bisect`. "
        "The rest of this page leaves them out."
    )
    note = (
        "A commit that a listed revision names has that name. Each configuration's commits are "
        "in the order of their means, which is not that of the history."
    )
    return [Text(text), Table("Commits that bisect measured", columns, note, folded=len(rows) > 30)]


def _headline(found: Comparison) -> str:
    base, new = found.base[REVISION], found.new[REVISION]
    if found.only_fails:
        return f"{new} fails"
    if found.is_worse and found.verdict != "worse":
        return f"{new} is worse than {base} in places"
    if found.verdict != "worse" and any(row.suspect for row in found.measured):
        return f"{new} may be worse than {base} in places"
    relation = {"same": "is the same as", "unclear": "may differ from"}
    return f"{new} {relation.get(found.verdict, f'is {found.verdict} than')} {base}"


def _answer(found: Comparison, named: Comparison) -> Answer:
    """The facts come from `named`, whose hashes are whole."""
    names = "base", "new", "ratio", "low", "high", "verdict"
    return Answer(
        *("revisions", "The newest revision", _headline(found), _verdict(found)),
        facts={name: getattr(named, name) for name in names},
        caution=sentence(found.warnings[0]) if found.warnings else "",
    )


def _verdict(found: Comparison) -> str:
    return f"{wording.headline(found)} {wording.advice(found)}".strip()


def _overall(study: StyledStudy, found: Comparison) -> str:
    rows, parts = found.measured, []
    if found.ratio is not None:
        ends = f" ({signed(found.low)} to {signed(found.high)})" if found.low and found.high else ""
        parts.append(f"Overall, {study.unit.noun} changes by {signed(found.ratio)}{ends}.")
    if len(rows) > 1:
        tally = [(sum(row.verdict == each for row in rows), each) for each in _ORDER]
        parts.append(
            f"Of {len(rows):,} rows: {', '.join(f'{n:,} {each}' for n, each in tally if n)}."
        )
    return " ".join(parts)


def _causes(found: Comparison) -> Table:
    columns = [
        Column("Where", [wording.place(each) or "everywhere" for each in found.causes], "prose"),
        *change_columns(found.causes),
        counts("Rows", (each.rows for each in found.causes)),
        Column("Note", [each.note for each in found.causes], "prose"),
    ]
    note = "The fewest levels that single out the rows that changed. The strongest is first."
    return Table("Causes", filled(columns), note)


def _rows(study: StyledStudy, found: Comparison) -> Table:
    def rank(row: Row) -> tuple[bool, int, float]:
        return not row.measured, _ORDER.index(row.verdict), -wording.strength(row)

    options = [name for name in study.varied if name != REVISION]
    rows = sorted(found.rows, key=rank)[: _MOST_CELLS // (len(options) + 8)]
    means = np.array([(row.base_mean, row.new_mean) for row in rows], dtype=float)
    columns = [
        machine_column(row.machine for row in rows),
        *change_columns(rows),
        study.unit.column("Before", means[:, 0]),
        study.unit.column("After", means[:, 1]),
        *([bases(row.measured for row in rows)] if found.predicted else []),
        Column("Note", [row.note for row in rows]),
        *level_columns(pd.DataFrame([row.levels for row in rows]), options),
    ]
    note = (
        f"Low and high bound a 90% interval. A change within {percent(found.threshold)} counts "
        "as the same."
    )
    if len(rows) < len(found.rows):
        note += f" These are the first {len(rows):,} of {len(found.rows):,};"
        note += f" `{study.asking('compare', '--json')}` gives all."
    title = f"From {found.base[REVISION]} to {found.new[REVISION]}, row by row"
    return Table(title, filled(columns), note, folded=len(rows) > 30)
