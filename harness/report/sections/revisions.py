"""The last two revisions compared, and the objective over all of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.analysis.compare import wording
from harness.analysis.compare.history import over_revisions
from harness.analysis.compare.records import Change, Comparison, RevisionStep, Row
from harness.analysis.compare.stored import latest_comparison
from harness.analysis.results import COMMIT_HASH
from harness.analysis.study.base import REVISION, evenly
from harness.report import drawing
from harness.report.content import Answer, Block, Chart, Column, Section, Table, Text, filled
from harness.report.styled import StyledStudy
from harness.report.wording import (
    Unit,
    bases,
    counts,
    labels,
    level_columns,
    machine_column,
    sentence,
)
from harness.text import counted, percent

_MOST_CELLS = 12_000
_MOST_TICKS = 24
_SHORT = 10
_ORDER = ("worse", "better", "unclear", "same")


def section(study: StyledStudy) -> Section | None:
    bisected = _bisected(study)
    if (
        not study.lab.ranking
        or REVISION not in study.varied
        or REVISION not in study.results.conditions
    ):
        return Section(bisected) if bisected else None
    found, steps = latest_comparison(study.results, study.data), over_revisions(study.results)
    blocks: list[Block] = []
    answer = None
    if found:
        base, new = ({REVISION: _short(side[REVISION])} for side in (found.base, found.new))
        named, found = found, replace(found, base=base, new=new)
        answer = _answer(found, named)
        blocks.append(Text(f"{_verdict(found)} {_overall(study, found)}".strip()))
        blocks += [Text(f"Caution: {text}.", "warning") for text in found.warnings]
        blocks += [_causes(found)] if found.causes else []
        blocks.append(_rows(study, found))
    if len({step.revision for step in steps}) > 2:
        blocks += _history(study, steps)
    return Section([*blocks, *bisected], answer)


def _short(revision: str) -> str:
    return revision[:_SHORT] if COMMIT_HASH.fullmatch(revision) else revision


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
        Column("Revision", [_short(names.get(each, each)) for each in rows[REVISION]], "level"),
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
        ends = (
            f" ({_change(found.low)} to {_change(found.high)})" if found.low and found.high else ""
        )
        parts.append(f"Overall, {study.unit.noun} changes by {_change(found.ratio)}{ends}.")
    if len(rows) > 1:
        tally = [(sum(row.verdict == each for row in rows), each) for each in _ORDER]
        parts.append(
            f"Of {len(rows):,} rows: {', '.join(f'{n:,} {each}' for n, each in tally if n)}."
        )
    return " ".join(parts)


def _change(ratio: float | None) -> str:
    return "" if ratio is None or not np.isfinite(ratio) else f"{ratio - 1:+z,.1%}"


def _changes(changes: Sequence[Change], title: str = "Change") -> list[Column]:
    return [
        Column("Verdict", [each.verdict for each in changes], "verdict"),
        Column(title, [_change(each.ratio) for each in changes], "number"),
        Column("Low", [_change(each.low) for each in changes], "number"),
        Column("High", [_change(each.high) for each in changes], "number"),
    ]


def _causes(found: Comparison) -> Table:
    columns = [
        Column("Where", [wording.place(each) or "everywhere" for each in found.causes], "prose"),
        *_changes(found.causes),
        counts("Rows", (each.rows for each in found.causes)),
        Column("Note", [each.note for each in found.causes], "prose"),
    ]
    note = "The fewest levels that single out the rows that changed. The strongest is first."
    return Table("Causes", filled(columns), note)


def _rows(study: StyledStudy, found: Comparison) -> Table:
    def place(row: Row) -> tuple[bool, int, float]:
        return not row.measured, _ORDER.index(row.verdict), -wording.strength(row)

    options = [name for name in study.varied if name != REVISION]
    rows = sorted(found.rows, key=place)[: _MOST_CELLS // (len(options) + 8)]
    means = np.array([(row.base_mean, row.new_mean) for row in rows], dtype=float)
    columns = [
        machine_column(row.machine for row in rows),
        *_changes(rows),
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


def _history(study: StyledStudy, steps: list[RevisionStep]) -> list[Block]:
    data = pd.DataFrame(
        {"machine": step.machine, REVISION: step.revision}
        | {name: getattr(step.since_first, name) for name in ("ratio", "low", "high")}
        | {"step.ratio": step.since_previous.ratio, "step.verdict": step.since_previous.verdict}
        for step in steps
    ).astype(dict.fromkeys(("ratio", "low", "high"), float))
    order = [name for name in study.levels_of(REVISION) if name in set(data[REVISION])]
    figure, axes = drawing.canvas("Revision", f"Change in {study.axis_noun} (%)")
    looks = study.looks_among(data["machine"])
    for name, look in looks.items():
        own = data[data["machine"] == name]
        x, values = own[REVISION].map(order.index), 100 * (own[["ratio", "low", "high"]] - 1)
        drawing.intervals(axes, x, values["low"], values["high"], look.colour)
        drawing.points(axes, x, values["ratio"], look, linestyle="-")
        is_worse = own["step.verdict"] == "worse"
        axes.plot(
            x[is_worse], values["ratio"][is_worse], "o", ms=9, mfc="none", mec=drawing.INK, mew=0.8
        )
    axes.axhline(0, color=drawing.GREY, linewidth=0.8, zorder=1)
    named = evenly(order, _MOST_TICKS)
    names = labels([_short(each) for each in named], 14)
    is_turned = max(map(len, names)) * len(names) > 40
    axes.set_xticks(list(map(order.index, named)), names, rotation=90 * is_turned)
    figure.set_figheight(figure.get_figheight() + 0.06 * max(map(len, names)) * is_turned)
    if len(study.lab.ranking) > 1 and looks:
        drawing.machine_legend(axes, looks)
    caption = (
        "Each revision against the first, over the configurations that both have, with its 90% "
        f"interval. A ring marks one that is worse than the one before.{study.sampling_note}"
    )
    columns = [
        machine_column(data["machine"]),
        Column("Revision", [_short(each) for each in data[REVISION]], "level"),
        Column("Since the first", [_change(step.since_first.ratio) for step in steps], "number"),
        *_changes([step.since_previous for step in steps], "Since the one before"),
    ]
    note = "Low, high and the verdict are about the change since the revision before."
    return [
        Chart("revisions", f"{study.unit.name} over the revisions", caption, figure, data),
        Table("Each revision", columns, note, folded=True),
    ]
