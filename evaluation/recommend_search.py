"""Whether `recommend` finds the optimum of 10^12 configurations from 200 random ones.

    python -m evaluation.recommend_search [--seeds 10] [--noise 0.01]

Each of 12 options has the costs 1 to 10 in a random order, and the costs add up.
"""

import argparse

import numpy as np
import pandas as pd

from harness.benchmark.space import Space
from models.recommend import Advisor

OPTIONS, LEVELS, MEASURED = 12, 10, 200


def first_pick(seed, noise):
    """Its true cost, its predicted cost, and the least true cost that was measured."""
    rng = np.random.default_rng(seed)
    costs = np.array([rng.permutation(LEVELS) + 1 for _ in range(OPTIONS)])
    space = Space({f"o{at}": list(map(str, range(LEVELS))) for at in range(OPTIONS)})
    rows = pd.DataFrame(space.sample(MEASURED, seed), columns=list(space.options))

    def cost(frame):
        return costs[np.arange(OPTIONS), frame[list(rows)].to_numpy(dtype=int)].sum(axis=1)

    table = rows.assign(machine="m", time_s=cost(rows) * rng.lognormal(0, noise, MEASURED))
    best = Advisor(table, rows, searched=space).best(count=1)
    return cost(best)[0], best["time_s"][0], cost(rows).min()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--noise", type=float, default=0)
    arguments = parser.parse_args()
    found = [first_pick(seed, arguments.noise) for seed in range(arguments.seeds)]
    table = pd.DataFrame(found, columns=["true", "predicted", "best measured"])
    print(table.round(1).to_string())
    print(f"the optimum, {OPTIONS}, in {(table['true'] == OPTIONS).sum()} of {len(table)} seeds")


if __name__ == "__main__":
    main()
