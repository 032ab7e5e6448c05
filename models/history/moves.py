"""A step or a ramp of the fit as changes: which rows it moves, by how much, and how surely."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from models.arrays import Codes, Flags, Floats, blocks
from models.compare.causes import Rule, matching, rivals, single_out
from models.compare.estimates import UNCLEAR, Estimate, Standard
from models.compare.judgement import Finding, finding
from models.evidence import DRIFT
from models.history.fit import Fit, Sizes
from models.history.interleaved import side_by_side
from models.history.records import CREEP, STEP, Shift, shared_levels
from models.history.scan import RISK
from models.history.series import BURST, SPIKE

CLEAR = 4.0
"""Standard errors."""
_MOST_RULES = 8


@dataclass
class Move:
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
    def of_step(cls, fit: Fit, column: int, standard: Standard) -> "Move":
        step, shape = fit.steps[column], np.arange(len(fit.series.revisions)) >= column
        likely = min(step.earliest or column, column), max(step.latest, column)
        sizes = fit.sizes(column)
        return cls(
            fit, standard, STEP, step.rows, sizes, shape.astype(float), column, column, likely
        )

    @classmethod
    def of_ramp(cls, fit: Fit, index: int, standard: Standard) -> "Move":
        ramp = fit.ramps[index]
        shape, ends = ramp.shape(fit.series.revisions), (ramp.start + 1, ramp.end)
        return cls(fit, standard, CREEP, ramp.rows, fit.slopes(ramp), shape, *ends, ends)

    @classmethod
    def of_small_steps(
        cls, fit: Fit, size: Floats, variance: Floats, standard: Standard
    ) -> Iterator["Move"]:
        """Steps that are each too small to list can add up to a creep."""
        size = size * (abs(size) < 2 * standard.limit(1))
        total, variance = size.sum(axis=1), (variance * (size != 0)).sum(axis=1)
        weight = np.where(variance > 0, 1 / np.maximum(variance, 1e-300), fit.usual_weight)
        for way in (1, -1):
            is_beyond = way * total > np.maximum(standard.limit(way), CLEAR * np.sqrt(variance))
            rows = np.flatnonzero(is_beyond & ((way * size > 0).sum(axis=1) > 1))
            if len(rows):
                rises = size[rows].sum(axis=0)
                start, end = np.flatnonzero(way * rises > 0)[[0, -1]].tolist()
                shape, sizes = rises.cumsum() / rises.sum(), Sizes(total, weight)
                ends = start, end
                yield cls(fit, standard, CREEP, rows, sizes, shape, *ends, ends, size != 0)

    def shifts(self) -> Iterator[Shift]:
        parts = [*self._parts(1), *self._parts(-1)]
        for row in set(self._proven) - {row for _, rows, _ in parts for row in rows.tolist()}:
            rows = np.array([row])
            parts.append((shared_levels(self.fit.series.factors, rows), rows, False))
        return filter(None, (self._shift(*part) for part in parts))

    @property
    def _proven(self) -> tuple[int, ...]:
        return self.fit.steps[self.start].proven if self.kind == STEP else ()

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
        is_left = is_fitted & ~covered & ((rise - limit / 2) * np.sqrt(weight) > CLEAR)
        is_left &= rise > limit
        if not parts and not is_left.any() and size_of(is_fitted, CLEAR):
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
        is_real, is_confirmed, may_be_machine, sizes = True, True, False, self.sizes
        is_judged = series.is_measured and self.kind == STEP and not series.is_exact
        if is_judged and (direct := side_by_side(self.fit, rows, self.start, standard)):
            seen, own, by_outliers = direct
            sizes = Sizes(*np.where(own.weight > 0, own, sizes))
            if _belies(way * seen.change, seen.error, estimate):
                return None
            risk = RISK / len(series.revisions) / rivals(series.factors, rule)
            # Fresh trials were not picked from among many.
            risk = RISK if np.isin(rows, self._proven).any() else risk
            is_real = is_confirmed = way * seen.change > 0 and max(seen.chance, by_outliers) < risk
            if is_real and not standard.is_beyond(seen.change):
                return None
            estimate = seen if way * seen.change > 0 else estimate
        elif series.runs[machines].max() > 1 and not series.is_exact:
            change, error = self._within_runs(rows)
            is_confirmed = way * change > 3 * error
            if _belies(way * change, error, estimate):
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
        bracket = revision(self.likely[0], -1), revision(self.likely[1])
        # The search needs a row that works on both sides.
        sides = np.ix_(rows, np.searchsorted(series.revisions, bracket))
        order = np.lexsort((-clarity, (series.failed[sides] * ~series.works[sides]).any(axis=1)))
        return Shift(
            *(self.kind, revision(self.start), revision(self.start, -1), rule),
            rows[order],
            found,
            bracket,
            is_scattered,
            until=revision(self.end) if self.kind == CREEP else None,
            progress=self.shape if self.kind == CREEP else None,
            may_be_machine=may_be_machine,
            is_confirmed=bool(is_confirmed),
            size=float(way * max(way * size[rows[order[0]]], 1e-9)),
            sizes=sizes if is_real else None,
            noise=float(1 / clarity[order[0]]),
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


def _belies(seen: float, error: float, estimate: Estimate) -> bool:
    """Whether trials that ran side by side clearly lack most of the estimate."""
    return seen < min(abs(estimate.change) / 2, abs(estimate.change) - 2 * error)
