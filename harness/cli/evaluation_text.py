"""The tables of `harness evaluate`, laid out for reading."""

import pandas as pd

from harness.cli.frames import print_frame
from harness.cli.model_arguments import Analysis
from harness.cli.output import print_text, warn
from harness.results import Results

_SETTING = ["sample", "picks"]
_MOST_NOTES = 5
_LEGENDS = {
    Analysis.accuracy: (
        "mre_pct: the mean relative error on configurations that neither machine trained on,\n"
        "with its standard deviation and the bootstrap 95% interval of the mean.\n"
        "added_pct: how far the errors are from those of a model trained on the target itself."
    ),
    Analysis.distributions: "Means on each machine, in the order of the reference machine's.",
    Analysis.correlations: "spearman is 1 if two machines rank their shared configurations alike.",
    Analysis.options: (
        "used_pct: the trees that split on the option. splits: how often in a tree.\n"
        "importance_pct: its share of the variance that the splits remove."
    ),
    Analysis.fits: (
        "target = c0 + c1 source + c2 source^2 + c3 source^3.\n"
        "loo_mre_pct leaves each point out in turn; if a higher degree raises it, that overfits."
    ),
    Analysis.curves: "The error of a line through `size` configurations, over all shared ones.",
    Analysis.average_curves: "The error of a line through `size` configurations, over the pairs.",
}


def show(analysis: Analysis, table: pd.DataFrame, results: Results, metric: str) -> None:
    title = f"{results.benchmark}, {metric}: {analysis}"
    if analysis is Analysis.accuracy:
        _accuracy(table, title)
    elif analysis is Analysis.distributions:
        print_frame(_side_by_side(table), {}, title)
    else:
        _print(table, title)
    print_text("\n" + _LEGENDS[analysis])


def _print(table: pd.DataFrame, title: str) -> None:
    short = [name for name in table.columns if name.endswith(("_pct", "_ms")) or name == "splits"]
    print_frame(table, {**dict.fromkeys(short, ".2f"), "picks_used": "g"}, title)


def _side_by_side(table: pd.DataFrame) -> pd.DataFrame:
    order = table.sort_values("rank", kind="stable")["configuration"].unique()
    wide = table.pivot(index="configuration", columns="machine", values="value")
    wide = wide.reindex(index=order, columns=table["machine"].unique())
    return wide.add_prefix("on ").rename_axis("configuration").reset_index()


def _accuracy(cells: pd.DataFrame, title: str) -> None:
    filled, empty = cells[cells["draws"] > 0], cells[cells["draws"] == 0]
    hidden = ["validation", "sample_size", "tested", "fit_sd_ms", "note"]
    if filled["picks_used"].eq(pd.to_numeric(filled["picks"], errors="coerce")).all():
        hidden.append("picks_used")
    _print(filled.drop(columns=hidden), f"{title} ({cells['validation'].iloc[0]})")
    # Methods are averaged over the same pairs, or the one that fills only the easy ones would win.
    methods = filled.groupby(["source", "target", *_SETTING])["method"].transform("size")
    common = filled[(methods == methods.max()) & (filled["source"] != filled["target"])]
    if len(common[["source", "target"]].drop_duplicates()) > 1:
        print_text()
        _print(_averages(common), "Averaged over the pairs of different machines")
    notes = empty.groupby(["method", "note"], sort=False).size()
    for (method, note), count in zip(notes.index[:_MOST_NOTES], notes, strict=False):
        warn(f"{method} has no result in {count:,} of {len(cells):,} rows: {note}")
    if len(notes) > _MOST_NOTES:
        warn(f"{notes[_MOST_NOTES:].sum():,} more rows have no result; --format csv says why")


def _averages(cells: pd.DataFrame) -> pd.DataFrame:
    groups = cells.groupby([*_SETTING, "method"], sort=False)
    worst = cells.loc[groups["mre_pct"].idxmax()]
    return worst[["method", *_SETTING]].assign(
        pairs=groups.size().to_numpy(),
        mre_pct=groups["mre_pct"].mean().to_numpy(),
        worst_pct=worst["mre_pct"],
        worst_pair=worst["source"] + " to " + worst["target"],
    )
