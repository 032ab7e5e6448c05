"""Stores a file's lines and reads them back: write_and_read.py INPUT DATABASE PRAGMA=VALUE..."""

import sqlite3
import sys

COMMITS = 40
READS_PER_ROW = 2

_SYNCHRONOUS = {"off": "0", "on": "1", "normal": "1", "full": "2", "extra": "3"}


def scattered(row: int) -> int:
    """A different key for each row, in an order that touches pages all over the table."""
    return row * 2654435761 % 2**32


def set_pragma(database: sqlite3.Connection, name: str, value: str) -> None:
    """SQLite ignores a value that it does not know or cannot grant, so read it back."""
    quoted = value.replace("'", "''")
    database.execute(f"PRAGMA {name} = '{quoted}'")
    (granted,) = database.execute(f"PRAGMA {name}").fetchone() or ["nothing"]
    wanted = value.lower()
    if str(granted) != (_SYNCHRONOUS.get(wanted, wanted) if name == "synchronous" else wanted):
        sys.exit(f"SQLite answered {name}={value} with {granted}; choose a level that it supports")


def main(source: str, target: str, *pragmas: str) -> None:
    with open(source, "rb") as file:
        lines = file.readlines()
    if not lines:
        sys.exit("the input is empty; give a file with a line for each row")
    database = sqlite3.connect(target, isolation_level=None)
    for pragma in pragmas:
        set_pragma(database, *pragma.split("=", 1))
    # A small cache would otherwise sync after every few rows, and take a hundred times as long.
    database.execute("PRAGMA cache_spill = OFF")
    database.execute("CREATE TABLE lines (key INTEGER PRIMARY KEY, line BLOB)")
    for commit in range(COMMITS):
        rows = ((scattered(row), lines[row]) for row in range(commit, len(lines), COMMITS))
        database.execute("BEGIN")
        database.executemany("INSERT INTO lines VALUES (?, ?)", rows)
        database.execute("COMMIT")
    # One transaction, so that the reads measure pages and not file locks.
    database.execute("BEGIN")
    for row in list(range(len(lines))) * READS_PER_ROW:
        found = database.execute("SELECT line FROM lines WHERE key = ?", (scattered(row),))
        if found.fetchone() != (lines[row],):
            sys.exit(f"row {row} came back changed")
    database.execute("COMMIT")
    database.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
