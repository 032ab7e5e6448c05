import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace

import pandas as pd
import pytest

from harness import recommend
from harness.analysis.question import Question
from harness.cli.recommendation_text import print_advice
from harness.errors import InputError
from tests.support.inline import InlineLab, harness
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
    large = [row["option"] for row in found["effects"] if row["clear"] and row["ratio"] > 1.01]
    assert large == ["size", "mode", "x"]


def test_limits_bind_measured_and_predicted_picks(store):
    found = answer(store, "--target", "new", "--where", "size_bytes < 3e3 and mode != a", "-n", 16)
    assert {row["levels"]["size"] for row in found["best"]} == {"4", "8"}
    assert found["best"][0]["metrics"]["time_s"]["value"] == pytest.approx(17.4, rel=0.03)
    assert {row["metrics"]["time_s"]["measured"] for row in found["best"]} == {True, False}


def test_the_text_marks_basis_and_ties(store):
    text = harness("recommend", store, "--target", "new", "-n", 20).stdout
    for words in (
        "predicted",
        "measured",
        "within the uncertainty of the first",
        "Average effect",
        "What the pick needs",
    ):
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


def test_a_level_that_has_only_failed_is_named_and_not_picked(tmp_path):
    table = (
        lab(old=lambda time, space: time).query("size != '1' or mode == 'c'").assign(status="ok")
    )
    table.loc[table["size"] == "1", "status"] = "failed"
    path = make_store(tmp_path / "s.db", "toy", table, space=LEVELS)
    found = answer(path, "-n", 20)
    assert "4 of 4 configurations with size=1 failed" in str(found["warnings"])
    assert "1" not in {pick["levels"]["size"] for pick in found["best"]}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--where", "size_bytes < 2MB"], "not a number"),
        (["--where", "print(1)"], "cannot read the limit"),
        (["--where", "bytes < 1"], "names no metric or option"),
        (["--target", "neu"], "no trial on 'neu'"),
        (["--target", "old", "--target", "new"], "once for each"),
        (["--front", "time_s"], "two different metrics"),
        (["--front", "time_s,b,c"], "no metric 'b'"),
        (["--maximize", "size_bytes"], "add --metric size_bytes"),
        (["--verify"], "give the inventory"),
    ],
)
def test_bad_input_is_named(store, arguments, cause):
    assert cause in harness("recommend", store, *arguments, expect=2).stderr


def test_the_function_gives_the_json_in_silence_and_in_any_thread(store, capfd):
    machines = [{"name": "new", "local": True}]
    inventory = {"store": str(store), "machines": machines, "benchmarks": ["xz"]}
    with ThreadPoolExecutor() as pool:
        advice = pool.submit(
            recommend, inventory, "toy", where="size_bytes < 3e3", settings={"mode": ["a", "b"]}
        ).result()
    assert capfd.readouterr() == ("", "")
    printed = answer(store, "--where", "size_bytes < 3e3", "--set", "mode=a", "--set", "mode=b")
    assert asdict(advice) == {**printed, "front": [], "space_warnings": []}
    assert advice.best[0].metrics["size_bytes"].value == 2000


def test_the_function_takes_a_text_or_a_list(store):
    front = recommend(store, machine="old", front="size_bytes", maximize="size_bytes").front
    both = ["time_s", "size_bytes"]
    assert front == recommend(str(store), machine="old", front=both, maximize=both[1:]).front
    assert [pick.levels["size"] for pick in front] == ["1"]


@pytest.mark.parametrize("mistake", [{"top": 0}, {"seed": -1}, {"where": "x"}, {"settings": "x"}])
def test_the_function_raises_the_projects_error(store, mistake):
    with pytest.raises(InputError):
        recommend(store, **mistake)


def test_verify_measures_the_predicted_picks_and_no_others(tmp_path):
    with InlineLab(tmp_path) as real:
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


def test_what_only_fails_has_no_effect_and_leaves_nothing_to_predict(tmp_path):
    rows = [
        ("m", level, math, time_s, "ok" if math == "safe" else "failed")
        for level, time_s in (("1", 3.0), ("2", 2.0), ("3", 1.0))
        for math in ("safe", "fast")
    ]
    table = pd.DataFrame(rows, columns=["machine", "O", "math", "time_s", "status"])
    space = {"O": ["1", "2", "3"], "math": ["safe", "fast"]}
    found = answer(make_store(tmp_path / "s.db", "toy", table, space=space))
    assert found["accuracy"] is None and "more on" not in str(found["warnings"])
    (effect,) = found["effects"]
    assert (effect["option"], effect["basis"]) == ("O", "measured")
    assert effect["ratio"] == pytest.approx(3)


def test_the_expected_error_is_that_of_the_input_asked_about(tmp_path):
    inputs = dict.fromkeys(["whole", "old", "new"], lambda time, space: time)
    table = thinned(lab(noise=0.005, repeats=2, **inputs), old=20, new=6)
    table = table.assign(input=table["machine"], machine="m")
    table.to_csv(tmp_path / "t.csv", index=False)
    path = tmp_path / "s.db"
    harness("import", tmp_path / "t.csv", "--store", path, "-b", "toy", "--conditions", "input")
    for level in "old", "new":
        accuracy = answer(path, "--set", f"input={level}")["accuracy"]
        assert accuracy["machine"] == f"m (input={level})"
        told = harness("predict", path, "--target", "m", "--set", f"input={level}").stdout
        assert accuracy["figure"] in told


@pytest.mark.parametrize("is_measured", [True, False])
def test_a_better_row_below_is_called_luck_only_if_it_is_measured(store, is_measured, capsys):
    advice = recommend(store, machine="old")
    first, second = advice.best[:2]
    better = replace(first.metrics["time_s"], value=1.0, measured=is_measured)
    best = [first, replace(second, metrics={"time_s": better})]
    print_advice(Question(data=store, benchmark=None), replace(advice, best=best))
    text = capsys.readouterr().out
    assert ("may be luck" in text) == is_measured
    assert ("predicted to be better; --verify" in text) != is_measured
