"""Looks for damage that SQLite would read past, giving fewer rows or other values."""

import json
import sqlite3
from collections.abc import Iterator

from harness.store import checksums

_JSON_CELLS = (
    ("benchmarks", "definition", ""),
    ("standings", "identity", ""),
    ("contexts", "specs", ""),
    ("contexts", "provenance", ""),
    ("configurations", "levels", ""),
    ("configurations", "current_levels", ""),
    ("trials", "metrics", ""),
    ("decisions", "value", ""),
    ("meta", "value", "AND key GLOB 'site:*'"),
)


def signs_of_damage(connection: sqlite3.Connection) -> Iterator[str]:
    """Call it inside a transaction. It reads every row."""
    ((verdict,),) = connection.execute("PRAGMA integrity_check(1)").fetchall()
    if verdict != "ok":
        yield verdict.splitlines()[-1]
    has_sums = connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'checksums'").fetchall()
    sums = connection.execute("SELECT * FROM checksums").fetchall() if has_sums else []
    for table, last, crc in sums:
        if table not in checksums.TABLES or checksums.of_rows(connection, table, 0, last, 0) != crc:
            yield f"its {table} are not as they were written"
    summed = {table for table, *_ in sums}
    if "trials" not in summed and connection.execute("PRAGMA foreign_key_check").fetchall():
        yield "a trial has lost its machine or its configuration"
    for table, column, condition in _JSON_CELLS:
        # Python decides, since its JSON also has NaN and Infinity.
        doubtful = f"{column} IS NOT NULL AND NOT json_valid({column})"
        sql = f"SELECT {column} FROM {table} WHERE {doubtful} {condition}"
        try:
            for (text,) in () if table in summed else connection.execute(sql):
                json.loads(text)
        except (ValueError, TypeError):
            yield f"a row of its {table} is garbled"
