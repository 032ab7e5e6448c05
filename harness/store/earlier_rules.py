"""The trials that releases stored as ok, and that would fail today. Their warnings tell which."""

import re
from collections.abc import Mapping
from typing import Any

from harness.store.database import Store
from harness.store.definitions import Definition

TRIAL_RULES = 2
"""In the provenance of the contexts whose trials were judged as they are today."""

_WOULD_FAIL = re.compile(
    r"but said: .*line \d+ failed with status|^command: left .* still running"
    r"|: its regex took only |so an old program may be measured",
    re.MULTILINE,
)
# Only one trial tells of these, and the others of its run are wrong too.
_SPOILS_THE_RUN = re.compile(r": it is printed in both |; there was no room for a copy")


def wrongly_ok(
    store: Store, definition: Definition, provenances: Mapping[int, Mapping[str, Any]]
) -> set[int]:
    """Their ids, in the contexts that have these provenances."""
    (warning,), found = store.trial_fields(["warning"]), set[int]()
    ok = "FROM trials WHERE context = ? AND status = 'ok'"
    sql = f"SELECT id, {warning}, error {ok} AND coalesce({warning}, error) IS NOT NULL"
    for context, provenance in provenances.items():
        is_earlier = "harness" in provenance and "trial_rules" not in provenance
        for key, said, error in store.query(sql, [context]) if is_earlier else ():
            if _SPOILS_THE_RUN.search(said or ""):
                found.update(key for (key,) in store.query(f"SELECT id {ok}", [context]))
                break
            lacking = re.findall(r"(?:^|; )metric ([\w-]+): ", error or "")
            if _WOULD_FAIL.search(said or "") or any(map(definition.objective.needs, lacking)):
                found.add(key)
    return found
