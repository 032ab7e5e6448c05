"""The user's questions, answered with records or, for a notebook, with tables."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from models.arrays import UNKNOWN, Codes, Floats
from models.compare.needs import SettingNeed
from models.conditions import conditions_of
from models.errors import ModelError, listing, whole_number
from models.failures.risks import Risks
from models.joint.cases import CaseModel
from models.joint.effects import Effects, Interaction, OptionEffect
from models.joint.matching import Matcher
from models.lab.grid import Surroundings
from models.levels import as_text
from models.limits import Limit, parse_limits
from models.recommend import picks as ranking
from models.recommend.carrying import CarryOver, carry_over
from models.recommend.finder import Criteria, Finder
from models.recommend.picks import ConditionPick, MetricValue, Pick, as_frame
from models.recommend.scope import Scope, as_texts
from models.recommend.speeds import machine_speeds
from models.spaces import SearchSpace

_MOST_CORRELATED = 500
Where = str | Iterable[str]
Stages = Callable[[str, int, int], None]
"""Is told what is being done, how much of it is done, and how much there is."""


def unreported(stage: str, done: int, total: int) -> None:
    pass


def as_table(records: Sequence[object], kind: type) -> pd.DataFrame:
    """A column for each field, with NaN for a number that is None."""
    types = {each.name: float if each.type == float | None else each.type for each in fields(kind)}
    table = pd.DataFrame(map(vars, records), columns=list(types))
    return table.astype({name: each for name, each in types.items() if each in (float, bool)})


@dataclass(frozen=True)
class Confirmed:
    """The pick that a search ended with on one machine, and the search's goal."""

    levels: Mapping[str, str]
    metric: str
    maximize: bool
    where: Sequence[str]


class Advisor:
    """Fits a model for each metric when it is first needed. What is likely to fail is not picked.

    The methods that give picks take `metric`, `maximize` (names of metrics) and `where`.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        space: pd.DataFrame,
        seed: int = 0,
        *,
        conditions: Sequence[str] | None = None,
        searched: pd.DataFrame | SearchSpace | None = None,
        confirmed: Mapping[str, Confirmed] | None = None,
        models: Sequence[CaseModel] = (),
        progress: Stages = unreported,
        lab: Surroundings | None = None,
    ) -> None:
        """Answers lie in `searched`, which is `space` unless it is given.

        A pick has no `conditions`. Its values are geometric means over their levels.
        """
        self._table, self._space = table, space if space.shape[1] else space[:1]
        self._seed, self._confirmed = whole_number("seed", seed), confirmed or {}
        conditions = conditions_of(table, space, conditions)
        self.scope = Scope(self._space if searched is None else searched, conditions)
        self._progress, self._models = progress, {model.metric: model for model in models}
        self._lab = lab
        self._matchers: dict[str, Matcher] = {}
        self._effects: dict[tuple[str, str], Effects] = {}
        self._tops: dict[tuple[object, ...], tuple[int, list[Pick]]] = {}

    def picks(
        self,
        machine: object = None,
        *,
        metric: str = "time_s",
        maximize: Collection[str] = (),
        where: Where = (),
        count: int = 5,
    ) -> list[Pick]:
        """The best configurations on a machine, or in the whole lab. The rival is the first."""
        count, largest = whole_number("count", count, 1), metric in maximize
        tops = self._top(machine, metric, largest, self._limits(where, [metric]), count)
        return self._against_first(ranking.merged(tops, metric, largest)[:count], metric, largest)

    def front_picks(
        self,
        metrics: Sequence[str],
        machine: object = None,
        *,
        maximize: Collection[str] = (),
        where: Where = (),
    ) -> list[Pick]:
        """What no other beats in every one of these metrics, the best in the first at the top.

        A pick is tied if an earlier one could be as good in all the other metrics.
        """
        if twice := [name for name in metrics if metrics.count(name) > 1]:
            raise ModelError(f"a front needs two different metrics or more, not {twice[0]} twice")
        scope, goal = self._goal(metrics, maximize, self._limits(where, metrics))
        fronts = self._each(machine, metrics[0], lambda on: self._finder(scope, goal, on).front())
        every = [pick for front in fronts for pick in front]
        costs = (ranking.costs(every, name, name in maximize)[0] for name in metrics)
        picks = [every[at] for at in ranking.undominated(*costs)]
        ties = ranking.needless(picks, metrics[1:], maximize).tolist()
        return [replace(pick, tied=tied) for pick, tied in zip(picks, ties, strict=True)]

    def machine_picks(
        self,
        configuration: Mapping[str, object] | None = None,
        *,
        metric: str = "time_s",
        maximize: Collection[str] = (),
        where: Where = (),
    ) -> list[Pick]:
        """A pick for each machine, the best first, which is the rival.

        Each machine gets its own best level of the options that `configuration` leaves open.
        """
        largest = metric in maximize
        limits = [*self._fixing(configuration or {}), *self._limits(where, [metric])]
        tops = self._top(None, metric, largest, limits, 1)
        return self._against_first(ranking.merged(tops, metric, largest), metric, largest)

    def carry_over(
        self, *, metric: str = "time_s", maximize: Collection[str] = (), where: Where = ()
    ) -> CarryOver | None:
        """None without picks on two measured machines, or if the metric reaches zero."""
        data = self.model(metric).data
        picks = self.machine_picks(metric=metric, maximize=maximize, where=where)
        picks = [*picks[:1], *(each for each in picks[1:] if each.machine in data.machines.texts)]
        if len(picks) < 2 or not data.evidence.is_positive or not self.scope.options:
            return None
        largest = [metric] if metric in maximize else []
        scope, goal = self._goal([metric], largest, self._limits(where, [metric]))
        return carry_over(picks, [self._finder(scope, goal, pick.machine) for pick in picks])

    def best(self, machine: object = None, **asked: Any) -> pd.DataFrame:
        """`picks` as a table: `machine`, the options, and the metrics with their intervals."""
        return self._frame(self.picks(machine, **asked), asked)

    def front(
        self,
        first: str,
        second: str,
        machine: object = None,
        *,
        more: Sequence[str] = (),
        **asked: Any,
    ) -> pd.DataFrame:
        metrics = [first, second, *more]
        return self._frame(self.front_picks(metrics, machine, **asked), asked, metrics)

    def machines(
        self, configuration: Mapping[str, object] | None = None, **asked: Any
    ) -> pd.DataFrame:
        return self._frame(self.machine_picks(configuration, **asked), asked)

    def by_condition(
        self,
        machine: object,
        overall: Mapping[str, object] | None,
        *,
        metric: str = "time_s",
        maximize: Collection[str] = (),
        where: Where = (),
        misses: bool = False,
    ) -> list[ConditionPick]:
        """The best pick in each case that has one, beside the value of the levels `overall` there.

        With `misses`, for each of the other cases what comes nearest to the limits.
        """
        scope, goal = self._goal([metric], maximize, self._limits(where, [metric]))
        names, largest, found = self._names(machine, metric), metric in maximize, []
        for case, levels in zip(scope.by_case(), as_texts(scope.cases), strict=True):
            finders = {name: self._finder(case, goal, name) for name in names}
            picks = ranking.merged([each.best(1) for each in finders.values()], metric, largest)
            if misses:
                nearest = [] if picks else [p for each in finders.values() for p in each.nearest()]
                picks = sorted(nearest, key=lambda pick: finders[pick.machine].remoteness(pick))
            for pick in picks[:1]:
                own = ConditionPick(**vars(pick), conditions=levels)
                if overall is not None:
                    rival = (
                        finders[pick.machine].describe(pd.DataFrame([overall]))[0].metrics[metric]
                    )
                    value = pick.metrics[metric].value
                    loss = (rival.value - value) * (-1 if largest else 1)
                    cost = loss / abs(value) if value else None if loss else 0.0
                    own = replace(own, overall=rival, overall_cost=cost)
                found.append(own)
        return found

    def needs(
        self,
        pick: Pick,
        *,
        metric: str = "time_s",
        maximize: Collection[str] = (),
        where: Where = (),
    ) -> list[SettingNeed]:
        """Which of the pick's settings it is measured to be worse without."""
        scope, goal = self._goal([metric], maximize, self._limits(where, [metric]))
        return self._finder(scope, goal, pick.machine).needs(pick, self.scope)

    def order(
        self,
        machine: str,
        configurations: pd.DataFrame,
        metric: str,
        maximize: bool,
        limits: Sequence[Limit],
    ) -> Codes:
        """Their positions: each case's as `picks` ranks them, and last what it would not pick."""
        on_metrics = [each for each in limits if each.name not in self._space]
        scope, goal = self._goal([metric], [metric] if maximize else [], on_metrics)
        held, keys = self._held(machine, scope, goal, limits), np.ones((3, len(configurations)))
        is_allowed = np.ones(len(configurations), dtype=bool)
        for limit in set(limits) - set(on_metrics):
            levels = pd.concat([configurations[limit.name], self._space[limit.name]])
            is_allowed &= limit.allows(levels)[: len(configurations)]
        for case, rows in self.model(metric).folded.split(configurations, machine):
            alone = self.scope.narrowed(self._fixing(dict(case.levels)))
            finder = self._finder(alone, goal, machine, None if len(scope.cases) > 1 else held)
            order, costs = finder.order(configurations.iloc[rows], is_allowed[rows])
            keys[1, rows] = costs
            places = (
                np.arange(len(order)),
                np.maximum.accumulate(costs[order]),
                np.zeros(len(order)),
            )
            keys[:, rows[order]] = places
        return np.lexsort(keys)

    def value(
        self,
        machine: object,
        levels: Mapping[str, object],
        *,
        metric: str = "time_s",
        where: Where = (),
    ) -> MetricValue:
        """Of these levels. It is taken over the conditions that they lack."""
        given = {name: level for name, level in levels.items() if name in self.scope.conditions}
        scope, goal = self._goal([metric], (), [*self._fixing(given), *self._on_conditions(where)])
        finder = self._finder(scope, goal, self._names(machine, metric)[0])
        return finder.describe(pd.DataFrame([levels]))[0].metrics[metric]

    def cases(self, where: Where = ()) -> list[dict[str, str]]:
        """The levels of the conditions that an answer within these limits is taken over."""
        return as_texts(self.scope.narrowed(self._on_conditions(where)).cases)

    def limited(self, where: Where) -> list[str]:
        """The metrics that these limits are on."""
        return self._goal([], (), self._limits(where, []))[1].involved

    def is_all_measured(self, machine: object, *, metric: str = "time_s") -> bool:
        """Configurations that are likely to fail do not count."""
        return self.effects(machine, metric=metric).is_all_measured

    def speeds(self, *, metric: str = "time_s", maximize: Collection[str] = ()) -> pd.DataFrame:
        """A row per machine, the best first: its geometric mean over the same configurations.

        `value`, `low` and `high` are that mean, and `relative`, `relative_low` and `relative_high`
        the same over the first's. `wins` is the share of the configurations in which it is best,
        and is not likely to fail. `unfit_share` fail there but not everywhere; a machine on which
        most do is left out.
        """
        model, matcher = self.model(metric), self._matcher(metric)
        progress = partial(self._progress, "comparing machines")
        return machine_speeds(model, matcher, self.risks, metric in maximize, progress)

    def effects(self, machine: object, *, metric: str = "time_s") -> Effects:
        key = self._names(machine, metric)[0], metric
        if key not in self._effects:
            model, matcher = self.model(metric), self._matcher(metric)
            response = model.response(key[0])
            kept = response.covers(matcher.space)
            if self.risks.failures:
                # What does not run has no value to compare, and leaves nothing to predict.
                runs = ~self.risks.broken(model.data.decode(matcher.space), key[0])
                runs |= response.find(matcher.space) != UNKNOWN
                kept = kept & runs if (kept & runs).any() else kept
            if not kept.all():
                matcher = matcher.among(kept)
            self._effects[key] = Effects(matcher, response, self.scope.conditions)
        return self._effects[key]

    def importance(self, machine: object, *, metric: str = "time_s") -> pd.DataFrame:
        """option, share, lowest, highest, ratio, low, high, clear, basis, pairs; by share.

        `share` is of the variance of the metric's logarithm over the space. `ratio`, with its
        interval, is the metric at the level `highest` over that at `lowest`, all else being equal.
        """
        return as_table(self.effects(machine, metric=metric).options(), OptionEffect)

    def interactions(self, machine: object, *, metric: str = "time_s") -> pd.DataFrame:
        """first, second, share, clear, basis: what two options explain beyond their own effects."""
        return as_table(self.effects(machine, metric=metric).pairs(), Interaction)

    def model(self, metric: str) -> CaseModel:
        if metric not in self._models:
            self._models[metric] = CaseModel(
                *(self._table, self._space, self.scope.conditions),
                metric=metric,
                seed=self._seed,
                risks=self.risks,
                is_huge=self.scope.listed is None,
                progress=partial(self._progress, f"learning {metric}"),
                lab=self._lab,
            )
        self._models[metric].require_data()
        return self._models[metric]

    @cached_property
    def risks(self) -> Risks:
        return Risks(self._table, list(self._space.columns), self.scope.conditions)

    def _matcher(self, metric: str) -> Matcher:
        if metric not in self._matchers:
            data, scope, seed = self.model(metric).data, self.scope, self._seed
            if not len(codes := scope.codes(data, seed)):
                raise ModelError("the space is empty, so there is nothing to compare in it")
            self._matchers[metric] = Matcher(data.options, codes, seed, scope.membership(data))
        return self._matchers[metric]

    def _fixing(self, levels: Mapping[str, object]) -> list[Limit]:
        for name in levels:
            if name not in self._space:
                options = listing(list(self._space))
                raise ModelError(f"there is no option {name!r}; there are: {options}")
        limits = [Limit(name, "=", as_text(level)) for name, level in levels.items()]
        if limits and not len(self.scope.narrowed(limits).cases):
            wanted = ", ".join(f"{name}={level}" for name, level in levels.items())
            raise ModelError(f"no configuration of the space has {wanted}")
        return limits

    def _limits(self, where: Where, metrics: Sequence[str]) -> list[Limit]:
        kinds = self._table.dtypes.items()
        numeric = [name for name, kind in kinds if kind.kind in "fiu" and "." not in str(name)]
        names = dict.fromkeys([*self._space, *metrics, *numeric])
        return parse_limits(where, [str(name) for name in names if name != "machine"])

    def _on_conditions(self, where: Where) -> list[Limit]:
        return [each for each in self._limits(where, []) if each.name in self.scope.conditions]

    def _goal(
        self, metrics: Sequence[str], maximize: Collection[str], limits: Sequence[Limit]
    ) -> tuple[Scope, Criteria]:
        scope = self.scope.narrowed([each for each in limits if each.name in self._space])
        return scope, Criteria(
            metrics, maximize, [each for each in limits if each.name not in self._space]
        )

    def _finder(
        self, scope: Scope, goal: Criteria, machine: str, held: Mapping[str, str] | None = None
    ) -> Finder:
        models = {name: self.model(name) for name in goal.involved}
        return Finder(scope, goal, machine, models, self.risks, self._seed, held)

    def _frame(
        self, picks: list[Pick], asked: Mapping[str, Any], metrics: Sequence[str] = ()
    ) -> pd.DataFrame:
        metrics = metrics or [asked.get("metric", "time_s")]
        goal = self._goal(metrics, (), self._limits(asked.get("where", ()), metrics))[1]
        return as_frame(
            picks, self.scope.options, list(picks[0].metrics if picks else goal.involved)
        )

    def _names(self, machine: object, metric: str) -> list[str]:
        model = self.model(metric)
        if machine is None:
            return model.machines
        if (code := model.data.machines.code(machine)) != UNKNOWN:
            return [model.data.machines.texts[code]]
        return [model.cases(machine)[0].machine]

    def _each(
        self, machine: object, metric: str, find: Callable[[str], list[Pick]]
    ) -> list[list[Pick]]:
        names, found = self._names(machine, metric), []
        for name in names:
            found.append(find(name))
            self._progress("searching machines", len(found), len(names))
        return found

    def _top(
        self, machine: object, metric: str, maximize: bool, limits: list[Limit], count: int
    ) -> list[list[Pick]]:
        """Each machine's best. They are kept, since the next question often needs the same."""
        scope, goal = self._goal([metric], [metric] if maximize else [], limits)

        def top(name: str) -> list[Pick]:
            key = name, metric, maximize, *limits
            if key not in self._tops or self._tops[key][0] < count:
                finder = self._finder(scope, goal, name, self._held(name, scope, goal, limits))
                self._tops[key] = count, finder.best(count)
            return self._tops[key][1][:count]

        return self._each(machine, metric, top)

    def _held(
        self, machine: str, scope: Scope, goal: Criteria, limits: Sequence[Limit]
    ) -> Mapping[str, str] | None:
        """The pick of the machine's search, if that had this goal, or one with fewer limits."""
        found, metric = self._confirmed.get(machine), goal.metrics[0]
        if not found or (found.metric, found.maximize) != (metric, metric in goal.maximize):
            return None
        is_wider = set(self._limits(found.where, [metric])) <= set(limits)
        return found.levels if is_wider and len(scope.cases) == len(self.scope.cases) else None

    def _against_first(self, picks: list[Pick], metric: str, maximize: bool) -> list[Pick]:
        ties = ranking.tied(picks, metric, maximize, self._correlation(picks, metric)).tolist()
        return [replace(pick, tied=ties[at] and at > 0) for at, pick in enumerate(picks)]

    def _correlation(self, picks: list[Pick], metric: str) -> Floats:
        """Of each pick's error with the first's. One machine's predictions tend to err together."""
        correlation, cases = np.zeros(len(picks)), len(self.scope.cases)
        if len(picks) > 1 and metric in picks[0].predicted:
            machine = picks[0].machine
            alike = [metric in pick.predicted and pick.machine == machine for pick in picks]
            at = np.flatnonzero(alike)[:_MOST_CORRELATED]
            configurations = self.scope.expand(pd.DataFrame([picks[each].levels for each in at]))
            covariance = self.model(metric).covariance(configurations, machine, cases)
            correlation[at] = covariance[0] / np.sqrt(covariance[0, 0] * covariance.diagonal())
        return correlation
