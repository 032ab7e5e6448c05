"""How far each journal has been collected, and the contexts that its lines name."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from harness.store.database import Store


class StoredContext(NamedTuple):
    id: int
    definition: str
    """The digest of the definition that its plan was made from."""


def read_positions(store: Store, machine: str) -> dict[str, int]:
    return dict(store.query("SELECT name, position FROM journals WHERE machine = ?", [machine]))


def write_position(store: Store, machine: str, journal: str, position: int) -> None:
    with store.transaction() as connection:
        connection.execute("REPLACE INTO journals VALUES (?, ?, ?)", [machine, journal, position])


def forget_journals(store: Store, machine: str, journals: Iterable[str]) -> None:
    with store.transaction() as connection:
        sql = "DELETE FROM journals WHERE machine = ? AND name = ?"
        connection.executemany(sql, [(machine, name) for name in journals])


def find_context(store: Store, key: str) -> StoredContext | None:
    for row_id, made in store.query("SELECT id, provenance FROM contexts WHERE key = ?", [key]):
        return StoredContext(row_id, json.loads(made)["definition"])
    return None
