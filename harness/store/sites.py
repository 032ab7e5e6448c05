"""Where each machine's plan was started, for as long as it may run or hold results."""

import json
from typing import Any, NamedTuple

from harness.store.database import Store

_PREFIX = "site:"


class Site(NamedTuple):
    """It lacks `init` and `env`, since they may hold secrets."""

    inventory: str
    address: dict[str, Any]
    python: str | None
    workdir: str | None
    scratch: str | None
    slurm: bool


def write_site(store: Store, machine: str, site: Site) -> None:
    with store.transaction() as connection:
        values = [_PREFIX + machine, json.dumps(site._asdict(), default=str)]
        connection.execute("REPLACE INTO meta VALUES (?, ?)", values)


def close_site(store: Store, machine: str) -> None:
    """Nothing runs there, and all is collected."""
    if store.query("SELECT 1 FROM meta WHERE key = ?", [_PREFIX + machine]):
        with store.transaction() as connection:
            connection.execute("DELETE FROM meta WHERE key = ?", [_PREFIX + machine])


def read_sites(store: Store) -> dict[str, Site]:
    rows = store.query("SELECT key, value FROM meta WHERE key GLOB ?", [_PREFIX + "*"])
    return {key.removeprefix(_PREFIX): store.record(Site, value) for key, value in rows}
