"""Histories with planted changes, and the score of what is found in them."""

import itertools
from typing import NamedTuple

import numpy as np

from models.compare.causes import matching
from models.compare.estimates import Standard
from models.history.changes import find_changes
from models.history.ends import Readings
from models.history.probes import Allowance, next_probe, resumed

STANDARD = Standard(0.02)
NEAR = 2


class Planted(NamedTuple):
    revision: int
    rule: frozenset
    size: float


def factorial(options):
    """Every configuration of so many two-level options, on one machine."""
    return np.array([(*levels, 0) for levels in itertools.product((0, 1), repeat=options)])


def readings(place, commit, run, value):
    columns = {"place": place, "commit": commit, "run": run, "value": value}
    flags = dict.fromkeys(Readings._fields, np.zeros(len(value), dtype=bool))
    return Readings(**flags | {name: np.asarray(each) for name, each in columns.items()})


def readings_of(logs, is_measured=None, is_nightly=False):
    """One trial for each cell of a table with a column for each revision. NaN is a failure."""
    place, commit = np.nonzero(np.ones(logs.shape) if is_measured is None else is_measured)
    return readings(place, commit, commit * is_nightly, np.exp(logs[place, commit]))


def changes_in(logs, factors, is_measured=None, is_nightly=False):
    return find_changes(readings_of(logs, is_measured, is_nightly), factors, STANDARD).changes


def noise(revisions=100, rows=8, size=0.01, seed=0):
    return np.random.default_rng(seed).normal(0, size, (rows, revisions))


def heavy_noise(rng, shape, size=0.03):
    """Student's distribution with three degrees of freedom. A revision shares a third of it."""
    own, shared = rng.standard_t(3, shape), rng.standard_t(3, shape[1])
    return size * (np.sqrt(2 / 3) * own + np.sqrt(1 / 3) * shared)


def plant(rng, logs, factors, count):
    """Steps of 4 to 25%, each on all rows, on one level or on two."""
    planted, revisions = [], [0, 0]
    while np.diff(revisions).min(initial=99) <= 2 * NEAR:
        revisions = np.sort(rng.integers(5, logs.shape[1] - 5, count))
    for revision in revisions:
        options = rng.choice(factors.shape[1] - 1, rng.integers(3), replace=False)
        rule = frozenset((int(option), int(rng.integers(2))) for option in options)
        size = rng.choice([-1, 1]) * np.log1p(rng.uniform(0.04, 0.25))
        logs[matching(factors, rule), revision:] += size
        planted.append(Planted(int(revision), rule, size))
    return planted


def hits(planted, found):
    """Pairs of a planted step and the index of the revision in `found` that is its match."""
    free, pairs = dict(enumerate(found)), []
    for step in planted:
        near = [index for index, at in free.items() if abs(at - step.revision) <= NEAR]
        if near:
            pairs.append((step, near[0]))
            del free[near[0]]
    return pairs


def jumpy(rng, trials):
    """Its speed jumps by half now and then, as a shared virtual machine's does."""
    return 0.4 * (np.cumsum(rng.random(trials + 80) < 1 / 40)[80:] % 2) + steady(0.02)(rng, trials)


def spiky(rng, trials):
    """One trial in twenty is far too slow."""
    return rng.normal(0, 0.01, trials) + (rng.random(trials) < 0.05) * rng.exponential(0.4, trials)


def steady(size):
    return lambda rng, trials: size * rng.standard_t(5, trials)


class Nights:
    """A search on a simulated machine, whose speed differs from run to run.

    `noise` is the size of steady noise, or gives the logarithms of a run's trials in their order.
    """

    def __init__(self, rng, logs, factors, noise=0.015, drift=0.1):
        self.rng, self.logs, self.factors = rng, logs, factors
        self.noise = noise if callable(noise) else steady(noise)
        self.drift, self.trials, self.runs = drift, [], 0

    def search(self, length, budget, most_runs=100):
        """Returns what is found, and the trials that were added."""
        before, rows = len(self.trials), np.arange(len(self.factors))
        allowance = Allowance(range(length), budget, budget, rows)
        for _ in range(most_runs):
            table = np.array(self.trials).reshape(-1, 4).T
            known = readings(*table[:3].astype(int), table[3])
            found = (
                find_changes(known, self.factors, STANDARD, measured_from=0)
                if self.trials
                else None
            )
            if len(self.trials) == before:
                allowance = resumed(known, found, self.factors, allowance)
            allowance = allowance._replace(left=budget - len(self.trials) + before)
            if not (probe := next_probe(known, found, self.factors, allowance)):
                break
            self.runs += 1
            order = [
                cell
                for repeat in range(max(probe.values()))
                for cell in self.rng.permutation([each for each in probe if probe[each] > repeat])
            ]
            logs = self.rng.normal(0, self.drift) + self.noise(self.rng, len(order))
            for (row, at), value in zip(order, logs, strict=True):
                self.trials.append((row, at, self.runs, np.exp(self.logs[row, at] + value)))
        return found, self.trials[before:]


def three_changes(rng, factors, length=120):
    """Of 10 to 30%. The first is undone after 12 to 40 revisions."""
    logs, revisions = np.zeros((len(factors), length + 10)), [0, 0]
    while np.diff(np.sort(revisions)).min() < 4:
        start = int(rng.integers(3, length - 45))
        revisions = [start, start + int(rng.integers(12, 41)), *rng.integers(3, length - 3, 2)]
    planted = []
    for index, revision in enumerate(revisions):
        options = rng.choice(factors.shape[1] - 1, rng.integers(3), replace=False)
        rule = frozenset((int(option), int(rng.integers(2))) for option in options)
        size = np.log1p(rng.uniform(0.1, 0.3))
        if index == 1:
            rule, size = planted[0].rule, -planted[0].size
        logs[matching(factors, rule), revision:] += size
        planted.append(Planted(int(revision), rule, size))
    return logs, planted


def one_change(seed, noise, ratio, budget):
    """Of 21 commits, one changes one of two rows. Gives that commit, and what a search finds."""
    rng, logs = np.random.default_rng([2, seed]), np.zeros((2, 21))
    logs[0, (at := int(rng.integers(1, 21))) :] = np.log(ratio)
    return at, Nights(rng, logs, factorial(1), noise).search(21, budget)[0]
