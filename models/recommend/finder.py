"""One question's search on one machine. Intervals are worked out only for what is kept."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from models.arrays import UNKNOWN, Codes, Flags, Floats, match_rows
from models.compare.leader import FEWEST_REPEATS, ranked
from models.compare.needs import SettingNeed, needs
from models.evidence import over_cases
from models.failures.risks import Risks
from models.joint.cases import CaseModel
from models.lab.grid import OTHER_BENCHMARKS
from models.levels import as_text
from models.limits import Limit
from models.recommend.picks import MetricValue, Pick, tied, undominated
from models.recommend.scope import Scope, as_texts, distinct_rows
from models.spaces import climb

_STARTS, _CLIMBERS = 1000, 6
_PENALTY = 1e3
_MIXES = 6
_CASE = "case.number"


@dataclass(frozen=True)
class Criteria:
    metrics: Sequence[str]
    maximize: Collection[str]
    limits: Sequence[Limit]
    """Those on metrics. Each must hold in every case."""

    @property
    def involved(self) -> list[str]:
        return list(dict.fromkeys([*self.metrics, *(limit.name for limit in self.limits)]))


@dataclass(frozen=True)
class _Rating:
    """A row for each choice."""

    costs: Floats  # a column for each ranked metric; lower is better
    cells: Codes  # of the first metric, with a column for each case
    breach: Floats  # how far the limits are missed; 0 if they are met
    is_unfit: Flags

    @property
    def runs(self) -> Flags:
        return np.asarray(~self.is_unfit & ~np.isnan(self.costs).any(axis=1))

    @property
    def is_eligible(self) -> Flags:
        return np.asarray((self.breach == 0) & self.runs)

    @property
    def is_measured(self) -> Flags:
        return np.asarray((self.cells != UNKNOWN).all(axis=1))


@dataclass(frozen=True)
class Finder:
    scope: Scope
    goal: Criteria
    machine: str
    models: Mapping[str, CaseModel]
    """Of the metrics that are ranked or limited."""
    risks: Risks
    seed: int
    held: Mapping[str, str] | None = None
    """The levels that a search with this goal has picked."""

    def best(self, count: int) -> list[Pick]:
        choices = self._choices([np.ones(1)])
        return self.describe(choices.iloc[self.order(choices)[0][:count]])

    def nearest(self) -> list[Pick]:
        """The choice that misses the limits by the least, if any runs."""
        choices = self._choices([np.ones(1)])
        rating = self._rate(choices)
        order = np.lexsort([rating.costs[:, 0], rating.breach])
        return self.describe(choices.iloc[order[rating.runs[order]][:1]])

    def remoteness(self, pick: Pick) -> tuple[bool, float, bool, float]:
        """Sorts misses by how far they miss, but last those of a machine that never ran the case.

        Of equal misses, a measured one comes first, and then the better.
        """
        rating = self._rate(pd.DataFrame([pick.levels]))
        is_borrowed = any(each.basis == OTHER_BENCHMARKS for each in pick.metrics.values())
        breach = float(f"{rating.breach[0]:.9g}")
        return is_borrowed, breach, bool(pick.predicted), float(rating.costs[0, 0])

    def order(self, choices: pd.DataFrame, among: Flags | bool = True) -> tuple[Codes, Floats]:
        """The positions of the eligible choices, the best first, and the costs of all."""
        metric, rating = self.goal.metrics[0], self._rate(choices)
        evidence, maximize = self.models[metric].data.evidence, metric in self.goal.maximize
        order = np.lexsort([~rating.is_measured, rating.costs[:, 0]])
        order = order[(rating.is_eligible & among)[order]]
        if not len(places := np.flatnonzero(rating.is_measured[order])):
            return order, rating.costs[:, 0]
        # In the order of the space, as the other commands see them.
        measured = np.sort(order[places])
        held = next(iter(np.flatnonzero(self._is_held(choices.iloc[measured])).tolist()), None)
        first = ranked(evidence, rating.cells[measured], maximize, held)[0]
        leader, place = measured[first], places[0]
        repeats = evidence.count[rating.cells[measured]].min(axis=1)
        # The lowest of many predictions is a lucky one too.
        if place and (
            first == held
            or (
                repeats[first] >= max(2 * np.median(repeats), FEWEST_REPEATS)
                and tied(self.describe(choices.iloc[[order[0], leader]]), metric, maximize)[1]
            )
        ):
            place = 0
        return np.insert(order[order != leader], place, leader), rating.costs[:, 0]

    def costs(self, choices: pd.DataFrame) -> tuple[Floats, Flags]:
        """The first metric's, infinite for what is not eligible, and which are measured."""
        rating = self._rate(choices)
        return np.where(rating.is_eligible, rating.costs[:, 0], np.inf), rating.is_measured

    def front(self) -> list[Pick]:
        size = len(self.goal.metrics)
        mixes = np.random.default_rng(self.seed).dirichlet(np.ones(size), _MIXES)
        choices = self._choices([*(np.eye(size) + 1e-6), *mixes])
        rating = self._rate(choices)
        order = np.argsort(~rating.is_measured, kind="stable")
        order = order[rating.is_eligible[order]]
        return self.describe(choices.iloc[order[undominated(*rating.costs[order].T)]])

    def needs(self, pick: Pick, whole: Scope) -> list[SettingNeed]:
        """`whole` is the scope without the limits on options. No neighbour lies outside it."""
        metric, scope = self.goal.metrics[0], self.scope
        if not (varied := [name for name in scope.options if whole.varies(name)]):
            return []
        if pick.metrics[metric].basis == OTHER_BENCHMARKS:
            return []
        tried = self.models[metric].data.cells(self.machine)
        choices = pd.concat([pd.DataFrame([pick.levels]), tried.keys[scope.options]]).map(as_text)
        choices = choices.drop_duplicates(ignore_index=True)
        choices = choices[whole.has(choices) | scope.has(choices)]
        asked = scope.expand(choices).map(as_text)
        cells = asked.merge(tried.keys.reset_index(), how="left")["index"].fillna(UNKNOWN)
        grid = cells.to_numpy(dtype=np.intp).reshape(len(choices), -1)
        is_within, maximize = scope.has(choices), metric in self.goal.maximize
        if self.goal.limits:
            rated = is_within & (tried.evidence.works[grid] & (grid != UNKNOWN)).all(axis=1)
            is_within[rated] = self._rate(choices[rated]).breach == 0
        levels = {name: choices[name].tolist() for name in varied}
        return needs(tried.evidence, levels, grid, 0, maximize, is_within, tried.reached)

    def describe(self, choices: pd.DataFrame) -> list[Pick]:
        if not len(choices):
            return []
        configurations, shape = self.scope.expand(choices), (len(choices), len(self.scope.cases))
        sure, values, repeats = np.ones(len(choices), dtype=bool), {}, {}
        bindings, cases = [], as_texts(self.scope.cases) if self.goal.limits else []
        for name, model in self.models.items():
            found, cells = model.estimate(configurations, self.machine)
            (value, low, high), evidence = found.T.reshape(3, *shape), model.data.evidence
            is_measured = (cells != UNKNOWN).reshape(shape)
            repeats[name] = (evidence.ok[cells].reshape(shape) * is_measured).min(axis=1).tolist()
            ends = over_cases(value, low, high, is_measured, evidence.is_positive)
            columns = (each.tolist() for each in (*ends, is_measured.all(axis=1)))
            bases = np.where(is_measured.all(axis=1), "measured", "predicted")
            if not is_measured.all() and model.grounds(self.scope.cases, self.machine):
                bases = np.full(len(choices), OTHER_BENCHMARKS)
            values[name] = list(map(MetricValue, *columns, bases.tolist()))
            for limit in self.goal.limits:
                if limit.name == name:
                    best = self._bests[limit]
                    sure &= (limit.holds(low, best) & limit.holds(high, best)).all(axis=1)
                    bindings.append([limit.binding(each, best, cases) for each in value])
        options, is_held = self.scope.options, self._is_held(choices)
        return [
            Pick(
                machine=self.machine,
                levels=dict(zip(options, levels, strict=True)),
                metrics={name: each[at] for name, each in values.items()},
                tied=False,
                within_limits_surely=bool(sure[at]),
                repeats=repeats[self.goal.metrics[0]][at],
                confirmed=bool(is_held[at]),
                limits=[each[at] for each in bindings],
            )
            for at, levels in enumerate(choices[options].to_numpy(dtype=object).tolist())
        ]

    @cached_property
    def _bests(self) -> dict[Limit, Floats]:
        """For each limit, its metric's best in each case. Options that are set do not narrow it."""
        unused = np.full(len(self.scope.cases), np.nan)
        return {x: unused if x.factor is None else self._best(x) for x in self.goal.limits}

    def _best(self, limit: Limit) -> Floats:
        """The best measured. Only in a case with no measurement is it the best predicted."""
        model, cases = self.models[limit.name], self.scope.cases.map(as_text)
        data, best = model.data, np.full(len(cases), np.nan)
        tried = data.codes[data.rows(data.machines.code(self.machine))]
        for codes in tried[match_rows(tried, data.space) != UNKNOWN], data.space:
            open_ = cases.assign(**{_CASE: range(len(cases))})[np.isnan(best)]
            how: Literal["inner", "cross"] = "inner" if self.scope.conditions else "cross"
            if len(rows := data.decode(codes).merge(open_, how)):
                case = rows.pop(_CASE).to_numpy()
                values, cells = model.estimate(rows, self.machine, with_ends=False)
                works = ~self.risks.unfit(rows, self.machine, cells != UNKNOWN)
                best[case] = limit.best(values[:, 0], works, case)
        return best

    def _is_held(self, choices: pd.DataFrame) -> Flags:
        found = np.full(len(choices), self.held is not None)
        for name, level in (self.held or {}).items():
            found[found] = [as_text(each) == level for each in choices[name].to_numpy()[found]]
        return found

    def _choices(self, mixes: Sequence[Floats]) -> pd.DataFrame:
        """A space that is not listed is climbed once for each mix of the costs."""
        return self._climbed(mixes) if self.scope.choices is None else self.scope.choices

    def _climbed(self, mixes: Sequence[Floats]) -> pd.DataFrame:
        """The measured choices, and all that the climbs meet."""
        scope, lattice = self.scope, self.scope.first_case
        rng = np.random.default_rng(self.seed)
        tried = distinct_rows(self.models[self.goal.metrics[0]].tried(self.machine), scope.options)
        tried = tried[scope.has(tried)]
        known = lattice.encode(tried.merge(scope.cases[:1], how="cross"))
        codes = lattice.unique(np.concatenate([known, lattice.sample(_STARTS, rng)]))
        met = [known]
        for mix in mixes:
            found, scores = climb(lattice, self._score(mix, codes), codes, rng, _CLIMBERS)
            # A front needs every point on the way; the best need only the best.
            met.append(found if len(mixes) > 1 else found[np.argsort(scores)[:_STARTS]])
        choices = lattice.frame(lattice.unique(np.concatenate(met)))[scope.options]
        return choices[scope.has(choices)] if scope.conditions else choices

    def _score(self, mix: Floats, starts: Codes) -> Callable[[Codes], Floats]:
        """A mix of the costs, with penalties that lead out of what is not eligible."""
        lattice = self.scope.first_case
        spread = np.nanstd(self._rate(lattice.frame(starts[-200:])).costs, axis=0)
        weights = mix / np.where(spread > 0, spread, 1)

        def score(codes: Codes) -> Floats:
            if not len(codes):
                return np.zeros(0)
            choices = lattice.frame(codes)
            rating = self._rate(choices)
            faults = rating.breach + ~rating.is_eligible + rating.is_unfit
            if self.scope.conditions:
                faults += ~self.scope.has(choices)
            scores: Floats = rating.costs @ weights + _PENALTY * faults
            return np.nan_to_num(scores, nan=np.inf)

        return score

    def _rate(self, choices: pd.DataFrame) -> _Rating:
        configurations, shape = self.scope.expand(choices), (len(choices), len(self.scope.cases))
        breach, costs, cells = np.zeros(len(choices)), {}, {}
        for name, model in self.models.items():
            values, found = model.estimate(configurations, self.machine, with_ends=False)
            values, cells[name] = values.reshape(shape), found.reshape(shape)
            for limit in self.goal.limits:
                if limit.name == name:
                    breach += limit.breach(values, self._bests[limit]).max(axis=1, initial=0)
            scores = np.log(values) if model.data.evidence.is_positive else values
            sign = -1 if name in self.goal.maximize else 1
            costs[name] = sign * scores.sum(axis=1) / max(shape[1], 1)
        own = cells[self.goal.metrics[0]]
        unfit = self.risks.unfit(configurations, self.machine, own.ravel() != UNKNOWN)
        ranked_costs = np.transpose([costs[name] for name in self.goal.metrics])
        return _Rating(ranked_costs, own, breach, np.asarray(unfit.reshape(shape).any(axis=1)))
