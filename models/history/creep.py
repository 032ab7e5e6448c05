"""Replaces a flight of steps by a ramp, where that tells the same with less."""

from collections import Counter

import numpy as np

from models.arrays import Codes, Floats
from models.history.fit import Fit, Ramp

_FEWEST_WITHIN = 6
"""Measured revisions between the ends of a ramp."""
_FEWEST_IN_A_ROW = 4
_KNOTS = 24
_PRICE = 10.0
"""Of a step's size and place. A ramp has two places."""
_MOST_STEPS = 60


def find_ramps(fit: Fit) -> bool:
    """Returns whether it found any."""
    before, seen = len(fit.ramps), set[int]()
    keys = {column: step.rows.tobytes() for column, step in fit.steps.items()}
    flights = Counter(keys.values())
    for column in sorted(keys, key=lambda each: (-flights[keys[each]], -len(keys[each]))):
        if column in seen or column not in fit.steps:
            continue
        rows = fit.steps[column].rows
        is_own = np.zeros(len(fit.level), dtype=bool)
        is_own[rows] = True
        alike = [
            other
            for other, step in sorted(fit.steps.items())
            if is_own[step.rows].sum() >= 0.45 * max(len(rows), len(step.rows))
        ]
        seen |= {other for other in alike if len(fit.steps[other].rows) == len(rows)}
        if len(alike) <= _MOST_STEPS and (found := _ramp_for(fit, rows, alike)):
            start, end, size, replaced = found
            for other in replaced:
                rows = np.union1d(rows, fit.remove(other).rows)
            fit.ramps.append(ramp := Ramp(rows, start, end, size * is_own[rows]))
            fit.trend[rows] += ramp.size[:, None] * ramp.shape(fit.series.revisions)
            fit.refit()
    return len(fit.ramps) > before


def _ramp_for(fit: Fit, rows: Codes, steps: list[int]) -> tuple[int, int, float, list[int]] | None:
    """In the mean series of these rows: a ramp's ends, its size, and the steps that it replaces."""
    series, weight = fit.series, fit.weight[rows]
    values = series.value[rows] - fit.trend[rows] - fit.level[rows]
    rises = {}
    for column in steps:
        sizes = fit.sizes(column, rows)
        own = sizes.weight * np.isin(rows, fit.steps[column].rows)
        rises[column] = sizes.size @ own / (sizes.weight.sum() + 1e-300)
        values[:, column:] += rises[column]
    mass = weight.sum(axis=0)
    if len(told := np.flatnonzero(mass)) < _FEWEST_WITHIN + 2:
        return None
    rest = fit.part(rows)
    unsure, machine = 1 / (rest.mass + 1 / fit.scatter.shared), series.machine[rows]
    values -= (rest.pull * unsure)[machine]
    variance = 1 / mass[told] + unsure[machine].mean(axis=0)[told] / len(set(machine))
    mean, at = (weight * values).sum(axis=0)[told] / mass[told], series.revisions[told]
    # A revision that is far from both of its neighbours would outweigh all others.
    middle = np.median([np.roll(np.pad(mean, 1, "edge"), by)[1:-1] for by in (-1, 0, 1)], axis=0)
    root = 1 / np.sqrt(variance)
    target = middle * root + np.clip((mean - middle) * root, -2.5, 2.5)

    def unexplained(kept: list[int], shapes: Floats) -> tuple[Floats, Floats]:
        """The target and the shapes, less their means between these steps."""
        segment = np.searchsorted(sorted(kept), told, side="right")
        basis = (segment[:, None] == np.unique(segment)) * root[:, None]
        basis /= np.linalg.norm(basis, axis=0)
        return target - basis @ (basis.T @ target), shapes - basis @ (basis.T @ shapes)

    def best_ramp(kept: list[int]) -> tuple[float, int, int, float]:
        """Its loss, its ends and its size. A coarse search is followed by a fine one."""
        starts = ends = np.unique(np.linspace(0, len(told) - 1, _KNOTS).astype(np.intp))
        near = np.unique(np.linspace(-1, 1, 9) * len(told) // _KNOTS).astype(np.intp)
        for _ in range(2):
            start, end = (each.ravel() for each in np.meshgrid(starts, ends))
            fits = (end - start > _FEWEST_WITHIN) & (start >= 0) & (end < len(told))
            start, end = start[fits], end[fits]
            shapes = np.clip((at[:, None] - at[start]) / (at[end] - at[start]), 0, 1)
            left, shapes = unexplained(kept, shapes * root[:, None])
            pull, squares = left @ shapes, (shapes**2).sum(axis=0) + 1e-9
            best = int((pull**2 / squares).argmax())
            starts, ends = start[best] + np.append(near, 0), end[best] + np.append(near, 0)
        size = float(pull[best] / squares[best])
        return float(left @ left - size * pull[best]), int(start[best]), int(end[best]), size

    kept: list[int] = []
    loss, start, end, size = best_ramp(kept)
    while len(kept) < len(steps) - 1:
        others = [column for column in steps if column not in kept]
        shape = np.clip((at - at[start]) / (at[end] - at[start]), 0, 1)
        shapes = np.column_stack([shape, told[:, None] >= np.array(others)]) * root[:, None]
        left, shapes = unexplained(kept, shapes)
        unit = shapes[:, 0] / (np.linalg.norm(shapes[:, 0]) + 1e-9)
        shapes = shapes[:, 1:] - np.outer(unit, unit @ shapes[:, 1:])
        column = others[int(((left @ shapes) ** 2 / ((shapes**2).sum(axis=0) + 1e-9)).argmax())]
        if (more := best_ramp([*kept, column]))[0] > loss - 2 * _PRICE:
            break
        kept, (loss, start, end, size) = [*kept, column], more
    stairs = unexplained(steps, root[:, None])[0]
    replaced = [column for column in steps if column not in kept]
    gain = (stairs @ stairs - loss) / max(min(float(stairs @ stairs), loss) / len(told), 0.7)
    if gain + _PRICE * len(replaced) <= 2 * _PRICE + 2:
        return None
    # A ramp and steps against it can mimic anything, and so can a short one among other steps.
    within = [each for each in fit.steps if told[start] < each <= told[end]]
    crossing = [
        each for each in within if 2 * np.isin(rows, fit.steps[each].rows).sum() > len(rows)
    ]
    shortest = max(_FEWEST_WITHIN, 2 * fit.longest_burst)
    if end - start <= shortest * (1 + len(set(crossing) - set(replaced))):
        return None
    if series.is_known[rows, told[start] + 1 : told[end]].sum() < _FEWEST_IN_A_ROW * len(rows):
        return None
    # It does not stand for a step the other way, nor for one that moves some rows by far more.
    for column in replaced:
        own = fit.sizes(column, fit.steps[column].rows).shrunk()[0]
        if (column in within and rises[column] * size <= 0) or abs(own).max() > 3 * abs(size):
            return None
    if any(
        each.start < told[end] and told[start] < each.end and np.isin(rows, each.rows).mean() > 0.5
        for each in fit.ramps
    ):
        return None
    return int(told[start]), int(told[end]), size, replaced
