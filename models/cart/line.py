"""The transfer: a least-squares line from the source's values to the target's."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Floats

MIN_SHARED = 3
_MOST_LEFT_OUT = 200


@dataclass(frozen=True)
class Line:
    intercept: float
    slope: float
    is_ratio: bool = False  # least squares gave no usable line

    def __call__(self, source: Floats) -> Floats:
        return self.intercept + self.slope * source


def fit_line(source: Floats, target: Floats, span: tuple[float, float]) -> Line:
    """A line that is positive over `span`, the least and greatest value that it will be given.

    Where the least-squares line is not, or is undefined, the mean ratio takes its place.
    """
    size = len(source)
    centre, level = float(source.sum()) / size, float(target.sum()) / size
    offsets = source - centre
    spread = float(offsets @ offsets)
    if spread > size * (1e-9 * centre) ** 2:
        slope = float(offsets @ (target - level)) / spread
        intercept = level - slope * centre
        if min(intercept + slope * span[0], intercept + slope * span[1]) > 0:
            return Line(intercept, slope)
    return Line(0.0, float(np.exp(np.log(target / source).mean())), is_ratio=True)


def held_out_ratios(source: Floats, target: Floats, span: tuple[float, float]) -> Floats:
    """Measured over predicted, for points that were each left out of the line in turn."""
    order = np.argsort(source, kind="stable")
    places = np.linspace(0, len(order) - 1, min(len(order), _MOST_LEFT_OUT)).round().astype(int)
    ratios = []
    for held in order[places]:
        others = np.arange(len(order)) != held
        line = fit_line(source[others], target[others], span)
        ratios.append(target[held] / line(source[held]))
    return np.array(ratios)


def misfit(line: Line, source: Floats, target: Floats) -> float:
    """The mean relative distance of the points from the line, allowing for its two parameters."""
    size = len(source)
    return float(np.abs(line(source) / target - 1).mean() * np.sqrt(size / (size - 2)))
