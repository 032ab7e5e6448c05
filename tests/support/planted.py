"""Made-up measurements whose true relations are known."""

from itertools import product

import numpy as np
import pandas as pd

LEVELS = {"size": ["1", "2", "4", "8"], "mode": ["a", "b", "c"], "x": ["0", "1"], "y": ["0", "1"]}
FEATURES = 9


def space_of(levels=LEVELS):
    return pd.DataFrame(product(*levels.values()), columns=list(levels))


def base_time(space):
    """`size` matters most, then `mode`, then `x`; `y` has no effect."""
    mode = space["mode"].map({"a": 1.0, "b": 1.2, "c": 1.45})
    return (2 + space["size"].astype(float)) * mode + 0.25 * space["x"].astype(float)


def lab(noise=0.0, repeats=1, **machines):
    """Every configuration on each machine, which is a function of the base time and the space."""
    space = space_of()
    machines = machines or {"old": lambda t, s: t, "new": lambda t, s: 3 + 2 * t}
    parts = [
        space.assign(machine=name, time_s=time(base_time(space), space))
        for name, time in machines.items()
    ]
    table = pd.concat(parts * repeats, ignore_index=True)
    table["time_s"] *= np.exp(np.random.default_rng(0).normal(0, noise, len(table)))
    return table


def thinned(table, **counts):
    """Keep only this many configurations on the named machines; fewer are among the more."""
    order = space_of().sample(frac=1, random_state=0).assign(turn=range(len(space_of())))
    turn = table.merge(order, how="left")["turn"].to_numpy()
    return table[turn < table["machine"].map(counts).fillna(np.inf).to_numpy()]
