"""Finds the configurations that differ only in some options.

A context is a level for each of the other options. Nothing here depends on a machine.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from models.arrays import Codes
from models.levels import Levels

Keys = NDArray[np.uint64]
Allows = Callable[[Codes], NDArray[np.bool_]]
Chosen = dict[int, Codes]
"""Some levels of each of the options that are varied, by the option's position."""

_MOST_COUNTED = 64
# Every machine asks for the same matches. Those of a larger space would take much memory.
_MOST_REMEMBERED = 200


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
        self._remembered: dict[tuple[object, ...], Matches] = {}

    @property
    def is_whole(self) -> bool:
        return self._allows is None

    def among(self, kept: NDArray[np.bool_]) -> "Matcher":
        """The same for some rows of `space`."""
        return Matcher(self.options, self.space[kept], 0, self._allows)

    def has(self, codes: Codes) -> NDArray[np.bool_]:
        return self._allows(codes) if self._allows else np.isin(self.hasher(codes), self._keys)

    def matches(self, chosen: Chosen, most: int) -> Matches:
        """The contexts that hold these levels, at least two for each varied option.

        Where the space is sampled or thin, `most` of its contexts get the levels in every way.
        """
        if len(self.space) > _MOST_REMEMBERED:
            return self._matches(chosen, most)
        key = most, *((at, levels.tobytes()) for at, levels in chosen.items())
        if key not in self._remembered:
            self._remembered[key] = self._matches(chosen, most)
        return self._remembered[key]

    def _matches(self, chosen: Chosen, most: int) -> Matches:
        varied = list(chosen)
        is_listed = self.is_whole and all(self._is_dense[at] for at in varied)
        if is_listed:
            rows = np.flatnonzero(self._having(chosen))
            codes, context = self.space[rows], self._contexts(rows, varied)
        else:
            first = np.unique(self._contexts(slice(4 * most), varied), return_index=True)[1]
            bases, cells = np.sort(first)[:most], np.array(list(product(*chosen.values())))
            context = np.repeat(np.arange(len(bases)), len(cells))
            codes = self.space[bases[context]]
            codes[:, varied] = np.tile(cells, (len(bases), 1))
            allowed = self._allows(codes) if self._allows else np.ones(len(codes), dtype=bool)
            # Options that a rule ties together can only be compared outside the space.
            if np.bincount(context, allowed).max() >= 2 ** len(chosen):
                codes, context = codes[allowed], context[allowed]
        order = np.lexsort([*codes.T[varied[::-1]], context])
        order = order[np.bincount(context)[context[order]] >= 2 ** len(chosen)]
        return Matches(codes[order], np.unique(context[order], return_inverse=True)[1], is_listed)

    def occur(self, chosen: Chosen) -> bool:
        """Whether the space has each combination of these levels."""
        cells = np.unique(self.hasher(self.space[self._having(chosen)], list(chosen)))
        return bool(len(cells) == np.prod([len(levels) for levels in chosen.values()]))

    @cached_property
    def _is_dense(self) -> list[bool]:
        """For each option, whether the space holds most of the pairs that its levels could form.

        A rule forbids whole pairs of levels, or leaves the rarer level its partners. A sample of
        some larger space has pairs only by chance, and those few must not speak for the rest.
        """
        dense = []
        for at, column in enumerate(self.space.T):
            context, sizes = self._contexts(slice(None), [at]), np.bincount(column)
            is_paired = np.bincount(context)[context] > 1
            common = np.argsort(-sizes, kind="stable")[:_MOST_COUNTED]
            has = sparse.csc_array((np.ones(len(column)), (context, column)))[:, common]
            pairs = np.triu((has.T @ has).toarray(), 1)
            lacking = (np.minimum.outer(sizes[common], sizes[common]) - pairs)[pairs > 0].sum()
            rarer = column != common[0]
            dense.append(
                pairs.sum() >= lacking + np.sqrt(lacking)
                and is_paired[rarer].sum() > rarer.sum() / 3
                and np.bincount(column, is_paired)[self.levels[at]].all()
            )
        return list(map(bool, dense))

    def _contexts(self, rows: Codes | slice, varied: list[int]) -> Codes:
        keys = self._keys[rows] - self.hasher(self.space[rows], varied)
        return np.unique(keys, return_inverse=True)[1]

    def _having(self, chosen: Chosen) -> NDArray[np.bool_]:
        having = np.ones(len(self.space), dtype=bool)
        for option, levels in chosen.items():
            if len(levels) < len(self.levels[option]):
                having &= np.isin(self.space[:, option], levels)
        return having
