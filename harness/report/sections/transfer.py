"""How well one machine's times carry over to another: the transfer paper's view of the lab."""

import numpy as np
import pandas as pd
from numpy.polynomial import Polynomial

import models
from harness.report import drawing
from harness.report.content import Block, Chart, Column, Section, Table, Text, missing
from harness.report.palette import Look, evenly
from harness.report.sections.learning import learning_charts
from harness.report.study import Study
from harness.report.wording import called, counts, labels, number, percent, several, shares
from models.cart.tree import MIN_SAMPLE
from models.designs import feature_count

_MOST_MAPPED = 16
_MOST_RANKS = 250
_MOST_POINTS = 1000
_FEWEST_SHARED = 3
_DRAWS = 10
_DEGREES = {1: ("line", "-"), 2: ("quadratic", "--"), 3: ("cubic", ":")}


def section(study: Study) -> Section:
    blocks: list[Block] = []
    if study.measured[study.source] >= _FEWEST_SHARED:
        blocks.append(_distributions(study))
    if len(study.ranking) < 2:
        advice = "Measure a second machine to see how well one predicts the other."
        return Section([*blocks, missing(advice)])
    names = _mapped(study)
    table = study.table[study.table["machine"].isin(names)]
    correlations = models.rank_correlations(table, study.space)
    usable = correlations.dropna(subset="spearman")
    target = _target(study, usable)
    if target is None:
        advice = (
            f"Measure {_FEWEST_SHARED} or more of the same configurations on "
            f"{several([study.source, study.request.target or 'another machine'])}; "
            "ten give a sound transfer."
        )
        return Section([*blocks, missing(advice)])
    blocks += _fit(study, table, target)
    blocks += _maps(study, table, names, correlations)
    blocks += learning_charts(study, table, usable, target)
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


def _mapped(study: Study) -> list[str]:
    wanted = [study.source, study.request.target, *study.shown]
    chosen = list(dict.fromkeys(name for name in wanted if name in study.standings))
    rest = [name for name in study.ranking if name not in chosen]
    chosen += evenly(rest, _MOST_MAPPED - len(chosen))
    return [name for name in study.ranking if name in chosen]


def _target(study: Study, usable: pd.DataFrame) -> str | None:
    """The one asked for, else a typical one: of those that share the most, the median in rank."""
    rows = usable[usable["source"] == study.source]
    if study.request.target in study.standings:
        rows = rows[rows["target"] == study.request.target]
    elif rows["target"].isin(study.shown).any():
        rows = rows[rows["target"].isin(study.shown)]
    rows = rows[rows["shared"] >= rows["shared"].max() / 2].sort_values("spearman", kind="stable")
    return str(rows["target"].iloc[len(rows) // 2]) if len(rows) else None


def _distributions(study: Study) -> Chart:
    names = _mapped(study) if study.sampling_note else study.shown
    rows = models.distributions(study.table, study.space, machines=names, reference=study.source)
    rows = rows.dropna(subset="rank")
    ranks = int(rows["rank"].max())
    drawn = rows[(rows["rank"] - 1) % -(-ranks // _MOST_RANKS) == 0]
    order = f"Configurations, by time on {labels([called(study.source)])[0]}"
    figure, axes = drawing.canvas(order, study.unit.label())
    looks = {name: study.look(name) for name in study.shown if name in set(rows["machine"])}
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
    caption = (
        f"Measured means, in their order on {called(study.source)}."
        + " A machine whose curve rises smoothly ranks them the same way." * (len(looks) > 1)
        + f" {len(names)} of the {len(study.ranking):,} machines are shown."
        * (len(names) < len(study.ranking))
    )
    data = rows.rename(columns={"value": "time_s"})
    return Chart("distributions", "Sorted times on each machine", caption, figure, data)


def _fit(study: Study, table: pd.DataFrame, target: str) -> list[Block]:
    source, unit = study.source, study.unit
    both = models.distributions(table, study.space, machines=[source, target], reference=source)
    both = (
        both.dropna(subset="rank").pivot(index="rank", columns="machine", values="value").dropna()
    )
    data = pd.DataFrame({"source_time_s": both[source], "target_time_s": both[target]})
    fits = models.transfer_fits(table, study.space, pairs=[(source, target)])
    across, up = (unit.label(f"Time on {name}") for name in labels(map(called, (source, target))))
    figure, axes = drawing.canvas(across, up)
    drawn = study.sample(data, _MOST_POINTS) / unit.size
    drawing.points(
        axes, drawn["source_time_s"], drawn["target_time_s"], study.look(target), alpha=0.7
    )
    x = np.linspace(both[source].min(), both[source].max(), 80)
    handles, names = [], []
    for fit in fits.to_dict("records"):
        curve = Polynomial([fit[f"c{power}"] for power in range(4)])
        name, dashes = _DEGREES[fit["degree"]]
        data[f"{name}_time_s"] = curve(data["source_time_s"].to_numpy())
        ink = Look(drawing.INK, "")
        handles.append(
            drawing.points(axes, x / unit.size, curve(x) / unit.size, ink, linestyle=dashes, lw=1)
        )
        names.append(name)
    caption = f"The {len(both):,} configurations measured on both."
    if handles:
        drawing.legend(axes, handles, names)
        misses = (
            f"{n} {percent(m / 100)}" for n, m in zip(names, fits["loo_mre_pct"], strict=True)
        )
        caption += f" Mean error, with each point left out in turn: {', '.join(misses)}."
    return [
        Chart("transfer-fit", f"From {called(source)} to {called(target)}", caption, figure, data)
    ]


def _maps(
    study: Study, table: pd.DataFrame, names: list[str], correlations: pd.DataFrame
) -> list[Block]:
    def cells(rows: pd.DataFrame, value: str) -> pd.DataFrame:
        square = rows.pivot(index="source", columns="target", values=value)
        return square.reindex(index=names, columns=names).astype(float)

    some = f" {len(names)} of the {len(study.ranking):,} machines are shown, of every speed."
    some *= len(names) < len(study.ranking)
    ranks = cells(correlations, "spearman")
    np.fill_diagonal(values := ranks.to_numpy(copy=True), 1)
    ranks[:] = values
    span = min(np.floor(10 * np.nanmin(values)) / 10, 0.9), 1.0
    blocks: list[Block] = [
        Chart(
            "rank-correlation",
            "Do the machines rank configurations alike?",
            "Spearman's correlation over the configurations that a pair shares; 1 is the same "
            f"order, and dark is a poor match.{some}",
            drawing.pair_map(ranks, "Rank correlation", span, "YlGnBu_r"),
            correlations,
        )
    ]
    # Some of what each machine has must be left over to test on.
    features = feature_count(study.space[option].nunique() for option in study.options)
    sample = min(max(3 * features, MIN_SAMPLE), int(study.measured[names].max()) * 3 // 4)
    picks = min(10, sample, max(_FEWEST_SHARED, int(study.measured[names].median()) // 2))
    advice = missing("For a map of transfer errors, measure 8 or more configurations on each.")
    if sample < MIN_SAMPLE:
        return [*blocks, advice]
    grid = models.evaluate(
        *(table, study.space, "cart"),
        pairs=[(source, target) for source in names for target in names],
        samples=sample,
        picks=picks,
        draws=_DRAWS,
        seed=study.seed,
        jobs=1,
    ).drop(columns=["fit_ms", "fit_sd_ms"])
    tested = grid[grid["draws"] > 0]
    is_own = tested["source"] == tested["target"]
    rows, alone = tested[~is_own], tested.loc[is_own, "mre_pct"].median()
    if rows.empty:
        return [*blocks, advice]
    caption = (
        f"A tree from {sample} configurations on the source and a line from {picks} on the "
        f"target, tested on the target's others; the mean of {_DRAWS} draws. The diagonal is the "
        "tree alone." + " A dot marks too little data." * bool((grid["draws"] == 0).any()) + some
    )
    top = float(np.clip(np.ceil(grid["mre_pct"].max()), 5, 50))
    figure = drawing.pair_map(cells(grid, "mre_pct"), "Mean relative error (%)", (0, top), "YlGnBu")
    chart = Chart("transfer-map", "Transfer error for each pair", caption, figure, grid)
    return [Text(_finding(rows, alone)), chart, *blocks, _pair_table(rows.merge(correlations))]


def _finding(rows: pd.DataFrame, alone_pct: float) -> str:
    usual = rows["mre_pct"].median()
    text = f"The tree and line miss by {percent(usual / 100)} for the median pair."
    # A machine that is hard to predict even from its best source is unlike all the others.
    best = rows.groupby("target")["mre_pct"].min().sort_values(ascending=False)
    if len(odd := best[best > max(1.5 * usual, 5)]):
        text += (
            f" From every source they miss {several(odd.index)} by "
            f"{percent(odd.min() / 100)} or more."
        )
    # Without this, a poor tree would read as machines that differ.
    if np.isfinite(alone_pct):
        text += f" On its own machine, the median tree misses by {percent(alone_pct / 100)}."
    return text


def _pair_table(rows: pd.DataFrame) -> Table:
    columns = [
        Column("Source", list(rows["source"]), "machine"),
        Column("Target", list(rows["target"]), "machine"),
        shares("Mean error", rows["mre_pct"] / 100),
        shares("Low", rows["ci_low_pct"] / 100),
        shares("High", rows["ci_high_pct"] / 100),
        counts("Shared", rows["shared"]),
        Column("Rank correlation", list(map(number, rows["spearman"])), "number"),
    ]
    note = "Low and high bound a 95% bootstrap interval of the mean."
    return Table("Transfer error of each pair", columns, note, folded=True)
