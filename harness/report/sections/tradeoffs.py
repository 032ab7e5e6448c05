"""Time against each other metric."""

import numpy as np

from harness.report import drawing
from harness.report.content import Block, Chart, Section, Table, Text, missing
from harness.report.study import TIME, Study
from harness.report.wording import Unit, called, labels, level_columns, slugs
from models.recommend.ranking import undominated

_MOST_POINTS = 1500
_MOST_LISTED = 200


def section(study: Study) -> Section:
    known = [*study.results.metrics, "max_rss_bytes"]
    metrics = [name for name in known if study.table[name].notna().any()]
    if not metrics:
        advice = (
            "Time is the only metric. To see what speed costs, add another, such as the output's "
            "size: under metrics in the benchmark file, or with harness import --metrics."
        )
        return Section([missing(advice)])
    blocks = [
        block
        for metric, slug in zip(metrics, slugs(metrics), strict=True)
        for block in _against(study, metric, slug)
    ]
    return Section(sorted(blocks, key=lambda block: not isinstance(block, Chart)))


def _against(study: Study, metric: str, slug: str) -> list[Block]:
    """Measured means only, on the machine that has the most of them."""
    trials = study.table.dropna(subset=metric)
    means = trials.groupby(["machine", *study.options], sort=False)[[TIME, metric]].mean()
    sizes = means.groupby("machine").size()
    machine = max([study.source, *study.ranking], key=lambda name: sizes.get(name, 0))
    if study.request.source in sizes:
        machine = study.source
    rows = means.reset_index()
    rows = rows[rows["machine"] == machine].reset_index(drop=True)
    unit = Unit.of(metric, rows[metric])
    if len(rows) < 2:
        value = f"{unit.name} is {unit.text(rows[metric].iloc[0])} on {called(machine)}."
        return [missing(f"{value} Measure a second configuration to see a trade-off.")]
    if rows[metric].nunique() == 1:
        value = unit.text(rows[metric].iloc[0])
        return [
            Text(f"{unit.name} is {value} in every configuration measured on {called(machine)}.")
        ]
    sign = -1 if metric in study.request.maximize else 1
    front = rows.iloc[undominated(rows[TIME].to_numpy(), sign * rows[metric].to_numpy())]

    figure, axes = drawing.canvas(study.unit.label(), unit.label(labels([unit.name], 26)[0]))
    look, others = study.look(machine), study.sample(rows.drop(front.index), _MOST_POINTS)
    beaten = drawing.points(
        axes, others[TIME] / study.unit.size, others[metric] / unit.size, look, alpha=0.35
    )
    best = drawing.points(
        *(axes, front[TIME] / study.unit.size, front[metric] / unit.size, look),
        linestyle="-",
        drawstyle="steps-post",
        markersize=5.5,
        markeredgecolor=drawing.INK,
        markeredgewidth=0.7,
    )
    drawing.scale(axes, "x", rows[TIME])
    drawing.scale(axes, "y", rows[metric])
    drawing.legend(axes, [best, beaten], ["on the front", "beaten in both"])
    better = "higher" if sign < 0 else "lower"
    name = "peak memory" if metric == "max_rss_bytes" else unit.name
    caption = (
        f"The {len(rows):,} configurations measured on {called(machine)}. No other beats those "
        f"on the front in both respects, where {better} {name} is better."
        + f" {len(others):,} of the rest are drawn."
        * (len(others) + len(front) < len(rows))
    )
    data = rows.assign(**{"pick.front": np.isin(rows.index, front.index)})
    listed = front[:_MOST_LISTED]
    columns = [
        study.unit.column("Time", listed[TIME]),
        unit.column(unit.name, listed[metric]),
        *level_columns(listed, study.varied),
    ]
    title = f"Time against {name}"
    note = f"The fastest {len(listed)} of {len(front):,}." * (len(listed) < len(front))
    return [
        Chart(f"tradeoff-{slug}", title, caption, figure, data),
        Table(f"{title}: the front on {called(machine)}", columns, note),
    ]
