"""The configurations to try next in the search for the best one."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from models.errors import ModelError
from models.levels import as_text
from models.recommend.limits import parse_limits
from models.tuning.history import read_history
from models.tuning.outcomes import with_columns
from models.tuning.rounds import choose_round
from models.tuning.space import SearchSpace, lattice_of

AIMS = ("minimize", "maximize")

_THREADS = ThreadpoolController()


def next_picks(
    table: pd.DataFrame,
    space: SearchSpace | pd.DataFrame,
    machine: object,
    count: int = 5,
    *,
    aim: str = "minimize",
    metric: str = "time_s",
    where: str | Sequence[str] = (),
    conditions: Mapping[str, Sequence[object] | None] | None = None,
    remaining: int | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """`count` different configurations that the machine has not tried, or as many as are left.

    `space` holds the options to choose. `conditions` names the table's other options, each with
    the levels that count for the overall answer, or None for all. Rows under other levels guide
    the search as another machine's do. `where` has limits on metrics or options. `remaining` is
    how many configurations may still be tried, these included.
    """
    if aim not in AIMS:
        raise ModelError(f"aim must be {' or '.join(map(repr, AIMS))}, not {aim!r}")
    if not isinstance(space, pd.DataFrame) and not hasattr(space, "options"):
        raise ModelError(f"the space must be a DataFrame, not {type(space).__name__}")
    conditions = dict(conditions or {})
    names = list(space.columns if isinstance(space, pd.DataFrame) else space.options)
    for reserved in ("machine", metric, *conditions):
        if reserved in names:
            raise ModelError(
                f"the space has a column {reserved!r}; it may hold only the options to choose"
            )
    if len(set(names)) < len(names):
        raise ModelError(f"the column {max(names, key=names.count)!r} is in the space twice")
    columns = list(getattr(table, "columns", []))
    table = with_columns(table, ["machine", *names, *conditions, metric])
    limits = parse_limits(where, [*names, *columns] if len(table) else _AnyName())
    on_metrics = [limit for limit in limits if limit.name not in [*names, *conditions]]
    table = with_columns(table, [*table.columns, *(limit.name for limit in on_metrics)])

    for limit in limits:
        if limit.name in conditions and len(table):
            levels = pd.Series(np.array(conditions[limit.name] or table[limit.name], dtype=object))
            conditions[limit.name] = list(levels[limit.allows(levels)].unique())

    lattice = lattice_of(space, table=table, limits=[e for e in limits if e.name in names])
    history = read_history(
        table, lattice, machine, metric, aim == "maximize", on_metrics, conditions
    )
    rng = np.random.default_rng([seed, len(history.own.codes), *as_text(machine).encode()])
    # The matrices are small, so more threads only wait for each other.
    with _THREADS.limit(limits=1):
        return lattice.frame(choose_round(lattice, history, count, remaining, rng))


class _AnyName(list[str]):
    """An empty table does not say which metrics there will be."""

    def __contains__(self, name: object) -> bool:
        return True
