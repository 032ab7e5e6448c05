import contextlib
import sqlite3
from pathlib import Path

import pytest


@pytest.fixture
def old_store(tmp_path):
    """A store of format 1, with four trials."""
    script = (Path(__file__).parents[1] / "compatibility/format-1/store.sql").read_text()
    with contextlib.closing(sqlite3.connect(path := tmp_path / "old.db")) as connection:
        connection.executescript(script)
    return path
