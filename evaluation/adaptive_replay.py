"""Replays complete tables as a lab under the adaptive design, and checks what it reports.

    python -m evaluation.adaptive_replay DATA/icpe2017/tidy [--targets 2,5] [--bursts 0,1]

All machines start at once from an empty table and go at their own speed. Each asks `next_round`
for more when it has finished its picks, and sees the trials that the others have finished by then.
A machine's true error is that of a model of the trials that existed when it stopped, which is what
its report speaks of.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from tests.support import joint_labs
from tests.support.replay import replay


def summary(ends, target):
    # A machine that measured everything has nothing left to get wrong.
    return {
        "trials %": 100 * ends["share"].mean(),
        "under target %": 100 * (ends["true"].fillna(0) < target).mean(),
        "reported %": 100 * ends["reported"].mean(),
        "true %": 100 * ends["true"].mean(),
        "reported/true": np.exp(np.log(ends["reported"] / ends["true"]).mean()),
        "ends": " ".join(f"{n} {state}" for state, n in ends["state"].value_counts().items()),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of the tidy tables")
    parser.add_argument("--labs", default=",".join(joint_labs.PUBLISHED))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--targets", default="2,5,10", help="in percent")
    parser.add_argument("--noise", default="0,3", help="added to every value, in percent")
    parser.add_argument("--bursts", default="0", help="1 adds bursts of load; 0,1 tries both")
    parser.add_argument("--budget", type=int)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    rows = []
    numbers = (map(float, each.split(",")) for each in (args.noise, args.bursts, args.targets))
    for name, noise, bursts, target in product(args.labs.split(","), *numbers):
        lab = joint_labs.load(args.data, name)
        ends = Parallel(args.jobs)(
            delayed(replay)(
                lab.with_noise(noise / 100, seed), target / 100, seed, args.budget, bursts
            )
            for seed in range(args.seeds)
        )
        figures = summary(pd.concat(ends), target / 100)
        rows.append(
            {"lab": name, "noise %": noise, "bursts": bursts, "target %": target, **figures}
        )
        print(
            pd.DataFrame(rows[-1:]).round(2).to_csv(index=False, header=len(rows) == 1),
            end="",
            flush=True,
        )


if __name__ == "__main__":
    main()
