"""Seeded labs with gaps, interactions and noise, in which the true effects are known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.benchmark.space import Space
from tests.support.planted import space_of
from tests.support.search import Replay


@dataclass(frozen=True)
class EffectLab:
    table: pd.DataFrame
    space: pd.DataFrame
    truth: pd.DataFrame  # the space, with the true `time_s` on the machine m0
    idle: list[str]  # the options without any effect


def matched_ratio(table, options, option, lowest, highest):
    """The geometric mean over the pairs that differ only in `option`, and their number."""
    means = table.groupby(list(options))["time_s"].mean()
    ratios = (means.xs(highest, level=option) / means.xs(lowest, level=option)).dropna()
    return float(np.exp(np.log(ratios).mean())), len(ratios)


def _grid(rng):
    sizes = rng.choice([2, 2, 2, 3, 4], rng.integers(5, 8))
    kinds = rng.choice(["", "v"], len(sizes))
    levels = {
        f"o{at}": [f"{kind}{2**level}" for level in range(size)]
        for at, (size, kind) in enumerate(zip(sizes, kinds, strict=True))
    }
    space = space_of(levels)
    return space, np.transpose([space[name].factorize()[0] for name in space]), sizes


def _response(rng, codes, sizes, scale=1):
    """Logarithms with two interactions. The last two options have no effect."""
    logs, active = np.zeros(len(codes)), len(sizes) - 2
    for at in range(active):
        logs += rng.normal(0, scale * rng.choice([0.02, 0.1, 0.3]), sizes[at])[codes[:, at]]
    for first, second in [(0, 1), rng.choice(active, 2, replace=False)]:
        cells = rng.normal(0, scale * 0.1, (sizes[first], sizes[second]))
        logs += cells[codes[:, first], codes[:, second]]
    return logs


def effect_lab(seed, measured=1.0, repeats=3, machines=1):
    """`measured` is the share of the space that each machine has."""
    rng = np.random.default_rng(seed)
    space, codes, sizes = _grid(rng)
    # The gaps tie the two options without an effect to two that have one.
    kept = ~((codes[:, 0] == 0) & (codes[:, -1] == 1) & (codes[:, 1] == 1))
    kept &= ~((codes[:, 1] == 0) & (codes[:, -2] == 0) & (codes[:, 2] == 0))
    kept &= rng.random(len(space)) < rng.uniform(0.8, 1)
    space, codes = space[kept].reset_index(drop=True), codes[kept]
    shared, noise, parts = _response(rng, codes, sizes), rng.choice([0.01, 0.03, 0.05]), []
    times = [
        np.exp(shared + _response(rng, codes, sizes, 0.2) + rng.normal()) for _ in range(machines)
    ]
    for number, time in enumerate(times):
        rows = rng.permutation(len(space))[: max(round(measured * len(space)), 12)]
        parts += [space.assign(machine=f"m{number}", time_s=time).iloc[rows]] * repeats
    table = pd.concat(parts, ignore_index=True)
    table["time_s"] *= rng.lognormal(0, noise, len(table))
    return EffectLab(table, space, space.assign(time_s=times[0]), list(space.columns[-2:]))


def tied_lab(seed, together, rows=60):
    """An imported table, in which the last option follows the first in that share of the rows."""
    rng = np.random.default_rng(seed)
    space, codes, sizes = _grid(rng)
    truth = space.assign(time_s=np.exp(_response(rng, codes, sizes)))
    drawn = codes[rng.integers(len(codes), size=rows)]
    follows = rng.random(rows) < together
    drawn[follows, -1] = drawn[follows, 0] * sizes[-1] // sizes[0]
    table = truth.iloc[np.ravel_multi_index(drawn.T, sizes)].assign(machine="m0")
    table["time_s"] *= rng.lognormal(0, rng.choice([0.01, 0.03, 0.05]), rows)
    return EffectLab(table, table[list(space)].drop_duplicates(), truth, list(space.columns[-2:]))


def searched_lab(seed, budget=16):
    """The trials of a search, which crowd around the best configuration."""
    rng = np.random.default_rng(seed)
    grid, codes, sizes = _grid(rng)
    truth = grid.assign(time_s=np.exp(_response(rng, codes, sizes)))
    times, noise = truth.set_index(list(grid))["time_s"], rng.choice([0.01, 0.03, 0.05])
    replay = Replay(lambda levels: times[tuple(levels.values())] * rng.lognormal(0, noise), seed)
    replay.run(space := Space({name: list(grid[name].unique()) for name in grid}), budget)
    table = pd.DataFrame(
        {"machine": "m0", **space.named(each.configuration), "status": each.status, **each.metrics}
        for each in replay.trials
    )
    return EffectLab(table, grid, truth, list(grid.columns[-2:]))


def true_effects(table, options, metric="time_s"):
    """For each option, its share and the logarithm at each level, by least squares.

    On a full grid these are the matched pairs. Shares are as if the options varied independently.
    """
    left = np.log(table[metric].to_numpy())
    columns = {name: pd.get_dummies(table[name], dtype=float) for name in options}
    fit = np.linalg.lstsq(np.hstack(list(columns.values())), left, rcond=None)[0]
    levels, variances = {}, {}
    for name, own in columns.items():
        levels[name], fit = pd.Series(fit[: own.shape[1]], own.columns), fit[own.shape[1] :]
        part = own.to_numpy() @ levels[name].to_numpy()
        left, variances[name] = left - part, part.var()
    return pd.Series(variances) / (sum(variances.values()) + left.var()), levels
