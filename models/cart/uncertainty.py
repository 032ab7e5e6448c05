"""How far off a tree and a line will be, from the errors that each makes on held-out points.

Only a few configurations are measured on the target, too few to show the tree's rare large errors.
So the tree is cross-validated on the source, the line on the shared configurations, and the two
sets of errors are combined as if they were independent.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from models.arrays import Floats

COVERAGE = 0.9
_MOST_TREE_ERRORS = 2000
_GRID = (np.arange(40) + 0.5) / 40


@dataclass(frozen=True)
class Errors:
    """Logarithms of measured over predicted."""

    tree: Floats
    line: Floats  # a single zero on the source itself

    def mean_relative(self) -> float:
        return float(np.abs(np.expm1(-np.add.outer(_thinned(self.tree), self.line))).mean())

    def half_width(self) -> float:
        """The size that 90% of the combined errors stay under, widened for a small sample."""
        scale = np.sqrt(np.mean(self.line**2))
        line = scale * stdtrit(max(len(self.line) - 1, 1), _GRID)
        combined = np.abs(np.add.outer(_thinned(self.tree), line))
        return float(np.quantile(combined, min(COVERAGE * (1 + 1 / len(self.tree)), 0.99)))


def extrapolation(shared: Floats, source: Floats) -> Floats:
    """How much more the line's standard error is at `source` than at the furthest shared point.

    The unit is the scatter around the line. Cross-validation cannot see this part of the error.
    """
    offsets = shared - shared.mean()
    spread = max(float(offsets @ offsets), (1e-3 * float(shared.mean())) ** 2)
    beyond = (source - shared.mean()) ** 2 - np.max(offsets**2)
    return np.asarray(np.sqrt(np.maximum(beyond, 0) / spread))


def _thinned(errors: Floats) -> Floats:
    return errors[:: -(-len(errors) // _MOST_TREE_ERRORS)]
