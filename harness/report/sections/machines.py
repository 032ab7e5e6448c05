"""The machines, their specs, and which is the fastest."""

import numpy as np
import pandas as pd

from harness.report import drawing
from harness.report.content import Answer, Block, Chart, Column, Section, Table, filled
from harness.report.study import TIME, Study
from harness.report.wording import (
    called,
    counted,
    counts,
    labels,
    longer,
    machine_column,
    number,
    percent,
    several,
    shares,
)
from models.recommend.ranking import tied

_MOST_BARS = 24
_NAMED_SPECS = {
    "spec.os": "System",
    "spec.kernel": "Kernel",
    "spec.virtualisation": "Virtualisation",
    "spec.filesystem": "File system",
}


def section(study: Study) -> Section:
    if not study.ranking:
        return Section([_table(study, [])])
    speeds = _speeds(study)
    rows = speeds.reindex(study.everyone)
    columns = [study.unit.column("Typical time", rows[TIME])]
    blocks: list[Block] = []
    if len(speeds) > 1:
        relative = [number(each) for each in rows["relative"]]
        columns.append(Column("Relative", relative, "number"))
        if speeds["predicted_share"].any():
            columns.append(shares("Predicted", rows["predicted_share"]))
        blocks.append(_chart(study, speeds))
    return Section([*blocks, _table(study, columns)], _answer(study, speeds))


def _speeds(study: Study) -> pd.DataFrame:
    """The geometric mean of each machine, with its 90% interval."""
    rows = {}
    for machine in study.ranking:
        times = study.standings[machine].times
        measured = times[f"{TIME}.measured"].to_numpy(dtype=bool)
        margins = np.log(times[f"{TIME}.high"] / times[TIME]).to_numpy()
        # Noise averages out over configurations, but the errors of predictions go together.
        margin = np.hypot(np.linalg.norm(margins[measured]), margins[~measured].sum()) / len(times)
        typical = np.exp(np.log(times[TIME]).mean() + np.array([0, -margin, margin]))
        rows[machine] = (*typical, 1 - measured.mean())
    columns = [TIME, f"{TIME}.low", f"{TIME}.high", "predicted_share"]
    speeds = pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("machine")
    return speeds.assign(relative=speeds[TIME] / speeds[TIME].iloc[0])


def _basis(study: Study, speeds: pd.DataFrame) -> str:
    size = counted(len(study.compared), "configuration")
    if predicted := speeds["predicted_share"].mean():
        return f"{size}; {percent(predicted)} of those times are predicted"
    return f"the {size} measured" + " on every machine" * (len(speeds) > 1)


def _answer(study: Study, speeds: pd.DataFrame) -> Answer:
    first, *others = study.ranking
    is_tied = tied(speeds, TIME, False, np.zeros(len(speeds), dtype=np.intp))
    rivals = [name for name, close in zip(others, is_tied[1:], strict=True) if close]
    typical, relative = study.unit.text(speeds[TIME].iloc[0]), speeds["relative"]
    headline = f"Machine {first}" if first.isdecimal() else first
    if not others:
        detail = f"The only machine with times: typically {typical}, over {_basis(study, speeds)}."
    elif rivals:
        headline = "No clear winner"
        detail = (
            f"The lowest typical time is {typical}, on {called(first)}, but the gap to "
            f"{several(rivals)} "
            f"(up to {percent(relative[rivals].max() - 1)}) is within the uncertainty."
        )
    else:
        times = np.column_stack([study.standings[name].times[TIME] for name in study.ranking])
        wins = np.mean(times.argmin(axis=1) == 0)
        detail = (
            f"Typically {typical}, and the fastest in {percent(wins)} of {_basis(study, speeds)}. "
            f"The next, {called(others[0])}, takes {longer(relative.iloc[1])}"
            + f"; the slowest, {called(others[-1])}, {longer(relative.iloc[-1])}"
            * (len(others) > 1)
            + "."
        )
    facts = {"machine": first, TIME: speeds[TIME].iloc[0], "tied_with": rivals}
    return Answer(
        "fastest_machine", "Fastest machine", headline, detail, facts, caution=study.caution(first)
    )


def _chart(study: Study, speeds: pd.DataFrame) -> Chart:
    label = study.unit.label("Typical time")
    middle, low, high = speeds[[TIME, f"{TIME}.low", f"{TIME}.high"]].to_numpy().T / study.unit.size
    caption = f"The geometric mean over {_basis(study, speeds)}."
    if len(speeds) <= _MOST_BARS:
        figure, axes = drawing.row_canvas(label, labels(speeds.index))
        colours = [study.look(name).colour for name in speeds.index]
        axes.barh(range(len(speeds)), middle, 0.66, color=colours)
        ends = np.minimum(high, 1.5 * middle.max())
        axes.hlines(range(len(speeds)), low, ends, color=drawing.INK, linewidth=1)
        for row, (value, end) in enumerate(zip(middle, ends, strict=True)):
            axes.annotate(
                number(value), (end, row), (4, 0), textcoords="offset points", va="center", size=8
            )
        axes.set_xlim(0, 1.18 * ends.max())
        caption += " A line at the end of a bar, if long enough to show, is its 90% interval."
    else:
        figure, axes = drawing.canvas("Machines, from the fastest to the slowest", label)
        ranks = np.arange(1, len(speeds) + 1)
        drawing.points(axes, ranks, middle, study.look(""), markersize=3)
        for name in study.shown:
            at = study.ranking.index(name)
            drawing.points(axes, [ranks[at]], [middle[at]], study.look(name), markersize=7)
        drawing.scale(axes, "y", middle)
        drawing.machine_legend(axes, {name: study.look(name) for name in study.shown})
        caption += " The coloured machines stand for the lab in the other figures."
    return Chart("machines", "Speed of each machine", caption, figure, speeds.reset_index())


def _table(study: Study, speeds: list[Column]) -> Table:
    specs = study.results.machines.reindex(study.everyone)

    def texts(title: str, name: str) -> Column:
        return Column(title, list(specs[name].fillna("")))

    columns = [
        machine_column(study.everyone),
        *speeds,
        texts("CPU", "cpu_model"),
        texts("Architecture", "arch"),
        counts("CPUs", specs["cpus"]),
        counts("Clock (MHz)", specs["cpu_mhz"]),
        Column("RAM (GiB)", [number(each / 2**30) for each in specs["ram_bytes"]], "number"),
        *(texts(title, name) for name, title in _NAMED_SPECS.items()),
    ]
    note = "The data has no specs; harness import takes them with --column."
    note *= bool(specs.isna().all(axis=None))
    return Table("Machines and their specs", filled(columns), note)
