"""The configurations to try next in the search for the best one.

The picks of a round play different parts, so that no one habit traps the search.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from models.arrays import Codes, Floats
from models.errors import ModelError
from models.levels import as_text
from models.limits import parse_limits
from models.outcomes import with_columns
from models.spaces import Lattice, SearchSpace, lattice_of
from models.tuning.features import FeatureMap
from models.tuning.guidance import Guidance
from models.tuning.hazards import Hazards
from models.tuning.history import Experience, TuningHistory, read_history
from models.tuning.outlook import Outlook, Part
from models.tuning.surrogate import gently_warped, warped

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
    # An empty table does not say which metrics there will be.
    limits = parse_limits(where, [*names, *columns] if len(table) else None)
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


_SAMPLE = 700
_OPENING = 5
_FEWEST_VALUES = 3
_MOST_PLANNED = 40
# After this many configurations, most levels have had their chance.
_SURVEYED = 50

# The parts of five picks, by how far the leader is ahead of the fourth best.
_FAR_AHEAD = (Part.ANYWHERE, Part.NEGLECTED, Part.ANYWHERE, Part.STEP, Part.ANYWHERE)
_AHEAD = (Part.ANYWHERE, Part.NEGLECTED, Part.ANYWHERE, Part.BOLD_STEP, Part.NEGLECTED)
_LEVEL = (Part.ANYWHERE, Part.NEGLECTED, Part.BOLD_STEP, Part.NEGLECTED, Part.NEGLECTED)
_LATE = (Part.ANYWHERE, Part.NEGLECTED, Part.STEP, Part.ANYWHERE, Part.BOLD_STEP)
_LAST = (Part.ANYWHERE, Part.STEP, Part.ANYWHERE, Part.BOLD_STEP, Part.ANYWHERE)


def choose_round(
    lattice: Lattice,
    history: TuningHistory,
    count: int,
    remaining: int | None,
    rng: np.random.Generator,
) -> Codes:
    own = history.own
    sample = lattice.sample(_SAMPLE + 2 * (len(own.codes) + count), rng)
    sample = lattice.besides(sample, own.codes)
    if len(sample) <= count or count == 0:
        return sample[:count]
    features = FeatureMap(lattice)
    hazards = Hazards(lattice, features, history, rng)
    guidance = Guidance(lattice, features, own, history.others, rng)
    values = own.loss[own.valued]
    is_open = len(own.codes) >= _OPENING or bool(guidance.leaders)
    picks = sample[:0]
    if is_open and len(values) >= _FEWEST_VALUES and np.ptp(values) > 0:
        # One scale sees small gains among the leaders, and the other how the options add up.
        is_gentle = len(own.codes) < _SURVEYED and len(own.codes) // 5 % 2 == 1
        scores = gently_warped(values) if is_gentle else warped(values)
        outlook = Outlook(lattice, features, own, scores, guidance, hazards, sample, rng)
        parts = _LAST if remaining is not None and remaining <= count else _parts(own)
        turns = range(len(own.codes), len(own.codes) + min(count, _MOST_PLANNED))
        picks = np.array([outlook.pick(parts[turn % len(parts)]) for turn in turns])
    elif guidance.leaders:
        # A fifth of the picks ignore the other places, in case they mislead.
        picks = _borrowed(lattice, guidance, hazards, own.codes)[: count - count // 5]
    if len(picks) == count:
        return picks
    pool = lattice.besides(sample, picks)[: 200 + 2 * count]
    tried = np.concatenate([picks, own.codes])
    rest = spread_out(lattice, pool, tried, hazards.failing(pool), count - len(picks))
    return np.concatenate([picks, rest])


def _parts(own: Experience) -> tuple[Part, ...]:
    """A leader far ahead is on a slope worth following. Level leaders are on a plateau."""
    ordered = np.sort(own.loss[own.valued])
    lead, span = ordered[:4][-1] - ordered[0], np.quantile(ordered, 0.9) - ordered[0]
    if lead > 0.1 * span:
        return _FAR_AHEAD
    if len(own.codes) >= _SURVEYED:
        return _LATE
    return _AHEAD if lead > 0.01 * span else _LEVEL


def _borrowed(lattice: Lattice, guidance: Guidance, hazards: Hazards, tried: Codes) -> Codes:
    """The best of each other place, then the second best of each, and so on."""
    codes = np.concatenate(guidance.leaders)
    ranks = np.concatenate([np.arange(len(each)) for each in guidance.leaders])
    codes = codes[np.lexsort([guidance.sites(codes).expected, ranks])]
    codes = lattice.besides(lattice.unique(codes[lattice.valid(codes)]), tried)
    return codes[hazards.failing(codes) < 0.5]


_MOST_SPREAD = 200


def spread_out(lattice: Lattice, pool: Codes, tried: Codes, failing: Floats, count: int) -> Codes:
    """Rows of `pool` that share the fewest levels with those tried and with each other."""
    rarity = np.sqrt([len(choices) for choices in lattice.choices])

    def crowding(row: Codes) -> Floats:
        return np.asarray(((pool == row) @ rarity) ** 2)

    crowded = sum(map(crowding, tried[:_MOST_SPREAD]), np.ones(len(pool)))
    risk = 1 / np.maximum(1 - failing, 1e-6)
    picks = []
    for _ in range(min(count, len(pool), _MOST_SPREAD)):
        picks.append(int((crowded * risk).argmin()))
        crowded += crowding(pool[picks[-1]])
        crowded[picks[-1]] = np.inf
    rest = np.setdiff1d(np.arange(len(pool)), picks)
    return pool[[*picks, *rest[np.argsort(failing[rest] > 0.5, kind="stable")]][:count]]
