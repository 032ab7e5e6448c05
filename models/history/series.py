"""Trials as one series for each row, with the runs brought to one speed, and the series' noise.

A row is a configuration on a machine. A table has a column for each revision that was measured.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import lsqr

from models.arrays import Codes, Flags, Floats, blocks, medians
from models.compare.noise import MAD_TO_DEVIATION
from models.evidence import DRIFT, Evidence, Observations, borrowed, rounding
from models.history.ends import Readings

HEAVY_TAILS = 3.0
"""The degrees of freedom of the Student distribution that a single reading is taken to have."""
ENOUGH_REVISIONS = 8
"""With fewer, the differences between revisions are mostly changes, and say little of noise."""
BURST, SPIKE = np.log(1.1), np.log(1.25)
"""How far a disturbance is taken to move a few readings, and a single one."""
LEAP = 10.0
"""Standard deviations. No noise goes so far."""

_LIGHT_TAILS = 100.0
_LEAST_VARIANCE, _HUGE = 1e-8, 200


class Visits(NamedTuple):
    """An entry for each row and revision in each run that measured several revisions."""

    row: Codes
    column: Codes
    run: Codes
    value: Floats
    trials: Codes


class Series:
    def __init__(
        self, readings: Readings, factors: Codes, is_exact: bool, is_measured: bool
    ) -> None:
        """`factors` has a row of codes for each place, with its machine last."""
        self.is_measured = is_measured
        self.factors, self.machine = factors, np.unique(factors[:, -1], return_inverse=True)[1]
        self.revisions, column = np.unique(readings.commit, return_inverse=True)
        row, shape = readings.place, (len(factors), len(self.revisions))
        self.on_machine = sparse.csr_array((np.ones(shape[0]), (self.machine, np.arange(shape[0]))))
        """Multiplied with a table, it adds up the rows of each machine."""
        cell, is_ok = row * shape[1] + column, ~np.isnan(readings.value)
        run = blocks(self.machine[row], readings.run)[0]

        self.has_ratio: Flags = np.bincount(row, readings.value <= 0, shape[0]) == 0
        """Such a row holds logarithms. Any other holds shares of its mean size."""
        size = np.bincount(row[is_ok], abs(readings.value[is_ok]), shape[0])
        size = np.where(size > 0, size / np.maximum(np.bincount(row, is_ok, shape[0]), 1), 1)
        is_log = self.has_ratio[row]
        logs = np.log(np.where(is_log, readings.value, 1))
        scaled = np.where(is_log, logs, readings.value / size[row])
        self.readings = readings._replace(value=np.exp(np.clip(scaled, -_HUGE, _HUGE)))
        """With values whose logarithms are on the table's scale."""
        self.column = column
        """Of each reading."""
        self.aligned = aligned = (
            scaled - _speeds(cell[is_ok], run[is_ok], scaled[is_ok], run.max() + 1)[run]
        )

        values = np.where(is_log, np.exp(np.where(is_log, aligned, 0)), aligned)
        trials = Observations(cell, values, readings.run, readings.is_disturbed)
        evidence = Evidence(trials, np.repeat(self.machine, shape[1]))
        self.ok, self.failed = evidence.ok.reshape(shape), evidence.failed.reshape(shape)
        self.works = evidence.works.reshape(shape)
        self.count = evidence.count.reshape(shape) * self.works
        self.is_known: Flags = self.count > 0
        mean = np.where(self.is_known, evidence.mean.reshape(shape), 1)
        is_log = self.has_ratio[:, None]
        self.value = np.where(is_log, np.log(np.where(is_log, mean, 1)), mean) * self.is_known

        kept = evidence.counts & self.is_known.ravel()[cell]
        squares = np.bincount(
            cell[kept], (aligned - self.value.ravel()[cell])[kept] ** 2, mean.size
        )
        self.squares = squares.reshape(shape)
        """How far each cell's trials lie from its value, summed."""
        visit, owner = blocks(cell[kept], run[kept])
        count, of_run = np.bincount(visit), np.zeros(len(owner), dtype=np.intp)
        of_run[visit] = run[kept]
        mean = np.bincount(visit, scaled[kept]) / count
        visits = Visits(owner // shape[1], owner % shape[1], of_run, mean, count)
        self.repeat_noise, self.repeat_freedom = self._of_repeats(visits, visit, scaled[kept])
        """The variance of one trial of each row, from repeats within a run. NaN without any."""
        is_beside = np.bincount(blocks(of_run, visits.column)[1])[of_run] > 1
        self.visits = Visits(*(each[is_beside] for each in visits))  # type: ignore[arg-type]
        self.is_interleaved = np.zeros(shape, dtype=bool)
        self.is_interleaved[self.visits.row, self.visits.column] = True
        self.runs = np.bincount(blocks(self.machine[row], readings.run)[1])
        """How many each machine has had."""

        self.least = np.full(shape[0], _LEAST_VARIANCE)
        """The least variance of each row."""
        known, at = self.value[self.is_known], np.nonzero(self.is_known)[0]
        is_still, is_next = np.diff(known) == 0, np.diff(at) == 0
        flickers = (known[2:] == known[:-2]) & ~is_still[1:] & (at[2:] == at[:-2])
        if flickers.sum() > 1 and not is_exact:
            self.least = np.maximum(self.least, rounding(readings.value, size.astype(float)))
        elif self.repeat_freedom:
            is_exact = not (self.repeat_noise > _LEAST_VARIANCE**2).any()
        else:
            is_exact |= 2 * is_still[is_next].sum() >= max(is_next.sum(), 3)
        self.is_exact = bool(is_exact)

    def _of_repeats(self, visits: Visits, visit: Codes, values: Floats) -> tuple[Floats, float]:
        rows, freedom = len(self.factors), visits.trials - 1.0
        has = freedom > 0
        squares = np.bincount(visit, (values - visits.value[visit]) ** 2, len(has))[has]
        row, spread, freedom = visits.row[has], squares / freedom[has], freedom[has]
        if not (spread > _LEAST_VARIANCE**2).any():
            return np.full(rows, 0.0 if has.any() else np.nan), float(freedom.sum())
        # Of two repeats, neither is an outlier by the common rule.
        typical = np.maximum(medians(row, spread, rows)[row], np.median(spread[spread > 0]))
        spread, total = np.minimum(spread, 15 * typical), np.bincount(row, freedom, rows)
        own = np.bincount(row, spread * freedom, rows) / np.maximum(total, 1)
        own = np.maximum(own, _LEAST_VARIANCE)
        return borrowed(own, total.astype(float), self.machine)[0], float(freedom.sum())


def _speeds(cell: Codes, run: Codes, values: Floats, runs: int) -> Floats:
    """How slow the machine was in each run, from the cells that several runs have measured."""
    visit, owner = blocks(cell, run)
    again = np.bincount(owner)[owner] > 1
    if not again.any():
        return np.zeros(runs)
    of_run = np.zeros(len(owner), dtype=np.intp)
    of_run[visit] = run
    level, count = medians(visit, values, len(owner))[again], np.bincount(visit)[again]
    own, at = np.unique(owner[again], return_inverse=True)[1], np.arange(again.sum())
    level -= (np.bincount(own, level) / np.bincount(own))[own]
    columns = np.append(of_run[again], runs + own)
    design = sparse.csr_array((np.ones(2 * len(at)), (np.tile(at, 2), columns)))
    root = np.sqrt(count)
    for _ in range(4):
        fitted = lsqr(sparse.diags(root) @ design, root * level, atol=1e-10, btol=1e-10)[0]
        misfit = count * (level - design @ fitted) ** 2
        root = np.sqrt(count / (1 + misfit / (4 * HEAVY_TAILS * np.median(misfit) + 1e-8)))
    groups, group = connected_components(design.T @ design, directed=False)
    return np.asarray(fitted[:runs] - medians(group[:runs], fitted[:runs], groups)[group[:runs]])


class Scatter(NamedTuple):
    """The noise of a table: that of each cell, and what a revision's cells on a machine share."""

    weight: Floats
    """One over each cell's own variance, or 0 if it has no value."""
    tails: Floats
    """Each cell's degrees of freedom."""
    shared: Floats
    """A variance for each machine, as a column."""
    shared_tails: Floats
    """For each machine and revision."""
    freedom: float
    """How well all this is known."""


def scatter_of(series: Series, residual: Floats, segment: Codes) -> Scatter:
    """From the differences between neighbours in a segment, which a missed step hardly moves."""
    known, machine, add = series.is_known, series.machine, series.on_machine
    count, rows = np.maximum(series.count, 1), len(machine)
    has_repeats = series.repeat_freedom > 0
    of_repeats = np.nan_to_num(series.repeat_noise)[:, None] / count
    is_long = (add @ known > 0).sum(axis=1) >= ENOUGH_REVISIONS

    total, freedom = _variances(residual, known, segment, series.least)
    total = _borrowed(total, freedom, machine)
    weight = known / total[:, None]
    mass = add @ weight
    common = add @ (weight * residual) / np.maximum(mass, 1e-300)
    left = 1 - weight / np.maximum(mass, 1e-300)[machine]
    apart = (residual - common[machine]) / np.sqrt(np.maximum(left, 0.1))
    own, own_freedom = _variances(apart, known & (left > 0.1), segment, series.least)
    own = _borrowed(own, own_freedom, machine) if own_freedom.sum() >= 2 else total
    # Among few revisions, a step in one row moves much of what the others are measured against.
    own = np.minimum(own, total * np.where(is_long[machine], 1, 4))
    usual = (of_repeats * known).sum(axis=1) / np.maximum(known.sum(axis=1), 1)
    is_apart, extra = (known & ~series.is_interleaved).any(axis=1), np.maximum(own - usual, 0)
    if has_repeats and not is_long.all():
        # It stays near the usual drift, in case most rows have really changed.
        alike = usual * _between_runs(series, residual, segment, usual)
        most = is_apart * (DRIFT**2 / 2 + 4 * np.nan_to_num(series.repeat_noise))
        extra = np.where(is_long[machine], extra, np.minimum(alike, most))
    # One wild trial moves a mean by more than the row's usual noise would.
    wild = (2 * of_repeats + series.squares / count) / (count + 1)
    variance = np.maximum(np.maximum(of_repeats, wild) + extra[:, None], series.least[:, None])
    if series.is_exact:
        variance = np.full(variance.shape, _LEAST_VARIANCE)

    by_chance = add @ (weight**2 * variance) / np.maximum(mass, 1e-150) ** 2
    seen = _variances(common, mass > 0, np.zeros(mass.shape, dtype=np.intp), np.zeros(len(mass)))[0]
    by_chance = by_chance.sum(axis=1) / np.maximum((mass > 0).sum(axis=1), 1)
    drift = min(DRIFT, 25 * np.sqrt(np.median(variance))) ** 2 / 2
    shared = np.where(is_long, seen - by_chance, drift * ((add @ is_apart > 0) | (not has_repeats)))
    shared = np.maximum(shared * (not series.is_exact), 0.1 * by_chance + 1e-12)[:, None]

    # Repeats that agree are no outliers, unless revisions are seen to differ by more than repeats.
    # Even then, that does not explain a leap.
    is_sure = series.is_interleaved & ((extra[:, None] <= 2 * of_repeats) | _leaps(series, total))
    is_sure = (count > 1) & (is_sure | ~is_long[machine, None])
    tails = np.where(is_sure, HEAVY_TAILS * count**2, HEAVY_TAILS)
    is_steady = 2 * (add @ (is_sure & (shared[machine] <= of_repeats))) > add @ known
    shared_tails = np.where(is_steady | ~is_long[:, None], _LIGHT_TAILS, HEAVY_TAILS)
    if series.is_exact:
        return Scatter(known / variance, np.full((rows, 1), 1e6) + tails, shared, mass + 1e6, 1e6)
    known_by = series.repeat_freedom + (freedom.sum() if is_long.any() or not has_repeats else 0)
    return Scatter(known / variance, tails, shared, shared_tails, float(known_by))


def _between_runs(series: Series, residual: Floats, segment: Codes, usual: Floats) -> float:
    """What runs add to the `usual` variance of a value, as a multiple of it.

    Among few revisions, a row's own differences may be changes. So all rows tell it together.
    """
    row, column = np.nonzero(series.is_known)
    group, apart = blocks(series.machine[row], column)[0], residual.copy()
    apart[row, column] -= medians(group, residual[row, column], len(group))[group]
    standard = apart / np.sqrt(np.maximum(usual, series.least))[:, None]
    ratios, worth = _variances(standard, series.is_known, segment, np.zeros(len(usual)))
    return max(float(ratios @ worth) / max(worth.sum(), 1) - 1, 0)


def _leaps(series: Series, variance: Floats) -> Flags:
    """The cells that are further from a neighbour in their row than noise or a disturbance goes."""
    row, column = np.nonzero(series.is_known)
    least = np.maximum(SPIKE, LEAP * np.sqrt(variance))[row[1:]]
    at = np.flatnonzero((np.diff(row) == 0) & (abs(np.diff(series.value[row, column])) > least))
    is_so, ends = np.zeros(series.value.shape, dtype=bool), np.append(at, at + 1)
    is_so[row[ends], column[ends]] = True
    return is_so


def _variances(table: Floats, known: Flags, segment: Codes, least: Floats) -> tuple[Floats, Floats]:
    """Of each row, with its degrees of freedom."""
    is_next = (np.diff(row := np.nonzero(known)[0]) == 0) & (np.diff(segment[known]) == 0)
    row, rise = row[1:][is_next], np.diff(table[known])[is_next] / np.sqrt(2)
    count, size = np.bincount(row, minlength=len(table)), abs(rise)
    # What a creep adds is no noise. Noise alone rises about as often as it falls.
    is_creep = abs(np.bincount(row, np.sign(rise), len(table))) > 2.5 * np.sqrt((count + 2) / 3)
    if is_creep.any():
        size = np.minimum(size, abs(rise - (medians(row, rise, len(table)) * is_creep)[row]))
    rough = MAD_TO_DEVIATION * medians(row, size, len(table))[row]
    if len(row):
        # Of two differences, the larger may be a step.
        usual = MAD_TO_DEVIATION * np.quantile(size, 0.5, method="lower")
        rough = np.where(count[row] < ENOUGH_REVISIONS, usual, rough)
    squares = np.bincount(row, np.minimum(size, 2 * rough) ** 2, len(table))
    # The share of a normal variance that is left by clipping at two deviations.
    return np.maximum(squares / np.maximum(count, 1) / 0.92, least), count / 2


def _borrowed(own: Floats, freedom: Floats, machine: Codes) -> Floats:
    return borrowed(own, freedom, machine)[0] if freedom.any() else np.ones(len(own))
