"""A damaged store gives status 3, or else the very rows that it gave before."""

import contextlib
import io
import random
import sqlite3
import subprocess
import sys

import pandas as pd
import pytest

from harness import load
from harness.analysis.export import open_export
from harness.errors import StoreError
from harness.store import seal
from harness.store.database import Store
from harness.store.decisions import write_decision
from tests.support.cli import COMMAND
from tests.support.inline import harness
from tests.support.stores import make_store


@pytest.fixture
def store(tmp_path):
    frame = pd.DataFrame({"machine": "a", "n": list(range(10)) * 12, "time_s": 1.5, "size": 777})
    for _ in range(2):
        make_store(tmp_path / "lab.db", "work", frame, metrics=["size"])
    return tmp_path / "lab.db"


def exported(path):
    try:
        with open_export(path, None, False) as export:
            export.write("csv", file := io.BytesIO())
    except StoreError as error:
        assert "unharmed" not in str(error)
        return None
    return file.getvalue()


def assert_all_noticed(path, copies):
    good, refused = exported(path), 0
    for copy in copies:
        path.write_bytes(copy)
        result = exported(path)
        assert result in (None, good)
        refused += result is None
    assert good and refused


def zeroed(content):
    for at in range(0, len(content), 512):
        if any(content[at : at + 512]):
            yield content[:at] + bytes(512) + content[at + 512 :]
    yield from (content[:-cut] for cut in (1, 500, 4096, 5000))


def test_zeroed_sectors_and_cut_ends_are_noticed(store, old_store):
    for path in (store, old_store):
        assert_all_noticed(path, zeroed(path.read_bytes()))


def flipped(content, count):
    generator = random.Random(0)
    for at in generator.sample([at for at, byte in enumerate(content) if byte], count):
        yield content[:at] + bytes([content[at] ^ 1 << generator.randrange(8)]) + content[at + 1 :]


def test_flipped_bits_are_noticed(store):
    assert_all_noticed(store, flipped(store.read_bytes(), 200))


@pytest.fixture
def sealed(store, monkeypatch):
    """Treated as a large store is."""
    monkeypatch.setattr(seal, "LEAST_BYTES", 0)
    with Store(store) as opened:
        write_decision(opened, "key", 1)
    return store


def is_sealed(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        return seal.is_intact(connection, path)


def test_a_seal_hides_no_damage(sealed):
    assert is_sealed(sealed)
    content = sealed.read_bytes()
    assert_all_noticed(sealed, [*flipped(content, 30), *list(zeroed(content))[::8]])


def test_an_edit_with_sql_breaks_the_seal_until_the_next_change(sealed):
    with contextlib.closing(sqlite3.connect(sealed, isolation_level=None)) as connection:
        connection.executescript("DELETE FROM trials WHERE id = 5; VACUUM")
    assert len(load(sealed).trials) == 239 and not is_sealed(sealed)
    with Store(sealed) as opened:
        write_decision(opened, "key", 2)
    assert is_sealed(sealed)


def test_damage_during_a_long_command_is_not_sealed_in(sealed, monkeypatch):
    monkeypatch.setattr("harness.store.database._TRUSTED_S", 0)
    with Store(sealed) as opened:
        opened.verify()
        write_decision(opened, "key", 2)
        opened.query("SELECT * FROM trials")
        sealed.write_bytes(sealed.read_bytes().replace(b'"size": 777', b'"size": 778', 1))
    assert exported(sealed) is None


def test_checking_a_seal_keeps_the_lock_of_another_connection(sealed):
    lock = "import sqlite3, sys; sqlite3.connect(sys.argv[1], 0).execute('BEGIN IMMEDIATE')"
    with Store(sealed) as writer, writer.transaction():
        load(sealed)
        done = subprocess.run([sys.executable, "-c", lock, sealed], capture_output=True, text=True)
    assert "locked" in done.stderr


@pytest.mark.parametrize("change", [(b'"cpu_model":', b'"cpu_model";'), (b'"digest"', b'"digesu"')])
def test_garbled_text_in_a_store_without_checksums_is_no_traceback(old_store, change):
    old_store.write_bytes(old_store.read_bytes().replace(*change))
    with pytest.raises(StoreError, match="garbled"):
        load(old_store)


@pytest.mark.parametrize("command", ["show", "export", "predict --target a", "recommend"])
def test_a_changed_value_gives_status_3(store, command):
    store.write_bytes(store.read_bytes().replace(b'"size": 777', b'"size": 778', 1))
    done = harness(*command.split(), store, expect=3)
    assert "its trials are not as they were written" in done.stderr and not done.stdout


def test_an_edit_with_sql_is_no_damage_and_the_next_change_restores_the_checksum(store):
    with contextlib.closing(sqlite3.connect(store, isolation_level=None)) as connection:
        connection.executescript("DELETE FROM trials WHERE id = 5; VACUUM")
    assert len(load(store).trials) == 239
    with Store(store) as opened:
        write_decision(opened, "key", 1)
    store.write_bytes(store.read_bytes().replace(b'"size": 777', b'"size": 778'))
    assert exported(store) is None


def test_a_removed_store_is_not_called_unharmed(store):
    with Store(store) as opened, pytest.raises(StoreError, match="was removed or replaced"):
        store.unlink()
        write_decision(opened, "key", 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("export >&-", "standard output is closed"),
        ("export -b none 2>&-; test $? = 2 && exit 3", ""),
        ("export -o /dev/full <&- >&-", "No space left"),
    ],
)
def test_output_that_cannot_be_written_is_an_error(store, arguments, message):
    script = '"$@" ' + arguments.replace("export", f"export {store}")
    done = subprocess.run(["sh", "-c", script, "sh", *COMMAND], capture_output=True, text=True)
    assert done.returncode == 3 and message in done.stderr and "Traceback" not in done.stderr
