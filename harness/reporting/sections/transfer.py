"""How well one machine's times carry over to another: the transfer paper's view of the lab."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.polynomial import Polynomial

from harness.analysis.study import paper
from harness.analysis.study.paper import FEWEST_SHARED, ErrorGrid, Pairing
from harness.reporting import drawing
from harness.reporting.content import Block, Chart, Column, Section, Table, Text, missing
from harness.reporting.palette import Look
from harness.reporting.styled import StyledStudy
from harness.reporting.wording import counts, labels, numbers, several, shares
from harness.text import called, counted, percent

_MOST_RANKS = 250
_MOST_POINTS = 1000
_DEGREES = {1: ("line", "-"), 2: ("quadratic", "--"), 3: ("cubic", ":")}
# Colours stand for machines, so the samplings get greys and dashes.
_SAMPLINGS = {
    "random": ("random", Look("#8a939f", "o"), ":"),
    "stratified": ("stratified", Look(drawing.GREY, "s"), "--"),
    "sobol": ("Sobol", Look(drawing.INK, "^"), "-"),
}


def section(study: StyledStudy) -> Section | None:
    if not (study.choices and study.is_positive):
        return None
    blocks: list[Block] = []
    if study.case.measured[study.case.source] >= FEWEST_SHARED:
        blocks.append(_distributions(study))
    if len(study.lab.ranking) < 2:
        advice = "Measure a second machine to see how well one predicts the other."
        return Section([*blocks, missing(advice)])
    pairing = paper.pair_up(study, study.shown)
    if pairing is None:
        advice = (
            f"Measure {FEWEST_SHARED} or more of the same configurations on "
            f"{several([study.case.source, study.focus.target or 'another machine'])}; "
            "ten give a sound transfer."
        )
        return Section([*blocks, missing(advice)])
    blocks += [_fit(study, pairing), *_maps(study, pairing), *_learning(study, pairing)]
    introduction = (
        "The method of Valov and others (ICPE 2017): a regression tree learns the source machine, "
        "and a line through a few shared configurations carries it to the target. It shows which "
        "machines behave alike. The predictions above come from one model of all machines instead."
    )
    return Section(sorted([Text(introduction), *blocks], key=_place))


def _place(block: Block) -> int:
    """Figures stay together, so that they fill the page's rows."""
    if isinstance(block, Text):
        return 0 if block.tone == "plain" else 3
    return 1 if isinstance(block, Chart) else 2


def _distributions(study: StyledStudy) -> Chart:
    names = paper.mapped(study, study.shown)
    rows = paper.sorted_values(study, names)
    ranks = int(rows["rank"].max())
    drawn = rows[(rows["rank"] - 1) % -(-ranks // _MOST_RANKS) == 0]
    order = f"Configurations, by {study.axis_noun} on {labels([called(study.case.source)])[0]}"
    figure, axes = drawing.canvas(order, study.unit.label())
    looks = study.looks_among(rows["machine"])
    for name, own in rows.groupby("machine"):
        is_sparse = len(own) < ranks / 3
        own = own if len(own) <= _MOST_RANKS else own.loc[own.index.intersection(drawn.index)]
        drawing.points(
            *(axes, own["rank"], own["value"] / study.unit.size, study.look(str(name))),
            linestyle="" if is_sparse else "-",
            linewidth=1,
            markevery=1 if is_sparse or len(rows) < 100 else max(len(own) // 8, 1),
            zorder=2 + (name in looks),
        )
    axes.locator_params("x", integer=True)
    drawing.scale(axes, "y", rows["value"], above=6)
    drawing.machine_legend(axes, looks)
    caption = f"Measured means, in their order on {called(study.case.source)}."
    if len(looks) > 1:
        caption += " A machine whose curve rises smoothly ranks them the same way."
    if len(names) < len(study.lab.ranking):
        caption += f" {len(names)} of the {len(study.lab.ranking):,} machines are shown."
    data = rows.rename(columns={"value": study.metric})
    return Chart(
        "distributions",
        f"Sorted {'times' if study.is_timed else study.unit.noun} on each machine",
        caption,
        figure,
        data,
    )


def _fit(study: StyledStudy, pairing: Pairing) -> Chart:
    source, target, unit = study.case.source, pairing.target, study.unit
    rows, fits = paper.sorted_values(study, [source, target]), paper.fits(study, target)
    data = rows.pivot(index="rank", columns="machine", values="value")[[source, target]].dropna()
    data = data.set_axis([f"source_{study.metric}", f"target_{study.metric}"], axis=1)
    across, up = (
        unit.label(f"{labels([unit.name], 14)[0]} on {name}")
        for name in labels(map(called, (source, target)))
    )
    figure, axes = drawing.canvas(across, up)
    on_source, on_target = data.columns
    drawn = study.sample(data, _MOST_POINTS) / unit.size
    drawing.points(axes, drawn[on_source], drawn[on_target], study.look(target), alpha=0.7)
    x = np.linspace(data[on_source].min(), data[on_source].max(), 80)
    handles, names = [], []
    for fit in fits.to_dict("records"):
        curve = Polynomial([fit[f"c{n}"] for n in range(4)])
        name, dashes = _DEGREES[fit["degree"]]
        data[f"{name}_{study.metric}"] = curve(data[on_source].to_numpy())
        ink = Look(drawing.INK, "")
        handles.append(
            drawing.points(axes, x / unit.size, curve(x) / unit.size, ink, linestyle=dashes, lw=1)
        )
        names.append(name)
    caption = f"The {len(data):,} configurations measured on both."
    if handles:
        drawing.legend(axes, handles, names)
        misses = (
            f"{n} {percent(m / 100)}" for n, m in zip(names, fits["loo_mre_pct"], strict=True)
        )
        caption += f" Mean error, with each point left out in turn: {', '.join(misses)}."
    return Chart(
        "transfer-fit", f"From {called(source)} to {called(target)}", caption, figure, data
    )


def _maps(study: StyledStudy, pairing: Pairing) -> list[Block]:
    names, correlations = pairing.machines, pairing.correlations

    def cells(rows: pd.DataFrame, value: str) -> pd.DataFrame:
        square = rows.pivot(index="source", columns="target", values=value)
        return square.reindex(index=names, columns=names).astype(float)

    shown = f" {len(names)} of the {len(study.lab.ranking):,} machines are shown, of every rank."
    shown = shown if len(names) < len(study.lab.ranking) else ""
    ranks = cells(correlations, "spearman")
    np.fill_diagonal(values := ranks.to_numpy(copy=True), 1)
    ranks[:] = values
    span = min(np.floor(10 * np.nanmin(values)) / 10, 0.9), 1.0
    blocks: list[Block] = [
        Chart(
            "rank-correlation",
            "Do the machines rank configurations alike?",
            "Spearman's correlation over the configurations that a pair shares; 1 is the same "
            f"order, and dark is a poor match.{shown}",
            drawing.pair_map(ranks, "Rank correlation", span, "YlGnBu_r"),
            correlations,
        )
    ]
    found = paper.error_grid(study, pairing)
    if found is None:
        advice = "For a map of transfer errors, measure 8 or more configurations on each."
        return [*blocks, missing(advice)]
    grid = found.grid
    caption = (
        f"A tree from {found.sample} configurations on the source and a line from {found.picks} "
        f"on the target, tested on the target's others; the mean of {paper.GRID_DRAWS} draws. "
        "The diagonal is the tree alone."
        + (" A dot marks too little data." if (grid["draws"] == 0).any() else "")
        + shown
    )
    top = float(np.clip(np.ceil(grid["mre_pct"].max()), 5, 50))
    figure = drawing.pair_map(cells(grid, "mre_pct"), "Mean relative error (%)", (0, top), "YlGnBu")
    chart = Chart("transfer-map", "Transfer error for each pair", caption, figure, grid)
    return [Text(_finding(found)), chart, *blocks, _pair_table(found.pairs)]


def _finding(found: ErrorGrid) -> str:
    usual = found.pairs["mre_pct"].median()
    text = f"The tree and line miss by {percent(usual / 100)} for the median pair."
    best = found.pairs.groupby("target")["mre_pct"].min().sort_values(ascending=False)
    if len(odd := best[best > max(1.5 * usual, 5)]):
        text += (
            f" From every source they miss {several(odd.index)} by "
            f"{percent(odd.min() / 100)} or more."
        )
    # Without this, a poor tree would read as machines that differ.
    if np.isfinite(alone := found.alone_pct / 100):
        text += f" On its own machine, the median tree misses by {percent(alone)}."
    return text


def _pair_table(rows: pd.DataFrame) -> Table:
    columns = [
        Column("Source", list(rows["source"]), "machine"),
        Column("Target", list(rows["target"]), "machine"),
        shares("Mean error", rows["mre_pct"] / 100),
        shares("Low", rows["ci_low_pct"] / 100),
        shares("High", rows["ci_high_pct"] / 100),
        counts("Shared", rows["shared"]),
        numbers("Rank correlation", rows["spearman"]),
    ]
    note = "Low and high bound a 95% bootstrap interval of the mean."
    return Table("Transfer error of each pair", columns, note, folded=True)


def _learning(study: StyledStudy, pairing: Pairing) -> list[Block]:
    found = paper.learning_curves(study, pairing)
    if found is None:
        fewest = paper.FEWEST_FOR_CURVES
        return [missing(f"Learning curves need {fewest} configurations measured on both machines.")]
    caption = (
        f"The error of a line through some of the {found.shared:,} shared configurations, over all "
        f"of them, for three ways to pick them. The median of {paper.CURVE_DRAWS} draws."
    )
    title = f"Learning curves from {called(study.case.source)} to {called(pairing.target)}"
    own = Chart("learning-pair", title, caption, _curves(found.own), found.own)
    caption = (
        f"The mean of those curves over {counted(found.pairs, 'pair')} of machines. "
        "Where a curve flattens, more shared configurations no longer improve the line."
    )
    title = "Learning curves on average"
    return [own, Chart("learning-average", title, caption, _curves(found.average), found.average)]


def _curves(curves: pd.DataFrame) -> Figure:
    figure, axes = drawing.canvas("Configurations measured on both", "Mean relative error (%)", 2.6)
    handles = []
    for sampling, (_, look, dashes) in _SAMPLINGS.items():
        own = curves[curves["sampling"] == sampling]
        handles.append(
            drawing.points(axes, own["size"], own["median_mre_pct"], look, linestyle=dashes, ms=3)
        )
    axes.set_ylim(0, max(1.1 * curves["median_mre_pct"].max(), 0.01))
    axes.locator_params("x", integer=True)
    drawing.legend(axes, handles, [name for name, _, _ in _SAMPLINGS.values()])
    return figure
