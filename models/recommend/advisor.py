"""The user's questions, each answered with a tidy table."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from models.errors import ModelError
from models.joint.effects import Effects
from models.levels import UNKNOWN, Floats, as_text
from models.measurements import listing, match_rows
from models.methods import whole_number
from models.recommend import ranking
from models.recommend.estimates import Estimates
from models.recommend.limits import Limit, parse_limits

_MOST_CORRELATED = 500


class Advisor:
    """Fits a model for each metric when it is first needed.

    A table of picks has `machine` and the options, then for each metric involved its value, and
    `.low`, `.high` and `.measured` after its name. `pick.tied` says that the row's difference from
    its rival is within the uncertainty, and `pick.sure` that its whole intervals meet the limits.
    A configuration that has only failed on a machine, by the table's `status`, is never picked.
    """

    def __init__(self, table: pd.DataFrame, space: pd.DataFrame, seed: int = 0) -> None:
        self._table, self._space = table, space.drop_duplicates() if space.shape[1] else space[:1]
        self._seed = whole_number("seed", seed)
        self._estimates: dict[str, Estimates] = {}
        self._effects: dict[tuple[str, str], Effects] = {}

    def best(
        self,
        machine: object = None,
        *,
        metric: str = "time_s",
        maximize: Collection[str] = (),
        where: str | Iterable[str] = (),
        count: int = 5,
    ) -> pd.DataFrame:
        """The best configurations on a machine, or in the whole lab. The rival is the first."""
        count, largest = whole_number("count", count, 1), metric in maximize

        def top(rows: pd.DataFrame) -> pd.DataFrame:
            return _in_order(rows, metric, largest)[:count]

        rows = self._search(self._space, machine, [metric], where, top)
        return self._against_first(rows, metric, largest)

    def front(
        self,
        first: str,
        second: str,
        machine: object = None,
        *,
        maximize: Collection[str] = (),
        where: str | Iterable[str] = (),
    ) -> pd.DataFrame:
        """What no other beats in both metrics, the best in `first` first.

        The rival is the row before: `pick.tied` says that the gain in `second` is in doubt.
        """
        if first == second:
            raise ModelError(f"a front needs two different metrics, not {first} twice")

        def keep(rows: pd.DataFrame) -> pd.DataFrame:
            costs = (ranking.cost(rows, name, name in maximize) for name in (first, second))
            return rows.iloc[ranking.undominated(*costs)]

        rows = self._search(self._space, machine, [first, second], where, keep)
        later = np.arange(len(rows))
        # The gain is in doubt if the row before could be as good as this one.
        doubt = ranking.tied(rows, second, second in maximize, np.minimum(later + 1, later[-1:]))
        return rows.assign(**{"pick.tied": np.roll(doubt, 1) & (later > 0)})

    def machines(
        self,
        configuration: Mapping[str, object] | None = None,
        *,
        metric: str = "time_s",
        maximize: Collection[str] = (),
        where: str | Iterable[str] = (),
    ) -> pd.DataFrame:
        """A row per machine, the best first, which is the rival.

        Each machine gets its own best level of the options that `configuration` leaves open.
        """
        space, largest = self.restricted(configuration or {}), metric in maximize
        found = self._search(
            space, None, [metric], where, lambda rows: _in_order(rows, metric, largest)[:1], False
        )
        return self._against_first(_in_order(found, metric, largest), metric, largest)

    def importance(self, machine: object, *, metric: str = "time_s") -> pd.DataFrame:
        """option, share, lowest, highest, ratio, low, high, clear; the largest share first.

        `share` is of the variance of the metric's logarithm over the space. `ratio`, with its
        interval, is the metric at the level `highest` over that at `lowest`, on average.
        """
        return self._effects_on(machine, metric).options()

    def interactions(self, machine: object, *, metric: str = "time_s") -> pd.DataFrame:
        """first, second, share, clear: what two options explain beyond their separate effects."""
        return self._effects_on(machine, metric).pairs()

    def estimates(self, metric: str) -> Estimates:
        if metric not in self._estimates:
            self._estimates[metric] = Estimates(self._table, self._space, metric, self._seed)
        return self._estimates[metric]

    def restricted(self, levels: Mapping[str, object]) -> pd.DataFrame:
        """The rows of the space that have these levels."""
        keep = np.ones(len(self._space), dtype=bool)
        for name, level in levels.items():
            if name not in self._space:
                options = listing(list(self._space))
                raise ModelError(f"there is no option {name!r}; there are: {options}")
            keep &= Limit(name, "=", as_text(level)).allows(self._space[name])
        if levels and not keep.any():
            wanted = ", ".join(f"{name}={level}" for name, level in levels.items())
            raise ModelError(f"no configuration of the space has {wanted}")
        return self._space[keep]

    def _effects_on(self, machine: object, metric: str) -> Effects:
        key = as_text(machine), metric
        if key not in self._effects:
            self._effects[key] = self.estimates(metric).model.effects(machine)
        return self._effects[key]

    def _search(
        self,
        space: pd.DataFrame,
        machine: object,
        metrics: Sequence[str],
        where: str | Iterable[str],
        keep: Callable[[pd.DataFrame], pd.DataFrame],
        across: bool = True,
    ) -> pd.DataFrame:
        """What `keep` leaves of each machine's rows within the limits, and then of all those."""
        numeric = [name for name in self._table.select_dtypes("number") if "." not in str(name)]
        names = [
            str(name) for name in dict.fromkeys([*space, *metrics, *numeric]) if name != "machine"
        ]
        limits, allowed = [], np.ones(len(self._space), dtype=bool)
        for limit in parse_limits(where, names):
            if limit.name in space:
                allowed &= limit.allows(self._space[limit.name])
            else:
                limits.append(limit)
        if not allowed.all():
            space = space.merge(self._space[allowed])
        data = self.estimates(metrics[0]).data
        codes = range(len(data.machines)) if machine is None else [data.machine_code(machine)]
        kept = [
            keep(self._within(space, data.machines.texts[code], metrics, limits)) for code in codes
        ]
        rows = pd.concat(kept, ignore_index=True)
        return (keep(rows) if across else rows).reset_index(drop=True)

    def _within(
        self, space: pd.DataFrame, machine: str, metrics: Sequence[str], limits: list[Limit]
    ) -> pd.DataFrame:
        space = space.reset_index(drop=True)
        involved = dict.fromkeys([*metrics, *(limit.name for limit in limits)])
        estimates = [self.estimates(name).of(space, machine) for name in involved]
        rows = pd.concat([space, *estimates], axis=1)
        rows.insert(0, "machine", machine)
        meets = rows[list(metrics)].notna().all(axis=1).to_numpy()
        meets = meets & ~self._failing(rows, machine, metrics[0])
        sure = np.ones(len(rows), dtype=bool)
        for limit in limits:
            meets &= limit.holds(rows[limit.name])
            sure &= limit.holds(rows[f"{limit.name}.low"]) & limit.holds(rows[f"{limit.name}.high"])
        within: pd.DataFrame = rows.assign(**{"pick.sure": sure})[meets]
        return within

    def _failing(self, rows: pd.DataFrame, machine: str, metric: str) -> "np.ndarray":
        if "status" not in self._table or "status" in self._space:
            return np.zeros(len(rows), dtype=bool)
        data = self.estimates(metric).data
        failed = self._table[self._table["status"].isin(["failed", "timeout"])]
        failed = failed[data.machines.encode(failed["machine"]) == data.machines.code(machine)]
        found = match_rows(data.encode(rows), data.encode(failed)) != UNKNOWN
        return np.asarray(found & ~rows[f"{metric}.measured"].to_numpy())

    def _against_first(self, rows: pd.DataFrame, metric: str, maximize: bool) -> pd.DataFrame:
        rows = rows.reset_index(drop=True)
        first = np.zeros(len(rows), dtype=np.intp)
        doubt = ranking.tied(rows, metric, maximize, first, self._correlation(rows, metric))
        return rows.assign(**{"pick.tied": doubt & (rows.index > 0)})

    def _correlation(self, rows: pd.DataFrame, metric: str) -> Floats:
        """Of each row's error with the first's. One machine's predictions tend to err together."""
        correlation = np.zeros(len(rows))
        if len(rows) > 1 and not rows[f"{metric}.measured"][0]:
            machine = rows["machine"][0]
            alike = ~rows[f"{metric}.measured"] & (rows["machine"] == machine)
            at = np.flatnonzero(alike)[:_MOST_CORRELATED]
            covariance = self.estimates(metric).model.covariance(rows.iloc[at], machine)
            correlation[at] = covariance[0] / np.sqrt(covariance[0, 0] * covariance.diagonal())
        return correlation


def _in_order(rows: pd.DataFrame, metric: str, maximize: bool) -> pd.DataFrame:
    """The best first; of equals, the measured one."""
    predicted = ~rows[f"{metric}.measured"].to_numpy(dtype=bool)
    return rows.iloc[np.lexsort([predicted, ranking.cost(rows, metric, maximize)])]
