"""A store of a released format is read as it is, and migrated whole by its first change."""

import contextlib
import resource
import signal
import sqlite3

import pytest

from harness import load
from harness.errors import StoreError
from harness.store.database import Store
from harness.store.decisions import write_decision
from tests.support.inline import harness


def layout(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        queries = (
            "PRAGMA user_version",
            "PRAGMA table_info(trials)",
            "SELECT type, name FROM sqlite_master ORDER BY name",
        )
        return [connection.execute(sql).fetchall() for sql in queries]


def test_reading_writes_nothing(released_store):
    before = released_store.read_bytes()
    harness("show", released_store)
    harness("export", released_store, "--all")
    with Store(released_store) as store, store.transaction():
        pass
    assert released_store.read_bytes() == before


def test_the_fields_that_format_1_lacks_are_empty(old_store):
    trials = load(old_store).trials
    assert len(trials) == 4 and trials["trial.step"].isna().all()
    assert not trials["trial.cut_short"].any() and trials["trial.run"].nunique() == 2


def test_a_change_migrates_to_what_a_new_store_is(released_store, tmp_path):
    before = harness("export", released_store).stdout
    with Store(released_store) as store, Store(tmp_path / "new.db", create=True):
        write_decision(store, "key", 1)
    assert layout(released_store) == layout(tmp_path / "new.db")
    assert harness("export", released_store).stdout == before


@contextlib.contextmanager
def files_limited_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_migration_without_room_leaves_the_released_store_whole_and_readable(released_store):
    before, count = released_store.read_bytes(), len(load(released_store).trials)
    with files_limited_to(len(before)):
        with pytest.raises(StoreError, match="unharmed"), Store(released_store) as store:
            write_decision(store, "key", 1)
        assert len(load(released_store).trials) == count
    assert released_store.read_bytes() == before
