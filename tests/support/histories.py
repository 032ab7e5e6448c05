"""Histories with planted changes, and the score of what is found in them."""

import itertools
from typing import NamedTuple

import numpy as np

from models.compare.causes import matching
from models.compare.ends import Readings
from models.compare.estimates import Standard
from models.history.changes import find_changes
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


class Nights:
    """A search on a simulated machine, whose speed differs from run to run."""

    def __init__(self, rng, logs, factors, noise=0.015, drift=0.1):
        self.rng, self.logs, self.factors = rng, logs, factors
        self.noise, self.drift, self.trials, self.runs = noise, drift, [], 0

    def search(self, length, budget, most_runs=100):
        """Returns what is found, and the trials that were added."""
        before, rows = len(self.trials), np.arange(len(self.factors))
        allowance = Allowance(range(length), budget, budget, rows)
        for _ in range(most_runs):
            table = np.array(self.trials).reshape(-1, 4).T
            known = readings(*table[:3].astype(int), table[3])
            found = find_changes(known, self.factors, STANDARD) if self.trials else None
            if len(self.trials) == before:
                allowance = resumed(known, found, self.factors, allowance)
            allowance = allowance._replace(left=budget - len(self.trials) + before)
            if not (probe := next_probe(known, found, self.factors, allowance)):
                break
            self.runs += 1
            speed = self.rng.normal(0, self.drift)
            for (row, at), count in probe.items():
                values = self.logs[row, at] + speed + self.noise * self.rng.standard_t(5, count)
                self.trials += [(row, at, self.runs, value) for value in np.exp(values)]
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
