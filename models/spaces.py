"""A space as numbered levels that can be sampled and stepped through, listed or not."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from models.arrays import Codes, Flags, Floats, Keys, stacked
from models.levels import Levels, distinct
from models.limits import Limit

# An option's name and levels in; its numbered levels, and which may be chosen, out.
_Numbering = Callable[[str, Sequence[object]], tuple[Levels, Flags]]

MOST_LISTED = 100_000
# Below this share of valid combinations, guessing and checking costs more than asking the space.
_DENSE = 0.05
_MOST_STEPS = 24
_FEWEST_WALKERS = 5
_WALK = 20
_MOST_MOVES = 200


class SearchSpace(Protocol):
    """The valid configurations. Each is a tuple of text, in the order of `options`."""

    @property
    def options(self) -> Mapping[str, Sequence[str]]: ...

    @property
    def size(self) -> int: ...

    def __contains__(self, configuration: tuple[str, ...], /) -> bool: ...

    def __iter__(self) -> Iterator[tuple[str, ...]]: ...

    def sample(self, count: int, seed: int) -> list[tuple[str, ...]]: ...


class Lattice:
    """A configuration is a row of codes, which are positions in each option's `Levels`.

    The levels include those that only `table` has, so that its rows can be learnt from.
    """

    def __init__(self, options: Sequence[Levels], choices: Sequence[Codes]) -> None:
        self.options = tuple(options)
        self.names = [option.name for option in options]
        self.choices = list(choices)  # for each option, the sorted codes that may be chosen
        self._salts = np.random.default_rng(0).integers(2**64, size=len(options), dtype=np.uint64)

    def listed(self, most: int = MOST_LISTED) -> Codes | None:
        """Every configuration, unless there are more than `most` and they are not at hand."""
        raise NotImplementedError

    def sample(self, count: int, rng: np.random.Generator) -> Codes:
        """About `count` different configurations, in random order."""
        raise NotImplementedError

    def valid(self, codes: Codes) -> Flags:
        raise NotImplementedError

    def frame(self, codes: Codes) -> pd.DataFrame:
        """These configurations as the space spells them."""
        raise NotImplementedError

    def may_choose(self, codes: Codes) -> Flags:
        """Which rows have only levels that may be chosen, whether or not they go together."""
        allowed = np.ones(len(codes), dtype=bool)
        for option, choices, column in zip(self.options, self.choices, codes.T, strict=True):
            if len(choices) < len(option):
                allowed &= np.isin(column, choices)
        return allowed

    def keys(self, codes: Codes) -> Keys:
        """A 64-bit hash of each row."""
        return np.asarray(codes.astype(np.uint64) @ self._salts)

    def unique(self, codes: Codes) -> Codes:
        return codes[np.sort(np.unique(self.keys(codes), return_index=True)[1])]

    def besides(self, codes: Codes, others: Codes) -> Codes:
        return codes[~np.isin(self.keys(codes), self.keys(others))]

    def encode(self, frame: pd.DataFrame) -> Codes:
        return stacked([option.encode(frame[option.name]) for option in self.options], len(frame))

    def neighbours(self, rows: Codes, rng: np.random.Generator) -> Codes:
        """The valid configurations that differ from one of `rows` in one option.

        Where a rule forbids such a step, a second option moves with it.
        """
        blocks = [rows[:0]]
        for column, choices in enumerate(self.choices):
            steps = _steps(choices, rows[:, column], rng)
            block = np.repeat(rows, steps.shape[1], axis=0)
            moved = block[:, column] != steps.ravel()
            block[:, column] = steps.ravel()
            blocks.append(block[moved])
        found = np.concatenate(blocks)
        valid = self.valid(found)
        mended = self.mutated(np.repeat(found[~valid], 3, axis=0), rng)
        return self.unique(np.concatenate([found[valid], mended[self.valid(mended)]]))

    def mutated(self, rows: Codes, rng: np.random.Generator) -> Codes:
        """Each row with one option drawn afresh. The result may be invalid."""
        free = [column for column, choices in enumerate(self.choices) if len(choices) > 1]
        if not free or not len(rows):
            return rows
        changed = np.arange(len(self.choices)) == rng.choice(free, len(rows))[:, None]
        return np.where(changed, self.guesses(len(rows), rng), rows)

    def guesses(self, count: int, rng: np.random.Generator) -> Codes:
        """Random levels, which may be invalid together."""
        return stacked([each[rng.integers(len(each), size=count)] for each in self.choices], count)


def lattice_of(
    space: SearchSpace | pd.DataFrame,
    table: pd.DataFrame | None = None,
    limits: Sequence[Limit] = (),
) -> Lattice:
    """The part of `space` that meets these limits on options."""
    names = list(space.columns if isinstance(space, pd.DataFrame) else space.options)
    seen = {name: [] if table is None else distinct(table[name])[1] for name in names}

    def numbered(name: str, values: Sequence[object]) -> tuple[Levels, Flags]:
        option = Levels(name, [*values, *seen[name]])
        allowed = np.ones(len(option), dtype=bool)
        for limit in limits:
            if limit.name == name:
                allowed &= limit.allows(pd.Series(option.texts, dtype=object))
        return option, allowed

    if isinstance(space, pd.DataFrame):
        return _Listed(space, numbered)
    return _Unlisted(space, numbered)


class _Listed(Lattice):
    def __init__(self, space: pd.DataFrame, numbered: _Numbering) -> None:
        options, columns = [], []
        kept = np.ones(len(space), dtype=bool)
        for name in space.columns:
            positions, values = distinct(space[name])
            option, allowed = numbered(name, values)
            options.append(option)
            columns.append(np.array([option.code(v) for v in values], dtype=np.intp)[positions])
            if not allowed.all():
                kept &= allowed[columns[-1]]
        super().__init__(options, [np.flatnonzero(np.bincount(each[kept])) for each in columns])
        codes = stacked(columns, len(space))
        rows = np.flatnonzero(kept)
        self._space = space
        self._keys, first = np.unique(self.keys(codes[rows]), return_index=True)
        self._rows = rows[first]
        self._codes = codes[np.sort(self._rows)]

    def listed(self, most: int = MOST_LISTED) -> Codes:
        return self._codes

    def sample(self, count: int, rng: np.random.Generator) -> Codes:
        size = len(self._codes)
        return self._codes[rng.choice(size, min(count, size), replace=False)]

    def valid(self, codes: Codes) -> Flags:
        if not len(self._keys):
            return np.zeros(len(codes), dtype=bool)
        keys = self.keys(codes)
        return np.asarray(self._keys.take(np.searchsorted(self._keys, keys), mode="clip") == keys)

    def frame(self, codes: Codes) -> pd.DataFrame:
        return self._space.iloc[self._rows[np.searchsorted(self._keys, self.keys(codes))]]


class _Unlisted(Lattice):
    def __init__(self, space: SearchSpace, numbered: _Numbering) -> None:
        options, choices = [], []
        for name, levels in space.options.items():
            option, allowed = numbered(name, levels)
            codes = np.array(sorted(map(option.code, levels)), dtype=np.intp)
            options.append(option)
            choices.append(codes[allowed[codes]])
        super().__init__(options, choices)
        self._space = space
        self._texts = [np.array(option.texts, dtype=object) for option in options]
        self._combinations = math.prod(map(len, choices))
        whole = math.prod(map(len, space.options.values()))
        self._unruled = space.size == whole
        self._density = space.size / max(whole, 1)

    def listed(self, most: int = MOST_LISTED) -> Codes | None:
        return self._everything if min(self._combinations, self._space.size) <= most else None

    def sample(self, count: int, rng: np.random.Generator) -> Codes:
        every = self.listed(2 * count if self._density >= _DENSE else MOST_LISTED // 4)
        if every is not None:
            return every[rng.choice(len(every), min(count, len(every)), replace=False)]
        found = self.guesses(int(count / max(self._density, _DENSE)), rng)
        found = found[self.valid(found)]
        if self._space.size <= MOST_LISTED and self._density < _DENSE:
            found = self._walked(found, count, rng)
        if len(found) < 0.6 * count:
            drawn = self._encoded(self._space.sample(count, int(rng.integers(2**31))))
            for column, choices in enumerate(self.choices):
                if len(choices) == 1:
                    drawn[:, column] = choices[0]
            found = np.concatenate([found, drawn[self.valid(drawn)]])
        return self.unique(found)[:count]

    def valid(self, codes: Codes) -> Flags:
        valid = self.may_choose(codes)
        if not self._unruled:
            rows = zip(*self._spelled(codes[valid]), strict=True)
            valid[valid] = [row in self._space for row in rows]
        return valid

    def frame(self, codes: Codes) -> pd.DataFrame:
        columns = dict(zip(self.names, self._spelled(codes), strict=True))
        return pd.DataFrame(columns, index=pd.RangeIndex(len(codes)), dtype=object)

    def _walked(self, found: Codes, count: int, rng: np.random.Generator) -> Codes:
        """More configurations, by random steps. A space this small would list itself to sample."""
        if len(found) < _FEWEST_WALKERS or len(found) >= count:
            return found
        walkers = found[rng.integers(len(found), size=count)]
        for _ in range(_WALK):
            moved = self.mutated(walkers, rng)
            walkers = np.where(self.valid(moved)[:, None], moved, walkers)
        return self.unique(np.concatenate([found, walkers]))

    @cached_property
    def _everything(self) -> Codes:
        if self._combinations > 2 * self._space.size:
            codes = self._encoded(list(self._space))
            return codes[self.may_choose(codes)]
        ranks, columns = np.arange(self._combinations), []
        for choices in reversed(self.choices):
            ranks, positions = np.divmod(ranks, max(len(choices), 1))
            columns.append(choices[positions])
        codes = stacked(columns[::-1], self._combinations)
        return codes[self.valid(codes)]

    def _spelled(self, codes: Codes) -> list[NDArray[Any]]:
        return [texts[column] for texts, column in zip(self._texts, codes.T, strict=True)]

    def _encoded(self, configurations: list[tuple[str, ...]]) -> Codes:
        return self.encode(pd.DataFrame(configurations, columns=self.names, dtype=object))


def _steps(choices: Codes, current: Codes, rng: np.random.Generator) -> Codes:
    """(rows, steps) levels to try. Of a long range, those at doubling distances and a few more."""
    if len(choices) <= _MOST_STEPS:
        return np.tile(choices, (len(current), 1))
    jumps = 2 ** np.arange(len(choices).bit_length())
    near = np.searchsorted(choices, current)[:, None] + np.concatenate([jumps, -jumps])
    anywhere = rng.integers(len(choices), size=(len(current), _MOST_STEPS // 2))
    return choices.take(np.hstack([near, anywhere]), mode="clip")


def climb(
    lattice: Lattice,
    score: Callable[[Codes], Floats],
    starts: Codes,
    rng: np.random.Generator,
    climbers: int,
    moves: int = _MOST_MOVES,
) -> tuple[Codes, Floats]:
    """Every configuration met on the way down from the best `starts`, with its score.

    Each climber takes the best step from where it is. They end when the best few configurations
    met have all had their neighbours scored.
    """
    codes, values = starts, score(starts)
    keys = lattice.keys(codes)
    expanded = np.zeros(len(codes), dtype=bool)
    heads = np.argsort(values, kind="stable")[:climbers]
    for _ in range(moves):
        if not len(heads):
            break
        expanded[heads] = True
        found = lattice.neighbours(codes[heads], rng)
        found = found[~np.isin(lattice.keys(found), keys)]
        found_values = score(found)
        following = []
        for head in heads:
            own = ((found != codes[head]).sum(axis=1) <= 2) & (found_values < values[head])
            if own.any():
                following.append(len(codes) + np.where(own, found_values, np.inf).argmin())
        codes, values = np.concatenate([codes, found]), np.concatenate([values, found_values])
        keys = np.concatenate([keys, lattice.keys(found)])
        expanded = np.concatenate([expanded, np.zeros(len(found), dtype=bool)])
        heads = np.unique(following or np.argsort(values, kind="stable")[:climbers])
        heads = heads[~expanded[heads]]
    return codes, values
