"""Draws from the large, tuning and inputs tables, scored through the public interface alone."""

from functools import cache

import numpy as np
import pandas as pd

import models

TABLES = (
    *("large/javagc", "tuning/7z", "tuning/convolution", "tuning/dedispersion"),
    *("inputs/xz", "inputs/x264"),
)
_TESTED = 1000
_ON_OTHERS = 200


@cache
def read(data, name):
    """The mean of each configuration that ran, by machine or input; and the options' names."""
    table = pd.read_csv(data / f"{name}.csv.gz", keep_default_na=False, na_values=[""])
    table = table.rename(columns={"input": "machine", "value": "time_s"}).dropna(subset="time_s")
    table = table if "machine" in table else table.assign(machine="only")
    options = [column for column in table if column not in ("machine", "time_s")]
    means = table.groupby(["machine", *options], as_index=False)["time_s"].mean()
    return dict(list(means.groupby("machine"))), options


def alone(machines, target, size, rng):
    """One machine has `size` configurations, or half of its space."""
    return {target: min(size, len(machines[target]) // 2)}


def new(machines, target, size, rng):
    """The others have 200 configurations each, and the target has `size`."""
    return {**dict.fromkeys(machines, _ON_OTHERS), target: size}


def few(machines, target, size, rng):
    """One other machine has `size` configurations, and all the rest have 2 to 8."""
    counts = {name: int(rng.integers(2, 9)) for name in machines}
    source = rng.choice([name for name in machines if name != target])
    return {**counts, source: size or counts[source]}


def two(machines, target, size, rng):
    """The target has `size` configurations, and the only other machine has twice as many."""
    return {rng.choice([name for name in machines if name != target]): 2 * size, target: size}


def same(machines, target, size, rng):
    """Every machine has the target's `size` configurations."""
    return {target: size}


def copies(machines, target, size, rng):
    """Six machines have the same `size` configurations and values, as with a file's size."""
    return {target: size}


SETTINGS = {setting.__name__: setting for setting in (alone, new, few, two, same, copies)}


def draw(data, name, setting, size, seed):
    """A table, a space, and the rows to test on. The seeds take the machines in turn."""
    machines, options = read(data, name)
    rng = np.random.default_rng([seed, size])
    target = list(machines)[seed % len(machines)]
    counts = SETTINGS[setting](machines, target, size, rng)
    shuffled = {machine: machines[machine].sample(frac=1, random_state=rng) for machine in counts}
    table = pd.concat(shuffled[machine][:count] for machine, count in counts.items())
    if setting == "same":
        table = pd.concat(machines.values()).merge(table[options])
    elif setting == "copies":
        table = pd.concat([table, *(table.assign(machine=f"copy {n}") for n in range(5))])
    tested = counts if setting == "few" else [target]
    most = _TESTED // len(tested)
    test = pd.concat(
        shuffled[machine][counts[machine] :][:most]
        for machine in tested
        if setting != "few" or counts[machine] <= 8
    )
    return table, pd.concat([table, test])[options].drop_duplicates(), test


def score(table, space, test, seed):
    """For each machine that is tested: its true and its stated error, and the share held."""
    model = models.fit(table, space, seed=seed)
    for machine, rows in test.groupby("machine"):
        found, true = model.predict(rows, machine), rows["time_s"]
        yield {
            "error": (found["predicted"] / true - 1).abs().mean(),
            "stated": model.error(machine),
            "held": true.between(found["low"], found["high"]).mean(),
        }
