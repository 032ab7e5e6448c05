"""What one machine has measured, summed up in SQL, so that a rerun need not read each trial."""

from collections import Counter
from typing import NamedTuple

from pydantic_core import from_json

from harness.benchmark.space import Configuration
from harness.store.view import View

_AT_ONCE = 5000

# JSON in one row costs less than a row for each configuration.
_SUMS = """
SELECT '[' || coalesce(group_concat(current_levels), '') || ']',
    json_group_array(seconds), json_group_array(ids)
FROM (
    SELECT configuration, group_concat(id) AS ids,
        CASE WHEN count(*) = ?1 AND count(DISTINCT repeat) = ?1 AND min(
            status = 'ok' AND repeat BETWEEN 1 AND ?1 AND coalesce(disturbance, '') = ''
        ) THEN total(time_s) END AS seconds
    FROM trials WHERE context IN ({contexts}) AND id <= ?2
        AND id NOT IN (SELECT value FROM json_each(?4))
    GROUP BY configuration
) CROSS JOIN configurations ON id = configuration
WHERE resolved_for = ?3 AND current_levels IS NOT NULL
"""


class Attempt(NamedTuple):
    id: int
    repeat: int
    status: str
    time_s: float | None
    disturbance: str | None
    error: str | None
    is_cut_short: bool | None = None


class Measured(NamedTuple):
    complete: dict[Configuration, float]
    """The total time of those with one ok, undisturbed trial for each repeat, and no other."""
    others: dict[Configuration, list[Attempt]]
    """The trials of the rest, oldest first, with the failures that were retried."""


def read_measured(view: View, repeats: int) -> Measured:
    """`view` is of one machine."""
    contexts = ", ".join(str(key) for key, context in view.contexts.items() if context.is_current)
    (sums,) = view.store.query(
        _SUMS.format(contexts=contexts),
        [repeats, view.last_id, view.definition.digest, str([*view.void_ids])],
    )
    configurations, seconds, ids = map(from_json, sums)
    for index, levels in enumerate(configurations):  # in place, to hold them only once
        configurations[index] = tuple(levels)
    measured = Measured(dict(zip(configurations, seconds, strict=True)), {})
    # After an import or an edit, several stored configurations can have the same levels.
    copies = Counter(configurations if len(measured.complete) < len(configurations) else ())
    owners: dict[int, Configuration] = {}
    for configuration, total, keys in zip(configurations, seconds, ids, strict=True):
        if total is None or (copies and copies[configuration] > 1):
            measured.complete.pop(configuration, None)
            owners.update(dict.fromkeys(map(int, keys.split(",")), configuration))
    wanted = sorted(owners)
    for start in range(0, len(wanted), _AT_ONCE):
        rows = view.store.query(
            f"SELECT {', '.join(view.store.trial_fields(Attempt._fields))} FROM trials "
            "WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id",
            [str(wanted[start : start + _AT_ONCE])],
        )
        for trial in map(Attempt._make, rows):
            measured.others.setdefault(owners[trial.id], []).append(trial)
    return measured


def recent_build_s(view: View) -> float:
    """The mean of the machine's last builds, also of other revisions; 0 if it has none."""
    (field,) = view.store.trial_fields(["build_s"])
    sql = (
        f"SELECT avg(seconds) FROM (SELECT DISTINCT {field} AS seconds FROM trials "
        f"WHERE context IN ({', '.join(map(str, view.contexts))}) AND {field} IS NOT NULL "
        "ORDER BY id DESC LIMIT 20)"
    )
    return float(view.store.value(sql) or 0)
