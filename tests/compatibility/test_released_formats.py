"""What a release stored opens whole. The folders beside this file are never edited."""

import csv
import json
from pathlib import Path

import pytest

from tests.support.inline import harness

SAMPLES = sorted(Path(__file__).parent.glob("format-*"))


@pytest.fixture(params=SAMPLES, ids=lambda path: path.name)
def sample(request):
    return request.param


@pytest.fixture
def lab(sample, restore):
    """A store with the first repeats, and a machine whose journal holds the second."""
    lab = restore(sample)
    lab.write(str(sample / "benchmark.yaml"), repeats=2)
    return lab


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


@pytest.mark.parametrize("file", sorted(Path(__file__).parent.glob("*/platform-model.json")))
def test_a_saved_platform_model_chooses_as_it_did(file, tmp_path):
    sources = {"a": "int f(void) { return 0; }", "b": "void f(void) {" + "for (;;) {}" * 6 + "}"}
    for platform, source in sources.items():
        (tmp_path / "new.c").write_text(source)
        model = ("--model", file)
        done = harness("platform", "predict", tmp_path / "new.c", *model, "--no-gcc", "--json")
        assert json.loads(done.stdout)["platform"] == platform
