"""Which changes a later one has taken back."""

from collections.abc import Sequence

import numpy as np

from models.arrays import Floats
from models.compare.estimates import UNCLEAR, WORSE, Standard
from models.history.fit import Sizes
from models.history.records import Shift


class _Account:
    """What is left of a change in each row."""

    def __init__(self, shift: Shift, sizes: Sizes) -> None:
        self.shift, self.is_told, rows = shift, sizes.weight > 0, shift.rows
        self.left, self.variance = np.zeros((2, len(sizes.size)))
        self.left[rows] = Sizes(sizes.size[rows], sizes.weight[rows]).shrunk()[0]
        self.variance[rows] = 1 / sizes.weight[rows]
        self.size = float(self.left[rows].mean())

    def is_gone(self, left: Floats, later: "_Account", standard: Standard) -> bool:
        """A row that was not measured around the later change is taken to follow the others."""
        rows, way = self.shift.rows[later.is_told[self.shift.rows]], np.sign(self.size)
        rest, error = way * left[rows], np.sqrt((self.variance + later.variance)[rows])
        if not len(rows):
            return False
        limit = standard.limit(way)
        slack = min(3 * float(np.linalg.norm(error)) / len(rows), abs(self.size) / 2)
        # A gate must not lose sight of a single row that stays worse.
        is_kept = self.shift.finding.verdict == WORSE and (rest > limit + 4 * error).any()
        return bool(rest.mean() <= max(limit, slack) and not is_kept)


def mark_undone(changes: Sequence[tuple[Shift, Sizes]], standard: Standard) -> None:
    """The changes come oldest first. Those that mirror each other are paired before any others."""
    accounts = [_Account(*each) for each in changes if each[0].finding.verdict != UNCLEAR]

    def opposed(later: _Account) -> list[_Account]:
        return [
            each
            for each in accounts
            if each.shift.revision < later.shift.revision
            and each.shift.undone_at is None
            and each.size * later.size < 0
            and each.left[later.shift.rows].any()
        ]

    reverts = []
    for later in accounts:
        misfit = {each: float(np.sum((each.left + later.left) ** 2)) for each in opposed(later)}
        for earlier in sorted(misfit, key=misfit.__getitem__)[:1]:
            is_mirror = misfit[earlier] < np.sum(later.left**2) / 4
            if is_mirror and earlier.is_gone(earlier.left + later.left, later, standard):
                earlier.shift.undone_at = later.shift.revision
                reverts.append(later)
    accounts = [each for each in accounts if each not in reverts and each.shift.undone_at is None]
    for later in accounts:
        spare = later.left.copy()
        for earlier in reversed(opposed(later)):
            # Rows that fell behind the others stay behind if the whole machine gains.
            if later.shift.may_be_machine and not earlier.shift.may_be_machine:
                continue
            taken = np.minimum(abs(earlier.left), abs(spare)) * (earlier.left * spare < 0)
            earlier.left -= np.sign(earlier.left) * taken
            spare -= np.sign(spare) * taken
            if taken.any() and earlier.is_gone(earlier.left, later, standard):
                earlier.shift.undone_at = later.shift.revision
