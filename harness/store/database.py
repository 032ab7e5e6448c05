"""Opens a store, checks its format, and turns SQLite's failures into clear errors."""

import json
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from harness.errors import InputError, StoreError, StoreLockedError
from harness.store import checksums, damage, schema, seal
from harness.store.schema import APPLICATION_ID, FORMAT_VERSION

_OLDEST_SQLITE = (3, 26)
_BUSY_S = 600
_BUSY_AFTER_INTERRUPT_S = 1.5
_GARBLED = (
    *("Could not decode", "no such table", "no such column", "malformed", "unsupported file"),
    "foreign key mismatch",
)
"""How the errors start that damage causes, but that have no code of their own."""
_TRUSTED_S = 60
"""How long a check holds for a seal. A longer command checks the store again before it seals it."""
_TRY_S = 0.1  # Python sees no Ctrl-C while SQLite waits

Record = TypeVar("Record")


class Store:
    """One connection, shared by threads.

    It keeps SQLite's rollback journal, since a write-ahead log needs side files and fails on NFS.
    Readers therefore keep each query short, so that a run never waits long for them.

    A store of an older format is read as it is. It is migrated along with the first change to it.
    """

    def __init__(self, path: Path, create: bool = False, patience_s: float = _BUSY_S) -> None:
        self.path, self._patience_s = path, patience_s
        self.interrupted = threading.Event()
        """Once it is set, threads soon give up waiting for another program's lock."""
        self._lock = threading.RLock()
        self._is_closing = self._is_changed = False
        self._trusted_until_s = 0.0
        self._busy_since_s: float | None = None
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise StoreError(
                f"this Python has SQLite {sqlite3.sqlite_version}, and a store needs 3.26; "
                "use another Python, whose SQLite is newer"
            )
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
                path, timeout=_TRY_S, isolation_level=None, check_same_thread=False
            )
        try:
            self.query("PRAGMA recursive_triggers = ON")  # so that REPLACE counts as a removal
            self._check_format(create)
            self.id: str = self.value("SELECT value FROM meta WHERE key = 'id'")
            if not (isinstance(self.id, str) and self.id.isalnum()):
                raise self._damaged("its id is lost")
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        try:
            if self._is_changed and error is None and not self.interrupted.is_set():
                # Without a seal, the next command checks every row, and reports any damage.
                with suppress(StoreError):
                    self._seal()
        finally:
            self.close()

    def close(self) -> None:
        self._is_closing = True
        with self._lock:
            self._connection.close()

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._lock, self._explained():
            return self._patiently(sql, parameters)

    def value(self, sql: str, parameters: Sequence[object] = ()) -> Any:
        """The first column of the first row, or None if there is no row."""
        return next((value for value, *_ in self.query(sql, parameters)), None)

    def trial_fields(self, names: Iterable[str]) -> list[str]:
        """The SQL that selects each of these from `trials`, whatever the store's format."""
        absent = schema.absent_fields(self.value("PRAGMA user_version"))
        return [absent.get(name, name) for name in names]

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All of the block's changes are stored, or none. Nested blocks join the outer one."""
        with self._lock, self._explained():
            if self._connection.in_transaction:
                yield self._connection
                return
            changes = self._connection.total_changes
            try:
                self._patiently("BEGIN IMMEDIATE")
                yield self._connection
                if is_changed := self._connection.total_changes > changes:
                    schema.migrate(self._connection)
                    checksums.extend(self._connection)
                self._patiently("COMMIT")
                self._is_changed |= is_changed
            finally:
                self._connection.rollback()

    def record(self, make: Callable[..., Record], text: str) -> Record:
        """A stored JSON object as a record. Where no checksum covers it, a key may be garbled."""
        try:
            return make(**json.loads(text))
        except (ValueError, TypeError) as error:
            raise self._damaged(f"a record is garbled: {error}") from error

    def verify(self) -> None:
        """Read every page, so that no answer comes from a damaged store and none is added to."""
        with self._lock, self._explained():
            try:
                self._patiently("BEGIN")
                self._patiently("SELECT 1 FROM sqlite_master LIMIT 1")  # waits for the lock
                # SQLite reads the missing end of the last page as zeros.
                size = self.value("PRAGMA page_size")
                if self.path.is_file() and self.path.stat().st_size % size:
                    raise self._damaged("its end is cut off")
                if not seal.is_intact(self._connection, self.path):
                    self._check_rows()
                self._trusted_until_s = time.monotonic() + _TRUSTED_S
            finally:
                self._connection.rollback()

    def _check_rows(self) -> None:
        self._patiently("PRAGMA shrink_memory")  # so that SQLite reads the file, not its cache
        for sign in damage.signs_of_damage(self._connection):
            raise self._damaged(sign)

    def _seal(self) -> None:
        if seal.is_worthwhile(self.path):
            self._patience_s = min(self._patience_s, _BUSY_AFTER_INTERRUPT_S)
            with self.transaction() as connection:
                crc = seal.file_crc(connection, self.path)
                if time.monotonic() > self._trusted_until_s:
                    self._check_rows()
                connection.execute("UPDATE seal SET crc = ?", [crc])

    def _patiently(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        while True:
            started_s = time.monotonic()
            try:
                rows = self._connection.execute(sql, parameters).fetchall()
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY:
                    raise
                self._busy_since_s = self._busy_since_s or started_s
                most_s = _BUSY_AFTER_INTERRUPT_S if self.interrupted.is_set() else self._patience_s
                if self._is_closing or time.monotonic() - self._busy_since_s > most_s:
                    raise
                time.sleep(0.001)
            else:
                self._busy_since_s = None
                return rows

    def _check_format(self, create: bool) -> None:
        if create and self._is_blank():
            with self.transaction() as connection:
                if self._is_blank():
                    schema.create(connection)
        version = self.value("PRAGMA user_version")
        if version < 1 or self.value("PRAGMA application_id") != APPLICATION_ID:
            raise StoreError(f"{self.path} is not a harness store; name another file")
        if version > FORMAT_VERSION:
            raise StoreError(
                f"{self.path} has format {version}, newer than format {FORMAT_VERSION} that this "
                "version reads; upgrade harness. The file is unchanged"
            )

    def _is_blank(self) -> bool:
        return not self.query("SELECT 1 FROM sqlite_master") and not self.value(
            "PRAGMA user_version"
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError as error:  # SQLite's complaint quotes the garbled text
            raise self._damaged("its text is garbled") from error
        except sqlite3.DatabaseError as error:
            raise self._explanation(error) from error

    def _explanation(self, error: sqlite3.DatabaseError) -> StoreError:
        code, text = _code(error), str(error)
        if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_READONLY_DBMOVED or (
            code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
            and hasattr(self, "id")
            and not self.path.exists()
        ):
            return StoreError(
                f"{self.path} was removed or replaced while in use; if it was only moved, "
                "move it back and run again"
            )
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or text.startswith(_GARBLED):
            return self._damaged(text[:80])
        if code == sqlite3.SQLITE_BUSY:
            return StoreLockedError(f"{self.path} is locked; close the program that holds it")
        access = "check its permissions and its disk's free space"
        fixes = {
            sqlite3.SQLITE_FULL: "free some space and run again",
            sqlite3.SQLITE_IOERR: "check that its disk is not full or over quota",
            **dict.fromkeys((sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN), access),
        }
        fix = f"; {fixes[code]}. What it holds is unharmed" if code in fixes else ""
        return StoreError(f"{self.path}: {text}{fix}")

    def _damaged(self, reason: str) -> StoreError:
        return StoreError(
            f"{self.path} is damaged or is not a store ({reason}); restore a copy, "
            "or rescue its rows with the sqlite3 program's .recover"
        )


@contextmanager
def open_verified(path: Path) -> Iterator[Store]:
    with Store(path) as store:
        store.verify()
        yield store


def stays_locked(path: Path, seconds: float) -> bool:
    """Whether another program, even one that only reads, keeps a change out for so long."""
    try:
        with Store(path, patience_s=seconds) as store:
            store.query("BEGIN EXCLUSIVE")
    except StoreLockedError:
        return True
    return False


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
