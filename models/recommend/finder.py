"""One question's search on one machine. Intervals are worked out only for what is kept."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from models.arrays import Codes, Flags, Floats
from models.failures.risks import Risks
from models.levels import as_text
from models.limits import Limit
from models.recommend import ranking
from models.recommend.estimates import Estimates
from models.recommend.leaders import Confirmed, leader
from models.recommend.scope import Scope, distinct_rows
from models.spaces import climb

_STARTS, _CLIMBERS = 1000, 6
_PENALTY = 1e3
_MIXES = 6


@dataclass(frozen=True)
class Criteria:
    metrics: Sequence[str]
    maximize: Collection[str]
    limits: Sequence[Limit]
    """Those on metrics. Each must hold in every case."""


@dataclass(frozen=True)
class _Rating:
    """A row for each choice."""

    costs: Floats  # a column for each ranked metric; lower is better
    repeats: Codes  # of the first metric in its least measured case
    breach: Floats  # how far the limits are missed; 0 if they are met
    is_unfit: Flags

    @property
    def is_eligible(self) -> Flags:
        return np.asarray((self.breach == 0) & ~self.is_unfit & ~np.isnan(self.costs).any(axis=1))


@dataclass(frozen=True)
class Finder:
    scope: Scope
    goal: Criteria
    machine: str
    estimates: Mapping[str, Estimates]
    """Of the metrics that are ranked or limited."""
    risks: Risks
    seed: int

    def best(self, count: int, confirmed: Confirmed | None = None) -> pd.DataFrame:
        metric, maximize = self.goal.metrics[0], self.goal.metrics[0] in self.goal.maximize
        choices, costs, repeats = self._eligible([np.ones(1)])
        order = np.lexsort([-repeats, costs[:, 0]])
        is_confirmed = np.full(len(choices), confirmed is not None)
        for name, level in confirmed.levels.items() if confirmed else ():
            is_confirmed &= (choices[name].map(as_text) == level).to_numpy(dtype=bool)
        is_contested = is_confirmed.any() or len(np.unique(repeats[repeats > 0])) > 1
        order = order[(np.arange(len(order)) < count) | (is_contested & (repeats[order] > 0))]
        rows = self.describe(choices.iloc[order])
        if not is_contested:
            return rows
        if confirmed:
            rows["pick.confirmed"] = is_confirmed[order]
            figure = [confirmed.value, confirmed.low, confirmed.high]
            rows.loc[is_confirmed[order], [metric, f"{metric}.low", f"{metric}.high"]] = figure
            rows = rows.sort_values(
                metric, ascending=not maximize, kind="stable", ignore_index=True
            )
        first = leader(rows, metric, maximize)
        return pd.concat([rows[first : first + 1], rows.drop(index=first)])[:count]

    def front(self) -> pd.DataFrame:
        size = len(self.goal.metrics)
        mixes = np.random.default_rng(self.seed).dirichlet(np.ones(size), _MIXES)
        choices, costs, repeats = self._eligible([*(np.eye(size) + 1e-6), *mixes])
        order = np.argsort(-repeats, kind="stable")
        return self.describe(choices.iloc[order[ranking.undominated(*costs[order].T)]])

    def describe(self, choices: pd.DataFrame) -> pd.DataFrame:
        """These choices as a table of picks."""
        configurations, shape = self.scope.expand(choices), (len(choices), len(self.scope.cases))
        columns: dict[str, object] = {}
        sure, repeats = np.ones(len(choices), dtype=bool), {}
        for name, estimates in self.estimates.items():
            values, counts = estimates.intervals(configurations, self.machine)
            value, low, high = values.T.reshape(3, *shape)
            repeats[name] = counts.reshape(shape)
            overall = estimates.overall(value, low, high, repeats[name] > 0)
            columns |= zip(estimates.columns, overall, strict=True)
            for limit in self.goal.limits:
                if limit.name == name:
                    sure &= (limit.holds(low) & limit.holds(high)).all(axis=1)
        columns |= {
            "pick.sure": sure,
            "pick.repeats": repeats[self.goal.metrics[0]].min(axis=1, initial=2**62),
            "pick.confirmed": False,
        }
        levels = choices[self.scope.options].reset_index(drop=True)
        machine = pd.DataFrame({"machine": self.machine}, levels.index)
        return pd.concat([machine, levels, pd.DataFrame(columns, levels.index)], axis=1)

    def _eligible(self, mixes: Sequence[Floats]) -> tuple[pd.DataFrame, Floats, Codes]:
        """Choices, costs and repeats. A space that is not listed is climbed once for each mix."""
        choices = self.scope.choices
        if choices is None:
            choices = self._climbed(mixes)
        if not len(choices):
            return choices, np.zeros((0, len(self.goal.metrics))), np.zeros(0, dtype=np.intp)
        rating = self._rate(choices)
        kept = rating.is_eligible
        return choices if kept.all() else choices[kept], rating.costs[kept], rating.repeats[kept]

    def _climbed(self, mixes: Sequence[Floats]) -> pd.DataFrame:
        """The measured choices, and all that the climbs meet."""
        scope, lattice = self.scope, self.scope.first_case
        rng = np.random.default_rng(self.seed)
        tried = distinct_rows(
            self.estimates[self.goal.metrics[0]].tried(self.machine), scope.options
        )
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
        found = {
            name: each.values(configurations, self.machine) for name, each in self.estimates.items()
        }
        values = {name: each.reshape(shape) for name, (each, _) in found.items()}
        breach = np.zeros(len(choices))
        for limit in self.goal.limits:
            breach += limit.breach(values[limit.name]).max(axis=1)
        costs = [
            self.estimates[name].score(values[name]) * (-1 if name in self.goal.maximize else 1)
            for name in self.goal.metrics
        ]
        repeats = found[self.goal.metrics[0]][1]
        unfit = self.risks.unfit(configurations, self.machine, repeats > 0).reshape(shape)
        fewest = repeats.reshape(shape).min(axis=1)
        return _Rating(np.transpose(costs), fewest, breach, np.asarray(unfit.any(axis=1)))
