"""Which changes a later one has taken back."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from models.arrays import Floats
from models.compare.estimates import WORSE, Standard
from models.history.fit import Sizes
from models.history.records import Shift

_MOST_OF_IT, _ALIKE, _FEW_OTHERS = 0.9, 0.05, 3


class _Account:
    """What is left of a change in each row."""

    def __init__(self, shift: Shift, sizes: Sizes) -> None:
        self.shift, self.is_told, rows = shift, sizes.weight > 0, shift.rows
        self.left, self.variance = np.zeros((2, len(sizes.size)))
        self.left[rows] = Sizes(sizes.size[rows], sizes.weight[rows]).shrunk()[0]
        self.variance[rows] = 1 / sizes.weight[rows]
        self.end = shift.until or shift.revision
        self.size = float(self.left[rows].mean())

    def is_gone(self, left: Floats, later: "_Account", standard: Standard) -> bool:
        """A row that was not measured around the later change is taken to follow the others."""
        rows, way = self.shift.rows[later.is_told[self.shift.rows]], np.sign(self.size)
        rest, error = way * left[rows], np.sqrt((self.variance + later.variance)[rows])
        if not len(rows):
            return False
        limit = standard.limit(way)
        unsure = float(np.linalg.norm(error)) / len(rows)
        slack, is_worse = min(3 * unsure, abs(self.size) / 2), standard.direction(way) == WORSE
        if is_worse and limit < rest.mean() < 4 * unsure:
            self.shift.is_rest_open = later.shift.is_rest_open = True
        # A gate must not lose sight of a single row that stays worse.
        is_kept = is_worse and (rest > limit + 4 * error).any()
        return bool(rest.mean() <= max(limit, slack) and not is_kept)

    def beyond_the_others(self, earlier: Sequence["_Account"]) -> Floats:
        """Its size, less what it gives to rows that never had these changes."""
        rows, way = self.shift.rows, np.sign(self.size)
        has_one = np.any([np.isin(rows, each.shift.rows) for each in earlier], axis=0)
        is_free = ~has_one & np.all([each.is_told[rows] for each in earlier], axis=0)
        if not earlier or _FEW_OTHERS * is_free.sum() < has_one.sum():
            return self.left.copy()
        return np.asarray(way * np.maximum(way * (self.left - self.left[rows[is_free]].mean()), 0))

    def mark_rest(self, standard: Standard) -> None:
        way, shift = np.sign(self.size), self.shift
        left = self.left[shift.rows]
        kept = left[way * left > standard.limit(way)]
        is_less = left.mean() / self.size < _MOST_OF_IT
        if is_less and len(kept) and shift.undone_at is None and shift.finding.ratio:
            shift.remains = float(np.exp(kept.mean())), len(kept)


def mark_undone(
    shifts: Sequence[Shift], standard: Standard, is_machines: Callable[[Shift], bool]
) -> None:
    """A change that `is_machines` neither undoes a commit's, nor is undone by one."""
    accounts = [_Account(each, each.sizes) for each in shifts if each.sizes]
    accounts.sort(key=lambda each: each.end)
    for each in accounts:
        each.shift.undone_at = each.shift.remains = None
        each.shift.is_rest_open = False
    for side in (False, True):
        _settle([each for each in accounts if is_machines(each.shift) == side], standard)


def _settle(accounts: list[_Account], standard: Standard) -> None:
    """They come oldest first. Those that mirror each other are paired before any others."""

    def opposed(later: _Account, among: list[_Account]) -> list[_Account]:
        return [
            each
            for each in among
            if each.end < later.end
            and each.shift.undone_at is None
            and each.size * later.size < 0
            and each.left[later.shift.rows].any()
        ]

    reverts = []
    for later in accounts:
        misfit = {
            each: float(np.sum((each.left + later.left) ** 2)) for each in opposed(later, accounts)
        }
        # Of those that it mirrors about equally well, it takes back the newest.
        most = min(misfit.values(), default=0) + np.sum(
            _ALIKE**2 * later.left**2 + 8 * later.variance
        )
        best = [each for each in misfit if misfit[each] <= most]
        for earlier in best[-1:]:
            is_mirror = misfit[earlier] < np.sum(later.left**2) / 4
            if is_mirror and earlier.is_gone(earlier.left + later.left, later, standard):
                earlier.shift.undone_at = later.end
                reverts.append(later)
    others = [each for each in accounts if each not in reverts and each.shift.undone_at is None]
    # A revert has cancelled what it mirrors, so what counts against it still counts elsewhere.
    for later, among in product(others, (others, reverts)):
        candidates = opposed(later, among)
        spare = later.beyond_the_others(candidates)
        for earlier in reversed(candidates):
            # Rows that fell behind the others stay behind if the whole machine gains.
            if later.shift.may_be_machine and not earlier.shift.may_be_machine:
                continue
            taken = np.minimum(abs(earlier.left), abs(spare)) * (earlier.left * spare < 0)
            earlier.left -= np.sign(earlier.left) * taken
            spare -= np.sign(spare) * taken
            if taken.any() and earlier.is_gone(earlier.left, later, standard):
                earlier.shift.undone_at = later.end
    for each in accounts:
        each.mark_rest(standard)
