"""Whether effects agree with measured pairs, and whether their intervals can be trusted.

    python -m evaluation.effects DATA/icpe2017/tidy [--labs 200]

The planted labs take turns in how much of the space is measured, and in repeats and machines.
"""

import argparse
from itertools import cycle, product
from pathlib import Path

import pandas as pd

from models.recommend import Advisor
from tests.support import joint_labs
from tests.support.effect_labs import effect_lab, matched_ratio

KINDS = list(product([1.0, 0.6, 0.25], [3, 1], [1, 3]))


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


def planted(count):
    """A row for each effect in each lab."""
    for seed, kind in zip(range(count), cycle(KINDS)):
        lab = effect_lab(seed, *kind)
        advisor = Advisor(lab.table, lab.space)
        pairs = advisor.interactions("m0")
        idle_pairs = pairs[pairs["first"].isin(lab.idle) | pairs["second"].isin(lab.idle)]
        for row in advisor.importance("m0").itertuples():
            truth, _ = matched_ratio(lab.truth, lab.space, row.option, row.lowest, row.highest)
            is_idle = row.option in lab.idle
            held = float(row.low <= truth <= row.high)
            yield {
                **dict(zip(["measured", "repeats", "machines"], kind, strict=True)),
                "held": held,
                "held, no effect": held if is_idle else None,
                "held, an effect": None if is_idle else held,
                "clear, no effect": float(row.clear) if is_idle else None,
                "clear, an effect": None if is_idle else float(row.clear),
                "clear, no interaction": idle_pairs["clear"].mean(),
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?", help="the folder of the tidy tables")
    parser.add_argument("--labs", type=int, default=200)
    arguments = parser.parse_args()
    for name, count, gap in published(arguments.data) if arguments.data else ():
        print(f"{name}: {count} effects, at most {gap:.4%} from the matched pairs")
    rows = pd.DataFrame(planted(arguments.labs))
    shares = list(rows.columns[3:])
    for keys in ["measured", "repeats"], ["machines"]:
        print(rows.groupby(keys)[shares].mean().to_string(float_format="{:.1%}".format))
    print(f"all {arguments.labs} labs, {len(rows):,} effects")
    print(rows[shares].mean().to_string(float_format="{:.1%}".format))


if __name__ == "__main__":
    main()
