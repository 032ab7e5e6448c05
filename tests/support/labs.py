"""Labs of many benchmarks, made up or published, and how well their hidden cells are predicted."""

import numpy as np
import pandas as pd

import models
from models.lab.completion import linked_parts, one_speed


def made_up(machines, benchmarks, seed=0, traits=2, noise=0.02):
    """Each machine has a speed and a few traits, which matter more to some benchmarks."""
    rng = np.random.default_rng(seed)
    logs = rng.normal(0, 0.7, (machines, 1)) + rng.normal(0, 2, benchmarks)
    logs += rng.normal(0, 0.4, (machines, traits)) @ rng.normal(0, 0.4, (traits, benchmarks))
    logs += rng.normal(0, noise, logs.shape)
    names = [f"m{at}" for at in range(machines)], [f"b{at}" for at in range(benchmarks)]
    table = pd.MultiIndex.from_product(names, names=["machine", "benchmark"]).to_frame(index=False)
    return table.assign(time_s=np.exp(logs).ravel())


def score(shown, hidden):
    """The mean relative error, the stated one, and the share that the intervals hold."""
    model, rows = models.fit_lab(shown), hidden.drop(columns="time_s")
    found, truth = model.predict(rows), hidden["time_s"]
    return {
        "error": (found["predicted"] / truth - 1).abs().mean(),
        "stated": model.error(rows),
        "held": truth.between(found["low"], found["high"]).mean(),
    }


def plain_error(shown, hidden):
    """That of one speed for each machine."""
    logs = np.log(shown.pivot(index="machine", columns="benchmark", values="time_s"))
    at = logs.index.get_indexer(hidden["machine"]), logs.columns.get_indexer(hidden["benchmark"])
    return (np.exp(one_speed(logs.to_numpy())[0].mean[at]) / hidden["time_s"] - 1).abs().mean()


def newcomer(table, column, name, count):
    """What is shown and what is hidden, when this machine or benchmark runs only its picks."""
    own = table[table[column] == name]
    picks = models.suggest_lab(table.drop(own.index), own.drop(columns="time_s"), count)
    hidden = own.drop(picks.index)
    return table.drop(hidden.index), hidden


def with_gaps(table, machines, benchmarks, rng):
    """The same for a random part of the lab that lacks a third of its cells, and is all linked."""
    while True:
        part = table
        for column, count in ("machine", machines), ("benchmark", benchmarks):
            part = part[part[column].isin(rng.permutation(table[column].unique())[:count])]
        is_hidden = rng.random(len(part)) < 1 / 3
        shown, hidden = part[~is_hidden], part[is_hidden]
        hidden = hidden[hidden["benchmark"].isin(shown["benchmark"])]
        seen = pd.crosstab(shown["machine"], shown["benchmark"]).to_numpy() > 0
        if len(hidden) and len(seen) == machines and len(list(linked_parts(seen))) == 1:
            return shown, hidden
