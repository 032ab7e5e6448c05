"""The objective against each other metric."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from harness.analysis.study.base import measured_metrics
from harness.analysis.study.picks import Front, front
from harness.reporting import drawing
from harness.reporting.content import Block, Chart, Column, Section, Table, Text, missing
from harness.reporting.figures import LISTED
from harness.reporting.styled import StyledStudy
from harness.reporting.wording import Unit, labels, level_columns, slugs
from harness.text import called

_CPU_TIMES = "user_s", "system_s"
_MOST_POINTS = 1500
_MOST_LISTED = 200
# What a number takes up, as a share of the axes' width and height.
_LABEL_SIZE = np.array([0.04, 0.045])


def section(study: StyledStudy) -> Section | None:
    if not study.choices:
        return None
    # CPU time mostly repeats the time.
    others = [x for x in measured_metrics(study.results) if x not in (study.metric, *_CPU_TIMES)]
    fronts = {name: found for name in others if (found := front(study, name))}
    if not fronts:
        advice = (
            f"{study.unit.name} is the only metric. To see a trade-off, add another, such as the "
            "output's size: under metrics in the benchmark file, "
            "or with `harness import --metrics`."
        )
        return Section([missing(advice)])
    named = zip(fronts.items(), slugs(fronts), strict=True)
    return Section([block for each, slug in named for block in _against(study, *each, slug)])


def _against(study: StyledStudy, other: str, found: Front, slug: str) -> list[Block]:
    machine, rows, front = found.machine, found.rows, found.unbeaten
    if rows.empty:
        return [missing(f"Every configuration on {called(machine)} fails too often to be weighed.")]
    unit = Unit.of(study.metrics[other], rows[other])
    value = f"{unit.name} is {unit.text(rows[other].iloc[0])}"
    if len(rows) < 2:
        advice = "Measure a second configuration to see a trade-off."
        return [missing(f"{value} on {called(machine)}. {advice}")]
    if rows[other].nunique() == 1:
        return [Text(f"{value} in every configuration measured on {called(machine)}.")]

    across, up = (each.label(labels([each.name], 26)[0]) for each in (study.unit, unit))
    figure, axes = drawing.canvas(across, up)
    x, y = rows[study.metric] / study.unit.size, rows[other] / unit.size
    look, rest = study.look(machine), study.sample(rows.drop(front.index), _MOST_POINTS).index
    beaten = drawing.points(axes, x[rest], y[rest], look, alpha=0.45)
    best = drawing.points(
        *(axes, x[front.index], y[front.index], look),
        markersize=5.5,
        markeredgecolor=drawing.INK,
        markeredgewidth=0.7,
        gid=LISTED,
    )
    axes.step(x[front.index], y[front.index], where="post", color=look.colour, zorder=1.9)
    axes.margins(0.08)
    drawing.scale(axes, "x", x)
    drawing.scale(axes, "y", y)
    listed = front[:_MOST_LISTED]
    # The side of the front that is better in both metrics has no points.
    side = [1 if study.metrics[name].maximize else -1 for name in (study.metric, other)]
    numbered = _number(axes, np.column_stack([x[listed.index], y[listed.index]]), side)
    drawing.legend(axes, [best, beaten], ["on the front", "beaten in both"])
    first, second = ("higher" if each > 0 else "lower" for each in side)
    caption = (
        f"The {len(rows):,} configurations measured on {called(machine)}. No other has both "
        f"{first} {study.unit.noun} and {second} {unit.noun} than one on the front. "
        "A point's number is its row in the table."
    )
    if numbered < len(listed):
        caption += (
            " Where points crowd, only some are numbered; hover over a row to find its point."
        )
    if len(rest) + len(front) < len(rows):
        caption += f" {len(rest):,} of the rest are drawn."
    data = rows.assign(**study.case.levels, **{"pick.front": rows.index.isin(front.index)})
    columns = [
        Column("Point", [str(n + 1) for n in range(len(listed))], "key"),
        study.unit.distinct_column(listed[study.metric]),
        unit.distinct_column(listed[other]),
        *level_columns(listed, study.varied_choices),
    ]
    name, title = f"tradeoff-{slug}", f"{study.unit.name} against {unit.noun}"
    note = f"The first {len(listed)} of {len(front):,}." if len(listed) < len(front) else ""
    return [
        Chart(name, title, caption, figure, data),
        Table(f"{title}: the front on {called(machine)}", columns, note, figure=name),
    ]


def _number(axes: Axes, points: ArrayLike, side: list[int]) -> int:
    """Numbers the points that have room for it, and says how many had."""
    axes.autoscale_view()
    places = (axes.transScale + axes.transLimits).transform(points)
    taken: list[int] = []
    for at, point in enumerate(np.asarray(points)):
        if not (abs(places[taken] - places[at]) < _LABEL_SIZE).all(axis=1).any():
            taken.append(at)
            axes.annotate(
                *(str(at + 1), tuple(point), (2.5 * side[0], 2.5 * side[1])),
                textcoords="offset points",
                ha="left" if side[0] > 0 else "right",
                va="bottom" if side[1] > 0 else "top",
                size=7.5,
                in_layout=False,
            )
    return len(taken)
