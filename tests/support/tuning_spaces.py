"""Seeded spaces whose best configuration is known, and a replay of a search over any space."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.benchmark.space import Space
from models.tuning.picks import next_picks


@dataclass
class Problem:
    space: Space | pd.DataFrame
    cost: Callable[[pd.DataFrame], np.ndarray]  # NaN for a failure
    optimum: float


def planted(options, cost_of_positions, optimum):
    positions = {name: {level: at for at, level in enumerate(options[name])} for name in options}

    def cost(frame):
        columns = [[positions[name][level] for level in frame[name]] for name in options]
        return cost_of_positions(np.array(columns, dtype=int).T)

    return Problem(Space(options), cost, optimum)


def switches(seed):
    """30 switches. Twelve matter, some only in pairs, and the most tempting gives wrong output."""
    rng = np.random.default_rng([seed, 1])
    wrong, *active = rng.permutation(30)[:13]
    effects = rng.choice([-1, 1], 12) * rng.uniform(0.02, 0.2, 12)
    pairs = [(*rng.choice(12, 2, replace=False), rng.normal(0, 0.1)) for _ in range(5)]

    def valid_cost(on):
        return np.exp(on @ effects + sum(size * on[:, a] * on[:, b] for a, b, size in pairs))

    every = (np.arange(2**12)[:, None] >> np.arange(12)) & 1
    return planted(
        {f"f{at}": ["off", "on"] for at in range(30)},
        lambda at: np.where(at[:, wrong] == 1, np.nan, valid_cost(at[:, active])),
        valid_cost(every).min(),
    )


def additive(seed):
    """12 options of 10 levels. Each option's levels cost 1 to 10, in a random order."""
    rng = np.random.default_rng([seed, 2])
    costs = np.array([rng.permutation(10) + 1.0 for _ in range(12)])
    options = {f"o{at}": [str(level) for level in range(10)] for at in range(12)}
    return planted(options, lambda at: costs[np.arange(12), at].sum(axis=1), 12.0)


def bowl(seed):
    """Eight ranges of 1 to 200, five of which have a smooth best value."""
    rng = np.random.default_rng([seed, 3])
    centre = np.round(np.exp(rng.uniform(1, np.log(200), 8)))
    weights = rng.permutation([*rng.uniform(0.05, 0.3, 5), 0, 0, 0])
    options = {f"n{at}": [str(level) for level in range(1, 201)] for at in range(8)}
    return planted(options, lambda at: 1 + np.log((at + 1) / centre) ** 2 @ weights, 1.0)


def methods(seed):
    """Six methods with six settings. The best method is the one most hurt by wrong settings."""
    rng = np.random.default_rng([seed, 4])
    order = rng.permutation(6)
    floors = np.array([1, *rng.uniform(1.3, 2.5, 5)])[order]
    touchiness = np.array([1.5, *rng.uniform(0.1, 0.8, 5)])[order]
    best = rng.integers(8, size=(6, 6))
    weights = rng.dirichlet(np.full(6, 0.5), size=6) * 2

    def cost(at):
        method = at[:, 0]
        wrong = (np.abs(at[:, 1:7] - best[method]) / 7 * weights[method]).sum(axis=1)
        return floors[method] * np.exp(touchiness[method] * wrong)

    options = {
        "method": list("abcdef"),
        **{f"s{at}": [str(2**level) for level in range(8)] for at in range(6)},
        **{f"idle{at}": ["off", "on"] for at in range(3)},
    }
    return planted(options, cost, 1.0)


PLANTED = {"switches": switches, "additive": additive, "bowl": bowl, "methods": methods}


def search(problem, budget, seed, *, machine="m", table=None, noise=0.0, **arguments):
    """The machine's rows after a search in rounds of five. `true` is the cost without noise."""
    rng = np.random.default_rng([seed, 5])
    rounds = []
    while (done := sum(map(len, rounds))) < budget:
        known = pd.concat([table, *rounds]) if rounds or table is not None else pd.DataFrame()
        count = min(5, budget - done)
        picks = next_picks(known, problem.space, machine, count, seed=seed, **arguments)
        true = problem.cost(picks)
        measured = true * np.exp(rng.normal(0, noise, count))
        rounds.append(picks.assign(machine=machine, time_s=measured, true=true))
    return pd.concat(rounds, ignore_index=True)
