"""The start of the section on revisions: the list of changes, and each row's series."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from harness.analysis.compare.question import CompareRequest
from harness.analysis.compare.records import Change, spelled
from harness.analysis.history import wording
from harness.analysis.history.course import Course
from harness.analysis.history.records import History, HistoryChange
from harness.analysis.study.base import REVISION
from harness.reporting import drawing
from harness.reporting.content import Block, Chart, Column, Table, Text, filled
from harness.reporting.styled import StyledStudy
from harness.reporting.wording import counts, labels
from harness.text import counted, percent

_MOST_PANELS, _MOST_TICKS, _MOST_LISTED, _MOST_POINTS = 24, 8, 1000, 6000


def history_blocks(study: StyledStudy) -> list[Block]:
    course = Course(study.results, CompareRequest())
    if not course.timeline or len(course.timeline.revisions) < 3:
        return []
    found = course.history()
    blocks: list[Block] = [Text(wording.headline(found))]
    for title, changes in ("Changes", found.changes), ("Undecided changes", found.undecided):
        blocks += [_changes(study, found, title, changes[-_MOST_LISTED:])] if changes else []
    return [*blocks, _series(study, course), _revisions(course)]


def signed(ratio: float | None) -> str:
    return "" if ratio is None or not np.isfinite(ratio) else f"{ratio - 1:+z,.1%}"


def change_columns(changes: Sequence[Change | HistoryChange]) -> list[Column]:
    return [
        Column("Verdict", [each.verdict for each in changes], "verdict"),
        Column("Change", [signed(each.ratio) for each in changes], "number"),
        Column("Low", [signed(each.low) for each in changes], "number"),
        Column("High", [signed(each.high) for each in changes], "number"),
    ]


def _changes(study: StyledStudy, found: History, title: str, changes: list[HistoryChange]) -> Table:
    def note_on(change: HistoryChange) -> str:
        what = wording.amount(found, change) if change.ratio is None else ""
        return "; ".join(filter(None, [what, change.note]))

    columns = [
        Column("Revision", [wording.short(each.revision) for each in changes], "level"),
        Column("Date", [(each.date or "")[:10] for each in changes]),
        Column("Where", [wording.place(each) or "everywhere" for each in changes], "prose"),
        *change_columns(changes),
        counts("Rows", (each.rows for each in changes)),
        Column("Subject", [each.subject or "" for each in changes], "prose"),
        Column("Note", list(map(note_on, changes)), "prose"),
    ]
    note = (
        f"Oldest first, from {percent(found.threshold)} on. Low and high bound a 90% interval. "
        f"`{study.asking('history')}` prints this list."
    )
    return Table(title, filled(columns), note)


def _series(study: StyledStudy, course: Course) -> Chart:
    timeline = course.timeline
    assert timeline
    most = min(_MOST_PANELS, max(_MOST_POINTS // len(timeline.revisions), 4))
    # The clearest row of each change comes first, and then those that have a value.
    by_size = sorted(timeline.changes, key=lambda each: -abs(np.log(each.finding.ratio or 9)))
    wanted = [*(each.rows[0] for each in by_size), *np.flatnonzero(timeline.ok.any(axis=1))]
    rows = list(dict.fromkeys(map(int, wanted)))[:most]
    rows.sort(key=lambda row: list(course.levels(row).values()))
    figure = Figure(figsize=(4.3, 1 + 0.85 * len(rows)), layout="constrained")
    panels = figure.subplots(len(rows), sharex=True, squeeze=False)[:, 0]
    frames = [_panel(study, course, axes, row) for axes, row in zip(panels, rows, strict=True)]

    last = len(course.revisions) - 1
    ticks = np.unique(np.linspace(0, last, _MOST_TICKS).round().astype(int))
    names = labels([wording.short(course.revisions[at].name) for at in ticks], 14)
    days = [(course.revisions[at].date or "")[:10] for at in ticks]
    names = ["\n".join(filter(None, each)) for each in zip(names, days, strict=True)]
    panels[-1].set_xticks(ticks, names, rotation=90 if max(map(len, names)) > 6 else 0)
    panels[-1].set_xlabel("Revision")
    caption = (
        f"Each row's {study.unit.noun} against its first value. The line is the fit. An upright "
        "line marks a change of that row, and a cross a revision at which it fails."
    )
    if len(rows) < len(course.places):
        caption += (
            f" These are {len(rows)} of {counted(len(course.places), 'row')}, chosen to show "
            "the largest changes."
        )
    title = f"{study.unit.name} over the revisions"
    return Chart("revisions", title, caption, figure, pd.concat(frames, ignore_index=True))


def _panel(study: StyledStudy, course: Course, axes: Axes, row: int) -> pd.DataFrame:
    timeline, levels = course.timeline, course.levels(row)
    assert timeline
    machine, x = levels.pop("machine"), timeline.revisions
    values, fitted = timeline.values[row], timeline.fitted[row]
    has_value, look = ~np.isnan(values), study.look(machine)
    first = fitted[has_value][0]
    shown, line = (100 * (each - first) / (abs(first) or 1) for each in (values, fitted))
    drawing.points(axes, x[has_value], shown[has_value], look, ms=2.5, alpha=0.6)
    axes.plot(x[has_value], line[has_value], drawstyle="steps-post", color=drawing.INK, lw=0.8)
    fails = x[~has_value & (timeline.failed[row] > 0)]
    axes.plot(fails, np.zeros(len(fails)), "x", color=drawing.INK, ms=4, mew=0.7)
    own = [each for each in timeline.changes if row in each.rows]
    for change in own:
        axes.axvline(change.revision, color=drawing.GREY, lw=0.7, ls=":")
    name = spelled(levels) + (f" on {machine}" if "machine" in course.varied or not levels else "")
    axes.set_title(labels([name.strip()], 70)[0], loc="left", fontsize=8, pad=2)
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:+z.3g}%")
    axes.locator_params(axis="y", nbins=3)
    axes.grid(False, axis="x")
    table = pd.DataFrame(
        {"machine": machine, **levels, REVISION: [course.revisions[at].name for at in x]}
        | {study.metric: values, "series.fitted": fitted}
        | {"series.changes": np.isin(x, [each.revision for each in own])}
    )
    return table.dropna(subset=study.metric)


def _revisions(course: Course) -> Table:
    timeline = course.timeline
    assert timeline
    recent = slice(-_MOST_LISTED, None)
    revisions = [course.revisions[at] for at in timeline.revisions[recent]]
    columns = [
        Column("Revision", [wording.short(each.name) for each in revisions], "level"),
        Column("Date", [(each.date or "")[:10] for each in revisions]),
        Column("Subject", [each.subject or "" for each in revisions], "prose"),
        counts("Trials", (timeline.ok + timeline.failed).sum(axis=0)[recent]),
        counts("Failed", timeline.failed.sum(axis=0)[recent]),
    ]
    return Table("Each measured revision", filled(columns), folded=True)
