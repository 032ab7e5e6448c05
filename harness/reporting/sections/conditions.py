"""The best for each input, and what it costs to use one configuration for all."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from harness.analysis.study.base import REVISION
from harness.reporting import drawing
from harness.reporting.content import Answer, Block, Chart, Column, Section, Table, Text
from harness.reporting.styled import StyledStudy
from harness.reporting.wording import bases, labels, level, level_columns, settings, shares
from harness.text import counted, percent, some

_MOST_BARS = 24
_TRIFLE = 0.0005


def section(study: StyledStudy) -> Section | None:
    given = [name for name in study.varied if name in study.results.conditions and name != REVISION]
    if not given or not study.picks:
        return None
    first, metric, noun = study.picks[0], study.metric, some(given, 9, prose=True)
    if len(picks := study.advisor.by_condition(first.machine, first.levels, **study.goal)) < 2:
        return None
    names = [", ".join(level(pick.conditions[name]) for name in given) for pick in picks]
    own, overall = [p.metrics[metric] for p in picks], [p.overall for p in picks if p.overall]
    costs = pd.Series([pick.overall_cost for pick in picks], dtype=float)
    known = np.array([a.measured and b.measured for a, b in zip(own, overall, strict=True)])
    rows = pd.DataFrame({"machine": p.machine, **p.conditions, **p.levels} for p in picks)
    rows[metric], rows["pick.overall"] = ([x.value for x in each] for each in (own, overall))
    levels = " ".join(settings(first.levels, study.varied_choices))
    text = f"The overall pick{study.on(first.machine)} is {levels}."
    blocks: list[Block] = [
        Text(f"{text} A single {noun} may do better with another configuration.")
    ]
    columns = [
        Column(noun, names, "key"),
        study.unit.column(f"Best {study.unit.noun}", rows[metric], is_main=True),
        study.unit.column("Overall pick", rows["pick.overall"]),
        shares("Cost", costs),
        bases(known),
        *study.cautions(rows["machine"], known),
        *level_columns(rows, study.varied_choices),
    ]
    note = (
        f"The levels are those of the best for that {noun}. The cost is how much worse the overall "
        "pick does there. It counts as measured only if both values are."
    )
    headline, detail = "It costs nothing", f"No {noun} does better with another configuration."
    if 0 < costs.max() < _TRIFLE:
        headline, detail = "It costs next to nothing", f"No {noun} gains 0.1% from another one."
    elif (costs > 0).any():
        at = int(costs.argmax())
        headline = f"It costs up to {percent(costs[at])}{'' if known[at] else ' (predicted)'}"
        detail = (
            f"That is for {' '.join(settings(picks[at].conditions, given))}, against its own best."
        )
        if free := int((costs <= 0).sum()):
            detail += f" The overall pick is the best in {free} of {counted(len(names), 'case')}."
        drawn = costs.dropna().nlargest(_MOST_BARS)
        sure, colour = known[drawn.index], study.look(first.machine).colour
        figure = _figure(drawn, [names[each] for each in drawn.index], sure.tolist(), colour)
        caption = f"How much worse the overall pick does than the best for each {noun}."
        caption += "" if sure.all() else " A hollow bar rests on a prediction."
        if len(drawn) == _MOST_BARS < len(costs):
            caption += f" These are the {len(drawn)} largest of {len(costs)}."
        rows["pick.overall_cost"], rows["pick.measured"] = costs, known
        blocks.append(Chart("conditions", "What one configuration costs", caption, figure, rows))
    answer = Answer(
        *("conditions", f"One pick for every {noun}", headline, detail),
        facts={"costs": dict(zip(names, costs.tolist(), strict=True))},
        caution="" if known.all() else study.caution(first.machine),
        is_telling=bool((costs > 0).any() or costs.notna().all()),
    )
    return Section([*blocks, Table(f"The best for each {noun}", columns, note)], answer)


def _figure(costs: "pd.Series[float]", names: list[str], sure: list[bool], colour: str) -> Figure:
    figure, axes = drawing.row_canvas("Cost of the overall pick (%)", labels(names))
    fills = [colour if each else "white" for each in sure]
    bars = axes.barh(range(len(costs)), 100 * costs, 0.66, color=fills, ec=colour, lw=0.8)
    axes.bar_label(bars, list(map(percent, costs)), padding=3, size=8)
    axes.set_xlim(right=118 * costs.max())
    return figure
