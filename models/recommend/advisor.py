"""The user's questions, each answered with a tidy table."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import fields
from functools import cached_property, partial

import numpy as np
import pandas as pd

from models.arrays import UNKNOWN, Floats
from models.errors import ModelError, listing, whole_number
from models.failures.risks import Risks
from models.joint.effects import Effects, Interaction, OptionEffect
from models.joint.matching import Matcher
from models.levels import as_text
from models.limits import Limit, parse_limits
from models.recommend import ranking
from models.recommend.estimates import Estimates
from models.recommend.finder import Criteria, Finder
from models.recommend.leaders import Confirmed
from models.recommend.scope import Scope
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


class Advisor:
    """Fits a model for each metric when it is first needed.

    A table of picks has `machine` and the options, then for each metric involved its value, and
    `.low`, `.high` and `.measured` after its name. `pick.tied` says that the row's difference from
    its rival is within the uncertainty, and `pick.sure` that its whole intervals meet the limits.
    `pick.repeats` counts its trials, and `pick.confirmed` marks the pick of a search.
    A configuration that is likely to fail, by the table's `status`, is never picked.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        space: pd.DataFrame,
        seed: int = 0,
        *,
        conditions: Sequence[str] = (),
        searched: pd.DataFrame | SearchSpace | None = None,
        confirmed: Mapping[str, Confirmed] | None = None,
        progress: Stages = unreported,
    ) -> None:
        """Answers lie in `searched`, which is `space` unless it is given.

        A pick has no `conditions`. Its values are geometric means over their levels.
        """
        self._table, self._space = table, space if space.shape[1] else space[:1]
        self._seed, self._confirmed = whole_number("seed", seed), confirmed or {}
        self.scope = Scope(self._space if searched is None else searched, conditions)
        self._progress = progress
        self._estimates: dict[str, Estimates] = {}
        self._matchers: dict[str, Matcher] = {}
        self._effects: dict[tuple[str, str], Effects] = {}
        self._tops: dict[tuple[object, ...], tuple[int, pd.DataFrame]] = {}

    def best(
        self,
        machine: object = None,
        *,
        metric: str = "time_s",
        maximize: Collection[str] = (),
        where: Where = (),
        count: int = 5,
    ) -> pd.DataFrame:
        """The best configurations on a machine, or in the whole lab. The rival is the first."""
        count, largest = whole_number("count", count, 1), metric in maximize
        tops = self._top(machine, metric, largest, self._limits(where, [metric]), count)
        return self._against_first(ranking.merged(tops, metric, largest)[:count], metric, largest)

    def front(
        self,
        first: str,
        second: str,
        machine: object = None,
        *,
        more: Sequence[str] = (),
        maximize: Collection[str] = (),
        where: Where = (),
    ) -> pd.DataFrame:
        """What no other beats in every one of these metrics, the best in `first` first.

        `pick.tied` says that an earlier row could be as good in all the other metrics.
        """
        metrics = [first, second, *more]
        if twice := [name for name in metrics if metrics.count(name) > 1]:
            raise ModelError(f"a front needs two different metrics or more, not {twice[0]} twice")
        scope, goal = self._goal(metrics, maximize, self._limits(where, metrics))
        fronts = self._each(machine, first, lambda name: self._finder(scope, goal, name).front())
        rows = pd.concat(fronts, ignore_index=True)
        costs = (ranking.cost(rows, name, name in maximize) for name in metrics)
        rows = rows.iloc[ranking.undominated(*costs)].reset_index(drop=True)
        return rows.assign(**{"pick.tied": ranking.needless(rows, metrics[1:], maximize)})

    def machines(
        self,
        configuration: Mapping[str, object] | None = None,
        *,
        metric: str = "time_s",
        maximize: Collection[str] = (),
        where: Where = (),
    ) -> pd.DataFrame:
        """A row per machine, the best first, which is the rival.

        Each machine gets its own best level of the options that `configuration` leaves open.
        """
        largest = metric in maximize
        limits = [*self._fixing(configuration or {}), *self._limits(where, [metric])]
        tops = self._top(None, metric, largest, limits, 1)
        return self._against_first(ranking.merged(tops, metric, largest), metric, largest)

    def by_condition(
        self,
        machine: object,
        overall: Mapping[str, object],
        *,
        metric: str = "time_s",
        maximize: Collection[str] = (),
        where: Where = (),
    ) -> pd.DataFrame:
        """The best pick in each case, after the levels of its conditions.

        `pick.overall`, with `.low`, `.high` and `.measured`, is the value of the levels `overall`
        there. `pick.overall_cost` is how much worse they do: 0.1 for 10%.
        """
        scope, goal = self._goal([metric], maximize, self._limits(where, [metric]))
        name, found = self._names(machine, metric)[0], []
        for case in scope.by_case():
            finder = self._finder(case, goal, name)
            pick, rival = finder.best(1), finder.describe(pd.DataFrame([overall]))
            pick = pd.concat([case.cases[: len(pick)], pick.reset_index(drop=True)], axis=1)
            for part in "", ".low", ".high", ".measured":
                pick[f"pick.overall{part}"] = rival[metric + part][0]
            found.append(pick)
        rows = pd.concat(found, ignore_index=True)
        loss = (rows["pick.overall"] - rows[metric]) * (-1 if metric in maximize else 1)
        cost = (loss / rows[metric].abs()).where(loss != 0, 0).replace([np.inf, -np.inf], np.nan)
        rows["pick.overall_cost"], rows["pick.tied"] = cost, False
        return rows

    def value(
        self,
        machine: object,
        levels: Mapping[str, object],
        *,
        metric: str = "time_s",
        where: Where = (),
    ) -> pd.DataFrame:
        """These levels as a table of one pick. It is taken over the conditions that they lack."""
        given = {name: level for name, level in levels.items() if name in self.scope.conditions}
        scope, goal = self._goal([metric], (), [*self._fixing(given), *self._on_conditions(where)])
        finder = self._finder(scope, goal, self._names(machine, metric)[0])
        return finder.describe(pd.DataFrame([levels]))

    def cases(self, where: Where = ()) -> list[dict[str, str]]:
        """The levels of the conditions that an answer within these limits is taken over."""
        rows = self.scope.narrowed(self._on_conditions(where)).cases.to_dict("records")
        return [{str(name): as_text(level) for name, level in row.items()} for row in rows]

    def is_all_measured(self, machine: object, *, metric: str = "time_s") -> bool:
        """Configurations that are likely to fail do not count."""
        return self.effects(machine, metric=metric).is_all_measured

    def speeds(self, *, metric: str = "time_s", maximize: Collection[str] = ()) -> pd.DataFrame:
        """A row per machine, the best first: its geometric mean over the same configurations.

        `value`, `low` and `high` are that mean, and `relative`, `relative_low` and `relative_high`
        the same over the first's. `wins` is the share of the configurations in which it is best,
        and is not likely to fail.
        """
        estimates, matcher = self.estimates(metric), self._matcher(metric)
        progress = partial(self._progress, "comparing machines")
        return machine_speeds(estimates, matcher, self.risks, metric in maximize, progress)

    def effects(self, machine: object, *, metric: str = "time_s") -> Effects:
        key = self._names(machine, metric)[0], metric
        if key not in self._effects:
            estimates, matcher = self.estimates(metric), self._matcher(metric)
            response = estimates.response(key[0])
            kept = response.covers(matcher.space)
            if self.risks.failures:
                # What does not run has no value to compare, and leaves nothing to predict.
                runs = ~self.risks.broken(estimates.data.decode(matcher.space), key[0])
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

    def estimates(self, metric: str) -> Estimates:
        if metric not in self._estimates:
            least = (lambda *asked: self.risks.least_time(*asked)) if metric == "time_s" else None
            self._estimates[metric] = Estimates(
                self._table,
                self._space,
                metric,
                self._seed,
                conditions=self.scope.conditions,
                least=least,
                may_add_up=self.scope.listed is None,
                progress=partial(self._progress, f"learning {metric}"),
            )
        return self._estimates[metric]

    @cached_property
    def risks(self) -> Risks:
        return Risks(self._table, list(self._space.columns), self.scope.conditions)

    def _matcher(self, metric: str) -> Matcher:
        if metric not in self._matchers:
            data, scope, seed = self.estimates(metric).data, self.scope, self._seed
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

    def _finder(self, scope: Scope, goal: Criteria, machine: str) -> Finder:
        involved = [*goal.metrics, *(limit.name for limit in goal.limits)]
        estimates = {name: self.estimates(name) for name in involved}
        return Finder(scope, goal, machine, estimates, self.risks, self._seed)

    def _names(self, machine: object, metric: str) -> list[str]:
        data = self.estimates(metric).data
        texts = data.machines.texts
        return list(texts) if machine is None else [texts[data.machine_code(machine)]]

    def _each(
        self, machine: object, metric: str, find: Callable[[str], pd.DataFrame]
    ) -> list[pd.DataFrame]:
        names, found = self._names(machine, metric), []
        for name in names:
            found.append(find(name))
            self._progress("searching machines", len(found), len(names))
        return found

    def _top(
        self, machine: object, metric: str, maximize: bool, limits: list[Limit], count: int
    ) -> list[pd.DataFrame]:
        """Each machine's best. They are kept, since the next question often needs the same."""
        scope, goal = self._goal([metric], [metric] if maximize else [], limits)

        def top(name: str) -> pd.DataFrame:
            key = name, metric, maximize, *limits
            if key not in self._tops or self._tops[key][0] < count:
                confirmed = self._confirmed.get(name)
                if confirmed and not (
                    (confirmed.metric, confirmed.maximize) == (metric, maximize)
                    and set(self._limits(confirmed.where, [metric])) <= set(limits)
                    and len(scope.cases) == len(self.scope.cases)
                ):
                    confirmed = None
                self._tops[key] = count, self._finder(scope, goal, name).best(count, confirmed)
            return self._tops[key][1][:count]

        return self._each(machine, metric, top)

    def _against_first(self, rows: pd.DataFrame, metric: str, maximize: bool) -> pd.DataFrame:
        rows = rows.reset_index(drop=True)
        first = np.zeros(len(rows), dtype=np.intp)
        doubt = ranking.tied(rows, metric, maximize, first, self._correlation(rows, metric))
        return rows.assign(**{"pick.tied": doubt & (rows.index > 0)})

    def _correlation(self, rows: pd.DataFrame, metric: str) -> Floats:
        """Of each row's error with the first's. One machine's predictions tend to err together."""
        correlation, cases = np.zeros(len(rows)), len(self.scope.cases)
        if len(rows) > 1 and not rows[f"{metric}.measured"][0]:
            machine = rows["machine"][0]
            alike = ~rows[f"{metric}.measured"] & (rows["machine"] == machine)
            at = np.flatnonzero(alike)[:_MOST_CORRELATED]
            configurations = self.scope.expand(rows.iloc[at])
            covariance = self.estimates(metric).covariance(configurations, machine, cases)
            correlation[at] = covariance[0] / np.sqrt(covariance[0, 0] * covariance.diagonal())
        return correlation
