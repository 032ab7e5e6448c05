"""Labs in which every configuration is measured on every machine, published or simulated.

The simulated ones are built from mechanisms (phases that add up, cache cliffs, core counts), not
drawn from the model's own assumptions.
"""

import itertools
import zlib
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

PUBLISHED = ("xz", "x264", "sqlite")
MACHINES = 6


@dataclass(frozen=True, eq=False)
class Lab:
    name: str
    space: pd.DataFrame
    times: pd.DataFrame  # a row for each row of the space, a column for each machine

    @property
    def features(self):
        """The paper's N_f."""
        return sum(1 if levels == 2 else levels for levels in self.space.nunique())

    def table(self, measured):
        """The trials of these rows of the space, by machine."""
        rows = np.array([row for rows in measured.values() for row in rows], dtype=int)
        machines = [machine for machine, rows in measured.items() for _ in rows]
        values = self.times.to_numpy()[rows, self.times.columns.get_indexer(machines)]
        return self.space.iloc[rows].assign(machine=machines, time_s=values).reset_index(drop=True)

    def with_noise(self, spread, seed):
        """Every value times a lognormal factor."""
        factors = np.random.default_rng([seed, 1]).lognormal(0, spread, self.times.shape)
        return replace(self, times=self.times * factors)


def load(data, name, seed=0):
    """A simulated lab, or the table `name`.csv of the folder `data`."""
    if name in SIMULATED:
        rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
        space, times = SIMULATED[name](rng)
        times = times * rng.lognormal(0, 0.6, MACHINES)
        return Lab(name, space, pd.DataFrame(times, columns=[f"m{m}" for m in range(MACHINES)]))
    path = data / f"{name}.csv"
    if not path.is_file():
        raise SystemExit(f"{path} is missing")
    table = pd.read_csv(path, dtype=str, keep_default_na=False).astype({"time_s": float})
    options = [column for column in table if column not in ("machine", "time_s")]
    times = table.pivot(index=options, columns="machine", values="time_s")
    return Lab(name, times.index.to_frame(index=False), times.reset_index(drop=True))


def grid(rng, size, **levels):
    """A sample of at most `size` combinations of the levels."""
    space = pd.DataFrame(itertools.product(*levels.values()), columns=list(levels))
    return space.iloc[np.sort(rng.permutation(len(space))[:size])].reset_index(drop=True)


def noise(rng, space, spread):
    return rng.lognormal(0, spread, (len(space), MACHINES))


def flags(rng):
    """24 switches. A few scale each of four phases, and machines are good at different phases."""
    bits = np.unique(rng.integers(2, size=(800, 24)), axis=0)
    phases = []
    for _ in range(4):
        a, b, c, d = bits.T[rng.choice(10, 4, replace=False)]
        phases.append(np.exp(rng.normal(0, [0.8, 0.4, 0.4, 0.2]) @ [a, b, a * c, d]))
    times = np.transpose(phases) @ rng.lognormal(0, 0.3, (4, MACHINES))
    times *= np.exp(bits @ rng.normal(0, 0.004, (24, 1)))
    space = pd.DataFrame(bits, columns=[f"f{index}" for index in range(24)])
    return space, times * noise(rng, space, 0.01)


def threads(rng):
    """Numeric options with many levels. Each machine has its own core count and cache size."""
    space = grid(
        rng, 900, threads=range(1, 33), block=2 ** np.arange(4, 14), codec=list("abc"), log=[0, 1]
    )
    count, block = space[["threads"]].to_numpy(), space[["block"]].to_numpy()
    cores, cache = rng.choice([4, 8, 16, 32], MACHINES), 2.0 ** rng.integers(8, 12, MACHINES)
    work = rng.lognormal(0, 0.6, 3)[space["codec"].factorize()[0], None]
    work = work * (1 + 24 / block + 0.5 / (1 + (cache / block) ** 3))
    times = work * (0.08 + 1 / np.minimum(count, cores)) + 0.001 * count
    return space, (times + 0.02 * space[["log"]].to_numpy()) * noise(rng, space, 0.02)


def tiles(rng):
    """A rough response, with cliffs and single slow configurations, on very unlike machines."""
    sizes = [1, 2, 4, 8]
    space = grid(rng, 900, x=range(16, 129, 16), y=sizes, tile=sizes, unroll=[0, 1], shared=[0, 1])
    x, y, tile, unroll, shared = space.to_numpy(dtype=float).T[:, :, None]
    group, registers = rng.choice([32, 64], MACHINES), rng.choice([512, 1024, 2048], MACHINES)
    waste = np.ceil(x * y / group) * group / (x * y)
    spill = np.where(x * y * tile * (1 + unroll) > registers, rng.uniform(1.3, 2.5, MACHINES), 1)
    reuse = 1 + rng.uniform(1, 3, MACHINES) / tile * np.where(shared, 0.4, 1)
    times = waste * spill * reuse * (1 + 30 / (x * y)) * (1 - 0.15 * unroll)
    times *= np.exp(0.04 * rng.standard_t(4, (len(space), 1)))
    return space, times * noise(rng, space, 0.02)


def modes(rng):
    """Options that matter in one mode only, a range of 100 to 1, and 3% of disturbed trials."""
    space = grid(
        rng, 500, mode=list("abcde"), level=range(1, 10), window=[1, 4, 16, 64], verify=[0, 1]
    )
    mode = space["mode"].factorize()[0]
    growth = rng.uniform(0, 0.4, 5) * [0, 1, 1, 0.2, 1]
    logs = rng.normal(0, 1, 5)[mode] + growth[mode] * space["level"].to_numpy()
    logs += (mode == 1) * 0.2 * np.log(space["window"].to_numpy())
    logs = logs[:, None] * rng.normal(1, 0.05, MACHINES) + rng.normal(0, 0.08, (5, MACHINES))[mode]
    times = np.exp(logs) + 0.2 * space[["verify"]].to_numpy()
    times *= np.where(rng.random(times.shape) < 0.03, rng.uniform(1.2, 2, times.shape), 1)
    return space, times * noise(rng, space, 0.015)


def quiet(rng):
    """Small effects under noise that differs from machine to machine."""
    space = grid(rng, 256, **{name: [0, 1] for name in "abcdefgh"})
    effects = rng.laplace(0, 0.03, (8, 1)) + rng.normal(0, 0.01, (8, MACHINES))
    times = np.exp(space.to_numpy() @ effects)
    return space, times * noise(rng, space, rng.lognormal(np.log(0.025), 0.5, MACHINES))


def inputs(rng):
    """Columns that are inputs: each spends its time in other phases, so no line links them."""
    space = grid(rng, 160, effort=range(10), deep=[0, 1], cache=[0, 1], format=list("abcd"))
    effort, deep = space[["effort"]].to_numpy(), space[["deep"]].to_numpy()
    weights = rng.lognormal(0, 0.8, (3, MACHINES))
    search = 4 / (1 + np.exp(rng.uniform(2, 8, MACHINES) - effort))
    times = weights[0] + weights[1] * search + weights[2] * deep * np.exp(-effort / 4)
    return space, times * noise(rng, space, 0.01)


SIMULATED = {lab.__name__: lab for lab in (flags, threads, tiles, modes, quiet, inputs)}
