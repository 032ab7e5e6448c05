"""`harness.predict` and `harness.report`, and how records print."""

import json

import pandas as pd
import pytest

import harness
from tests.support import inline
from tests.support.comparisons import planted
from tests.support.lab import Lab
from tests.support.stores import make_store


@pytest.fixture
def store(tmp_path):
    frame = pd.DataFrame({"machine": "a", "x": [1, 1, 2, 2, 4, 4], "time_s": [1, 1.1, 2, 2, 4, 4]})
    return make_store(tmp_path / "lab.db", "zip", frame, space={"x": [1, 2, 3, 4]})


def test_predict_gives_the_rows_of_the_command(store):
    rows = harness.predict(store, "zip", "a")
    said = inline.harness("predict", store, "--target", "a", "--json")
    pd.testing.assert_frame_equal(rows, pd.DataFrame(json.loads(said.stdout)), check_dtype=False)
    assert rows.attrs["warnings"][0] in said.stderr
    assert list(harness.predict(store, target="a", settings={"x": [3, 4]}, top=1)["x"]) == ["3"]
    for wrong in {}, {"machine": "b"}, {"machine": "a", "method": "x"}, {"machine": "a", "top": 0}:
        with pytest.raises(harness.HarnessError):
            harness.predict(store, **wrong)


def test_report_writes_the_page_and_prints_nothing(store, tmp_path, capfd):
    written = harness.report(str(store), tmp_path / "page.html", title="Mine")
    assert capfd.readouterr() == ("", "")
    assert "<title>Mine</title>" in (tmp_path / "page.html").read_text()
    assert written.benchmarks["zip"]["best_configuration"]["levels"] == {"x": "1"}
    assert "Best configuration: 1.05 s x=1" in repr(written)
    with pytest.raises(harness.HarnessError, match="is a store"):
        harness.report(store, store)


def test_records_print_as_a_few_lines(store, tmp_path):
    trials = planted(lambda row: 1.15 if row.mode == "b" else 1, 0.003, mode=[*"ab"])
    compared = harness.compare(make_store(tmp_path / "s.db", "prog", trials))
    for record, words in [
        (harness.recommend(store), "zip: lowest time_s\n  a x=1: time_s 1.05 (measured)\n"),
        (harness.recommend(store, where="time_s < 0.1"), "these come nearest\n  a x=1: "),
        (harness.load(store), "zip: 6 trials on 1 machine"),
        (compared, "mode=b: worse, ratio 1.1"),
    ]:
        assert words in repr(record) and len(repr(record).splitlines()) < 8


def test_one_benchmark_runs_without_the_files_of_the_others(tmp_path):
    others = [{"name": "b", "files": ["gone.txt"], "command": "true"}, {"use": "gone.yaml"}]
    with Lab(tmp_path) as lab:
        inventory = {"machines": [lab.machine("here")], "repeats": 1}
        inventory["benchmarks"] = [*others, {"name": "a", "command": "true"}]
        lab.inventory.write_text(json.dumps(inventory))
        outcome = harness.run(lab.inventory, benchmarks=["a"])
        assert repr(outcome) == "exit status 0\n  here: done, 1 of 1 trials ok, 0 failed, 1 new"
        assert not inline.harness("show", lab.inventory, "-b", "a").stderr
        with pytest.raises(harness.HarnessError, match=r"gone\.txt"):
            harness.run(lab.inventory, benchmarks=["b"])
