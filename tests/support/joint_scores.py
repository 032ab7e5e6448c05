"""Ways to predict one machine of a complete lab from others, and the score of each."""

from functools import cache

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

import models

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
