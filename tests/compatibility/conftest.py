import contextlib
import shutil
import sqlite3

import pytest

from tests.support.inline import InlineLab


@pytest.fixture
def restore(tmp_path):
    """Gives a lab with a sample's store, whose machine holds the sample's journals."""

    def restored(sample):
        with contextlib.closing(sqlite3.connect(lab.store)) as connection:
            script = (sample / "store.sql").read_text()
            connection.executescript(script.replace("WORKDIR", str(lab.workdir("a"))))
        if (sample / "stores").exists():
            lab.root("a").mkdir(mode=0o700, parents=True)
            shutil.copytree(sample / "stores", lab.root("a") / "stores")
        return lab

    with InlineLab(tmp_path) as lab:
        yield restored
