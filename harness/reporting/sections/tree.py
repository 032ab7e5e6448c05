"""The regression tree of the source machine, and the options that each machine's trees use."""

import re

import pandas as pd

from harness.analysis.study import paper
from harness.reporting import drawing
from harness.reporting.content import Block, Branch, Chart, Section, Text, missing
from harness.reporting.styled import StyledStudy
from harness.reporting.wording import labels
from harness.text import called, number

_DRAWN_DEPTH, _LISTED_DEPTH = 3, 7
_MOST_OPTIONS = 16
_WIDEST = 26


def section(study: StyledStudy) -> Section | None:
    if not (study.choices and study.is_positive):
        return None
    nodes = paper.source_tree(study)
    if nodes is None:
        fewest, source = paper.FEWEST_FOR_TREE, called(study.case.source)
        advice = f"A tree needs {fewest} configurations. Measure more on {source}."
        return Section([missing(advice)])
    listed = nodes[nodes["depth"] <= _LISTED_DEPTH]
    extent = "in full" if len(listed) == len(nodes) else f"to a depth of {_LISTED_DEPTH}"
    blocks: list[Block] = [
        _chart(study, nodes),
        *_usage(study),
        Text(
            f"The tree {extent}: each branch unfolds, "
            f"with its configurations and mean {study.unit.noun}."
        ),
        _root(study, listed),
    ]
    return Section(blocks)


def _root(study: StyledStudy, nodes: pd.DataFrame) -> Branch:
    branches: dict[int, Branch] = {}
    largest = nodes["value"].max()
    for node in nodes.to_dict("records"):
        value = node["value"]
        branch = Branch(
            node["condition"], study.unit.text(value), value / largest, node["configurations"]
        )
        branches[node["node"]] = branch
        if node["parent"] in branches:
            branches[node["parent"]].children.append(branch)
    return branches[0]


def _chart(study: StyledStudy, nodes: pd.DataFrame) -> Chart:
    top = nodes[nodes["depth"] <= _DRAWN_DEPTH].reset_index(drop=True)
    figure, axes = drawing.row_canvas(
        study.unit.label(f"Mean {study.axis_noun}"), [""] * len(top), 0.2
    )
    values = top["value"] / study.unit.size
    bars = axes.barh(top.index, values, 0.62, color=study.look(study.case.source).colour)
    axes.bar_label(bars, list(map(number, values)), padding=3, size=7.5)
    axes.set_xlim(0, 1.35 * values.max())
    names = list(map(_shortened, top["condition"]))
    # The branches get axes of their own, so that the layout keeps them clear of the bars.
    grid = figure.add_gridspec(1, 2, width_ratios=[max(map(len, names)) + 12, 22])
    axes.set_subplotspec(grid[1])
    left = figure.add_subplot(grid[0], xlim=(0, max(map(len, names)) + 10), ylim=axes.get_ylim())
    left.set_axis_off()
    row_of = dict(zip(top["node"], top.index, strict=True))
    for row, (node, name) in enumerate(zip(top.to_dict("records"), names, strict=True)):
        x = 2.6 * node["depth"]
        left.text(x, row, name, va="center", size=8, in_layout=False)
        if node["parent"] in row_of:
            ys = [row_of[node["parent"]] + 0.45, row, row]
            left.plot([x - 2, x - 2, x - 0.5], ys, color=drawing.GREY, linewidth=0.7)
    axes.locator_params("x", nbins=4)
    caption = (
        f"Its first splits, grown on all {study.case.measured[study.case.source]:,} "
        "configurations measured there. "
        "Each split parts the high from the low as cleanly as one level can."
    )
    data = nodes.rename(columns={"value": study.metric})
    return Chart("tree", f"The tree for {called(study.case.source)}", caption, figure, data)


def _shortened(condition: str) -> str:
    """Each side by itself, so that the sign between them is never cut out."""
    if len(condition) <= _WIDEST:
        return labels([condition], _WIDEST)[0]
    parts = re.split(" (!?=) ", condition, maxsplit=1)
    return " ".join(labels([part], _WIDEST // 2)[0] for part in parts)


def _usage(study: StyledStudy) -> list[Chart]:
    usage = paper.option_usage(study, study.shown)
    if usage.empty:
        return []
    splits = usage.pivot(index="option", columns="machine", values="splits")
    splits = splits[splits.index.isin(study.varied)]
    splits = splits.loc[splits.mean(axis=1).nlargest(_MOST_OPTIONS).index]
    looks = study.looks_among(splits.columns)
    figure, axes = drawing.row_canvas("Splits in a tree", labels(splits.index), 0.3)
    axes.barh(range(len(splits)), splits.mean(axis=1), 0.76, color=drawing.FAINT)
    drawing.dots_by_row(axes, range(len(splits)), splits, looks)
    drawing.machine_legend(axes, looks)
    caption = (
        f"The mean over {paper.TREE_DRAWS} trees on random samples. Splits count use, not "
        "importance: small effects split often near the leaves."
        + (" Where the points agree, one machine's tree suits another." if len(looks) > 1 else "")
        + study.sampling_note
    )
    return [Chart("option-use", "Option use in the trees", caption, figure, usage)]
