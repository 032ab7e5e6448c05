"""The machines, their specs, and which is the best."""

import numpy as np

from harness.reporting import drawing
from harness.reporting.content import Answer, Block, Chart, Column, Section, Table, filled
from harness.reporting.styled import StyledStudy
from harness.reporting.wording import (
    counts,
    labels,
    machine_column,
    numbers,
    several,
    shares,
)
from harness.text import called, counted, number, percent

_MOST_BARS = 24
_NAMED_SPECS = {
    "spec.os": "System",
    "spec.kernel": "Kernel",
    "spec.virtualisation": "Virtualisation",
    "spec.filesystem": "File system",
}


def section(study: StyledStudy) -> Section:
    if not study.lab.ranking:
        return Section([_table(study, [])] if study.lab.everyone else [])
    rows = study.lab.speeds.reindex(study.lab.everyone)
    columns = [study.unit.column(f"Typical {study.unit.noun}", rows["value"], is_main=True)]
    blocks: list[Block] = []
    if len(study.lab.speeds) > 1:
        columns += [numbers("Relative", rows["relative"])] if study.is_positive else []
        if (rows["measured_share"] < 1).any():
            columns.append(shares("Predicted", 1 - rows["measured_share"]))
            columns += study.cautions(rows.index, rows["measured_share"] == 1)
        blocks.append(_chart(study))
    return Section([*blocks, _table(study, columns)], _answer(study))


def _basis(study: StyledStudy) -> str:
    is_crossed = not study.is_suite and len(study.advisor.scope.cases) > 1
    noun = "row" if is_crossed else study.extent.noun
    size = counted(int(study.lab.speeds["configurations"].iloc[0]), noun)
    if predicted := 1 - study.lab.speeds["measured_share"].mean():
        return f"{size}; {percent(predicted)} of those values are predicted"
    return f"the {size} measured" + (" on every machine" if len(study.lab.speeds) > 1 else "")


def _answer(study: StyledStudy) -> Answer:
    speeds, noun = study.lab.speeds, study.unit.noun
    first, *others = speeds.index
    value, relative = speeds["value"].iloc[0], speeds["relative"]
    typical, rivals = study.unit.amount(value), [name for name in others if speeds["tied"][name]]
    question = f"{study.best.capitalize()} machine"
    headline = f"Machine {first}" if first.isdecimal() else first
    if not others:
        which = "that can be ranked" if study.lab.ranking[1:] else "with values"
        detail = f"The only machine {which}: typically {typical}, over {_basis(study)}."
        if not study.choices:
            question, headline = f"Typical {noun}", typical + study.on(first)
            low, high = (study.unit.text(speeds[end].iloc[0]) for end in ("low", "high"))
            trials = counted(int(study.cells.evidence.count.sum()), "trial")
            detail = "A typical value." if study.results.conditions else f"From {trials}."
            detail += f" Its 90% interval is {low} to {high}." if study.cells.has_repeats else ""
    elif rivals:
        headline = "No clear winner"
        gap = f" (up to {percent((relative[rivals] - 1).abs().max())})" if study.is_positive else ""
        detail = (
            f"The best typical {noun} is {study.unit.text(value)}, on {called(first)}, "
            f"but the gap to {several(rivals)}{gap} is within the uncertainty."
        )
    else:
        detail = f"Typically {typical}."
        if study.choices:
            wins = percent(speeds["wins"].iloc[0])
            detail = f"Typically {typical}, and the {study.best} in {wins} of {_basis(study)}."
        if study.is_positive:
            detail += f" The next, {called(others[0])}, {study.against(relative.iloc[1])}."
        if study.is_positive and len(others) > 1:
            detail += (
                f" The {study.worst}, {called(others[-1])}, {study.against(relative.iloc[-1])}."
            )
    if unranked := [name for name in study.lab.ranking if name not in speeds.index]:
        detail += f" This leaves out {several(unranked)}, where most of that failed or is missing."
    known = study.advisor.model(study.metric).machines
    if absent := sorted(set(known).difference(study.cells.keys["machine"])):
        detail += f" This leaves out {several(absent)}, which never ran the benchmark."
    cautions = [study.caution(first)] if speeds["measured_share"].iloc[0] < 1 else []
    if unfit := speeds["unfit_share"].iloc[0]:
        cautions.append(f"{percent(unfit)} of the configurations fail there, but run elsewhere.")
    return Answer(
        *("fastest_machine", question, headline, detail),
        facts={"machine": first, study.metric: value, "tied_with": rivals},
        caution=" ".join(filter(None, cautions)),
        is_telling=bool(others) or not (study.choices or study.is_suite),
    )


def _chart(study: StyledStudy) -> Chart:
    speeds, metric = study.lab.speeds, study.metric
    label = study.unit.label(f"Typical {study.axis_noun}")
    middle, low, high = speeds[["value", "low", "high"]].to_numpy(float).T / study.unit.size
    caption = f"The {'geometric mean' if study.is_positive else 'mean'} over {_basis(study)}."
    if len(speeds) <= _MOST_BARS:
        figure, axes = drawing.row_canvas(label, labels(speeds.index))
        colours = [study.look(name).colour for name in speeds.index]
        axes.barh(range(len(speeds)), middle, 0.66, color=colours)
        reach = 1.5 * abs(middle).max() or 1
        starts, ends = np.fmax(low, -reach), np.fmin(np.fmax(high, middle), reach)
        axes.hlines(range(len(speeds)), starts, ends, color=drawing.INK, linewidth=1)
        for row, (value, end) in enumerate(zip(middle, np.maximum(ends, 0), strict=True)):
            axes.annotate(
                number(value), (end, row), (4, 0), textcoords="offset points", va="center", size=8
            )
        axes.set_xlim(min(1.05 * starts.min(), 0), max(ends.max(), 0) + 0.13 * reach)
        caption += " A line at the end of a bar, if long enough to show, is its 90% interval."
    else:
        order = f"Machines, from the {study.best} to the {study.worst}"
        figure, axes = drawing.canvas(order, label)
        ranks = np.arange(1, len(speeds) + 1)
        drawing.points(axes, ranks, middle, study.look(""), markersize=3)
        looks = study.looks_among(speeds.index)
        for name, look in looks.items():
            at = study.lab.ranking.index(name)
            drawing.points(axes, [ranks[at]], [middle[at]], look, markersize=7)
        drawing.scale(axes, "y", middle)
        drawing.machine_legend(axes, looks)
        caption += " The coloured machines stand for the lab in the other figures."
    names = {"value": metric, "low": f"{metric}.low", "high": f"{metric}.high"}
    data = speeds.assign(predicted_share=1 - speeds["measured_share"])
    data = data[[*names, "predicted_share", "relative"]].rename(columns=names).reset_index()
    title = "Speed" if study.is_timed else study.unit.name
    return Chart(
        "machines",
        f"{title} of each machine",
        caption,
        figure,
        data,
    )


def _table(study: StyledStudy, speeds: list[Column]) -> Table:
    specs = study.results.machines.reindex(study.lab.everyone)

    def texts(title: str, name: str) -> Column:
        return Column(title, list(specs[name].fillna("")))

    columns = [
        machine_column(study.lab.everyone),
        *speeds,
        texts("CPU", "cpu_model"),
        texts("Architecture", "arch"),
        counts("CPUs", specs["cpus"]),
        counts("Clock (MHz)", specs["cpu_mhz"]),
        numbers("RAM (GiB)", specs["ram_bytes"] / 2**30),
        *(texts(title, name) for name, title in _NAMED_SPECS.items()),
    ]
    note = "The data has no specs; `harness import --column` reads them."
    is_bare = specs.isna().all(axis=None)
    return Table("Machines and their specs", filled(columns), note if is_bare else "")
