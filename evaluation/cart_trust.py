"""Does `cart` know when it is wrong? Its stated error, intervals and warning against the truth.

    python evaluation/cart_trust.py FOLDER [--draws 10]

FOLDER holds tidy tables (see docs/paper.md). Each draw follows the paper's workflow through the
public functions: 3 N_f random configurations on the source, and Sobol picks on the target.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import models
from models.designs import feature_count

BENCHMARKS = ("xz", "x264", "sqlite")
PICKS = (5, 10)


def cases(table: pd.DataFrame, draw: int) -> Iterator[dict[str, object]]:
    options = list(table.columns.drop(["machine", "time_s"]))
    space = table[options].drop_duplicates(ignore_index=True)
    on = {name: space.merge(rows, how="left") for name, rows in table.groupby("machine")}
    size = 3 * feature_count(space.nunique())
    for seed, source in enumerate(on, start=draw * len(on)):
        drawn = models.suggest(table[:0], space, source, size, "cart", seed=seed).index
        sample = on[source].loc[drawn]
        for count in PICKS:
            picks = models.suggest(sample, space, "new", count, "cart", seed=seed).index
            targets = [name for name in on if name != source]
            known = pd.concat([sample, *(on[name].loc[picks] for name in targets)])
            model = models.fit(known, space, "cart", source, seed=seed)
            for target in targets:
                truth = on[target]["time_s"].drop(drawn)
                found = model.predict(space.drop(drawn), target)
                yield {
                    "picks": count,
                    "with_81": 81 in (source, target),
                    "true_pct": 100 * (found["predicted"] / truth - 1).abs().mean(),
                    "stated_pct": 100 * model.error(target),
                    "covered_pct": 100 * truth.between(found["low"], found["high"]).mean(),
                    "warned_pct": 100 * any("does not fit" in w for w in model.warnings(target)),
                }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of the tidy tables")
    parser.add_argument("--draws", type=int, default=10)
    arguments = parser.parse_args()
    rows = []
    for name in BENCHMARKS:
        table = pd.read_csv(arguments.data / f"{name}.csv")
        for draw in range(arguments.draws):
            for case in cases(table, draw):
                is_known_misfit = case.pop("with_81") and name == "x264"
                rows.append({"pairs": "x264 with 81" if is_known_misfit else name, **case})
    means = pd.DataFrame(rows).groupby(["pairs", "picks"]).mean().reset_index()
    print(means.to_string(index=False, float_format="{:.1f}".format))


if __name__ == "__main__":
    main()
