"""Predicted against measured, for values that the model did not see."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from harness.analysis.study.predictions import HeldOut, predict_hidden
from harness.reporting import drawing
from harness.reporting.content import (
    Answer,
    Block,
    Chart,
    Column,
    Section,
    Table,
    Text,
    filled,
    missing,
)
from harness.reporting.styled import StyledStudy
from harness.reporting.wording import counts, machine_column, several, shares
from harness.text import called, counted, percent, some

_MOST_POINTS = 400
_MOST_WARNINGS = 3
_ALL_TRIED = "Every machine that ran the benchmark has tried every configuration."
_QUESTION = "trust", "Trust in the predictions"


def section(study: StyledStudy) -> Section:
    if study.is_suite:
        return Section([])
    test = predict_hidden(study, study.shown)
    has_gaps = any(study.lab.unmeasured.values())
    if test is None and not has_gaps:
        answer = Answer(*_QUESTION, "All measured", _ALL_TRIED, is_telling=False)
        return Section([Text(_ALL_TRIED)] if study.choices else [], answer)
    if not study.choices:
        text = "The benchmark has no option, so nothing is predicted."
        return Section([], Answer(*_QUESTION, "Untested", text, is_telling=False))
    blocks: list[Block] = [_table(study, test), *_warnings(study)]
    if test is None:
        text = "Too little is measured to check the predictions against hidden measurements."
        return Section([*blocks, missing(text)], _answer(study, None))
    hidden = (
        "Whole configurations were hidden, as if no machine had measured them."
        if test.by_configuration
        else "Other machines may have kept the same configuration, as they have most of those "
        "that are still to be predicted."
    )
    method = (
        f"As a check, the model was fitted with a fifth of the measurements hidden, and then "
        f"asked for those, in {counted(test.rounds, 'round')}. {hidden}"
        + (" Only the coloured machines took part." if study.sampling_note else "")
    )
    drawn = study.sample(test.values, _MOST_POINTS)
    blocks += [Text(method), _chart(study, test, drawn)]
    blocks += [_miss_chart(study, test, drawn)] if study.is_positive else []
    return Section(blocks, _answer(study, test))


def _answer(study: StyledStudy, check: HeldOut | None) -> Answer:
    """It leads with the machine that is known least well, so that it flatters none."""
    name, worst = next(iter(study.accuracy.items()))
    known = {machine: each for machine, each in study.accuracy.items() if not np.isnan(each.error)}
    unknown = [each.machine for machine, each in study.accuracy.items() if machine not in known]
    headline = f"Off by {worst.error:.1%} on average"
    details = []
    if unknown:
        headline = f"Unknown on {several(unknown)}"
        details.append("Too little is measured there, so treat its predictions as guesses.")
    if known:
        first, *rest = known.values()
        details.append(f"The expected error on {called(first.machine)} is {first.figure}.")
        details += ["It is no higher elsewhere."] if rest and not unknown else []
    if known and study.picks and study.is_positive:
        own = study.picks[0].metrics[study.metric]
        text = f"The best configuration itself has a margin of {percent(own.high / own.value - 1)}."
        details += [] if own.measured else [text]
    facts = {"machine": name, "error": worst.error, "noise": worst.noise}
    caution = ""
    if check:
        facts |= {"inside_interval": check.inside, "tested": check.tested}
        details.append(
            f"Of {counted(check.tested, 'measurement')} hidden from the model, "
            f"{percent(check.inside)} fell inside their 90% intervals."
        )
        caution = "The intervals are too narrow for this data." if check.is_overconfident else ""
    has_gaps = any(study.lab.unmeasured.values())
    details += [] if has_gaps else [_ALL_TRIED]
    return Answer(
        *_QUESTION, headline, " ".join(details), facts, caution=caution, is_telling=has_gaps
    )


def _chart(study: StyledStudy, test: HeldOut, drawn: pd.DataFrame) -> Chart:
    unit = study.unit
    figure, axes = drawing.canvas(
        unit.label(f"Measured {study.axis_noun}"), unit.label(f"Predicted {study.axis_noun}")
    )
    values = drawn / unit.size
    _draw(study, axes, test.keys["machine"][drawn.index], values)
    least, most = (float(f(values[["measured", "predicted"]].to_numpy())) for f in (np.min, np.max))
    # One wild interval must not squeeze all the points into a corner.
    span = max(values["low"].min(), least / 2), min(values["high"].max(), most * 2)
    span = min(span[0], least) / 1.06, max(span[1], most) * 1.06
    if least <= 0:
        room = 0.15 * (most - least) or 1
        span = least - room, most + room
    axes.plot(span, span, color=drawing.GREY, linewidth=0.8, zorder=1)
    drawing.scale(axes, "xy", span)
    axes.set(xlim=span, ylim=span)
    caption = "Each prediction with its 90% interval. On the diagonal it is exact."
    if len(drawn) < len(test.values):
        caption += f" {len(drawn)} of {len(test.values):,} points are drawn."
    data = pd.concat([test.keys, test.values], axis=1)
    return Chart("predicted", "Predicted against measured", caption, figure, data)


def _miss_chart(study: StyledStudy, test: HeldOut, drawn: pd.DataFrame) -> Chart:
    figure, axes = drawing.canvas(
        study.unit.label(f"Measured {study.axis_noun}"), "Error of the prediction (%)"
    )
    measured = test.values["measured"]
    misses = 100 * (test.values.drop(columns="measured").div(measured, axis=0) - 1)
    values = misses.loc[drawn.index].assign(measured=drawn["measured"] / study.unit.size)
    _draw(study, axes, test.keys["machine"][drawn.index], values)
    axes.axhline(0, color=drawing.GREY, linewidth=0.8, zorder=1)
    drawing.scale(axes, "x", values["measured"])
    caption = "The same points as errors. An interval that crosses zero holds the measured value."
    data = pd.concat([test.keys, measured, misses.add_suffix(".error_pct")], axis=1)
    return Chart("errors", "How far the predictions miss", caption, figure, data)


def _draw(study: StyledStudy, axes: Axes, machines: "pd.Series[str]", values: pd.DataFrame) -> None:
    looks = study.looks_among(machines)
    for name, look in looks.items():
        own = values[machines == name]
        drawing.intervals(axes, own["measured"], own["low"], own["high"], look.colour)
        drawing.points(axes, own["measured"], own["predicted"], look, markersize=3.4)
    drawing.machine_legend(axes, looks)


def _table(study: StyledStudy, test: HeldOut | None) -> Table:
    names, found = list(study.accuracy), list(study.accuracy.values())

    def errors(title: str, values: Iterable[float]) -> Column:
        return Column(title, ["" if np.isnan(each) else f"{each:.1%}" for each in values], "number")

    columns = [
        machine_column(names),
        errors("Expected error", (each.error for each in found)),
        errors("From noise", (each.noise for each in found)),
        counts("Measured", (study.lab.measured[name] for name in names)),
        counts("Unmeasured", (study.lab.unmeasured[name] for name in names)),
    ]
    if test:
        hits = test.is_inside.groupby(test.keys["machine"]).agg(["size", "mean"]).reindex(names)
        columns += [counts("Checked", hits["size"]), shares("Inside interval", hits["mean"])]
    note = (
        "The mean error to expect of an unmeasured configuration, as `harness predict` gives it. "
        "More configurations cannot remove the part from noise."
    )
    if set(study.results.conditions) & set(study.varied):
        note += (
            f" It is for the {some(study.results.conditions, prose=True)} that is known least well."
        )
    if len(names) < len(study.lab.ranking):
        note += " The machines that are not listed have measured everything."
    return Table("Errors on each machine", filled(columns), note)


def _warnings(study: StyledStudy) -> list[Text]:
    names = [name for name in study.accuracy if study.lab.unmeasured[name]][:_MOST_WARNINGS]
    model = study.advisor.model(study.metric)
    doubts = (each for name in names for each in model.doubts(model.accuracy(name)))
    texts = list(dict.fromkeys(map(study.worded, doubts)))
    rough = sum(each.is_rough for name, each in study.accuracy.items() if name not in names)
    texts += [f"predictions are rough on {counted(rough, 'more machine')}"] if rough else []
    return [Text(f"Caution: {text}.", "warning") for text in texts]
