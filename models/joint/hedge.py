"""Ways for a machine to differ that are allowed for even though the data has not shown them.

The learnt kernel explains a handful of rows on a new machine too well: it takes the first options
that fit, and calls the rest irrelevant. These covariances are not fitted to those rows.
"""

import numpy as np

from models.arrays import Floats
from models.joint.kernel import Kernel, Pairs

COUNT = 3
_EVEN_SHARE = 0.1
# How fast a correlation falls: over an option's whole range, or with every option changed.
_DECAY = 3.0


class Hedge:
    def __init__(self, kernel: Kernel, spread: float) -> None:
        """`spread` is the standard deviation of the logarithm within a machine."""
        self._spread = spread
        places = np.linspace(0, [axis.size - 1 for axis in kernel.axes], 8).round()
        pairs = Pairs(kernel.axes, places, places)
        options = len(kernel.axes)
        unlike = np.bincount(pairs.option, kernel.unlike(pairs), options) / np.maximum(
            np.bincount(pairs.option, minlength=options), 1
        )
        shared = kernel.shared
        effect = shared.main * unlike - shared.amplitude * np.expm1(-shared.sensitivity * unlike)
        # Options that matter are likelier to matter differently, but none is ruled out.
        weights = np.sqrt(effect + 1e-30)
        self._weights = (1 - _EVEN_SHARE) * weights / weights.sum() + _EVEN_SHARE / max(options, 1)

    def parts(self, pairs: Pairs, rows: Floats, columns: Floats) -> list[Floats]:
        """Correlations of main effects with steps, of their interactions, and of a bent line.

        `rows` and `columns` are the shared response, of which the bent line is a function.
        """
        distance = pairs.total(self._weights[pairs.option] * -np.expm1(-_DECAY * pairs.gaps[1]))
        apart = np.abs(rows[:, None] - columns) / self._spread
        return [1 - distance, np.exp(-_DECAY * distance), (1 + apart) * np.exp(-apart)]
