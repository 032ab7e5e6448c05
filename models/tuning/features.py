"""Configurations as points, so that the squared distance says how unlike two of them are.

An option can differ in several ways, and each way is a group of columns with a weight to learn:
another level, a distant level, or a power of two against another number.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from models.arrays import Codes, Floats
from models.levels import Levels
from models.spaces import Lattice

Points = NDArray[np.float32]
_Embedding = Callable[[Codes], Floats]

_MOST_STEPS = 32
# The weight of each way to differ, before any data. A method or an algorithm tends to change what
# every other option does, so a named level weighs most.
_SWITCH = 1.4
_NAMED_LEVEL = 6.0
_DISTANT_NUMBER = 2.6
_OTHER_NUMBER = 0.6
_POWER_OF_TWO = 1.0


class FeatureMap:
    def __init__(self, lattice: Lattice) -> None:
        self.free = [column for column, each in enumerate(lattice.choices) if len(each) > 1]
        self._ways = [
            (column, embed, weight)
            for column in self.free
            for embed, weight in _ways(lattice.options[column])
        ]
        widths = [embed(np.zeros(1, dtype=np.intp)).shape[1] for _, embed, _ in self._ways]
        self.way = np.repeat(np.arange(len(widths)), widths)  # of each column of a point
        self.column = np.array([column for column, _, _ in self._ways])[self.way]
        weights = np.array([weight for _, _, weight in self._ways])
        self.log_weights: Floats = np.log(weights / len(self.free))  # before any data
        # Limits are mostly on sizes, which grow with a number whether or not it is a power of two.
        self.limit_weights: Floats = self.log_weights - 4 * (weights == _POWER_OF_TWO)
        self._tables = {
            column: self._embedded(column, np.arange(len(lattice.options[column])))
            for column in self.free
            if len(lattice.options[column]) <= 256
        }

    def __call__(self, codes: Codes) -> Points:
        return np.hstack([self.of_levels(column, codes[:, column]) for column in self.free])

    def of_levels(self, column: int, levels: Codes) -> Points:
        if column in self._tables:
            return self._tables[column].take(levels, axis=0)
        return self._embedded(column, levels)

    def _embedded(self, column: int, levels: Codes) -> Points:
        parts = [embed(levels) for own, embed, _ in self._ways if own == column]
        return np.hstack(parts).astype(np.float32)


def squared_distances(first: Points, second: Points) -> Points:
    distances = first @ (-2 * second.T)
    distances += np.einsum("ij,ij->i", first, first)[:, None]
    distances += np.einsum("ij,ij->i", second, second)
    return np.asarray(np.maximum(distances, 0, out=distances))


def _ways(option: Levels) -> list[tuple[_Embedding, float]]:
    """Each way, with its weight before any data. No two levels are over 1 apart in one way."""
    size, numbers = len(option), option.numbers

    def other_level(levels: Codes) -> Floats:
        return np.asarray((levels[:, None] == np.arange(size)) * np.sqrt(0.5))

    if size == 2:
        return [(lambda levels: levels[:, None].astype(float), _SWITCH)]
    if numbers is None:
        return [(other_level, _NAMED_LEVEL)]

    steps = min(size - 1, _MOST_STEPS)
    position = np.linspace(0, 1, size)
    if steps < size - 1 and numbers[0] >= 0:
        # In a long range, 1 and 10 differ more than 991 and 1000.
        logs = np.log(numbers + (numbers[numbers > 0][0] if numbers[0] == 0 else 0))
        position = (position + (logs - logs[0]) / (logs[-1] - logs[0])) / 2
    knots = position if steps == size - 1 else np.linspace(0, 1, steps + 1)
    gaps = np.diff(knots)

    def distant_level(levels: Codes) -> Floats:
        return np.asarray(np.clip((position[levels, None] - knots[:-1]) / gaps, 0, 1) * gaps**0.5)

    ways: list[tuple[_Embedding, float]] = [(distant_level, _DISTANT_NUMBER)]
    if steps == size - 1:
        ways.append((other_level, _OTHER_NUMBER))
    # Sizes that are powers of two fit caches, pages and warps, and often behave alike.
    powers = (np.frexp(numbers)[0] == 0.5) | (numbers == 0)
    if (numbers % 1 == 0).all() and (powers & (numbers > 4)).sum() >= 2 and (~powers).sum() >= 2:
        ways.append((lambda levels: powers[levels, None].astype(float), _POWER_OF_TWO))
    return ways
