"""What a run has decided and a later one must know, such as the picks of a round."""

import json
from typing import Any

from harness.benchmark.digest import digest
from harness.store.database import Store


def read_decision(store: Store, key: object) -> Any:
    """None if nothing was decided."""
    rows = store.query("SELECT value FROM decisions WHERE key = ?", [digest(key)])
    return json.loads(rows[0][0]) if rows else None


def write_decision(store: Store, key: object, value: object) -> None:
    with store.transaction() as connection:
        connection.execute("REPLACE INTO decisions VALUES (?, ?)", [digest(key), json.dumps(value)])
