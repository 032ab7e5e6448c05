"""Checksums of a store's tables. SQLite has none, so it cannot see that a value has changed.

Each covers a table's rows up to a rowid, and goes on as rows are added. Triggers drop it when SQL
changes or removes a row, and the next commit starts it anew. So only damage makes one wrong.
"""

import marshal
import sqlite3
from itertools import repeat
from zlib import crc32

TABLES = ("benchmarks", "standings", "contexts", "configurations", "origins", "trials")

_MARSHAL_VERSION = 2  # the last in which equal values always give equal bytes


def statements() -> list[str]:
    return [
        "CREATE TABLE checksums (name TEXT PRIMARY KEY, last INTEGER, crc INTEGER)",
        *(
            f"CREATE TRIGGER {table}_{change} AFTER {change} ON {table} "
            f"BEGIN DELETE FROM checksums WHERE name = '{table}'; END"
            for table in TABLES
            for change in ("update", "delete")
        ),
    ]


def extend(connection: sqlite3.Connection) -> None:
    """Call it inside a transaction, after its changes."""
    stored = {name: rest for name, *rest in connection.execute("SELECT * FROM checksums")}
    for table in TABLES:
        ((last,),) = connection.execute(f"SELECT coalesce(max(rowid), 0) FROM {table}")
        covered, crc = stored.get(table, (0, 0))
        if last > covered:
            crc = of_rows(connection, table, covered, last, crc)
            connection.execute("REPLACE INTO checksums VALUES (?, ?, ?)", [table, last, crc])


def of_rows(connection: sqlite3.Connection, table: str, after: int, last: int, crc: int) -> int:
    sql = f"SELECT * FROM {table} WHERE rowid > ? AND rowid <= ? ORDER BY rowid"
    cursor = connection.execute(sql, [after, last])
    while rows := cursor.fetchmany(500):
        crc = crc32(b"".join(map(marshal.dumps, rows, repeat(_MARSHAL_VERSION))), crc)
    return crc
