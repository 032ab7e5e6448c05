"""Opens a store, checks its format, and turns SQLite's failures into clear errors."""

import secrets
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from harness.errors import InputError, StoreError

FORMAT_VERSION = 1
_APPLICATION_ID = 0x4C414248
_BUSY_S = 600


class Store:
    """One connection, shared by threads.

    It keeps SQLite's rollback journal, since a write-ahead log needs side files and fails on NFS.
    Readers therefore keep each query short, so that a run never waits long for them.
    """

    def __init__(self, path: Path, create: bool = False) -> None:
        self.path = path
        self._lock = threading.RLock()
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a store or an inventory")
        if create:
            path.parent.mkdir(parents=True, exist_ok=True)
        elif not path.exists():
            raise InputError(
                f"there is no store {path}; `harness run` or `harness import` makes it"
            )
        with self._explained():
            self._connection = sqlite3.connect(
                path, timeout=_BUSY_S, isolation_level=None, check_same_thread=False
            )
        try:
            self._check_format(create)
            self.id: str = self.query("SELECT value FROM meta WHERE key = 'id'")[0][0]
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._lock, self._explained():
            return self._connection.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All of the block's changes are stored, or none. Nested blocks join the outer one."""
        with self._lock, self._explained():
            if self._connection.in_transaction:
                yield self._connection
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield self._connection

    def verify(self) -> None:
        """Read every page, so that nothing is added to a store that is already damaged."""
        if (verdict := self.query("PRAGMA quick_check(1)")[0][0]) != "ok":
            raise self._damaged(verdict.splitlines()[-1])

    def _check_format(self, create: bool) -> None:
        if create and self._is_blank():
            with self.transaction() as connection:
                if self._is_blank():
                    self._create(connection)
        version = self.query("PRAGMA user_version")[0][0]
        if version > FORMAT_VERSION:
            raise StoreError(
                f"{self.path} has format {version}, newer than format {FORMAT_VERSION} that this "
                "version reads; upgrade harness. The file is unchanged"
            )
        if not version or self.query("PRAGMA application_id")[0][0] != _APPLICATION_ID:
            raise StoreError(f"{self.path} is not a harness store; name another file")

    def _is_blank(self) -> bool:
        return (
            not self.query("SELECT 1 FROM sqlite_master")
            and not self.query("PRAGMA user_version")[0][0]
        )

    @staticmethod
    def _create(connection: sqlite3.Connection) -> None:
        # executescript would commit first, and the schema must appear whole or not at all.
        for statement in Path(__file__).with_name("schema.sql").read_text().split(";\n"):
            connection.execute(statement)
        connection.execute("INSERT INTO meta VALUES ('id', ?)", [secrets.token_hex(8)])
        connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise self._damaged(str(error)) from error
            fixes = {
                sqlite3.SQLITE_FULL: "free some space and run again",
                sqlite3.SQLITE_IOERR: "check that its disk is not full or over quota",
                sqlite3.SQLITE_BUSY: "close the program that holds it",
            }
            fix = fixes.get(code, "check its permissions and its disk's free space")
            raise StoreError(f"{self.path}: {error}; {fix}. What it holds is unharmed") from error

    def _damaged(self, reason: str) -> StoreError:
        return StoreError(
            f"{self.path} is damaged or is not a store ({reason}); restore a copy, "
            "or rescue its rows with the sqlite3 program's .recover"
        )
