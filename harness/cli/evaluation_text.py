"""The tables of `harness evaluate`, laid out for reading."""

import pandas as pd

from harness.analysis.choices import AnalysisKind
from harness.analysis.evaluation import missing_results, pair_averages
from harness.analysis.results import Results
from harness.cli.frames import print_frame
from harness.cli.output import print_text, warn

_LEGENDS = {
    "accuracy": (
        "mre_pct: the mean relative error on configurations that neither machine trained on,\n"
        "with its standard deviation and the bootstrap 95% interval of the mean.\n"
        "added_pct: how far the errors are from those of a model trained on the target itself.\n"
        "Each row hides most of your trials. `harness predict` gives the expected error with all."
    ),
    "distributions": "Means on each machine, in the order of the reference machine's.",
    "correlations": "spearman is 1 if two machines rank their shared configurations alike.",
    "options": (
        "used_pct: the trees that split on the option. splits: how often in a tree.\n"
        "importance_pct: its share of the variance that the splits remove."
    ),
    "fits": (
        "target = c0 + c1 source + c2 source^2 + c3 source^3.\n"
        "loo_mre_pct leaves each point out in turn; if a higher degree raises it, that overfits."
    ),
    "curves": "The error of a line through `size` configurations, over all shared ones.",
    "average-curves": "The error of a line through `size` configurations, over the pairs.",
}


def show(analysis: AnalysisKind, table: pd.DataFrame, results: Results, metric: str) -> None:
    title = f"{results.benchmark}, {metric}: {analysis}"
    if analysis is AnalysisKind.accuracy:
        _accuracy(table, title, " or ".join(["machines", *(f"{c}s" for c in results.conditions)]))
    elif analysis is AnalysisKind.distributions:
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


def _accuracy(cells: pd.DataFrame, title: str, paired: str) -> None:
    filled = cells[cells["draws"] > 0]
    hidden = ["validation", "sample_size", "tested", "fit_sd_ms", "note"]
    if filled["picks_used"].eq(pd.to_numeric(filled["picks"], errors="coerce")).all():
        hidden.append("picks_used")
    _print(filled.drop(columns=hidden), f"{title} ({cells['validation'].iloc[0]})")
    if (averages := pair_averages(cells)) is not None:
        print_text()
        _print(averages, f"Averaged over the pairs of different {paired}")
    warn(*missing_results(cells))
