"""The best for each input, and what it costs to use one configuration for all."""

import numpy as np
import pandas as pd

from harness.analysis.study.base import REVISION
from harness.report import drawing
from harness.report.content import Answer, Block, Chart, Column, Section, Table, Text
from harness.report.styled import StyledStudy
from harness.report.wording import bases, labels, level, level_columns, settings, shares
from harness.text import counted, percent, some

_MOST_BARS = 24
_COST = "pick.overall_cost"


def section(study: StyledStudy) -> Section | None:
    given = [name for name in study.varied if name in study.results.conditions and name != REVISION]
    if not given or not (found := study.picks):
        return None
    picks = study.advisor.by_condition(found.machine, found.levels, **study.goal)
    if not picks:
        return None
    rows = pd.DataFrame(
        [{"machine": each.machine} | each.conditions | each.levels for each in picks]
    )
    rows[study.metric] = [each.metrics[study.metric].value for each in picks]
    rows[f"{study.metric}.measured"] = [study.metric not in each.predicted for each in picks]
    rows["pick.overall"] = [each.overall.value for each in picks if each.overall]
    rows["pick.overall.measured"] = [each.overall.measured for each in picks if each.overall]
    rows[_COST] = np.array([each.overall_cost for each in picks], dtype=float)
    noun, pick = some(given, 9, prose=True), " ".join(settings(found.levels, study.varied_choices))
    names = [", ".join(map(level, each)) for each in rows[given].to_numpy()]
    rows["pick.known"] = rows[f"{study.metric}.measured"] & rows["pick.overall.measured"]
    text = f"The overall pick{study.on(found.machine)} is {pick}."
    text += f" A single {noun} may do better with another configuration."
    columns = [
        Column(noun, names, "key"),
        study.unit.column(f"Best {study.unit.noun}", rows[study.metric]),
        study.unit.column("Overall pick", rows["pick.overall"]),
        shares("Cost", rows[_COST]),
        bases(rows["pick.known"]),
        *level_columns(rows, study.varied_choices),
    ]
    note = (
        f"The levels are those of the best for that {noun}. The cost is how much worse the overall "
        "pick does there. It counts as measured only if both values are."
    )
    blocks: list[Block] = [Text(text), Table(f"The best for each {noun}", columns, note)]
    if (rows[_COST] > 0).any():
        blocks.insert(1, _chart(study, rows.set_axis(names), noun))
    return Section(blocks, _answer(rows, names, given))


def _answer(rows: pd.DataFrame, names: list[str], given: list[str]) -> Answer:
    noun, costs = some(given, 9, prose=True), rows[_COST].to_numpy(float)
    at = int(np.argmax(np.nan_to_num(costs, nan=-1)))
    facts = {"costs": dict(zip(names, costs.tolist(), strict=True))}
    question = "conditions", f"One pick for every {noun}"
    if not costs[at] > 0:
        detail = f"No {noun} does better with another configuration."
        return Answer(
            *question, "It costs nothing", detail, facts, is_telling=not np.isnan(costs).any()
        )
    where = " ".join(settings(rows.iloc[at], given))
    detail = f"That is for {where}, against its own best."
    if free := int((costs <= 0).sum()):
        detail += f" The overall pick is the best in {free} of {counted(len(names), 'case')}."
    headline = f"It costs up to {percent(costs[at])}"
    return Answer(
        *question, headline + ("" if rows["pick.known"].iloc[at] else " (predicted)"), detail, facts
    )


def _chart(study: StyledStudy, rows: pd.DataFrame, noun: str) -> Chart:
    drawn = rows.dropna(subset=_COST).nlargest(_MOST_BARS, _COST)
    figure, axes = drawing.row_canvas("Cost of the overall pick (%)", labels(drawn.index))
    colour = study.look(rows["machine"].iloc[0]).colour
    fills = np.where(drawn["pick.known"], colour, "white").tolist()
    bars = axes.barh(range(len(drawn)), 100 * drawn[_COST], 0.66, color=fills, ec=colour, lw=0.8)
    axes.bar_label(bars, list(map(percent, drawn[_COST])), padding=3, size=8)
    axes.set_xlim(right=118 * drawn[_COST].max())
    caption = f"How much worse the overall pick does than the best for each {noun}."
    caption += "" if drawn["pick.known"].all() else " A hollow bar rests on a prediction."
    caption += (
        f" These are the {len(drawn)} largest of {len(rows)}." if len(rows) > _MOST_BARS else ""
    )
    data = rows.drop(columns="pick.known").reset_index(drop=True)
    return Chart("conditions", "What one configuration costs", caption, figure, data)
