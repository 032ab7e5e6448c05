"""Whether effects agree with measured pairs, and whether their intervals can be trusted.

    python -m evaluation.effects DATA [--labs 96] [--samples 10]

The labs with gaps take turns in how much of the space is measured, and in repeats and machines.
A thin sample is random rows of a real table, which are all that is known of its space.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from models.recommend import Advisor
from tests.support import joint_labs
from tests.support.effect_labs import (
    effect_lab,
    matched_ratio,
    searched_lab,
    tied_lab,
    true_effects,
)

KINDS = list(product([1.0, 0.6, 0.25], [3, 1], [1, 3]))
PLANTED = {
    "with gaps": lambda seed: effect_lab(seed, *KINDS[seed % len(KINDS)]),
    "a search of 16": searched_lab,
    "90% together": lambda seed: tied_lab(seed, 0.9),
    "always together": lambda seed: tied_lab(seed, 1),
}
_LARGE = 0.1
# The table, the part of it that is taken, and the rows of a sample.
THIN = [
    ("revisions/postgresql", "revision == revision.iloc[-1]", 60),
    ("revisions/lrzip", "revision == revision.iloc[-1]", 60),
    ("revisions/lrzip", "revision == revision.iloc[-1]", 300),
    ("tuning/7z", "value == value", 100),
    ("inputs/x264", "input == 'env1'", 80),
    ("inputs/x264", "value == value", 804),
]


def published(data):
    """For each table, the number of effects and their largest distance from the pairs."""
    for name in joint_labs.PUBLISHED:
        lab = joint_labs.load(data, name)
        table = lab.table(dict.fromkeys(lab.times, lab.space.index))
        advisor, gaps = Advisor(table, lab.space), []
        for machine, own in table.groupby("machine"):
            for row in advisor.importance(machine).itertuples():
                ratio, _ = matched_ratio(own, lab.space, row.option, row.lowest, row.highest)
                gaps.append(abs(row.ratio / ratio - 1))
        yield name, len(gaps), pd.Series(gaps).max(skipna=False)


def planted(lab):
    """A row for each effect in the lab."""
    advisor, names = Advisor(lab.table, lab.space), list(lab.space)
    effects, shares = advisor.effects("m0"), true_effects(lab.truth, names)[0]
    idle_pairs = [each.clear for each in effects.pairs() if {each.first, each.second} & {*lab.idle}]
    for each in effects.options():
        truth, _ = matched_ratio(lab.truth, names, each.option, each.lowest, each.highest)
        yield {
            "held": float(each.low <= truth <= each.high),
            "large and clear": float(each.clear) if shares[each.option] > _LARGE else None,
            "idle and clear": float(each.clear) if each.option in lab.idle else None,
            "idle pair and clear": np.mean(idle_pairs) if idle_pairs else None,
            "entangled": float(bool(each.entangled)),
        }


def thin(data, name, part, size, count):
    """A row for each sample, against the whole table."""
    table = pd.read_csv(data / f"{name}.csv.gz", dtype=str, keep_default_na=False).query(part)
    names = [each for each in table.loc[:, :"value"].columns[:-1] if table[each].nunique() > 1]
    conditions = [each for each in names if each == "input"]
    table = table.assign(machine="m", time_s=table["value"].astype(float))
    shares, levels = true_effects(table, names)
    shares = shares.drop(conditions) / (1 - shares[conditions].sum())
    for seed in range(count):
        rows = table.sample(size, random_state=seed)
        advisor = Advisor(rows, rows[names], conditions=conditions)
        found = advisor.importance("m").set_index("option")
        ends = found[["lowest", "highest"]].itertuples()
        truth = [np.exp(levels[name][high] - levels[name][low]) for name, low, high in ends]
        misses = found["share"].sub(shares, fill_value=0).abs()
        seen = advisor.effects("m").levels()
        yield {
            "levels": len(seen) / rows[shares.index].nunique().sum(),
            "total": found["share"].sum(),
            "true total": shares.sum(),
            "worst share off": misses.max(),
            "held": ((found["low"] <= truth) & (truth <= found["high"])).mean(),
            "large and clear": found["clear"]
            .reindex(shares.index[shares > _LARGE])
            .eq(True)
            .mean(),
            "entangled": found["entangled"].map(bool).mean(),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?", help="the folder of the measured tables")
    parser.add_argument("--labs", type=int, default=96)
    parser.add_argument("--samples", type=int, default=10)
    arguments = parser.parse_args()
    if data := arguments.data:
        for name, count, gap in published(data / "icpe2017" / "tidy"):
            print(f"{name}: {count} effects, at most {gap:.4%} from the matched pairs")
        means = {
            f"{name}, {size}": pd.DataFrame(thin(data, name, part, size, arguments.samples)).mean()
            for name, part, size in THIN
        }
        print(pd.DataFrame(means).T.to_string(float_format="{:.1%}".format))
    means = {
        name: pd.DataFrame(
            row for seed in range(arguments.labs) for row in planted(make(seed))
        ).mean()
        for name, make in PLANTED.items()
    }
    print(pd.DataFrame(means).T.to_string(float_format="{:.1%}".format))


if __name__ == "__main__":
    main()
