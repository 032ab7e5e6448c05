"""Seeded draws of training and test rows. They depend on no method, so methods can share them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from models.arrays import UNKNOWN, Codes
from models.designs import sobol_ranks
from models.evaluation.pairs import Panel


@dataclass(frozen=True)
class Split:
    """Rows of the measurements. No configuration in `test` is in `sample` or `picks`."""

    sample: Codes  # on the source, in order
    picks: Codes  # on the target; none if it is the source
    test: Codes  # on the target


class Draw:
    """One random order of all configurations. A sample is the first that its machine has."""

    def __init__(self, panel: Panel, seed: int, number: int) -> None:
        random = np.random.default_rng([seed, number])
        self.panel = panel
        self.seed = int(random.integers(2**31))
        self._turn = random.permutation(panel.size)[panel.configuration]

    def shuffled(self, rows: Codes) -> Codes:
        return rows[np.argsort(self._turn[rows])]

    def sample(self, machine: int, size: int | None) -> Codes:
        return np.sort(self.shuffled(self.panel.rows(machine))[:size])

    def holdout(self, sample: Codes, target: int, picks: int | None) -> Iterator[Split]:
        """Test on all that the target has beyond the training configurations."""
        inside, outside = self._on_target(sample, target)
        if self.panel.data.machine[sample[0]] == target:
            split = Split(sample, sample[:0], outside)
        else:
            count = len(inside) if picks is None else min(picks, len(sample))
            # Where the target lacks too much of the sample, others of its configurations fill in.
            extra = max(count - len(inside), 0)
            split = Split(sample, np.append(inside[:count], outside[:extra]), outside[extra:])
        if len(split.test):
            yield split

    def leave_one_out(
        self, sample: Codes, target: int, picks: int | None, most: int
    ) -> Iterator[Split]:
        """Test on each training configuration that the target has, removed from both machines."""
        inside, outside = self._on_target(sample, target)
        same = self.panel.data.machine[sample[0]] == target
        chosen = sample[:0] if same else np.append(inside, outside)[:picks]
        configuration = self.panel.configuration
        for held in self.shuffled(np.union1d(inside, chosen))[:most]:
            rest = sample[configuration[sample] != configuration[held]]
            if len(rest):
                yield Split(rest, chosen[chosen != held], np.array([held]))

    def _on_target(self, sample: Codes, target: int) -> tuple[Codes, Codes]:
        """The target's rows in the sample, in the order of picking, and its other rows."""
        by_value = sample[np.argsort(self.panel.data.mean[sample], kind="stable")]
        inside = self.panel.on(target, by_value[_sobol_order(len(sample), self.seed)])
        inside = inside[inside != UNKNOWN]
        rows = self.panel.rows(target)
        return inside, self.shuffled(np.delete(rows, inside - rows[0]))


@lru_cache(maxsize=64)
def _sobol_order(size: int, seed: int) -> Codes:
    return np.array(sobol_ranks(size, size, seed))
