"""How well repeats agree, and every configuration's times."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from harness.reporting import drawing
from harness.reporting.content import Block, Chart, Section, Table, Text, missing
from harness.reporting.styled import StyledStudy
from harness.reporting.wording import counts, labels, level, level_columns, machine_column, shares
from harness.text import counted, percent

_SPREAD = "time.spread"
_FEW_ROWS, _FEW_TRIALS = 12, 600
_MOST_DOTS = 120
_MOST_CELLS = 24_000


def section(study: StyledStudy) -> Section:
    rows, evidence = study.cells.means, study.cells.evidence
    repeated = study.cells.keys.assign(**{"trials.ok": evidence.ok, _SPREAD: evidence.spread**0.5})
    repeated = repeated.dropna(subset=_SPREAD)
    if not study.is_positive:
        text = f"{study.unit.name} reaches zero, so its spread cannot be given in percent."
        return Section([Text(text), _measurements(study)])
    if repeated.empty:
        advice = (
            "Each configuration has a single value, so the noise is unknown. "
            "Measure with repeats: 3, or import the trials and not their means."
        )
        return Section([missing(advice), _measurements(study)])
    text = (
        "Repeats of a configuration typically differ by "
        f"{percent(repeated[_SPREAD].median())} (standard deviation over mean, of the "
        "trials that count). A smaller difference between two single trials is no evidence."
    )
    if outliers := int(np.count_nonzero(evidence.outlier)):
        text += f" Far from their repeats, and left out of the means: {counted(outliers, 'trial')}."
    blocks: list[Block] = [Text(text)]
    if len(rows) <= _FEW_ROWS:
        blocks.append(_trial_chart(study))
    else:
        blocks += [_chart(study, repeated), _drift_chart(study)]
    return Section([*blocks, _table(study, repeated), _measurements(study)])


def _chart(study: StyledStudy, rows: pd.DataFrame) -> Chart:
    names = list(study.looks_among(rows["machine"])) or list(rows["machine"][:1])
    figure, axes = drawing.row_canvas("Spread of repeats (%)", labels(names), 0.24)
    figure.set_figheight(max(figure.get_figheight(), 1.6))
    random = np.random.default_rng(study.focus.seed)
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
    return Chart("spread", "Spread on each machine", caption + study.sampling_note, figure, rows)


def _drift_chart(study: StyledStudy) -> Chart:
    cells, evidence = study.cells, study.cells.evidence
    cell, value = evidence.trials.cell, evidence.trials.value
    rows = cells.trials[[*cells.keys, "started_at", study.metric, "trial.disturbed"]]
    rows = rows.assign(**{"trial.offset_pct": 100 * (value / evidence.mean[cell] - 1)})
    rows = rows[~np.isnan(value) & (evidence.ok[cell] > 1)].sort_values("started_at", kind="stable")
    rows["trial.number"] = rows.groupby("machine").cumcount() + 1
    if (is_shown := rows["machine"].isin(study.shown)).any():
        rows = rows[is_shown]
    is_timed = rows["started_at"].notna().all()
    order = "Trials on a machine, " + ("as they ran" if is_timed else "in the order of the data")
    figure, axes = drawing.canvas(order, "Against repeats' mean (%)", 2.6)
    # A sample alone would hide the trials that this figure is for.
    furthest = rows["trial.offset_pct"].abs().nlargest(_FEW_TRIALS // 6).index
    drawn = rows.loc[study.sample(rows, _FEW_TRIALS).index.union(furthest)]
    _trials(study, axes, drawn, drawn["trial.number"], drawn["trial.offset_pct"])
    axes.locator_params("x", integer=True)
    caption = "Each trial against the mean of its repeats."
    if is_timed:
        caption += " A slope or a step means that the machine changed during the run."
    else:
        caption += " The data has no start times, so drift may not show."
    caption += " Rings mark disturbed trials." if drawn["trial.disturbed"].any() else ""
    if len(drawn) < len(rows):
        caption += " The furthest and a sample of the rest are drawn, "
        caption += f"{len(drawn)} of {len(rows):,}."
    return Chart("drift", "Drift and outliers", caption + study.sampling_note, figure, rows)


def _trial_chart(study: StyledStudy) -> Chart:
    keys, trials = list(study.cells.keys), study.cells.trials
    rows = trials.loc[trials["status"] == "ok", [*keys, "repeat", study.metric, "trial.disturbed"]]
    means = study.cells.means.sort_values(
        study.metric, ascending=not study.maximize, ignore_index=True
    )
    varied = [name for name in study.results.options if means[name].nunique() > 1]
    names = [" ".join(map(level, each)) for each in means[varied or ["machine"]].to_numpy()]
    unique = list(dict.fromkeys(names))
    figure, axes = drawing.row_canvas(
        study.unit.label(labels([study.unit.name], 26)[0]), labels(unique, 24), 0.3
    )
    axes.set_ylabel(labels([", ".join(varied)], 4 + 4 * len(unique))[0])
    places = means[keys].assign(**{"trial.row": list(map(unique.index, names))})
    drawn = study.sample(rows, _FEW_TRIALS).merge(places)
    heights = drawn["trial.row"] + np.random.default_rng(study.focus.seed).uniform(
        -0.2, 0.2, len(drawn)
    )
    _trials(study, axes, drawn, drawn[study.metric] / study.unit.size, heights)
    drawing.scale(axes, "x", rows[study.metric])
    caption = (
        "A point for each trial. The axis does not start at zero."
        + (" Rings mark disturbed trials." if drawn["trial.disturbed"].any() else "")
        + (f" {len(drawn)} of {len(rows):,} are drawn." if len(drawn) < len(rows) else "")
    )
    return Chart("trials", "The trials", caption, figure, rows)


def _trials(
    study: StyledStudy, axes: Axes, rows: pd.DataFrame, x: "pd.Series[float]", y: "pd.Series[float]"
) -> None:
    looks = study.looks_among(rows["machine"])
    for name, own in rows.groupby("machine"):
        size = 5 if len(rows) < 100 else 3
        look = study.look(str(name))
        drawing.points(axes, x[own.index], y[own.index], look, markersize=size, alpha=0.8)
    ringed = rows["trial.disturbed"].fillna(False).astype(bool)
    axes.plot(x[ringed], y[ringed], "o", ms=7, mfc="none", mec=drawing.GREY, mew=0.6)
    drawing.machine_legend(axes, looks)


def _table(study: StyledStudy, rows: pd.DataFrame) -> Table:
    repeated = set(rows["machine"].unique())
    names = [name for name in study.lab.ranking if name in repeated]
    spreads = rows.groupby("machine")[_SPREAD].agg(["size", "median", "max"]).loc[names]
    outliers = study.cells.trials["machine"][study.cells.evidence.outlier != 0].value_counts()
    columns = [
        machine_column(names),
        counts("Repeated configurations", spreads["size"]),
        shares("Median spread", spreads["median"]),
        shares("Largest spread", spreads["max"]),
        counts("Outliers", outliers.reindex(names, fill_value=0)),
    ]
    return Table("Spread by machine", columns)


def _measurements(study: StyledStudy) -> Table:
    rows, evidence, unit = study.cells.means, study.cells.evidence, study.unit
    each = max(_MOST_CELLS // (len(study.results.options) + 6) // len(study.lab.ranking), 1)
    cost = rows[study.metric].to_numpy() * (-1 if study.maximize else 1)
    listed = rows.iloc[np.lexsort([cost, ~evidence.works[rows.index.to_numpy()]])]
    listed = listed.groupby("machine").head(each)
    at = listed.index.to_numpy()
    columns = [
        machine_column(listed["machine"]),
        unit.column("Mean", listed[study.metric], is_main=True),
    ]
    if study.cells.has_repeats:
        values = pd.Series(evidence.trials.value).groupby(evidence.trials.cell)
        columns += [
            unit.column("Least", values.min()[at]),
            unit.column("Most", values.max()[at]),
            *([shares("Spread", evidence.spread[at] ** 0.5)] if study.is_positive else []),
            counts("Trials", evidence.ok[at]),
        ]
    others = {"Left out": (evidence.ok - evidence.count)[at], "Failed": evidence.failed[at]}
    columns += [counts(title, values) for title, values in others.items() if values.any()]
    columns += level_columns(listed, study.varied)
    note = "" if evidence.works[at].all() else "Those that fail too often to be picked come last."
    if len(listed) == len(rows):
        return Table("Every measured configuration", columns, note, folded=len(rows) > _FEW_ROWS)
    note = f"{len(listed):,} of {len(rows):,}. {note} For all trials: `{study.command('export')}`"
    return Table(f"The {each:,} {study.best} measured on each machine", columns, note, folded=True)
