"""Learns the model's settings: which options matter, how machines differ, and the noise."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from models.arrays import Codes, Floats
from models.joint.block import Block
from models.joint.calibration import Calibration
from models.joint.kernel import identities
from models.joint.overfit import Misses, Overfit, blind_misses
from models.joint.prior import Prior, Settings
from models.joint.sample import Sample
from models.progress import Progress, counting

_MOST_BLOCKS = 3
_MOST_STEPS = 60
_CHECKED_ROWS = 200
# A gain in log likelihood of less than this a row, over this many steps, ends a large fit.
_FLAT, _LATELY = 0.004, 5
# The last steps help only a machine with few rows, and are dear only with many options.
_MANY_ROWS, _MANY_OPTIONS = 100, 16
_MACHINES_IN_BLOCK = 4
_HANDFUL = 8


@dataclass(frozen=True)
class Learnt:
    sample: Sample
    settings: Settings
    machines: Codes
    """Those that the arrays of the settings refer to."""
    groups: list[Codes]
    """The rows that the settings were learnt from, by block."""
    prior: Prior
    raw: Floats

    @cached_property
    def overfit(self) -> Overfit:
        """How much the settings flatter the rows that they were learnt from."""
        return self._checked(self.groups[0])[1] if self.groups else Overfit()

    @cached_property
    def unseen(self) -> Calibration:
        """The misses of configurations that no machine has measured, from one row of each."""
        rows = self.groups[0]
        # The machine with the most rows comes first, so that few are spent on machines' levels.
        machine = self.sample.machine[rows]
        order = np.argsort(-np.bincount(machine)[machine], kind="stable")
        first = order[np.unique(identities(self.sample.places[rows[order]]), return_index=True)[1]]
        return Calibration(*self._checked(rows[np.sort(first)]), learnt_share=1.0)

    def _checked(self, every: Codes) -> tuple[Misses, Overfit]:
        """Of some rows of the first block."""
        rows, machine = every, self.sample.machine[every]
        if len(rows) > _CHECKED_ROWS:
            parts = np.split(rows, np.flatnonzero(np.diff(machine)) + 1)
            kept = _CHECKED_ROWS / len(rows)
            rows = np.concatenate([part[: math.ceil(kept * len(part))] for part in parts])
        block = Block(self.sample, rows, np.searchsorted(self.machines, self.sample.machine[rows]))
        white = block.white(self.settings)
        inverse, weights = white.T @ white, white.T @ (white @ block.value)
        derivatives = block.derivatives(self.prior, self.raw, self.settings)
        share = len(rows) / len(every) * len(self.groups[0]) / sum(map(len, self.groups))
        blind = blind_misses(inverse, weights, derivatives, self.prior.loadings, share)
        # A machine's only row says nothing but its level.
        told = np.bincount(block.machine)[block.machine] > 1
        plain = Misses.plain(inverse.diagonal(), weights)[told]
        return plain, Overfit.of(plain, blind[told])


def learn(sample: Sample, rng: np.random.Generator, progress: Progress) -> Learnt:
    """The most probable settings."""
    groups = _choose_blocks(sample, rng)
    chosen = np.unique(sample.machine[np.concatenate([np.zeros(0, dtype=np.intp), *groups])])
    blocks = [Block(sample, rows, np.searchsorted(chosen, sample.machine[rows])) for rows in groups]
    prior = Prior(sample.axes, max(len(chosen), 1), sample.variance)

    step = counting(progress, _MOST_STEPS)

    def cost(normal: Floats) -> tuple[float, Floats]:
        step()
        raw = prior.raw(normal)
        settings = prior.settings(raw)
        total, gradient = normal @ normal / 2, np.zeros(len(raw))
        for block in blocks:
            value, slope = block.log_likelihood(prior, raw, settings)
            total -= value
            gradient += slope
        return float(total), normal - prior.loadings.T @ gradient

    costs: list[float] = []
    fewest = min(map(len, sample.rows), default=0)
    is_large = len(blocks) > 1 and (fewest >= _MANY_ROWS or len(sample.axes) >= _MANY_OPTIONS)

    def stop_if_flat(intermediate_result: OptimizeResult) -> None:
        """Blocks are a sample of the rows, so their exact optimum is no better than one near it."""
        costs.append(intermediate_result.fun)
        gained = costs[-_LATELY - 1] - costs[-1] if len(costs) > _LATELY else np.inf
        if is_large and gained < _FLAT * sum(map(len, groups)):
            raise StopIteration

    start = np.zeros(prior.loadings.shape[1])
    if len(blocks) == 1 and len(chosen) > 1 and fewest >= _HANDFUL:
        # From alike machines, the nearest optimum often calls an unlike one's response noise.
        # From unlike ones, alike machines are still found to be alike.
        start[prior.differing] = 2
    best = minimize(
        cost,
        start,
        jac=True,
        callback=stop_if_flat,
        method="L-BFGS-B",
        bounds=[(-7, 7)] * len(start),
        options={"maxfun": _MOST_STEPS, "gtol": 0.05, "ftol": 1e-6, "maxcor": 20},
    )
    raw = prior.raw(best.x)
    return Learnt(sample, prior.settings(raw), chosen, groups, prior, raw)


def _choose_blocks(sample: Sample, rng: np.random.Generator) -> list[Codes]:
    """All rows as one block if they are few; else some blocks of a few machines each."""
    size = int(np.clip(12 * sum(min(axis.size - 1, 5) for axis in sample.axes), 160, 400))
    if len(sample.value) <= size * 1.25:
        return [np.arange(len(sample.value))] if len(sample.value) else []
    left = [sample.rows[machine] for machine in rng.permutation(len(sample.rows))]
    # Machines with a handful of rows say little about the options, so they come last.
    left.sort(key=lambda rows: len(rows) < _HANDFUL)
    blocks: list[Codes] = []
    while left and len(blocks) < _MOST_BLOCKS:
        counts = np.array([len(rows) for rows in left])
        enough = np.searchsorted(np.cumsum(counts), size) + 1
        members = min(max(int(enough), _MACHINES_IN_BLOCK), len(left))
        totals = np.minimum(counts[:members, None], np.arange(1, size + 1)).sum(axis=0)
        each = int(np.searchsorted(totals, size, side="right"))
        blocks.append(np.concatenate([rows[:each] for rows in left[:members]]))
        left = left[members:] + [rows[each:] for rows in left[:members] if len(rows) >= each + 8]
    return blocks
