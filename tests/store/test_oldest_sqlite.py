"""The store's statements on SQLite 3.26, which login hosts with RHEL 8 have."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import programs
from tests.support.lab import Lab

ROOT = Path(__file__).parents[2]
SCRIPT = """
import sqlite3, sys
if sqlite3.sqlite_version_info > (3, 26, 0):
    sys.exit(77)
from pathlib import Path
from tests.support.inline import harness

harness("run", "lab.yaml")
Path("lab.yaml").write_text(Path("lab.yaml").read_text().replace("exit 0", "exit $(({n} - 1))"))
for flags in ([], ["--retry-failed"], ["--fresh"]):
    harness("run", "lab.yaml", *flags, expect=1)
harness("export", "lab.yaml", "--all", "-o", "all.csv")
assert "added 0 trials" in harness("import", "all.csv", "--store", "lab.db").stdout
assert "added 7 trials" in harness("import", "all.csv", "--store", "old.db", "-b", "new").stdout
assert "1 trial failed" in harness("show", "old.db").stdout
harness("clean", "lab.yaml")
"""


def test_every_kind_of_change_and_reading_works(tmp_path, old_store):
    folder = ROOT / ".tools/sqlite326/lib"
    if not folder.exists():
        programs.unavailable("SQLite 3.26 is not set up; run `make sqlite326`")
    # A Python that was built for a newer SQLite names two functions that the store never calls.
    stubs = "void sqlite3_serialize(void) {} void sqlite3_deserialize(void) {}"
    build = [programs.require("gcc"), "-shared", "-fPIC", "-o", tmp_path / "stubs.so", "-xc", "-"]
    subprocess.run(build, input=stubs, text=True, check=True)
    libraries = f"{folder}/libsqlite3.so.0 {tmp_path}/stubs.so"
    with Lab(tmp_path) as lab:
        lab.write(lab.logged("exit 0", levels=2), repeats=1)
        done = subprocess.run(
            [sys.executable, "-c", SCRIPT],
            cwd=tmp_path,
            env=os.environ | {"LD_PRELOAD": libraries, "PYTHONPATH": str(ROOT)},
            capture_output=True,
            text=True,
        )
    if done.returncode == 77:
        pytest.skip("this Python has its SQLite built in")
    assert done.returncode == 0, done.stderr
