"""The error and the intervals of the joint model, beside a tree and a forest with a line.

    python -m evaluation.joint_accuracy DATA/icpe2017/tidy [--labs xz,flags] [--noise 0,10]

Each row is averaged over all ordered pairs of machines and the seeds. The error is taken on the
target, over the configurations that neither machine measured.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import permutations, product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

import models
from evaluation import joint_labs

PICKS = 10
NEW_PICKS = 5


def suggested(lab, measured, machine, count, seed, method="joint"):
    table = lab.table(measured)
    return list(models.suggest(table, lab.space, machine, count, method, seed=seed).index)


def random_sample(lab, source, seed):
    rng = np.random.default_rng([seed, lab.times.columns.get_loc(source)])
    return list(rng.permutation(len(lab.space))[: 3 * lab.features])


@cache
def suggested_sample(lab, source, seed):
    size, rows = 3 * lab.features, []
    for end in (size // 2, size // 2 + size // 4, size):
        rows += suggested(lab, {source: rows}, source, end - len(rows), seed)
    return rows


@cache
def forest_of(lab, source, seed):
    sample, features = random_sample(lab, source, seed), pd.get_dummies(lab.space.astype(str))
    forest = RandomForestRegressor(100, random_state=seed)
    return forest.fit(features.iloc[sample], lab.times[source].iloc[sample]).predict(features)


def pair(lab, source, target, seed, sample, method="joint"):
    picks = suggested(lab, {source: sample}, target, PICKS, seed, method)
    model = models.fit(lab.table({source: sample, target: picks}), lab.space, method, seed=seed)
    return model.predict(lab.space.drop([*sample, *picks]), target), model.error(target)


def cart(lab, source, target, seed):
    return pair(lab, source, target, seed, random_sample(lab, source, seed), "cart")


def forest(lab, source, target, seed):
    sample = random_sample(lab, source, seed)
    picks = suggested(lab, {source: sample}, target, PICKS, seed, "cart")
    line = np.polyfit(*lab.times.loc[picks, [source, target]].to_numpy().T, 1)
    predicted = np.polyval(line, forest_of(lab, source, seed))
    return pd.DataFrame({"predicted": predicted}).drop(sample), np.nan


def joint_random(lab, source, target, seed):
    return pair(lab, source, target, seed, random_sample(lab, source, seed))


def joint_suggested(lab, source, target, seed):
    return pair(lab, source, target, seed, suggested_sample(lab, source, seed))


def joint_new(lab, source, target, seed):
    measured = {machine: lab.space.index for machine in lab.times if machine != target}
    picks = suggested(lab, measured, target, NEW_PICKS, seed)
    model = models.fit(lab.table({**measured, target: picks}), lab.space, seed=seed)
    return model.predict(lab.space.drop(picks), target), model.error(target)


ROWS = {row.__name__: row for row in (cart, forest, joint_random, joint_suggested, joint_new)}


def score(row, lab, source, target, seed):
    found, reported = row(lab, source, target, seed)
    true = lab.times.loc[found.index, target]
    held = true.between(found["low"], found["high"]).mean() if "low" in found else np.nan
    error = (found["predicted"] / true - 1).abs().mean()
    return {"pair": f"{source} > {target}", "error": error, "held": held, "reported": reported}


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
