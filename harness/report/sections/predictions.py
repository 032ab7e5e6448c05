"""Predicted against measured, for times that the model did not see."""

from collections import Counter

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.stats import binom

import models
from harness.report import drawing
from harness.report.content import Answer, Block, Chart, Section, Table, Text, filled, missing
from harness.report.study import TIME, Study
from harness.report.wording import called, counted, counts, machine_column, percent, several, shares

_FOLDS = 5
_FEWEST = 6
_ENOUGH_IN_ALL, _ENOUGH_ON_EACH = 400, 15
_MOST_POINTS, _MOST_TESTED = 400, 500
_MOST_WARNINGS = 3
# The dots keep these apart from any option's name.
_MISS, _INSIDE = "test.miss", "test.inside"
_QUESTION = "trust", "Trust in the predictions"


def section(study: Study) -> Section:
    if study.measured[study.shown].max() < _FEWEST:
        return _untested(study)
    by_configuration = _lacks_whole_configurations(study)
    folds = held_out(study, by_configuration)
    rows = pd.concat(folds, ignore_index=True)
    rows[_MISS] = (rows["predicted"] / rows["measured"] - 1).abs()
    rows[_INSIDE] = rows["measured"].between(rows["low"], rows["high"])
    hidden = (
        "Whole configurations were hidden, as if no machine had measured them."
        if by_configuration
        else "Other machines may have kept the same configuration, as they have most of those "
        "that are still to be predicted."
    )
    method = (
        f"In {counted(len(folds), 'round')}, the model was fitted with a fifth of the measurements "
        f"hidden, and then asked for those. {hidden}"
        + " Only the coloured machines took part."
        * bool(study.sampling_note)
    )
    drawn = study.sample(rows, _MOST_POINTS)
    blocks: list[Block] = [
        Text(method),
        _chart(study, rows, drawn),
        _miss_chart(study, rows, drawn),
        _table(study, rows),
        *_warnings(study),
    ]
    return Section(blocks, _answer(study, rows))


def held_out(study: Study, by_configuration: bool) -> list[pd.DataFrame]:
    """For each fold: machine, the options, measured, predicted, low and high.

    Each costs a fit, so they end once enough is tested, in all and on each machine.
    """
    table = study.table.loc[
        study.table["machine"].isin(study.shown), ["machine", *study.options, TIME]
    ]
    keys = study.options if by_configuration else ["machine", *study.options]
    units = table.groupby(keys, sort=False).ngroup().to_numpy()
    folds = np.random.default_rng(study.seed).permutation(units.max() + 1)[units] % _FOLDS
    found: list[pd.DataFrame] = []
    tested = Counter[object]()
    for fold in range(_FOLDS):
        kept = table[folds != fold]
        model = models.fit(kept, study.space, seed=study.seed)
        hidden = table[(folds == fold) & table["machine"].isin(kept["machine"])]
        means = hidden.groupby(["machine", *study.options])[TIME].mean().rename("measured")
        parts = []
        for machine, rows in means.reset_index().groupby("machine"):
            rows = study.sample(rows, _MOST_TESTED)
            parts.append(rows.join(model.predict(rows[study.options], machine)))
            tested[machine] += len(rows)
        found += [pd.concat(parts)] if parts else []
        fewest = min(tested[name] for name in study.shown)
        if tested.total() >= _ENOUGH_IN_ALL and fewest >= _ENOUGH_ON_EACH:
            break
    return found


def _lacks_whole_configurations(study: Study) -> bool:
    """Whether most of what is left to predict has been measured on no machine at all."""
    tried, machines = study.numbers(study.means).nunique(), len(study.ranking)
    return (study.results.space_size - tried) * machines >= tried * machines - len(study.means)


def _untested(study: Study) -> Section:
    if not study.unmeasured.any():
        text = "Every configuration is measured on every machine, so nothing is predicted."
        return Section([Text(text)], Answer(*_QUESTION, "All measured", text))
    text = "Too little is measured to test the predictions, so treat them as guesses. " + (
        f"Measure at least {_FEWEST} configurations on one machine."
        if study.results.space_size > _FEWEST
        else "The space is small, so measure all of it on every machine."
    )
    return Section([missing(text)], Answer(*_QUESTION, "Untested", text))


def _answer(study: Study, rows: pd.DataFrame) -> Answer:
    # A machine that lacks nothing is never predicted, so it must not flatter the others.
    wanting = rows[study.unmeasured[rows["machine"]].to_numpy() > 0]
    rows = wanting if len(wanting) else rows
    misses = rows.groupby("machine")[_MISS].mean()
    error, inside = rows[_MISS].mean(), rows[_INSIDE].mean()
    detail = (
        f"The mean error on {counted(len(rows), 'measurement')} hidden from the model; "
        f"{percent(inside)} fell inside their 90% intervals."
    )
    if study.sampling_note:
        detail += f" The test covers {len(misses)} of the {len(study.ranking):,} machines."
    if misses.max() > 1.5 * error:
        detail += f" It is worst on {called(str(misses.idxmax()))}, at {percent(misses.max())}."
    if study.spread > error / 2:
        detail += f" Repeats themselves differ by {percent(study.spread)}."
    if not study.unmeasured.any():
        detail += " The times on this page are all measured."
    facts = {"error": error, "inside_interval": inside, "tested": len(rows)}
    caution = _caution(study, rows)
    return Answer(*_QUESTION, f"Off by {percent(error)}", detail, facts, caution=caution)


def _caution(study: Study, rows: pd.DataFrame) -> str:
    tested = set(rows["machine"])
    if untested := [name for name in study.shown if study.unmeasured[name] and name not in tested]:
        return f"This does not cover {several(untested)}, where too little is measured to test."
    # The chance of so few hits, were the intervals right.
    if binom.cdf(rows[_INSIDE].sum(), len(rows), 0.9) < 0.01 and rows[_INSIDE].mean() < 0.8:
        return "The intervals are too narrow for this data."
    return ""


def _drawn_note(rows: pd.DataFrame, drawn: pd.DataFrame) -> str:
    return f" {len(drawn)} of {len(rows):,} points are drawn." * (len(drawn) < len(rows))


def _chart(study: Study, rows: pd.DataFrame, drawn: pd.DataFrame) -> Chart:
    unit = study.unit
    figure, axes = drawing.canvas(unit.label("Measured time"), unit.label("Predicted time"))
    values = drawn[["measured", "predicted", "low", "high"]] / unit.size
    _draw(study, axes, drawn["machine"], values)
    least, most = (float(f(values[["measured", "predicted"]].to_numpy())) for f in (np.min, np.max))
    # One wild interval must not squeeze all the points into a corner.
    span = max(values["low"].min(), least / 2), min(values["high"].max(), most * 2)
    span = min(span[0], least) / 1.06, max(span[1], most) * 1.06
    axes.plot(span, span, color=drawing.GREY, linewidth=0.8, zorder=1)
    drawing.scale(axes, "xy", span)
    axes.set(xlim=span, ylim=span)
    caption = "Each prediction with its 90% interval. On the diagonal it is exact."
    data = rows[["machine", *study.options, *values]]
    return Chart(
        "predicted",
        "Predicted against measured",
        caption + _drawn_note(rows, drawn),
        figure,
        data,
    )


def _miss_chart(study: Study, rows: pd.DataFrame, drawn: pd.DataFrame) -> Chart:
    figure, axes = drawing.canvas(study.unit.label("Measured time"), "Error of the prediction (%)")
    misses = 100 * (rows[["predicted", "low", "high"]].div(rows["measured"], axis=0) - 1)
    values = misses.loc[drawn.index].assign(measured=drawn["measured"] / study.unit.size)
    _draw(study, axes, drawn["machine"], values)
    axes.axhline(0, color=drawing.GREY, linewidth=0.8, zorder=1)
    drawing.scale(axes, "x", values["measured"])
    caption = "The same points as errors. An interval that crosses zero holds the measured time."
    data = rows[["machine", *study.options, "measured"]].join(misses.add_suffix(".error_pct"))
    return Chart("errors", "How far the predictions miss", caption, figure, data)


def _draw(study: Study, axes: Axes, machines: "pd.Series[str]", values: pd.DataFrame) -> None:
    looks = {name: study.look(name) for name in study.shown if name in set(machines)}
    for name, look in looks.items():
        own = values[machines == name]
        axes.vlines(own["measured"], own["low"], own["high"], look.colour, lw=0.7, alpha=0.4)
        drawing.points(axes, own["measured"], own["predicted"], look, markersize=3.4)
    drawing.machine_legend(axes, looks)


def _table(study: Study, rows: pd.DataFrame) -> Table:
    names = list(dict.fromkeys([*study.shown, *study.ranking]))
    groups = rows.groupby("machine")
    tested = groups.agg(
        size=(_MISS, "size"), mean=(_MISS, "mean"), most=(_MISS, "max"), inside=(_INSIDE, "mean")
    ).reindex(names)
    columns = [
        machine_column(names),
        counts("Tested", tested["size"]),
        shares("Mean error", tested["mean"]),
        shares("Largest error", tested["most"]),
        shares("Inside interval", tested["inside"]),
        counts("Unmeasured", study.unmeasured[names]),
        shares("Expected error", [study.standings[name].error for name in names]),
    ]
    note = "The expected error is the full model's own estimate for the unmeasured configurations."
    return Table("Errors on each machine", filled(columns), note * any(columns[-1].cells))


def _warnings(study: Study) -> list[Text]:
    found = list(
        dict.fromkeys(text for name in study.ranking for text in study.standings[name].warnings)
    )
    texts = found[:_MOST_WARNINGS]
    if rest := len(found) - len(texts):
        texts.append(f"harness predict gives {counted(rest, 'more warning')}, machine by machine")
    texts = [text.replace("harness suggest DATA", study.command("suggest")) for text in texts]
    return [Text(f"Caution: {text}.", "warning") for text in texts]
