import json

import pytest

from tests.support.inline import harness
from tests.support.lab import Lab
from tests.support.planted import LEVELS, lab, thinned
from tests.support.stores import make_store


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    table = thinned(lab(noise=0.005, repeats=2), new=12)
    table = table.assign(size_bytes=8000 / table["size"].astype(float))
    return make_store(tmp_path_factory.mktemp("s") / "s.db", "toy", table, ["size_bytes"], LEVELS)


def answer(*arguments):
    return json.loads(harness("recommend", *arguments, "--json").stdout)


def test_the_best_of_the_lab_and_what_matters(store):
    found = answer(store)
    first, second, third = found["best"][:3]
    assert first["machine"] == "old" and first["metrics"]["time_s"]["measured"]
    assert first["metrics"]["time_s"]["value"] == pytest.approx(3, rel=0.02)
    assert second["tied"] and not third["tied"]
    assert [row["machine"] for row in found["machines"]] == ["old", "new"]
    assert [row["option"] for row in found["effects"] if row["clear"]] == ["size", "mode", "x"]


def test_limits_bind_measured_and_predicted_picks(store):
    found = answer(store, "--target", "new", "--where", "size_bytes < 3e3 and mode != a", "-n", 16)
    assert {row["levels"]["size"] for row in found["best"]} == {"4", "8"}
    assert found["best"][0]["metrics"]["time_s"]["value"] == pytest.approx(17.4, rel=0.03)
    assert {row["metrics"]["time_s"]["measured"] for row in found["best"]} == {True, False}


def test_the_text_marks_basis_and_ties(store):
    text = harness("recommend", store, "--target", "new", "-n", 20).stdout
    for words in ("predicted", "measured", "within the uncertainty of the first", "What matters"):
        assert words in text


def test_the_front_trades_time_for_size(store):
    front = answer(store, "--target", "old", "--front", "time_s,size_bytes")["front"]
    assert [row["levels"]["size"] for row in front] == ["1", "2", "4", "8"]


def test_the_best_machine_for_one_configuration(store):
    fixed = [f"--set={name}={levels[-1]}" for name, levels in LEVELS.items()]
    times = [row["metrics"]["time_s"]["value"] for row in answer(store, *fixed)["machines"]]
    assert times == pytest.approx([14.75, 32.5], rel=0.05)


def test_limits_that_nothing_meets_are_an_answer(store):
    assert (
        "no configuration meets time_s < 1"
        in harness("recommend", store, "--where", "time_s < 1").stdout
    )
    assert answer(store, "--front", "size_bytes", "--where", "time_s < 1")["front"] == []


def test_a_pick_with_a_level_that_has_only_failed_gets_a_warning(tmp_path):
    table = (
        lab(old=lambda time, space: time).query("size != '1' or mode == 'c'").assign(status="ok")
    )
    table.loc[table["size"] == "1", "status"] = "failed"
    path = make_store(tmp_path / "s.db", "toy", table, space=LEVELS)
    warning = "every trial with size=1 on old failed"
    assert warning in str(answer(path, "-n", 20)["warnings"])
    assert warning not in str(answer(path, "--where", "size != 1")["warnings"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--where", "size_bytes < 2MB"], "not a number"),
        (["--where", "print(1)"], "cannot read the limit"),
        (["--where", "bytes < 1"], "names no metric or option"),
        (["--target", "neu"], "no trial on 'neu'"),
        (["--target", "old", "--target", "new"], "once for each"),
        (["--front", "time_s"], "two different metrics"),
        (["--front", "a,b,c"], "one metric or two"),
        (["--maximize", "size_bytes"], "add --metric size_bytes"),
        (["--verify"], "give the inventory"),
    ],
)
def test_bad_input_is_named(store, arguments, cause):
    assert cause in harness("recommend", store, *arguments, expect=2).stderr


def test_verify_measures_the_predicted_picks_and_no_others(tmp_path):
    with Lab(tmp_path) as real:
        benchmark = {
            "name": "count",
            "options": {"n": list(range(1, 41))},
            "command": "seq {n}",
            "stdout": "out",
            "metrics": {"size_bytes": {"file_size": "out"}},
            "design": {"random": 6},
        }
        real.write(benchmark, repeats=1)
        real.do()
        before = {row["n"] for row in real.rows()}
        found = real.json("recommend", "--metric", "size_bytes", "-n", "3", "--verify")
        added = {
            row["n"]: float(row["size_bytes"]) for row in real.rows() if row["n"] not in before
        }
        assert 1 <= len(added) <= 3
        assert {check["levels"]["n"]: check["measured"] for check in found["verified"]} == added
