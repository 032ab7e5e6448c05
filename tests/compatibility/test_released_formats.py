"""What a release stored opens whole. The folders beside this file are never edited."""

import contextlib
import csv
import shutil
import sqlite3
from pathlib import Path

import pytest

from tests.support.lab import Lab

SAMPLES = sorted(Path(__file__).parent.glob("format-*"))


@pytest.fixture(params=SAMPLES, ids=lambda path: path.name)
def sample(request):
    return request.param


@pytest.fixture
def lab(sample, tmp_path):
    """A store with the first repeats, and a machine whose journal holds the second."""
    with Lab(tmp_path) as lab:
        with contextlib.closing(sqlite3.connect(lab.store)) as connection:
            connection.executescript((sample / "store.sql").read_text())
        lab.root("a").mkdir(mode=0o700, parents=True)
        shutil.copytree(sample / "stores", lab.root("a") / "stores")
        lab.write(str(sample / "benchmark.yaml"), repeats=2)
        yield lab


def test_a_store_and_its_uncollected_journal_give_the_export_that_they_gave(lab, sample):
    with (sample / "export.csv").open() as file:
        expected = list(csv.DictReader(file))
    assert len(lab.rows()) < len(expected)
    lab.do("status")
    assert [{name: row[name] for name in expected[0]} for row in lab.rows()] == expected


def test_stored_trials_are_not_measured_again(lab):
    lab.do("status")
    (plan,) = lab.json("run", "--dry-run")
    assert (plan["stored"], plan["missing"]) == (6, 0)
