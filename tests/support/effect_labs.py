"""Seeded labs with gaps, interactions and noise, in which the true effects are known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tests.support.planted import space_of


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


def effect_lab(seed, measured=1.0, repeats=3, machines=1):
    """`measured` is the share of the space that each machine has."""
    rng = np.random.default_rng(seed)
    sizes = rng.choice([2, 2, 2, 3, 4], rng.integers(5, 8))
    kinds = rng.choice(["", "v"], len(sizes))
    levels = {
        f"o{at}": [f"{kind}{2**level}" for level in range(size)]
        for at, (size, kind) in enumerate(zip(sizes, kinds, strict=True))
    }
    space = space_of(levels)
    codes = np.transpose([space[name].factorize()[0] for name in space])
    # The gaps tie the two options without an effect to two that have one.
    kept = ~((codes[:, 0] == 0) & (codes[:, -1] == 1) & (codes[:, 1] == 1))
    kept &= ~((codes[:, 1] == 0) & (codes[:, -2] == 0) & (codes[:, 2] == 0))
    kept &= rng.random(len(space)) < rng.uniform(0.8, 1)
    space, codes = space[kept].reset_index(drop=True), codes[kept]
    active = len(sizes) - 2

    def response(scale):
        logs = np.zeros(len(space))
        for at in range(active):
            logs += rng.normal(0, scale * rng.choice([0.02, 0.1, 0.3]), sizes[at])[codes[:, at]]
        for first, second in [(0, 1), rng.choice(active, 2, replace=False)]:
            cells = rng.normal(0, scale * 0.1, (sizes[first], sizes[second]))
            logs += cells[codes[:, first], codes[:, second]]
        return logs

    shared, noise, parts = response(1), rng.choice([0.01, 0.03, 0.05]), []
    times = [np.exp(shared + response(0.2) + rng.normal()) for _ in range(machines)]
    for number, time in enumerate(times):
        rows = rng.permutation(len(space))[: max(round(measured * len(space)), 12)]
        parts += [space.assign(machine=f"m{number}", time_s=time).iloc[rows]] * repeats
    table = pd.concat(parts, ignore_index=True)
    table["time_s"] *= rng.lognormal(0, noise, len(table))
    return EffectLab(table, space, space.assign(time_s=times[0]), list(space.columns[active:]))
