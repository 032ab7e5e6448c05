"""Finds the changes in a history: where they are, which rows they move, and whether they hold."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from models.arrays import Codes, Flags, Floats, blocks
from models.compare.causes import Rule, matching, rivals, single_out
from models.compare.ends import Readings
from models.compare.estimates import UNCLEAR, Estimate, Standard
from models.compare.judgement import Finding, finding
from models.evidence import DRIFT
from models.history.creep import find_ramps
from models.history.failing import failing
from models.history.fit import Fit, Sizes
from models.history.newest import suspects
from models.history.records import CREEP, STEP, Shift, Timeline, shared_levels
from models.history.scan import RISK, Scanner
from models.history.series import BURST, SPIKE, Series
from models.history.undoing import mark_undone

_MOST_SCANS = 60
_MOST_RULES = 8
_CLEAR = 4.0
"""Standard errors."""


def find_changes(
    readings: Readings,
    factors: Codes,
    standard: Standard,
    is_machines: Callable[[Shift], bool] = lambda _: False,
) -> Timeline:
    """`factors` has a row of codes for each place, with its machine last.

    A change that `is_machines` neither undoes a commit's, nor is undone by one.
    """
    series = Series(readings, factors, standard.is_exact)
    fit = _fitted(series)
    moves = [_Move.of_step(fit, column, standard) for column in fit.steps]
    moves += [_Move.of_ramp(fit, index, standard) for index in range(len(fit.ramps))]
    shifts = [(move, shift) for move in moves for shift in move.shifts()]
    unlisted, variance = _unlisted(fit, moves, shifts)
    for move in _Move.of_small_steps(fit, unlisted, variance, standard):
        for shift in move.shifts():
            shifts.append((move, shift))
            unlisted[shift.rows] *= ~np.asarray(move.small_steps)[shift.rows]
    shifts.sort(key=lambda each: each[0].end)
    for side in (False, True):
        own = [(shift, move.sizes) for move, shift in shifts if is_machines(shift) == side]
        mark_undone(own, standard)
    found = [*(shift for _, shift in shifts), *failing(series)]
    found.sort(key=lambda shift: (shift.revision, -len(shift.rows)))

    residual = fit.residual
    variance = 1 / np.maximum(fit.scatter.weight, 1e-300) + fit.scatter.shared[series.machine]
    strays = abs(residual) / np.sqrt(variance)
    strays *= (strays > _CLEAR) & (abs(residual) > standard.limit(1))
    common, mass = fit.common(residual, False)[0], series.on_machine @ fit.scatter.weight
    together = common**2 * mass / (1 + mass * fit.scatter.shared) > _CLEAR**2
    strays += (together & (abs(common) > standard.limit(1)))[series.machine] & series.is_known
    is_log = series.has_ratio[:, None]
    values, fitted = (
        np.where(series.is_known, np.where(is_log, np.exp(table * is_log), table), np.nan)
        for table in (series.value, series.value - residual)
    )
    undecided = [shift for shift in found if shift.finding.verdict == UNCLEAR]
    return Timeline(
        [shift for shift in found if shift.finding.verdict != UNCLEAR],
        [*undecided, *suspects(fit, variance, unlisted, standard)],
        *(series.revisions, values, fitted, series.ok, series.failed, strays),
        is_noisy=bool(
            (fit.scatter.weight / np.maximum(series.count, 1)).max(axis=1).mean()
            * standard.limit(1) ** 2
            < 1
        ),
    )


def _unlisted(
    fit: Fit, moves: list["_Move"], shifts: list[tuple["_Move", Shift]]
) -> tuple[Floats, Floats]:
    """The size and the variance of each row's steps that are in no change, by their columns."""
    size, variance = np.zeros((2, *fit.level.shape))
    for move in (each for each in moves if each.kind == STEP):
        rows = move.rows[move.sizes.weight[move.rows] > 0]
        size[rows, move.start] = move.sizes.size[rows]
        variance[rows, move.start] = 1 / move.sizes.weight[rows]
    for move, shift in (each for each in shifts if each[0].kind == STEP):
        size[shift.rows, move.start] = 0
    return size, variance


def _fitted(series: Series) -> Fit:
    fit, scanner = Fit(series), Scanner(series.factors)

    def settle(columns: list[int]) -> None:
        for _ in range(3):
            before = set(fit.steps)
            if not [column for column in columns if column in fit.steps and fit.settle(column)]:
                return
            fit.refit()
            columns = [column for column in fit.steps if column in columns or column not in before]

    def scan() -> bool:
        scanner.tried.clear()
        for number in range(_MOST_SCANS):
            if not (proposed := list(scanner.propose(fit))):
                return number > 0
            for column, step in proposed:
                fit.add(column, step)
            fit.refit()
            settle(list(dict.fromkeys(column for column, _ in proposed)))
        return True

    def add_steps() -> None:
        # A step that is dropped late may have stood in for another.
        for is_first in (True, False):
            if not scan() and not is_first:
                return
            fit.drop_bursts()
            before = set(fit.steps)
            settle(sorted(fit.steps, key=lambda column: len(fit.steps[column].rows)))
            if set(fit.steps) == before:
                return

    add_steps()
    for _ in range(3):
        if not find_ramps(fit):
            break
        add_steps()
    return fit


@dataclass
class _Move:
    """A step or a ramp of the fit, which is one change for each group of rows that it moves."""

    fit: Fit
    standard: Standard
    kind: str
    rows: Codes
    sizes: Sizes
    shape: Floats
    """From 0 to 1, over the columns."""
    start: int
    end: int
    """The first columns with some of it, and with all of it."""
    likely: tuple[int, int]
    small_steps: Flags | None = None
    """If it is made of those, where each row has one."""

    @classmethod
    def of_step(cls, fit: Fit, column: int, standard: Standard) -> "_Move":
        step, shape = fit.steps[column], np.arange(len(fit.series.revisions)) >= column
        likely = min(step.earliest or column, column), max(step.latest, column)
        sizes = fit.sizes(column)
        return cls(
            fit, standard, STEP, step.rows, sizes, shape.astype(float), column, column, likely
        )

    @classmethod
    def of_ramp(cls, fit: Fit, index: int, standard: Standard) -> "_Move":
        ramp = fit.ramps[index]
        shape, ends = ramp.shape(fit.series.revisions), (ramp.start + 1, ramp.end)
        return cls(fit, standard, CREEP, ramp.rows, fit.slopes(ramp), shape, *ends, ends)

    @classmethod
    def of_small_steps(
        cls, fit: Fit, size: Floats, variance: Floats, standard: Standard
    ) -> Iterator["_Move"]:
        """Steps that are each too small to list can add up to a creep."""
        size = size * (abs(size) < 2 * standard.limit(1))
        total, variance = size.sum(axis=1), (variance * (size != 0)).sum(axis=1)
        weight = np.where(variance > 0, 1 / np.maximum(variance, 1e-300), fit.usual_weight)
        for way in (1, -1):
            is_beyond = way * total > np.maximum(standard.limit(way), _CLEAR * np.sqrt(variance))
            rows = np.flatnonzero(is_beyond & ((way * size > 0).sum(axis=1) > 1))
            if len(rows):
                rises = size[rows].sum(axis=0)
                start, end = np.flatnonzero(way * rises > 0)[[0, -1]].tolist()
                shape, sizes = rises.cumsum() / rises.sum(), Sizes(total, weight)
                ends = start, end
                yield cls(fit, standard, CREEP, rows, sizes, shape, *ends, ends, size != 0)

    def shifts(self) -> Iterator[Shift]:
        for way in (1, -1):
            for rule, rows, is_scattered in self._parts(way):
                if shift := self._shift(rule, rows, is_scattered):
                    yield shift

    def estimate(self, rows: Codes) -> Estimate:
        """The mean size, in which a row counts the less, the noisier it is beside the others."""
        size, weight = self.sizes.size[rows], self.sizes.weight[rows]
        if not len(rows):
            return Estimate(0, math.inf, 1, 0, 0, 0)
        between = max(float(np.mean((size - size.mean()) ** 2 - 1 / weight)), 0)
        share = 1 / (1 / weight + between)
        share /= share.sum()
        # What the rows share at a revision is known only as far as the other rows show it.
        fit, machine = self.fit, self.fit.series.machine
        usual = fit.usual_weight
        own = np.bincount(machine[rows], usual[rows], len(fit.shared))
        others = np.bincount(machine, usual) - own
        shared = own @ (own / (1 / fit.scatter.shared[:, 0] + np.maximum(others, 0))) / own.sum()
        error = math.sqrt(share**2 @ (1 / weight) + shared / weight.sum())
        return Estimate(float(share @ size), error, max(fit.scatter.freedom, 1), 0, 0, len(rows))

    def _parts(self, way: int) -> list[tuple[Rule, Codes, bool]]:
        """The rules for the rows that moved this way, with those rows."""
        told = np.flatnonzero(self.sizes.weight > 0)
        rise, weight = way * self.sizes.size[told], self.sizes.weight[told]
        factors, limit = self.fit.series.factors[told], self.standard.limit(way)
        is_fitted = np.isin(told, self.rows)
        if not (is_fitted & (rise > limit)).any():
            return []

        is_long = self.kind == STEP and self.fit.longest_burst > 1
        support = self.fit.support(self.start)[told] if is_long else np.full((len(told), 2), 9)

        def size_of(chosen: Flags, errors: float = 2) -> float:
            found = self.estimate(told[chosen])
            size = way * found.change
            # Of many rows, some are always a little off for a while.
            least = limit + (2 * found.error if chosen.sum() == 1 < len(told) else 0)
            if (readings := support[chosen].sum(axis=0).min()) <= 3:
                least = max(least, BURST if readings > 1 else SPIKE)
            return size if size > max(least, errors * found.error) else 0

        if is_fitted.sum() == 1:
            rules = [shared_levels(factors, np.flatnonzero(is_fitted))]
        else:
            # Rows that differ a little, however clearly, have the same change.
            blur = max(limit / 2, 0.15 * np.median(abs(rise[is_fitted])))
            rules = single_out(factors, rise, 1 / weight + blur**2, size_of)
        parts, covered = [], np.zeros(len(told), dtype=bool)
        for rule in sorted(rules, key=lambda rule: (not rule, len(rule))):
            inside = matching(factors, rule)
            errors = math.sqrt(2 * math.log(10 * rivals(factors, rule) / RISK))
            if (is_fitted & inside).any() and size_of(inside & ~covered, errors):
                parts.append((rule, inside if rule else ~covered))
                covered |= inside
        if len(parts) > 1:
            rule = shared_levels(factors, np.flatnonzero(covered))
            inside, sizes = matching(factors, rule), [size_of(each) for _, each in parts]
            rest = way * self.estimate(told[inside & ~covered]).change
            is_rest_alike = (inside == covered).all() or rest > min(sizes) / 3
            if max(sizes) < 2 * min(sizes) and is_rest_alike:
                parts, covered = [(rule, inside)], inside
        is_left = is_fitted & ~covered & ((rise - limit / 2) * np.sqrt(weight) > _CLEAR)
        is_left &= rise > limit
        if not parts and not is_left.any() and size_of(is_fitted, _CLEAR):
            is_left = is_fitted
        alone = is_left.sum() + sum(inside.sum() == 1 for _, inside in parts)
        if len(parts) + is_left.sum() > _MOST_RULES or alone > max(3, len(told) / 20):
            parts.sort(key=lambda part: -part[1].sum())
            kept = [part for part in parts[: _MOST_RULES // 2] if part[1].sum() > 1]
            for _, inside in parts[len(kept) :]:
                is_left |= inside
            for _, inside in kept:
                is_left &= ~inside
            parts, groups = kept, [is_left] if is_left.any() else []
        else:
            groups = [np.arange(len(told)) == row for row in np.flatnonzero(is_left)]
        found = [(rule, told[inside], False) for rule, inside in parts if rule or inside.all()]
        groups += [inside for rule, inside in parts if not (rule or inside.all())]
        for inside in filter(size_of, groups):
            rule = shared_levels(factors, np.flatnonzero(inside))
            found.append((rule, told[inside], bool(matching(factors, rule).sum() > inside.sum())))
        return found

    def _shift(self, rule: Rule, rows: Codes, is_scattered: bool) -> Shift | None:
        series, standard, estimate = self.fit.series, self.standard, self.estimate(rows)
        machines, way = np.unique(series.machine[rows]), math.copysign(1, estimate.change)
        is_beside = np.isin(series.machine, machines) & (self.sizes.weight > 0)
        is_general = np.median(way * self.sizes.size[is_beside]) > abs(estimate.change) / 2
        is_general &= np.quantile(way * self.sizes.size[is_beside], 0.2) > abs(estimate.change) / 4
        is_general &= not series.is_exact
        is_real, is_confirmed, may_be_machine = True, True, False
        if series.runs[machines].max() > 1 and not series.is_exact:
            change, error = self._within_runs(rows)
            is_confirmed = way * change > 3 * error
            if way * change < min(abs(estimate.change) / 2, abs(estimate.change) - 2 * error):
                return None
            if error < math.inf:
                is_real = is_confirmed or not is_general
            elif is_general:
                may_be_machine = len(machines) == 1
                estimate = self._with_drift(estimate, machines)
                is_real = estimate.chance < RISK / 2
        found = finding(estimate, standard, 1.0)._replace(more_trials=0)
        found = found._replace(verdict=standard.direction(way) if is_real else UNCLEAR)
        if not series.has_ratio[rows].all():
            found = Finding(None, None, None, found.verdict)

        told = np.flatnonzero(series.is_known[rows].any(axis=0))

        def revision(column: int, offset: int = 0) -> int:
            """The first with a value from this column on, or the one before."""
            at = np.clip(np.searchsorted(told, column) + offset, 0, len(told) - 1)
            return int(series.revisions[told[at]])

        size = self.sizes.shrunk()[0] if len(rows) == len(self.sizes.size) else self.sizes.size
        trial = self.fit.scatter.weight[rows] / np.maximum(series.count[rows], 1)
        clarity = np.maximum(way * size[rows], 1e-9) * np.sqrt(trial.max(axis=1))
        return Shift(
            *(self.kind, revision(self.start), revision(self.start, -1), rule),
            rows[np.argsort(-clarity, kind="stable")],
            found,
            (revision(self.likely[0], -1), revision(self.likely[1])),
            is_scattered,
            until=revision(self.end) if self.kind == CREEP else None,
            may_be_machine=may_be_machine,
            is_confirmed=bool(is_confirmed),
            noise=float(1 / clarity.max()),
        )

    def _within_runs(self, rows: Codes) -> tuple[float, float]:
        """The size and its error, from trials that ran side by side. No drift can touch those."""
        fit, visits = self.fit, self.fit.series.visits
        own = np.isin(visits.row, rows)
        row, column = visits.row[own], visits.column[own]
        shape = self.shape[column]
        segment = fit.segment[row, column]
        if self.kind == STEP:
            segment = segment - shape.astype(np.intp) * np.isin(row, self.rows)
        elif self.small_steps is not None:
            segment = segment - self.small_steps.cumsum(axis=1)[row, column]
        group = blocks(segment, visits.run[own])[0]
        weight = fit.weight[row, column] * visits.trials[own] / fit.series.count[row, column]
        shape = shape - (np.bincount(group, weight * shape) / np.bincount(group, weight))[group]
        if (information := weight @ shape**2) < 1e-6:
            return 0, math.inf
        values = visits.value[own] - (fit.trend[row, column] if self.kind == STEP else 0)
        return float((weight * shape) @ values / information), 1 / math.sqrt(information)

    def _with_drift(self, estimate: Estimate, machines: Codes) -> Estimate:
        """Two long runs differ by their drift, which their many revisions do not average out."""
        runs = self.fit.series.runs[machines].sum()
        drift = DRIFT * math.sqrt(2 / runs)
        return estimate._replace(error=max(estimate.error, drift))
