"""The start of the section on revisions: the list of changes, and each row's series."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from harness.analysis.compare.question import CompareRequest
from harness.analysis.compare.records import Change, spelled
from harness.analysis.history import wording
from harness.analysis.history.course import Course
from harness.analysis.history.records import History, HistoryChange
from harness.analysis.results import short
from harness.analysis.study.base import REVISION
from harness.reporting import drawing
from harness.reporting.content import (
    SERIES_HEIGHT,
    SERIES_WIDTH,
    Block,
    Chart,
    Column,
    Table,
    Text,
    filled,
)
from harness.reporting.styled import StyledStudy
from harness.reporting.wording import counts, labels, level_columns, machine_column, signed
from harness.text import counted, percent, some

_MOST_PANELS, _MOST_TICKS, _MOST_LISTED, _MOST_POINTS = 24, 8, 1000, 6000
_MOST_SERIES, _MOST_SERIES_POINTS, _LEAST_SPAN = 3000, 60_000, 0.2


def history_of(study: StyledStudy) -> tuple[History | None, list[Block]]:
    course = Course(study.results, CompareRequest())
    if not course.timeline or len(course.timeline.revisions) < 3:
        return None, []
    found = course.history()
    blocks: list[Block] = [Text(wording.headline(found))]
    for title, changes in ("Changes", found.changes), ("Undecided changes", found.undecided):
        blocks += [_changes(study, found, title, changes[-_MOST_LISTED:])] if changes else []
    # The clearest row of each change comes first, then the others that changed, then by spread.
    timeline, has_value = course.timeline, course.timeline.has_value
    by_size = sorted(timeline.changes, key=lambda each: -each.magnitude)
    wanted = [each.rows[:1] for each in by_size] + [each.rows for each in by_size]
    rest, seen = np.flatnonzero(has_value), pd.DataFrame(timeline.values[has_value].T)
    rest = rest[np.argsort(-np.nan_to_num(seen.std() / seen.abs().mean()), kind="stable")]
    rows = pd.unique(np.concatenate([*wanted, rest])).tolist()
    most = min(_MOST_PANELS, max(_MOST_POINTS // len(timeline.revisions), 4))
    blocks.append(_series(study, course, rows[:most], len(rows)))
    blocks += [_every_series(course, rows)] if len(rows) > most else []
    return found, [*blocks, _revisions(course)]


def change_columns(changes: Sequence[Change | HistoryChange]) -> list[Column]:
    return [
        Column("Verdict", [each.verdict for each in changes], "verdict"),
        Column("Change", [signed(each.ratio) for each in changes], "number"),
        Column("Low", [signed(each.low) for each in changes], "number"),
        Column("High", [signed(each.high) for each in changes], "number"),
    ]


def _changes(study: StyledStudy, found: History, title: str, changes: list[HistoryChange]) -> Table:
    verdict, size, *ends = change_columns(changes)
    sizes = [cell or wording.amount(found, x) for cell, x in zip(size.cells, changes, strict=True)]
    columns = [
        Column("Revision", [short(each.revision) for each in changes], "level"),
        verdict,
        replace(size, cells=sizes),
        Column("Note", [each.note for each in changes], "prose"),
        Column("Where", [wording.place(each) or "everywhere" for each in changes], "prose"),
        *ends,
        counts("Rows", (each.rows for each in changes)),
        Column("Date", [(each.date or "")[:10] for each in changes]),
        Column("Subject", [each.subject or "" for each in changes], "prose"),
    ]
    note = (
        f"Oldest first, from {percent(found.threshold)} on. Low and high bound a 90% interval. "
        f"`{study.asking('history')}` prints this list."
    )
    return Table(title, filled(columns), note)


def _series(study: StyledStudy, course: Course, rows: list[int], total: int) -> Chart:
    rows.sort(key=lambda row: list(course.levels(row).values()))
    figure = Figure(figsize=(4.3, 1 + 0.85 * len(rows)), layout="constrained")
    panels = figure.subplots(len(rows), sharex=True, squeeze=False)[:, 0]
    frames = [_panel(study, course, axes, row) for axes, row in zip(panels, rows, strict=True)]

    last = len(course.revisions) - 1
    ticks = np.unique(np.linspace(0, last, _MOST_TICKS).round().astype(int))
    names = labels([short(course.revisions[at].name) for at in ticks], 14)
    days = [(course.revisions[at].date or "")[:10] for at in ticks]
    names = ["\n".join(filter(None, each)) for each in zip(names, days, strict=True)]
    panels[-1].set_xticks(ticks, names, rotation=90 if max(map(len, names)) > 6 else 0)
    panels[-1].set_xlabel("Revision")
    caption = (
        f"Each row's {study.unit.noun} against the start of its line, which is the fit. An upright "
        "line marks a change of that row, and a cross a revision at which it fails."
    )
    if len(rows) < total:
        caption += (
            f" These are {len(rows)} of {counted(total, 'row')}, chosen to show "
            "the largest changes. The table below has the others too."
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


def _every_series(course: Course, every: list[int]) -> Table:
    timeline, rows = course.timeline, every[:_MOST_SERIES]
    assert timeline
    scale = SERIES_WIDTH / (len(course.revisions) - 1)
    steps = defaultdict[int, list[int]](list)
    for change in timeline.changes:
        for row in change.rows.tolist():
            steps[row].append(change.revision)
    # Revisions that would be drawn too close together get one point, at their mean.
    points = int(np.clip(_MOST_SERIES_POINTS // len(rows), 20, SERIES_WIDTH / 2))
    bins = timeline.revisions * points // len(course.revisions)
    x = (pd.Series(timeline.revisions).groupby(bins).mean() * scale).round().to_numpy(int)
    values = pd.DataFrame(timeline.values[rows].T).groupby(bins).mean().to_numpy().T
    fitted = pd.DataFrame(timeline.fitted[rows].T)
    first, last = fitted.bfill().to_numpy()[0], fitted.ffill().to_numpy()[-1]
    low, high = np.nanmin(values, axis=1), np.nanmax(values, axis=1)
    span = np.maximum(high - low, np.maximum(_LEAST_SPAN * abs(first), 1e-300))
    heights = SERIES_HEIGHT * (0.5 - (values - (low + high)[:, None] / 2) / span[:, None])
    drawn = []
    for row, y in zip(rows, heights, strict=True):
        line = np.column_stack([x, y])[~np.isnan(y)].round().astype(int).ravel()
        marks = "".join(f"M{at * scale:.0f} 0v{SERIES_HEIGHT}" for at in steps[row])
        drawn.append(f"M{' '.join(map(str, line))}h0|{marks}")
    places, names = course.places.iloc[rows], [short(x.name) for x in course.revisions]
    ratios = last / np.where((first > 0) & (last > 0), first, np.nan)
    columns = [
        *([machine_column(places["machine"])] if "machine" in course.varied else []),
        Column("Series", drawn, "series"),
        Column("Fitted change", list(map(signed, ratios)), "number"),
        *level_columns(places, [name for name in course.varied if name != "machine"]),
        Column("Changes at", [some([names[at] for at in steps[row]], 4) for row in rows]),
    ]
    note = (
        f"From {names[0]} to {names[-1]}. Each row has its own scale, which spans at least "
        f"{percent(_LEAST_SPAN)}. An upright line marks a change of that row. The fitted change "
        "is from its first revision to its last, without what is taken for noise."
    )
    if len(rows) < len(every):
        note += f" These are {len(rows):,} of {len(every):,}, and those that changed come first."
    return Table("Each row's series", filled(columns), note)


def _revisions(course: Course) -> Table:
    timeline = course.timeline
    assert timeline
    recent = slice(-_MOST_LISTED, None)
    revisions = [course.revisions[at] for at in timeline.revisions[recent]]
    columns = [
        Column("Revision", [short(each.name) for each in revisions], "level"),
        Column("Date", [(each.date or "")[:10] for each in revisions]),
        Column("Subject", [each.subject or "" for each in revisions], "prose"),
        counts("Trials", (timeline.ok + timeline.failed).sum(axis=0)[recent]),
        counts("Failed", timeline.failed.sum(axis=0)[recent]),
    ]
    return Table("Each measured revision", filled(columns), folded=True)
