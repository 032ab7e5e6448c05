"""The error and the intervals of the joint model, beside a tree and a forest with a line.

    python -m evaluation.joint_accuracy DATA/icpe2017/tidy [--labs xz,flags] [--noise 0,10]

Each row is averaged over all ordered pairs of machines and the seeds. The error is taken on the
target, over the configurations that neither machine measured.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import permutations, product
from pathlib import Path

import numpy as np
import pandas as pd

from tests.support import joint_labs
from tests.support.joint_scores import ROWS, joint_new, score


def summary(row, labs, most):
    """`labs` has one lab for each seed. With `most`, a fixed sample of the cases."""
    machines = list(labs[0].times)
    pairs = [("all", name) for name in machines] if row is joint_new else permutations(machines, 2)
    cases = list(product(pairs, range(len(labs))))
    chosen = np.sort(np.random.default_rng(0).permutation(len(cases))[:most])
    scores = pd.DataFrame(
        score(row, labs[seed], *machines, seed) for machines, seed in (cases[at] for at in chosen)
    )
    by_pair = scores.groupby("pair")["error"].mean()
    return (
        f"{len(scores):5}  {scores['error'].mean():6.2%}  {scores['reported'].mean():8.2%}  "
        f"{scores['held'].mean():6.1%}  {by_pair.max():6.2%} ({by_pair.idxmax()})"
    ).replace("nan%", "   -")


def line(args, noise, name, row):
    labs = [
        joint_labs.load(args.data, name, seed).with_noise(noise / 100, seed)
        for seed in range(args.seeds)
    ]
    return f"{name:8} {noise:4g}%  {row:16} {summary(ROWS[row], labs, args.most)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of the tidy tables")
    parser.add_argument("--labs", default=",".join(joint_labs.PUBLISHED))
    parser.add_argument("--rows", default=",".join(ROWS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--noise", default="0", help="added to every value, in percent")
    parser.add_argument("--most", type=int, help="cases in a row; default: all")
    args = parser.parse_args()
    print(
        "lab      noise  row              cases   error  reported    held   worst pair", flush=True
    )
    cells = product(map(float, args.noise.split(",")), args.labs.split(","), args.rows.split(","))
    with ProcessPoolExecutor() as pool:
        for text in pool.map(partial(line, args), *zip(*cells, strict=True)):
            print(text, flush=True)


if __name__ == "__main__":
    main()
