"""Adds rows, each at most once. Call these inside a transaction."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple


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


def add_trials(connection: sqlite3.Connection, trials: Iterable[Trial]) -> int:
    """Returns how many were new."""
    sql = (
        f"INSERT INTO trials ({', '.join(Trial._fields)}) "
        f"VALUES ({', '.join('?' * len(Trial._fields))}) ON CONFLICT (origin, position) DO NOTHING"
    )
    return max(connection.executemany(sql, trials).rowcount, 0)


def origin_id(connection: sqlite3.Connection, key: str) -> int:
    return _row_id(connection, "origins", {"key": key}, {})


def context_id(
    connection: sqlite3.Connection,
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
    return _row_id(connection, "contexts", {"key": key}, {**values, **texts, "pass": pass_number})


def configuration_id(
    connection: sqlite3.Connection,
    benchmark: str,
    fingerprint: str,
    levels: Mapping[str, str],
    digest: str,
) -> int:
    """`levels` is in the order of the options of the definition with that digest."""
    key = {"benchmark": benchmark, "fingerprint": fingerprint, "levels": json.dumps(levels)}
    rest = {"resolved_for": digest, "current_levels": json.dumps(list(levels.values()))}
    return _row_id(connection, "configurations", key, rest)


def _row_id(
    connection: sqlite3.Connection, table: str, key: Mapping[str, Any], rest: Mapping[str, Any]
) -> int:
    condition = " AND ".join(f"{column} = :{column}" for column in key)
    if found := connection.execute(f"SELECT id FROM {table} WHERE {condition}", key).fetchone():
        return int(found[0])
    values = {**key, **rest}
    sql = f"INSERT INTO {table} ({', '.join(values)}) VALUES (:{', :'.join(values)})"
    return connection.execute(sql, values).lastrowid or 0
