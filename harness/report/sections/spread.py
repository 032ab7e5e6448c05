"""How well repeats agree, and every configuration's times."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from harness.report import drawing
from harness.report.content import Block, Chart, Section, Table, Text, missing
from harness.report.study import TIME, Study
from harness.report.wording import (
    counted,
    counts,
    labels,
    level,
    level_columns,
    machine_column,
    percent,
    shares,
)
from harness.summary import by_configuration

_SPREAD = "time.spread"
_FEW_ROWS, _FEW_TRIALS = 12, 600
_MOST_DOTS = 120
_MOST_CELLS = 30_000


def section(study: Study) -> Section:
    rows = by_configuration(study.results.trials, study.options)
    rows = rows[rows["trials.ok"] > 0]
    repeated = rows.dropna(subset=_SPREAD)
    if repeated.empty:
        advice = (
            "Each configuration has a single time, so the noise is unknown. "
            "Measure with repeats: 3, or import the trials and not their means."
        )
        return Section([missing(advice), _measurements(study, rows)])
    text = (
        "Repeats of a configuration typically differ by "
        f"{percent(study.spread)} (standard deviation over mean). "
        "A smaller difference between two single trials is no evidence."
    )
    if outliers := int(rows["trials.outliers"].sum()):
        text += (
            f" Far from their other repeats, but still in the means: {counted(outliers, 'trial')}."
        )
    blocks: list[Block] = [Text(text)]
    if len(rows) <= _FEW_ROWS:
        blocks.append(_trial_chart(study))
    else:
        blocks += [_chart(study, repeated), _drift_chart(study)]
    return Section([*blocks, _table(study, repeated), _measurements(study, rows)])


def _chart(study: Study, rows: pd.DataFrame) -> Chart:
    names = [name for name in study.shown if name in set(rows["machine"])]
    names = names or list(rows["machine"][:1])
    figure, axes = drawing.row_canvas("Spread of repeats (%)", labels(names), 0.24)
    figure.set_figheight(max(figure.get_figheight(), 1.6))
    random = np.random.default_rng(study.seed)
    for row, name in enumerate(names):
        own = 100 * rows.loc[rows["machine"] == name, [_SPREAD]]
        dots = study.sample(own, _MOST_DOTS)[_SPREAD]
        heights = row + random.uniform(-0.28, 0.28, len(dots))
        drawing.points(axes, dots, heights, study.look(name), markersize=3, alpha=0.6)
        axes.vlines(own.median(), row - 0.42, row + 0.42, drawing.INK, zorder=3)
    axes.set_xlim(left=0)
    caption = "A point for each configuration, and a line at the median."
    if rows["machine"].value_counts().max() > _MOST_DOTS:
        caption += f" Up to {_MOST_DOTS} points are drawn for a machine."
    data = rows[["machine", *study.options, "trials.ok", _SPREAD]]
    return Chart("spread", "Spread on each machine", caption + study.sampling_note, figure, data)


def _drift_chart(study: Study) -> Chart:
    groups = study.table.groupby(["machine", *study.options], sort=False)[TIME]
    rows = study.table[["machine", *study.options, "started_at", TIME, "trial.disturbed"]].assign(
        **{"trial.offset_pct": 100 * (study.table[TIME] / groups.transform("median") - 1)}
    )
    rows = rows[groups.transform("size") > 1].sort_values("started_at", kind="stable")
    rows["trial.number"] = rows.groupby("machine").cumcount() + 1
    if rows["machine"].isin(study.shown).any():
        rows = rows[rows["machine"].isin(study.shown)]
    is_timed = rows["started_at"].notna().all()
    order = "Trials on a machine, " + ("as they ran" if is_timed else "in the order of the data")
    figure, axes = drawing.canvas(order, "Against repeats' median (%)", 2.6)
    # A sample alone would hide the trials that this figure is for.
    furthest = rows["trial.offset_pct"].abs().nlargest(_FEW_TRIALS // 6).index
    drawn = rows.loc[study.sample(rows, _FEW_TRIALS).index.union(furthest)]
    _trials(study, axes, drawn, drawn["trial.number"], drawn["trial.offset_pct"])
    axes.locator_params("x", integer=True)
    caption = (
        "Each trial against the median of its repeats."
        + " A slope or a step means that the machine changed during the run." * bool(is_timed)
        + " The data has no start times, so drift may not show." * (not is_timed)
        + " Rings mark disturbed trials." * bool(drawn["trial.disturbed"].any())
        + f" The furthest and a sample of the rest are drawn, {len(drawn)} of {len(rows):,}."
        * (len(drawn) < len(rows))
    )
    return Chart("drift", "Drift and outliers", caption + study.sampling_note, figure, rows)


def _trial_chart(study: Study) -> Chart:
    keys = ["machine", *study.options]
    rows = study.table[[*keys, "repeat", TIME, "trial.disturbed"]]
    means = study.means.sort_values(TIME, ignore_index=True)
    varied = [name for name in study.options if means[name].nunique() > 1]
    names = [" ".join(map(level, each)) for each in means[varied or ["machine"]].to_numpy()]
    unique = list(dict.fromkeys(names))
    figure, axes = drawing.row_canvas(study.unit.label(), labels(unique, 24), 0.3)
    axes.set_ylabel(labels([", ".join(varied)], 4 + 4 * len(unique))[0])
    places = means[keys].assign(**{"trial.row": list(map(unique.index, names))})
    drawn = study.sample(rows, _FEW_TRIALS).merge(places)
    heights = drawn["trial.row"] + np.random.default_rng(study.seed).uniform(-0.2, 0.2, len(drawn))
    _trials(study, axes, drawn, drawn[TIME] / study.unit.size, heights)
    drawing.scale(axes, "x", rows[TIME])
    caption = (
        "A point for each trial. The axis does not start at zero."
        + " Rings mark disturbed trials." * bool(drawn["trial.disturbed"].any())
        + f" {len(drawn)} of {len(rows):,} are drawn." * (len(drawn) < len(rows))
    )
    return Chart("trials", "The trials", caption, figure, rows)


def _trials(
    study: Study, axes: Axes, rows: pd.DataFrame, x: "pd.Series[float]", y: "pd.Series[float]"
) -> None:
    looks = {name: study.look(name) for name in study.shown if name in set(rows["machine"])}
    for name, own in rows.groupby("machine"):
        size = 5 if len(rows) < 100 else 3
        look = study.look(str(name))
        drawing.points(axes, x[own.index], y[own.index], look, markersize=size, alpha=0.8)
    ringed = rows["trial.disturbed"].fillna(False).astype(bool)
    axes.plot(x[ringed], y[ringed], "o", ms=7, mfc="none", mec=drawing.GREY, mew=0.6)
    drawing.machine_legend(axes, looks)


def _table(study: Study, rows: pd.DataFrame) -> Table:
    groups = rows.groupby("machine")
    names = [name for name in study.ranking if name in groups.groups]
    columns = [
        machine_column(names),
        counts("Repeated configurations", groups.size()[names]),
        shares("Median spread", groups[_SPREAD].median()[names]),
        shares("Largest spread", groups[_SPREAD].max()[names]),
        counts("Outliers", groups["trials.outliers"].sum()[names]),
    ]
    return Table("Spread by machine", columns)


def _measurements(study: Study, rows: pd.DataFrame) -> Table:
    each = max(_MOST_CELLS // (len(study.options) + 6) // len(study.ranking), 1)
    listed = rows.sort_values("time.mean_s", kind="stable").groupby("machine").head(each)
    columns = [machine_column(listed["machine"]), study.unit.column("Mean", listed["time.mean_s"])]
    if listed[_SPREAD].notna().any():
        columns += [
            study.unit.column("Least", listed["time.min_s"]),
            study.unit.column("Most", listed["time.max_s"]),
            shares("Spread", listed[_SPREAD]),
            counts("Trials", listed["trials.ok"]),
        ]
    columns += level_columns(listed, study.varied)
    if len(listed) == len(rows):
        return Table("Every measured configuration", columns, folded=len(rows) > _FEW_ROWS)
    note = f"{len(listed):,} of {len(rows):,}. For all trials: {study.command('export')}"
    return Table(f"The {each:,} fastest measured on each machine", columns, note, folded=True)
