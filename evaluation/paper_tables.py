"""Rebuilds Tables 4 to 10 of Valov et al. (ICPE 2017) and compares them with the published cells.

    python evaluation/paper_tables.py FOLDER [--draws 100] [--seed 0] [--tables] [-o cells.csv]

FOLDER holds tidy/ and paper_tables.csv (see docs/paper.md). The exit status is 1 if a figure
misses its limit.
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeRegressor

import models
from models.designs import feature_count

LIMITS = {"xz": 1.5, "x264": 1.0, "sqlite": 0.4}
FIT_LIMIT_MS = 10
CELL = ["source", "target", "sample", "picks"]


def space_of(table: pd.DataFrame) -> pd.DataFrame:
    return table.drop(columns=["machine", "time_s"]).drop_duplicates().reset_index(drop=True)


def rebuild(table: pd.DataFrame, published: pd.DataFrame, draws: int, seed: int) -> pd.DataFrame:
    paper = pd.DataFrame(
        {
            "source": published["source"].astype(str),
            "target": published["target"].astype(str),
            "sample": published["coefficient"].astype(str) + "N",
            "picks": published["transfer_size"].astype(str),
            "paper_mre_pct": published["mre"],
            "paper_added_pct": published["added_mre"],
        }
    )
    ours = models.evaluate(
        table,
        space_of(table),
        "cart",
        pairs=zip(paper["source"], paper["target"], strict=True),
        samples=paper["sample"].unique(),
        picks=paper["picks"].unique(),
        draws=draws,
        seed=seed,
    )
    return paper.merge(ours, on=CELL, how="left", validate="one_to_one")


def print_tables(name: str, cells: pd.DataFrame) -> None:
    texts = {
        "relative error, %: mean ± deviation [interval] (published mean)": (
            "{mre_pct:.1f} ± {sd_pct:.1f} [{ci_low_pct:.1f}, {ci_high_pct:.1f}] ({paper_mre_pct})"
        ),
        "added error, % (published)": "{added_pct:.1f} ({paper_added_pct})",
        "fitting time, ms": "{fit_ms:.2f} ± {fit_sd_ms:.2f}",
    }
    for title, text in texts.items():
        shown = cells.assign(text=cells.apply(text.format_map, axis=1))
        grid = shown.pivot_table(
            "text", ["target", "picks"], ["source", "sample"], aggfunc="first", sort=False
        )
        print(f"{name}: {title}\n{grid.to_string()}\n")


def fitting_times(table: pd.DataFrame, seed: int) -> tuple[float, float]:
    """Median ms for the paper's largest case, 5 N_f and 15: the product, and the bare calls."""
    space = space_of(table)
    source, target = table["machine"].unique()[:2]
    size = 5 * feature_count(space.nunique())
    sample = table[table["machine"] == source].sample(size, random_state=seed)
    picks = models.suggest(sample, space, target, 15, method="cart", seed=seed)
    on_source, on_target = picks.merge(sample), picks.merge(table[table["machine"] == target])
    training = pd.concat([sample, on_target])
    columns = [pd.get_dummies(sample[o], drop_first=space[o].nunique() == 2) for o in space]
    matrix, values = np.hstack(columns).astype(float), sample["time_s"].to_numpy()
    x, y = on_source["time_s"].to_numpy(), on_target["time_s"].to_numpy()

    def product() -> None:
        models.fit(training, space, "cart", source, seed=seed).line(target)

    def bare() -> None:
        DecisionTreeRegressor(max_depth=10, random_state=seed).fit(matrix, values)
        np.polyfit(x, y, 1)

    product_ms, bare_ms = np.median([(time_ms(product), time_ms(bare)) for _ in range(100)], axis=0)
    return product_ms, bare_ms


def time_ms(work: Callable[[], None]) -> float:
    start = perf_counter()
    work()
    return 1000 * (perf_counter() - start)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of the paper's data")
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tables", action="store_true", help="print every cell")
    parser.add_argument("-o", "--output", type=Path, help="write every cell as CSV")
    arguments = parser.parse_args()
    folder = arguments.data
    if not (folder / "paper_tables.csv").is_file():
        parser.error(f"no paper_tables.csv in {folder}; see docs/paper.md")

    start, published = perf_counter(), pd.read_csv(folder / "paper_tables.csv")
    everything, summary = {}, []
    for name, limit in LIMITS.items():
        table = pd.read_csv(folder / "tidy" / f"{name}.csv")
        paper = published[published["benchmark"] == name]
        cells = everything[name] = rebuild(table, paper, arguments.draws, arguments.seed)
        if arguments.tables:
            print_tables(name, cells)
        difference = (cells["mre_pct"] - cells["paper_mre_pct"]).abs()
        product_ms, bare_ms = fitting_times(table, arguments.seed)
        summary.append(
            {
                "benchmark": name,
                "cells": len(cells),
                "paper_mre": cells["paper_mre_pct"].mean(),
                "our_mre": cells["mre_pct"].mean(),
                "difference": difference.mean(skipna=False),
                "limit": limit,
                "largest": difference.max(),
                "added_difference": (cells["added_pct"] - cells["paper_added_pct"]).abs().mean(),
                "tree_line_ms": cells["fit_ms"].mean(),
                "from_table_ms": product_ms,
                "bare_ms": bare_ms,
            }
        )
    if arguments.output:
        pd.concat(everything, names=["benchmark"]).droplevel(1).to_csv(arguments.output)
    report = pd.DataFrame(summary)
    report["met"] = report["difference"].le(report["limit"]) & report["from_table_ms"].le(
        FIT_LIMIT_MS
    )
    print(report.to_string(index=False, float_format="{:.2f}".format))
    print(
        "\nErrors are in %; a difference is the mean absolute one between cells, in points."
        "\ntree_line_ms: the tree and the line alone. from_table_ms: with checking and averaging a"
        f"\nDataFrame (limit {FIT_LIMIT_MS}). bare_ms: scikit-learn and numpy on ready arrays."
        f"\n{arguments.draws} draws a cell, {perf_counter() - start:.0f} s in all."
    )
    return 0 if report["met"].all() else 1


if __name__ == "__main__":
    sys.exit(main())
