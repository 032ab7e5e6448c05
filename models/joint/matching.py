"""Finds the configurations that differ only in some options.

A context is a level for each of the other options. Nothing here depends on a machine.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from models.arrays import Codes
from models.levels import Levels

Keys = NDArray[np.uint64]
Allows = Callable[[Codes], NDArray[np.bool_]]
Chosen = dict[int, Codes]
"""Some levels of each of the options that are varied, by the option's position."""

_ENOUGH_CONTEXTS = 8
_ENOUGH_SHARE = 0.2


class Hasher:
    """A configuration's key is a sum over its levels, so a level is cheap to take out again."""

    def __init__(self, options: Sequence[Levels]) -> None:
        sizes = np.array([len(option) for option in options], dtype=np.intp)
        self._starts = np.cumsum(sizes) - sizes
        self._lots = np.random.default_rng(0).integers(2**64, size=sizes.sum(), dtype=np.uint64)

    def __call__(self, codes: Codes, options: list[int] | slice = slice(None)) -> Keys:
        keys: Keys = self._lots[self._starts[options] + codes[..., options]].sum(axis=-1)
        return keys


@dataclass(frozen=True)
class Matches:
    """Configurations, grouped by context. The contexts are numbered in a random order."""

    codes: Codes
    context: Codes
    is_whole: bool
    """Whether these are all such configurations of the space, and not a sample."""


class Matcher:
    def __init__(
        self, options: Sequence[Levels], space: Codes, seed: int, allows: Allows | None = None
    ) -> None:
        """With `allows`, `space` is a sample, and that function says what else is in the space."""
        self.options, self.hasher, self._allows = options, Hasher(options), allows
        keys, first = np.unique(self.hasher(space), return_index=True)
        order = np.random.default_rng(seed).permutation(len(keys))
        self.space, self._keys = space[first[order]], keys[order]
        self.levels = [np.flatnonzero(np.bincount(column)) for column in self.space.T]

    @property
    def is_whole(self) -> bool:
        return self._allows is None

    def among(self, kept: NDArray[np.bool_]) -> "Matcher":
        """The same for some rows of `space`."""
        return Matcher(self.options, self.space[kept], 0, self._allows)

    def has(self, codes: Codes) -> NDArray[np.bool_]:
        return self._allows(codes) if self._allows else np.isin(self.hasher(codes), self._keys)

    def listed(self, chosen: Chosen) -> Matches | None:
        """The contexts that the space holds at least twice for each varied option.

        None if there are hardly any, as in imported data that is a thin sample of some space.
        """
        if not self.is_whole:
            return None
        rows = np.flatnonzero(self._having(chosen))
        varied = list(chosen)
        keys = self._keys[rows] - self.hasher(self.space[rows], varied)
        _, context, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        is_full = sizes >= 2 ** len(chosen)
        cells = np.unique(self.hasher(self.space[rows], varied), return_counts=True)[1]
        if not is_full.any() or is_full.sum() < min(_ENOUGH_CONTEXTS, _ENOUGH_SHARE * cells.min()):
            return None
        kept = is_full[context]
        return _block(self.space[rows[kept]], context[kept], varied, is_whole=True)

    def supposed(self, chosen: Chosen, most: int) -> Matches:
        """Up to `most` rows of the space, each with the varied options set in every way."""
        varied = list(chosen)
        cells = np.array(list(product(*chosen.values())))
        bases = self.space[:most]
        codes = np.repeat(bases, len(cells), axis=0)
        codes[:, varied] = np.tile(cells, (len(bases), 1))
        context = np.repeat(np.arange(len(bases)), len(cells))
        kept = self._allows(codes) if self._allows else np.ones(len(codes), dtype=bool)
        kept &= np.bincount(context, kept)[context] >= 2 ** len(chosen)
        return _block(codes[kept], context[kept], varied, is_whole=False)

    def occur(self, chosen: Chosen) -> bool:
        """Whether the space has each combination of these levels."""
        cells = np.unique(self.hasher(self.space[self._having(chosen)], list(chosen)))
        return bool(len(cells) == np.prod([len(levels) for levels in chosen.values()]))

    def _having(self, chosen: Chosen) -> NDArray[np.bool_]:
        having = np.ones(len(self.space), dtype=bool)
        for option, levels in chosen.items():
            if len(levels) < len(self.levels[option]):
                having &= np.isin(self.space[:, option], levels)
        return having


def _block(codes: Codes, context: Codes, varied: list[int], is_whole: bool) -> Matches:
    order = np.lexsort([*codes.T[varied[::-1]], context])
    return Matches(codes[order], np.unique(context[order], return_inverse=True)[1], is_whole)
