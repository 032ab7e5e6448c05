"""Which options go together so closely in the measurements that their effects cannot be parted."""

from collections.abc import Sequence
from math import comb

import numpy as np
from scipy.special import betainc

from models.arrays import Codes, Floats
from models.levels import Levels

_MOST_ROWS, _MOST_LEVELS, _MOST_PARTNERS = 4000, 32, 12
# What the partners may leave unexplained. One row that parts them leaves about 1, and from there
# on the model's doubt covers the rest.
_LEFT_SHARE, _LEFT_ROWS = 0.15, 0.5
_BY_CHANCE = 0.05
_ROUNDING = 1e-6
_RANK = -1


class Aliasing:
    """Regresses one option's levels on those of the others, a level or a rank at a time."""

    def __init__(self, options: Sequence[Levels], measured: Codes) -> None:
        """`measured` has each configuration once."""
        codes = np.random.default_rng(0).permutation(measured)[:_MOST_ROWS]
        columns: dict[tuple[int, int], Floats] = {}
        for at, option in enumerate(options):
            if len(levels := np.unique(codes[:, at])) <= _MOST_LEVELS:
                columns |= {(at, level): 1.0 * (codes[:, at] == level) for level in levels}
            if option.numbers is not None:
                columns[at, _RANK] = codes[:, at] / len(option)
        self._rows, self._keys = len(codes), list(columns)
        self._owners = np.array([at for at, _ in columns])
        centred = np.array([each - each.mean() for each in columns.values()])
        self._products = centred @ centred.T

    def partners(self, option: int, compared: Codes) -> list[int]:
        """The options that tell which of the two `compared` levels a configuration has."""
        keys = self._keys
        own = [key for key in keys if key[0] == option and key[1] != _RANK]
        subject = (option, compared[0] if own else _RANK)
        if subject not in keys or (own and (option, compared[1]) not in keys):
            return []
        target, left = keys.index(subject), self._products.diagonal().copy()
        basis = np.zeros((0, len(keys)))

        def beyond(column: int) -> Floats:
            return np.asarray(self._products[column] - basis[:, column] @ basis)

        def take_out(column: int) -> None:
            nonlocal basis, left
            basis = np.vstack([basis, beyond(column) / np.sqrt(left[column])])
            left = left - basis[-1] ** 2

        for key in own:
            if key[1] not in compared:
                take_out(keys.index(key))
        whole, freedom, found = left[target], self._rows - 1 - len(basis), []
        for count in range(1, min(_MOST_PARTNERS + 1, freedom)):
            is_open = (self._owners != option) & (left > _ROUNDING)
            gains = is_open * beyond(target) ** 2 / np.maximum(left, _ROUNDING)
            if gains.max() < _ROUNDING:
                break
            take_out(int(gains.argmax()))
            found.append(int(self._owners[gains.argmax()]))
            share = max(left[target], 0) / whole
            # Enough columns fit a few rows by chance, and the model's doubt covers that.
            chance = comb(len(keys), count) * betainc((freedom - count) / 2, count / 2, share)
            if share < _LEFT_SHARE and left[target] < _LEFT_ROWS and chance < _BY_CHANCE:
                return list(dict.fromkeys(found))
        return []
