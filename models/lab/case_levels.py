"""One number for each machine in each case, whichever configurations it measured there."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from models.arrays import Codes, Floats, row_ids
from models.conditions import Case

_MOST_CONFIGURATIONS = 300
_ADDITIVE = 0.7  # the share of the options' effects that is expected to be main effects
_EFFECTS = 0.5  # their assumed size, in logarithms
# How much machines may disagree about those effects, as shares of their variance.
_DISAGREEMENTS = np.geomspace(1e-3, 1, 7)


class Cell(NamedTuple):
    benchmark: str
    case: Case


@dataclass(frozen=True)
class Level:
    """The logarithm of a cell's value for the benchmark's average configuration."""

    value: float
    variance: float
    configurations: int


def cell_levels(
    benchmark: str,
    cases: Sequence[Case],
    configurations: Sequence[Sequence[Hashable]],
    means: Floats,
) -> dict[Cell, Level]:
    """From the mean of each configuration in each case. Values that reach zero give none."""
    if not len(means) or not (means > 0).all():
        return {}
    known: dict[Case, int] = {}
    case = np.array([known.setdefault(each, len(known)) for each in cases])
    logs, counts = np.log(means), np.bincount(case)
    if len(set(map(tuple, configurations))) > 1:
        named = zip(*configurations, strict=True)
        columns = [np.unique(each, return_inverse=True)[1] for each in named]
        values, variances = _adjusted(case, np.column_stack(columns), logs)
    else:
        values, variances = np.bincount(case, logs) / counts, np.zeros(len(known))
    return {
        Cell(benchmark, each): Level(value, variance, count)
        for each, value, variance, count in zip(
            known, values.tolist(), variances.tolist(), counts.tolist(), strict=True
        )
        if not np.isnan(value)
    }


def _adjusted(case: Codes, codes: Codes, logs: Floats) -> tuple[Floats, Floats]:
    """Each case's mean, less what a small Gaussian process ascribes to its configurations."""
    size, kept = int(case.max()) + 1, _most_shared(case, codes)
    case, codes, logs = case[kept], codes[kept], logs[kept]
    _, first, configuration = np.unique(row_ids(codes), return_index=True, return_inverse=True)
    has = np.zeros((size, len(first)))
    has[case, configuration] = 1
    counts = np.maximum(has.sum(axis=1), 1)
    shares, means = has / counts[:, None], np.bincount(case, logs, size) / counts
    residual, freedom = logs - means[case], len(logs) - has.any(axis=1).sum()
    variance = (residual @ residual + _EFFECTS**2) / (freedom + 1)

    alike = (codes[first, None] == codes[first]).mean(axis=2)
    kernel = (_ADDITIVE * alike + (1 - _ADDITIVE) * np.eye(len(first))) * variance
    root = np.linalg.cholesky(kernel / max(1 - _ADDITIVE * alike.mean(), 0.1))
    told, axes = np.linalg.eigh(root.T @ (np.diag(has.sum(axis=0)) - has.T @ shares) @ root)
    told, axes = np.maximum(told, 0), root @ axes
    pull = np.bincount(configuration, residual) @ axes
    noises = variance * _DISAGREEMENTS
    misfit = (residual @ residual - (pull**2 / (told + noises[:, None])).sum(axis=1)) / noises
    misfit += np.log1p(told / noises[:, None]).sum(axis=1) + freedom * np.log(noises)
    weights = np.exp((misfit.min() - misfit) / 2)
    noise = np.exp(np.average(np.log(noises), weights=weights))

    apart = (shares - has.sum(axis=0) / has.sum()) @ axes
    values = np.where(has.any(axis=1), means - apart @ (pull / (told + noise)), np.nan)
    return values, noise / counts + apart**2 @ (noise / (told + noise))


def _most_shared(case: Codes, codes: Codes) -> Codes:
    """The rows of a few configurations. The cases take turns to name their most widely measured."""
    configuration = np.unique(row_ids(codes), return_inverse=True)[1]
    # Shuffled, or they would be a corner of the space.
    shuffled = np.random.default_rng(0).permutation(configuration.max() + 1)[configuration]
    order = np.lexsort([shuffled, -np.bincount(configuration)[configuration], case])
    turn = np.arange(len(order)) - np.searchsorted(case[order], case[order])
    named = configuration[order[np.argsort(turn, kind="stable")]]
    first = np.sort(np.unique(named, return_index=True)[1])
    return np.flatnonzero(np.isin(configuration, named[first[:_MOST_CONFIGURATIONS]]))
