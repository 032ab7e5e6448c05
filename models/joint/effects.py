"""Which options matter and which interact: an analysis of variance of the predicted logarithms.

It is made over the space itself, so configurations that are excluded play no part, and it is
repeated on draws from the model to see what the measurements leave in doubt.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse

from models.levels import Codes, Floats, Levels

_MOST_PAIRED = 16
_NEGLIGIBLE = 1e-3  # in logarithms
# Many options and pairs are tested, so each must pass more than a 90% interval asks.
_SURE = 0.99
OPTION_COLUMNS = ["option", "share", "lowest", "highest", "ratio", "low", "high", "clear"]
PAIR_COLUMNS = ["first", "second", "share", "clear"]


class Effects:
    """`logs` has a row per configuration: the prediction, then draws around it."""

    def __init__(self, options: tuple[Levels, ...], codes: Codes, logs: Floats) -> None:
        self._options, self._codes = options, codes
        self._varied = [at for at, column in enumerate(codes.T) if len(np.unique(column)) > 1]
        logs = logs - logs.mean(axis=0)
        self._total = max(float(np.mean(logs[:, 0] ** 2)), _NEGLIGIBLE**2)
        blocks = [_cells(codes[:, at]).toarray() for at in self._varied]
        design = np.hstack([np.ones((len(codes), 1)), *blocks])
        weights = np.linalg.lstsq(design, logs, rcond=1e-9)[0]
        self._residual = logs - design @ weights
        ends = np.cumsum([1, *(block.shape[1] for block in blocks)])
        self._by_level = dict(zip(self._varied, np.split(weights, ends)[1:-1], strict=True))

    def options(self) -> pd.DataFrame:
        """A row per option, the most important first."""
        rows = []
        for at, effect in self._by_level.items():
            levels, level = np.unique(self._codes[:, at], return_inverse=True)
            lowest, highest = effect[:, 0].argmin(), effect[:, 0].argmax()
            gap = effect[highest] - effect[lowest]
            # The extremes of many levels lie apart by chance alone.
            chance = np.quantile(np.ptp(effect[:, 1:] - effect[:, :1], axis=0), _SURE)
            texts = self._options[at].texts
            rows.append(
                (
                    self._options[at].name,
                    np.var(effect[level, 0]) / self._total,
                    texts[levels[lowest]],
                    texts[levels[highest]],
                    *np.exp([gap[0], *np.quantile(gap[1:], [0.05, 0.95])]),
                    gap[0] > max(chance, _NEGLIGIBLE),
                )
            )
        return _by_share(rows, OPTION_COLUMNS)

    def levels(self) -> pd.DataFrame:
        """option, level, ratio: the metric at that level over its geometric mean in the space."""
        rows: list[tuple[object, str, float]] = []
        for at, effect in self._by_level.items():
            option = self._options[at]
            codes, counts = np.unique(self._codes[:, at], return_counts=True)
            ratios = np.exp(effect[:, 0] - np.average(effect[:, 0], weights=counts))
            rows += ((option.name, option.texts[c], r) for c, r in zip(codes, ratios, strict=True))
        return pd.DataFrame(rows, columns=["option", "level", "ratio"])

    def pairs(self) -> pd.DataFrame:
        """A row per pair of the options with the largest effects, the strongest first."""
        size = len(self._codes)
        largest = sorted(self._varied, key=lambda at: -np.ptp(self._by_level[at][:, 0]))
        doubt = self._residual[:, 1:] - self._residual[:, :1]
        rows = []
        for first, second in combinations(sorted(largest[:_MOST_PAIRED]), 2):
            cells = _cells(
                self._codes[:, first] * len(self._options[second]) + self._codes[:, second]
            )
            counts = cells.sum(axis=0)
            explained = float(((cells.T @ self._residual[:, 0]) ** 2 / counts).sum()) / size
            chance = np.quantile((1 / counts) @ (cells.T @ doubt) ** 2 / size, _SURE)
            # In a sample of the space, cell means also catch some of every other interaction.
            freedom = len(counts) + 1 - len(self._by_level[first]) - len(self._by_level[second])
            rest = max(float(np.mean(self._residual[:, 0] ** 2)) - explained, 0)
            caught = max(freedom, 0) * rest / max(size - len(counts), 1)
            rows.append(
                (
                    self._options[first].name,
                    self._options[second].name,
                    max(explained - caught, 0) / self._total,
                    explained > max(chance + 3 * caught, _NEGLIGIBLE**2),
                )
            )
        return _by_share(rows, PAIR_COLUMNS)


def _cells(keys: Codes) -> sparse.csr_array:
    """An indicator column for each different key, in order."""
    cell = np.unique(keys, return_inverse=True)[1]
    return sparse.csr_array((np.ones(len(cell)), (np.arange(len(cell)), cell)))


def _by_share(rows: Sequence[tuple[object, ...]], columns: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=columns).astype({"share": float, "clear": bool})
    return table.sort_values("share", ascending=False, kind="stable", ignore_index=True)
