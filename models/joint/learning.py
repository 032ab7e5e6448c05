"""Learns the model's settings: which options matter, how machines differ, and the noise."""

import numpy as np
from scipy.optimize import minimize

from models.joint.algebra import add_diagonal, whitener
from models.joint.kernel import Pairs
from models.joint.prior import Prior, Settings
from models.joint.sample import ANY_LEVEL, Sample
from models.levels import Codes, Floats

_MOST_BLOCKS = 3
_MACHINES_IN_BLOCK = 4


class Block:
    """Rows that are few enough for their exact likelihood."""

    def __init__(self, sample: Sample, rows: Codes, machine: Codes) -> None:
        self.pairs = Pairs(sample.axes, sample.places[rows], sample.places[rows])
        self.machine = machine
        self.together = (machine[:, None] == machine).astype(float)
        self.value, self.noise = sample.value[rows], sample.noise[rows]
        self.levels = ANY_LEVEL * sample.variance * self.together

    def log_likelihood(self, prior: Prior, raw: Floats, settings: Settings) -> tuple[float, Floats]:
        """The log likelihood, but for a constant, and its gradient in `raw`."""
        kernel, pairs, machine = settings.kernel, self.pairs, self.machine
        unlike = kernel.unlike(pairs)
        slope, noise = settings.slope[machine], settings.noise[machine]
        slopes = slope[:, None] * slope
        departures = self.together * settings.departure[machine]
        shared_parts = kernel.shared.parts(pairs, unlike)
        own_parts = kernel.own.parts(pairs, unlike)
        shared, own = sum(shared_parts[1:], shared_parts[0]), own_parts[0] + own_parts[1]
        shared[pairs.same] += kernel.quirk
        covariance = slopes * shared + departures * own + self.levels
        white = whitener(add_diagonal(covariance, noise + self.noise))
        residual = white @ self.value
        weights = white.T @ residual
        # Twice the derivative in each cell of the covariance.
        pull = weights[:, None] * weights - white.T @ white

        gradient, at = np.zeros(len(raw)), prior.slices
        options, machines = len(kernel.axes), len(settings.slope)

        def by_option(values: Floats) -> Floats:
            return np.bincount(pairs.option, values, options).astype(float)

        shared_pull, own_pull = pull * slopes, pull * departures
        in_unlike = np.zeros(len(unlike))
        for name, surface, parts, surface_pull in (
            ("shared", kernel.shared, shared_parts, shared_pull),
            ("own", kernel.own, own_parts, own_pull),
        ):
            in_pairs = pairs.gather(surface_pull) * surface.main[pairs.option]
            gradient[at[f"{name}.main"]] = by_option(in_pairs * (1 - unlike))
            in_unlike -= in_pairs
            in_sensitivity = gradient[at[f"{name}.sensitivity"]].reshape(surface.sensitivity.shape)
            for term, part in enumerate(parts[1:]):
                term_pull = surface_pull * part
                gradient[at[f"{name}.amplitude"]][term] = term_pull.sum()
                in_pairs = pairs.gather(term_pull) * surface.sensitivity[term, pairs.option]
                in_sensitivity[term] = -by_option(in_pairs * unlike)
                in_unlike -= in_pairs

        distance, rough = kernel.distance(pairs), kernel.rough[pairs.option]
        in_distance = in_unlike * (1 - rough) * distance * np.exp(-distance)
        in_rates = [by_option(in_distance * gap) for gap in pairs.gaps[1:]]
        gradient[at["rates"]] = (kernel.rates * in_rates).ravel()
        gradient[at["rough"]] = by_option(in_unlike * rough * (pairs.gaps[0] - unlike))
        gradient[at["quirk"]] = kernel.quirk * shared_pull[pairs.same].sum()
        in_slope = np.bincount(machine, 2 * (pull * shared) @ slope, machines)
        gradient[at["slope"]] = in_slope * prior.slope_derivative(raw)
        in_departure = np.einsum("ij,ij->i", own_pull, own)
        gradient[at["departure"]] = np.bincount(machine, in_departure, machines)
        gradient[at["noise"]] = np.bincount(machine, pull.diagonal() * noise, machines)
        return np.log(white.diagonal()).sum() - residual @ residual / 2, gradient / 2


def learn(sample: Sample, rng: np.random.Generator) -> tuple[Settings, Codes]:
    """The most probable settings, and the machines that their arrays by machine refer to."""
    groups = _choose_blocks(sample, rng)
    chosen = np.unique(sample.machine[np.concatenate([np.zeros(0, dtype=np.intp), *groups])])
    blocks = [Block(sample, rows, np.searchsorted(chosen, sample.machine[rows])) for rows in groups]
    prior = Prior(sample.axes, max(len(chosen), 1), sample.variance)

    def cost(normal: Floats) -> tuple[float, Floats]:
        raw = prior.raw(normal)
        settings = prior.settings(raw)
        total, gradient = normal @ normal / 2, np.zeros(len(raw))
        for block in blocks:
            value, slope = block.log_likelihood(prior, raw, settings)
            total -= value
            gradient += slope
        return float(total), normal - prior.loadings.T @ gradient

    start = np.zeros(prior.loadings.shape[1])
    best = minimize(
        cost,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=[(-7, 7)] * len(start),
        options={"maxfun": 60, "gtol": 0.05, "ftol": 1e-6, "maxcor": 20},
    )
    return prior.settings(prior.raw(best.x)), chosen


def _choose_blocks(sample: Sample, rng: np.random.Generator) -> list[Codes]:
    """All rows as one block if they are few; else some blocks of a few machines each."""
    size = int(np.clip(12 * sum(min(axis.size - 1, 5) for axis in sample.axes), 160, 400))
    if len(sample.value) <= size * 1.25:
        return [np.arange(len(sample.value))] if len(sample.value) else []
    left = [sample.rows[machine] for machine in rng.permutation(len(sample.rows))]
    # Machines with a handful of rows say little about the options, so they come last.
    left.sort(key=lambda rows: len(rows) < 8)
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
