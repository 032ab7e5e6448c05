"""What is believed of a benchmark before it is measured.

Every setting of the model is a function of a vector of independent standard normal numbers.
Settings that share one of those numbers move together: an option with a large effect probably
also interacts, and probably also differs between machines.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from models.arrays import Floats
from models.joint.kernel import Axis, Kernel, Surface

_SLOPE_SPREAD = 0.1


@dataclass(frozen=True)
class Settings:
    kernel: Kernel
    slope: Floats  # by machine: how strongly it follows the shared response
    departure: Floats  # by machine: the variance of its own response, as a multiple of the typical
    noise: Floats  # by machine: the variance of a measurement, beyond what repeats show


class Prior:
    """Maps standard normal numbers to logarithms of the settings, and those to the settings."""

    def __init__(self, axes: tuple[Axis, ...], machines: int, variance: float) -> None:
        self.axes = axes
        options, total = len(axes), np.log(variance)
        each = -np.log(max(options, 1))
        # name: (size, mean, spread of the group as a whole, spread within it)
        groups = {
            "shared.main": (options, total + each - 2.0, 1.5, 1.5),
            "shared.sensitivity": (options, each - 1.0, 1.0, 1.0),
            "shared.amplitude": (1, total, 0.0, 1.5),
            "own.main": (options, total + each - 5.5, 1.0, 1.0),
            "own.sensitivity": (options, each - 1.0, 1.0, 1.0),
            "own.amplitude": (1, total - 5.0, 0.0, 1.0),
            "quirk": (1, total - 9.0, 0.0, 2.5),
            "rates": (2 * options, 0.0, 0.5, 1.0),
            "rough": (options, -2.5, 1.0, 1.5),
            "slope": (machines, 0.0, 0.0, 1.0),
            "departure": (machines, 0.0, 0.0, 1.2),
            # Noise is partly a share of the effects, and partly independent of them. It starts
            # high: clean data soon brings it down, while noisy data is easily overfitted.
            "noise": (machines, (total + np.log(0.3**2 * 0.05**2)) / 2, 2.5, 0.7),
        }
        ends = np.cumsum([size for size, *_ in groups.values()])
        self.slices = {
            name: slice(end - size, end)
            for (name, (size, *_)), end in zip(groups.items(), ends, strict=True)
        }
        self.mean = np.concatenate([np.full(size, mean) for size, mean, _, _ in groups.values()])
        within = np.concatenate([np.full(size, spread) for size, _, _, spread in groups.values()])
        whole = [self._load({name: group[2]}) for name, group in groups.items() if group[2]]
        differing = self._load({"own.main": 1.5, "own.amplitude": 1.5})
        relevance = np.zeros((len(within), options))
        for name, spread in (
            ("shared.main", 2.0),
            ("shared.sensitivity", 2.0),
            ("own.main", 1.0),
            ("own.sensitivity", 2.0),
        ):
            rows = relevance[self.slices[name]]
            rows[:] = spread * np.resize(np.eye(options), rows.shape)
        self.loadings = np.column_stack([np.diag(within), *whole, differing, relevance])
        self.differing = len(within) + len(whole)
        """The position of the number that says how far machines differ."""

    def _load(self, spreads: dict[str, float]) -> Floats:
        column = np.zeros(len(self.mean))
        for name, spread in spreads.items():
            column[self.slices[name]] = spread
        return column

    def raw(self, normal: Floats) -> Floats:
        return np.asarray(np.clip(self.mean + self.loadings @ normal, -60, 15))

    def settings(self, raw: Floats) -> Settings:
        at, positive, options = self.slices, np.exp(raw), len(self.axes)

        def surface(name: str) -> Surface:
            main, sensitivity, amplitude = (
                positive[at[f"{name}.{part}"]] for part in ("main", "sensitivity", "amplitude")
            )
            return Surface(main, sensitivity, float(amplitude[0]))

        kernel = Kernel(
            axes=self.axes,
            rates=positive[at["rates"]].reshape(2, options),
            rough=expit(raw[at["rough"]]),
            shared=surface("shared"),
            quirk=float(positive[at["quirk"]][0]),
            own=surface("own"),
        )
        # Most slopes are near 1, but a machine may even order the configurations in reverse.
        slope = 1 + _SLOPE_SPREAD * np.sinh(raw[at["slope"]])
        return Settings(kernel, slope, positive[at["departure"]], positive[at["noise"]])

    def slope_derivative(self, raw: Floats) -> Floats:
        return _SLOPE_SPREAD * np.cosh(raw[self.slices["slope"]])
