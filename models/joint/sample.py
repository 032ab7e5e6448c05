"""The measurements on the scale that the model works on."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Codes, Floats, row_ids
from models.joint.kernel import Axis
from models.joint.scale import Scale
from models.measurements import Measurements

# No prediction is more exact than this, in logarithms, which also keeps covariances invertible.
NOISE_FLOOR = 5e-4**2
# The variance of a machine's level before it is measured: in effect, anything.
ANY_LEVEL = 25.0


@dataclass(frozen=True)
class Sample:
    """One row for each configuration measured on each machine."""

    scale: Scale
    axes: tuple[Axis, ...]
    places: Floats
    machine: Codes
    value: Floats  # the logarithm of the mean, less the machine's centre
    noise: Floats  # the variance of `value` that the repeats show
    centre: Floats  # by machine
    rows: tuple[Codes, ...]  # by machine, in a random order of configurations that all share
    variance: float  # of the values within a machine

    @classmethod
    def of(cls, data: Measurements, rng: np.random.Generator) -> "Sample":
        scale = Scale.of(data)
        logs, machine = scale.forward(data.mean), data.machine
        counts = np.bincount(machine, minlength=len(data.machines))
        centre = np.bincount(machine, logs, len(counts)) / counts
        value = logs - centre[machine]
        # A fraction of an imagined observation keeps one or two trials from looking constant.
        freedom = len(value) - len(counts)
        imagined = 1 / (1 + freedom) ** 2
        variance = (value @ value + imagined * 0.5**2) / (freedom + imagined)

        _, configuration = np.unique(row_ids(data.codes), return_inverse=True)
        turn = rng.permutation(len(value))[configuration]
        order = np.lexsort([turn, -np.bincount(configuration)[configuration], machine])
        return cls(
            scale=scale,
            axes=tuple(map(Axis.of, data.options)),
            places=data.codes.astype(float),
            machine=machine,
            value=value,
            noise=_repeat_noise(data, scale),
            centre=centre,
            rows=tuple(np.split(order, np.cumsum(counts))[:-1]),
            variance=max(float(variance), NOISE_FLOOR),
        )


def _repeat_noise(data: Measurements, scale: Scale) -> Floats:
    error = np.nan_to_num(data.evidence.error) * data.evidence.size / scale.slope(data.mean)
    return np.asarray(np.log1p(error**2) + NOISE_FLOOR)
