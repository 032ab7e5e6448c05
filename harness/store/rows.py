"""Adds rows, each at most once. Call these inside a transaction."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from harness.store.database import Store
from harness.store.schema import migrate


class Trial(NamedTuple):
    origin: int
    position: int
    context: int
    configuration: int
    repeat: int
    status: str
    time_s: float | None
    user_s: float | None = None
    system_s: float | None = None
    max_rss_bytes: int | None = None
    metrics: str | None = None
    started_at: str | None = None
    exit_code: int | None = None
    error: str | None = None
    disturbance: str | None = None
    environment_size: int | None = None
    aslr: str | None = None
    is_retry: bool = False
    warning: str | None = None
    step: str | None = None
    is_cut_short: bool | None = None
    build_s: float | None = None
    commit_hash: str | None = None
    service_cpu_s: float | None = None
    service_max_rss_bytes: int | None = None
    run: str | None = None


def add_trials(store: Store, trials: Iterable[Trial]) -> int:
    """Returns how many were new."""
    sql = (
        f"INSERT INTO trials ({', '.join(Trial._fields)}) "
        f"VALUES ({', '.join('?' * len(Trial._fields))}) ON CONFLICT (origin, position) DO NOTHING"
    )
    with store.transaction() as connection:
        migrate(connection)
        return max(connection.executemany(sql, trials).rowcount, 0)


def last_trial_id(store: Store) -> int:
    """Every later trial has a higher one."""
    return int(store.value("SELECT coalesce(max(id), 0) FROM trials"))


def origin_id(store: Store, key: str) -> int:
    return _row_id(store, "origins", {"key": key}, {})


def context_id(
    store: Store,
    key: str,
    *,
    benchmark: str,
    machine: str,
    specs: Mapping[str, Any],
    provenance: Mapping[str, Any],
    fingerprint: str = "",
    pass_number: int = 0,
) -> int:
    values = {"benchmark": benchmark, "machine": machine, "fingerprint": fingerprint}
    texts = {"specs": json.dumps(specs), "provenance": json.dumps(provenance)}
    return _row_id(store, "contexts", {"key": key}, {**values, **texts, "pass": pass_number})


def configuration_id(
    store: Store,
    benchmark: str,
    fingerprint: str,
    levels: Mapping[str, str],
    digest: str,
) -> int:
    """`levels` is in the order of the options of the definition with that digest."""
    key = {"benchmark": benchmark, "fingerprint": fingerprint, "levels": json.dumps(levels)}
    rest = {"resolved_for": digest, "current_levels": json.dumps(list(levels.values()))}
    return _row_id(store, "configurations", key, rest)


def _row_id(store: Store, table: str, key: Mapping[str, Any], rest: Mapping[str, Any]) -> int:
    condition = " AND ".join(f"{column} = ?" for column in key)
    if found := store.value(f"SELECT id FROM {table} WHERE {condition}", list(key.values())):
        return int(found)
    values = {**key, **rest}
    sql = f"INSERT INTO {table} ({', '.join(values)}) VALUES (:{', :'.join(values)})"
    with store.transaction() as connection:
        return connection.execute(sql, values).lastrowid or 0
