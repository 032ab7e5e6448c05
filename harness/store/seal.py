"""A checksum of the file of a large store, from when it was last known to be whole.

Reading the bytes is some fifty times as fast as checking every row. A seal that does not match
means only that the rows must be checked: any change to the store breaks it.
"""

import sqlite3
import subprocess
import sys
from pathlib import Path

LEAST_BYTES = 2_000_000
"""A smaller store is checked in the time that a process takes to start."""

STATEMENTS = ("CREATE TABLE seal (crc INTEGER)", "INSERT INTO seal VALUES (NULL)")

# It leaves out what writing the seal changes: its page, and the counters in SQLite's header.
_CRC = """
import sys, zlib
path, size, skipped = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
with open(path, "rb") as file:
    first = file.read(size)
    crc = zlib.crc32(first[:24] + first[28:92] + first[100:])
    for number, page in enumerate(iter(lambda: file.read(size), b""), 2):
        if number != skipped:
            crc = zlib.crc32(page, crc)
print(crc)
"""


def is_worthwhile(path: Path) -> bool:
    return path.is_file() and path.stat().st_size >= LEAST_BYTES


def file_crc(connection: sqlite3.Connection, path: Path) -> int | None:
    """Call it inside a transaction that has changed nothing. None if the store takes no seal."""
    pages = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = 'seal'").fetchall()
    if not pages or not is_worthwhile(path):
        return None
    ((size,),) = connection.execute("PRAGMA page_size")
    # In a process of its own: closing the file here would drop all of this process's locks on it.
    words = [sys.executable, "-ISc", _CRC, str(path), str(size), str(pages[0][0])]
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True)
    return None if done.returncode else int(done.stdout)


def is_intact(connection: sqlite3.Connection, path: Path) -> bool:
    crc = file_crc(connection, path)
    return crc is not None and connection.execute("SELECT crc FROM seal").fetchall() == [(crc,)]
