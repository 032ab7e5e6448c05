"""What the other machines say of one machine, before its own rows are looked at."""

from dataclasses import dataclass

import numpy as np

from models.arrays import UNKNOWN, Floats
from models.joint.algebra import lower_product, squares, whitener
from models.joint.hedge import COUNT
from models.joint.kernel import Pairs, keys
from models.joint.lab import SharedResponse

_OWN_CHUNKS = 4
_TELLING_ROWS = 20


@dataclass(frozen=True)
class Conditioned:
    """What the other machines say of some configurations."""

    places: Floats
    shared: Floats  # the shared response
    mean: Floats  # of a machine like them
    explained: Floats  # features of the part of it that the basis carries
    doubt: Floats  # features of what the others leave unknown of that part
    kept: Floats  # how much of the rest they leave unknown, as a factor on its spread
    patterns: Floats  # the ways in which they differ from each other


class Others:
    """The lab without one machine's rows."""

    def __init__(self, lab: SharedResponse, machine: int) -> None:
        self.lab = lab
        chunks = [] if machine == UNKNOWN else lab.chunks[machine][:_OWN_CHUNKS]
        self.left_out = np.concatenate([np.zeros(0, dtype=np.intp), *chunks])
        precision, shift = lab.precision.copy(), lab.shift.copy()
        for rows in chunks:
            own_precision, own_shift = lab.term(machine, rows)
            precision -= own_precision
            shift -= own_shift
        self.white = whitener(precision)
        self.weights = self.white.T @ (self.white @ shift)

        others = np.arange(len(lab.slope)) != machine
        # A machine with few rows has hardly shown how it differs, so it counts as a part of one.
        sizes = np.array([len(rows) for rows in lab.sample.rows], dtype=float)[others]
        shares = np.clip((sizes - 1) / (_TELLING_ROWS - 1), 1e-6, 1)
        self.count = float(shares.sum())
        patterns = np.vstack([lab.slope, lab.departures])[:, others]
        mean = patterns @ (shares / shares.sum())
        self.slope = float(mean[0] if others.any() else lab.slope.sum() or 1)
        self.own_mean = mean[1:]
        self.patterns = (patterns - mean[:, None]) * np.sqrt(shares / max(self.count - 1, 1))
        if not lab.exact:
            local = lab.local.copy()
            local[:, self.left_out] = 0
            # By configuration, with a last column of zeros for those that nobody measured.
            size = len(lab.columns) + 1
            self.local = np.array([np.bincount(lab.column, values, size) for values in local])

    def view(self, places: Floats) -> Conditioned:
        lab = self.lab
        _, shared, main, interactions = lab.between(places, lab.basis)
        own = main + interactions
        explained = lower_product(shared, lab.basis_white)
        mean, kept = explained @ self.weights, np.ones(len(places))
        if not lab.exact:
            rest = np.maximum(lab.kernel.shared_variance - squares(explained), lab.tiny)
            precision, shift = self.local[:, [lab.columns.get(key, -1) for key in keys(places)]]
            mean += shift / (precision + 1 / rest)
            kept = 1 / np.sqrt(1 + rest * precision)
        patterns = mean[:, None] * self.patterns[0] + own @ self.patterns[1:]
        typical, doubt = (
            self.slope * mean + own @ self.own_mean,
            lower_product(explained, self.white),
        )
        return Conditioned(places, mean, typical, explained, doubt, kept, patterns)

    def parts(self, rows: Conditioned, columns: Conditioned) -> list[Floats]:
        """The covariance of a machine about the others' mean, one matrix for each cause."""
        pairs, shared, main, interactions = self.lab.between(rows.places, columns.places)
        shared = shared - rows.explained @ columns.explained.T
        shared *= rows.kept[:, None] * columns.kept
        shared += rows.doubt @ columns.doubt.T
        slope = rows.mean[:, None] * columns.mean
        patterns = rows.patterns @ columns.patterns.T
        hedges = self.lab.hedge.parts(pairs, rows.mean, columns.mean)
        return [shared, slope, patterns, main, interactions, *hedges]

    def variances(self, view: Conditioned) -> Floats:
        """The diagonals of `parts`."""
        kernel = self.lab.kernel
        rest = np.maximum(kernel.shared_variance - squares(view.explained), 0)
        ones = np.ones(len(rest))
        return np.array(
            [
                rest * view.kept**2 + squares(view.doubt),
                view.mean**2,
                squares(view.patterns),
                ones * kernel.own.main.sum(),
                ones * kernel.own.amplitude,
                *[ones] * COUNT,
            ]
        )

    def link(self, places: Floats, seen: Conditioned, weights: Floats) -> tuple[Floats, Floats]:
        """The mean of `view(places)`, and each of `parts(view, seen)` times the weights.

        With the weights applied first, most products are of a matrix and a vector.
        """
        lab, kernel = self.lab, self.lab.kernel
        kept, by_pattern = seen.kept * weights, seen.patterns.T @ weights
        on_basis = [self.weights, seen.explained.T @ kept, self.white.T @ (seen.doubt.T @ weights)]
        pairs = Pairs(kernel.axes, places, lab.basis)
        unlike = kernel.unlike(pairs)
        shared, carried, doubt = kernel.shared_times(
            pairs, unlike, lab.basis_white.T @ np.transpose(on_basis)
        ).T
        own_weights = np.column_stack([self.own_mean, self.patterns[1:] @ by_pattern])
        own, patterns = np.add(*kernel.own.times(pairs, unlike, own_weights)).T

        pairs = Pairs(kernel.axes, places, seen.places)
        unlike = kernel.unlike(pairs)
        if not lab.exact:
            rest = kernel.shared_times(pairs, unlike, kept) - carried
            known = np.flatnonzero([key in lab.columns for key in keys(places)])
            view = self.view(places[known])
            shared[known] = view.shared
            rest[known] *= view.kept
            doubt = doubt + rest
        mean = self.slope * shared + own
        return mean, np.array(
            [
                doubt,
                mean * (seen.mean @ weights),
                shared * (self.patterns[0] @ by_pattern) + patterns,
                *kernel.own.times(pairs, unlike, weights),
                *(part @ weights for part in self.lab.hedge.parts(pairs, mean, seen.mean)),
            ]
        )
