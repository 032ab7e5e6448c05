import contextlib
import sqlite3
from pathlib import Path

import pytest


def restored(version, path):
    script = (Path(__file__).parents[1] / f"compatibility/format-{version}/store.sql").read_text()
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


@pytest.fixture
def old_store(tmp_path):
    """A store of format 1, with four trials."""
    return restored(1, tmp_path / "old.db")


@pytest.fixture(params=[1, 2])
def released_store(request, tmp_path):
    return restored(request.param, tmp_path / "released.db")
