"""Makes a store's tables, and brings those of an older format up to today's."""

import secrets
import sqlite3
from pathlib import Path

from harness.store import checksums, seal

FORMAT_VERSION = 3
APPLICATION_ID = 0x4C414248

_ADDED_IN_FORMAT_2 = {
    "warning": "TEXT",
    "step": "TEXT",
    "is_cut_short": "INTEGER",
    "build_s": "REAL",
    "commit_hash": "TEXT",
    "service_cpu_s": "REAL",
    "service_max_rss_bytes": "INTEGER",
    "run": "TEXT",  # the run that an imported trial came from; NULL if that is its origin
}
_UNITS = (
    "CREATE TABLE units (context INTEGER, configuration INTEGER, metric TEXT, unit TEXT, "
    "PRIMARY KEY (context, configuration, metric, unit)) WITHOUT ROWID"
)


def create(connection: sqlite3.Connection) -> None:
    """A new store starts in format 1, so that it ends up just like a migrated one."""
    # executescript would commit first, and the schema must appear whole or not at all.
    for statement in Path(__file__).with_name("schema.sql").read_text().split(";\n"):
        connection.execute(statement)
    connection.execute("INSERT INTO meta VALUES ('id', ?)", [secrets.token_hex(8)])
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute("PRAGMA user_version = 1")
    migrate(connection)


def migrate(connection: sqlite3.Connection) -> None:
    """Call it inside a transaction. It rewrites no trial, so it needs next to no room.

    A checksum covers every column, so a later format that adds one must drop that checksum.
    """
    ((version,),) = connection.execute("PRAGMA user_version")
    if version < 2:
        for name, kind in _ADDED_IN_FORMAT_2.items():
            connection.execute(f"ALTER TABLE trials ADD COLUMN {name} {kind}")
        for statement in checksums.statements():
            connection.execute(statement)
    if version < 3:
        for statement in seal.STATEMENTS:
            connection.execute(statement)
        connection.execute(_UNITS)
        connection.execute("PRAGMA user_version = 3")


def absent_fields(version: int) -> dict[str, str]:
    """The SQL that stands in for each field that the trials of that format lack."""
    return dict.fromkeys(_ADDED_IN_FORMAT_2 if version == 1 else (), "NULL")
