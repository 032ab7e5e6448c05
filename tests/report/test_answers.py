"""The page's answers against what was planted in the data."""

import re

import numpy as np
import pandas as pd
import pytest

import harness
import models
from harness.text import counted
from tests.support import inline
from tests.support.stores import make_store


def test_a_planted_lab_is_told_as_it_was_planted(planted, chapter_of):
    frame = planted({"slow": 3, "quick": 1, "middling": 2})
    page = chapter_of(frame.assign(size_bytes=1e6 / frame["level"]), metrics=["size_bytes"])
    assert page.answers["fastest_machine"].headline == "quick"
    assert page.charts["machines"].data["relative"].tolist() == pytest.approx([1, 2, 3], rel=0.01)
    best = page.answers["best_configuration"].facts
    assert (best["machine"], best["levels"]["level"], best["levels"]["mode"]) == (
        "quick",
        "1",
        "lean",
    )
    assert page.answers["options"].headline == "level and mode"
    effects = page.charts["option-effects"].data.groupby(["option", "level"])["ratio"].mean()
    assert effects["mode", "rich"] / effects["mode", "lean"] == pytest.approx(1.5, rel=0.02)
    assert effects["level"].prod() == pytest.approx(1, rel=0.01)
    assert page.answers["trust"].facts["error"] < 0.03
    assert page.answers["next"].headline == "Nothing is missing"
    front = page.charts["tradeoff-size_bytes"].data.query("`pick.front`")
    assert (sorted(front["level"]), set(front["mode"])) == (["1", "10", "2", "4"], {"lean"})
    assert len(page.charts["transfer-map"].data) == 9


def test_equal_machines_have_no_winner(planted, chapter_of):
    frame = planted({"a": 1}, noise=0.05).query("idle == 'a' and level < 3")
    page = chapter_of(
        pd.concat([frame, frame.assign(machine="b", time_s=frame["time_s"] * 1.002)]), "machines"
    )
    assert page.answers["fastest_machine"].headline == "No clear winner"


def test_a_slow_machine_that_ran_only_easy_configurations_is_not_the_fastest(planted, chapter_of):
    frame = planted({"quick": 1, "slow": 2})
    frame = frame[(frame["machine"] == "quick") | ((frame["level"] == 1) & (frame["idle"] == "a"))]
    assert frame.groupby("machine")["time_s"].mean().idxmin() == "slow"
    page = chapter_of(frame, "machines next")
    assert page.answers["fastest_machine"].headline == "quick"
    assert "predicted" in page.answers["fastest_machine"].detail
    assert page.answers["next"].facts["machine"] == "slow"


def test_answers_that_rest_on_one_measurement_say_so(planted, chapter_of):
    frame = planted({"known": 5, "stray": 1})
    whole = chapter_of(frame, "machines best").answers
    assert not any(answer.caution for answer in whole.values())
    one = frame.query("machine == 'stray' and level == 10")[:1]
    answers = chapter_of(
        pd.concat([frame.query("machine == 'known'"), one]), "machines best predictions"
    ).answers
    assert answers["best_configuration"].headline.endswith("on stray (predicted)")
    for key in ("fastest_machine", "best_configuration"):
        assert "only 1 configuration measured on stray" in answers[key].caution
    assert "slowest measured" not in answers["best_configuration"].detail
    assert "slowest measured" in whole["best_configuration"].detail
    assert answers["trust"].headline == "Unknown on stray"


def test_the_best_configuration_may_be_on_a_machine_that_is_slower_on_average(chapter_of):
    times = {"machine": [*"aaabbb"], "x": [*"123123"], "time_s": [2, 2, 2, 1, 9, 9]}
    answers = chapter_of(pd.DataFrame(times), "machines best").answers
    assert answers["fastest_machine"].facts["machine"] == "a"
    assert answers["best_configuration"].headline == "1.00 s on b"


def test_predictions_are_tested_on_configurations_that_no_machine_showed_the_model(
    planted, chapter_of
):
    """Each configuration has a random time of its own, which only a leak could predict."""
    frame = planted({"a": 1}, noise=0)
    luck = np.random.default_rng(1).lognormal(0, 0.5, len(frame) // 2).repeat(2)
    page = chapter_of(
        pd.concat([frame.assign(machine=name, time_s=luck) for name in "ab"]), "predictions"
    )
    assert page.charts["errors"].data["predicted.error_pct"].abs().mean() > 25
    assert page.answers["trust"].facts["tested"] == 48


def test_what_failed_is_listed_and_is_neither_the_best_nor_suggested(planted, chapter_of):
    frame = planted({"a": 1}).query("idle != 'c'").assign(status="ok")
    frame.loc[frame["level"] == 1, ["status", "trial.error"]] = "failed", "out of memory"
    frame["trial.error"] = frame["trial.error"].fillna("")
    space = {"level": [1, 2, 4, 10], "mode": ["lean", "rich"], "idle": [*"abc"]}
    page = chapter_of(frame, "best coverage next", space=space)
    assert page.tables["Failures"]["Trials"] == ["8"]
    assert page.tables["Failures"]["Error output"] == ["out of memory"]
    levels = page.answers["best_configuration"].facts["levels"]
    assert levels["level"] != "1" or levels["idle"] == "c"
    picks = page.answers["next"].facts["configurations"]
    assert [pick["idle"] for pick in picks] == ["c"] * 6
    assert "1" not in {pick["level"] for pick in picks}


def test_every_table_leaves_out_the_same_trials_and_passes_over_what_fails(chapter_of):
    """`x=1` has an outlier, `x=2` a disturbed trial, and the fastest fails twice in five."""
    times = [2, 2.01, 1.99, 2, 9, 3, 3.01, 2.99, 3, 3.5, 1, 1.01, 0.99, 1, 1]
    frame = pd.DataFrame({"machine": "a", "x": np.repeat([1, 2, 3], 5), "time_s": times})
    frame = frame.assign(status=["ok"] * 13 + ["failed"] * 2, size=10 - frame["x"])
    frame["trial.disturbance"] = np.where(frame.index == 9, "load", "")
    page = chapter_of(frame, "best explorer spread tradeoffs", ["size"])
    listed = page.tables["Every measured configuration"]
    assert (listed["Mean (s)"], listed["Left out"]) == (["2.000", "3.000", "1.000"], [*"110"])
    assert page.tables["The fastest"]["Time (s)"] == ["2.000", "3.000"]
    assert page.tables["Time against size: the front on a"]["Time (s)"] == ["2.000", "3.000"]
    assert page.tables["Spread by machine"]["Outliers"] == ["1"]
    values = page.blocks["explorer"][1].values
    looked_up = [
        (cell.split()[0], values["bases"][int(cell.split()[3])]) for cell in values["cells"]
    ]
    assert looked_up[:2] == [("2.000", "measured"), ("3.000", "measured")]
    assert looked_up[2][1] == "measured, often fails"


def test_a_benchmark_with_inputs_may_have_nothing_but_failures(imported, reported):
    frame = pd.DataFrame({"machine": "a", "input": [*"uv"], "time_s": None, "status": "failed"})
    report = reported(imported(frame, "--conditions", "input"))
    assert report.json["benchmarks"]["zip"]["next"]["headline"] == "Mend the failures first"


def test_a_disturbed_run_is_to_be_measured_again(chapter_of):
    frame = pd.DataFrame({"machine": "a", "x": [1, 1], "time_s": 1, "trial.disturbance": "load"})
    assert "idle" in chapter_of(frame, "next").answers["next"].headline
    page = chapter_of(frame, "coverage next", space={"x": [1, 2]})
    assert "idle" in page.answers["next"].caution
    assert page.tables["Trials on each machine"]["By"] == ["load"]


def test_maximize_turns_the_front_round(chapter_of):
    frame = pd.DataFrame({"machine": "a", "x": [1, 2, 3], "time_s": [1, 2, 3], "score": [0, -1, 9]})
    fronts = [
        chapter_of(frame, "tradeoffs", ["score"], maximize=names)
        .charts["tradeoff-score"]
        .data["pick.front"]
        for names in ([], ["score"])
    ]
    assert [list(front) for front in fronts] == [[True, True, False], [True, False, True]]


def test_what_the_pick_needs_is_told_apart_from_the_average_effect(planted, chapter_of):
    """`idle` halves the time of the best configuration, and doubles that of one other."""
    frame = planted({"a": 1}, repeats=4)
    corner = (frame["idle"] == "b") & (frame["mode"] == "lean")
    frame["time_s"] *= np.where(corner, frame["level"].map({1: 0.5, 10: 2}).fillna(1), 1)
    answers = chapter_of(frame, "needs effects").answers
    assert (answers["needs"].question, answers["options"].question) == (
        "What the pick needs",
        "Average effect",
    )
    assert set(answers["needs"].headline.split(", ")) == {"level=1", "mode=lean", "idle=b"}
    assert "idle" not in answers["options"].facts["clear"]


def test_options_that_go_together_in_the_data_are_not_parted(planted, chapter_of):
    frame = planted({"a": 1})
    frame["twin"] = frame["mode"] + "er"
    space = {name: frame[name].unique() for name in ("level", "mode", "idle", "twin")}
    page = chapter_of(frame, "effects", space=space)
    assert page.answers["options"].facts["clear"] == ["level"]
    assert "cannot part" in page.text("effects")
    assert "mode and twin" in page.answers["options"].caution
    table = page.tables["Effects on each machine"]
    assert table["Cannot be parted from"][table["Option"].index("mode")] == "twin"


def test_one_pick_for_every_input_costs_what_was_planted(imported, reported):
    rows = {"machine": "a", "x": [1, 2] * 2, "input": [*"ssll"], "time_s": [1, 4, 3, 2]}
    store = imported(pd.DataFrame(rows), "--conditions", "input")
    answers = reported(store, only="best conditions explorer").json["benchmarks"]["zip"]
    assert answers["best_configuration"]["levels"] == {"x": "1"}
    assert answers["conditions"]["costs"] == pytest.approx({"s": 0, "l": 0.5})
    assert answers["conditions"]["headline"] == "It costs up to 50%"


def test_a_large_interaction_is_part_of_the_answer(planted, chapter_of):
    frame = planted({"a": 1})
    assert "interaction" not in chapter_of(frame, "effects").answers["options"].detail
    frame.loc[(frame["level"] == 1) & (frame["mode"] == "rich"), "time_s"] *= 8
    assert "interaction of level and mode" in chapter_of(frame, "effects").answers["options"].detail


@pytest.mark.parametrize(("on_b", "rounds", "tested"), [(80, 2, 32), (10, 5, 10)])
def test_rounds_of_testing_end_once_every_machine_has_enough(
    chapter_of, monkeypatch, on_b, rounds, tested
):
    monkeypatch.setattr("harness.analysis.study.predictions._ENOUGH_IN_ALL", 50)
    frame = pd.DataFrame({"x": np.arange(80) // 10, "y": np.arange(80) % 10})
    frame["time_s"] = 1 + frame["x"] + frame["y"]
    page = chapter_of(
        pd.concat([frame.assign(machine="a"), frame[:on_b].assign(machine="b")]), "predictions"
    )
    assert f"in {rounds} rounds" in page.text("predictions")
    assert (page.charts["predicted"].data["machine"] == "b").sum() == tested


@pytest.mark.parametrize("rows", [slice(3, None), [0, 1, 2, 33, 34, 60, 61]], ids=["most", "few"])
def test_the_error_and_the_advice_are_those_of_predict(planted, tmp_path, reported, rows):
    frame = planted({"a": 1}, repeats=3, noise=0.3).iloc[rows]
    levels = {"level": [1, 2, 4, 10], "mode": ["lean", "rich"], "idle": [*"abc"]}
    store = make_store(tmp_path / "lab.db", "zip", frame, space=levels)
    results = harness.load(store)
    accuracy = models.fit(results.trials, results.space).accuracy("a")
    answers = reported(store, only="predictions next").json["benchmarks"]["zip"]
    said = inline.harness("predict", store, "--target", "a")
    assert accuracy.figure in answers["trust"]["detail"]
    assert f"{accuracy.error:.1%}" in said.stdout + said.stderr
    assert answers["next"]["detail"][1:25] in said.stdout + said.stderr
    assert str(tmp_path) not in answers["next"]["detail"]
    assert answers["next"]["headline"] == counted(accuracy.amount, accuracy.remedy[:-1])


def test_a_card_with_nothing_to_say_is_left_out_but_stays_in_the_json(planted, chapter_of):
    page = chapter_of(planted({"here": 1}), "machines best needs effects predictions next")
    assert [key for key, each in page.answers.items() if each.is_telling] == [
        "best_configuration",
        "needs",
        "options",
    ]
    assert page.answers["fastest_machine"].facts["machine"] == "here"
    assert "here" not in page.answers["best_configuration"].headline


def test_a_throughput_without_a_time_is_ranked_the_highest_first(planted, imported, reported):
    frame = planted({"quick": 1, "slow": 2}).query("idle == 'a'")
    frame = frame.assign(rps=1000 / frame.pop("time_s"))
    made = reported(imported(frame, "--metrics", "rps", "--maximize", "rps"))
    answers = made.json["benchmarks"]["zip"]
    best = answers["best_configuration"]
    assert (answers["fastest_machine"]["machine"], best["machine"]) == ("quick", "quick")
    assert (best["levels"]["level"], best["rps"]) == ("1", pytest.approx(1000, rel=0.03))
    assert "has 50% lower rps" in answers["fastest_machine"]["detail"]
    shown = made.path.read_text("utf-8").partition("<main>")[2].partition("<script>")[0]
    assert not re.search(r"\b(Time|time_s|[Ff]astest|[Ss]lowest)\b", shown)


def test_a_metric_that_reaches_zero_can_be_ranked(planted, chapter_of):
    frame = planted({"a": 1, "b": 2}).query("idle == 'a'")
    frame = frame.assign(gain=(5 - frame["time_s"]).round(2))[2:]
    page = chapter_of(frame, metrics=["gain"], drawn=True, metric="gain", maximize=["gain"])
    assert page.answers["fastest_machine"].facts["machine"] == "a"
    assert page.answers["options"].facts["clear"][0] == "level"
    assert not {"tree", "transfer"} & page.blocks.keys()


def test_no_row_of_a_front_looks_beaten_after_rounding(chapter_of):
    rows = {"machine": "a", "x": [1, 2, 3], "time_s": [1, 1.00002, 3], "size": [90001, 90000.6, 5]}
    (table,) = chapter_of(pd.DataFrame(rows), "tradeoffs", ["size"]).tables.values()
    assert table["Time (s)"] == ["1.00000", "1.00002", "3.00000"]
    assert table["size"][:2] == ["90,001.0", "90,000.6"]


def test_the_card_of_needs_has_the_levels_that_are_about_as_good(chapter_of):
    frame = pd.DataFrame({"machine": "a", "x": np.repeat([*"abc"], 8)})
    noise = np.random.default_rng(0).lognormal(0, 0.002, len(frame))
    frame["time_s"] = frame["x"].map({"a": 1, "b": 1.01, "c": 3}) * noise
    assert chapter_of(frame, "needs").answers["needs"].headline == "x=a or b"


def test_a_trifling_cost_is_not_given_as_a_number(tmp_path, reported):
    rows = {"machine": "a", "x": [1, 2] * 2, "input": [*"ssll"], "time_s": [1, 4, 2.0001, 2]}
    store = make_store(tmp_path / "lab.db", "zip", pd.DataFrame(rows), conditions=["input"])
    answers = reported(store, only="conditions").json["benchmarks"]["zip"]
    assert answers["conditions"]["headline"] == "It costs next to nothing"
    assert "as good (2.000, measured)" in inline.harness("recommend", store).stdout


def test_a_configuration_that_fails_on_every_input_counts_once(planted, tmp_path):
    frame = pd.concat([planted({"a": 1}).assign(input=name) for name in "st"])
    frame["status"] = np.where((frame["mode"] == "rich") & (frame["idle"] != "a"), "failed", "ok")
    store = make_store(tmp_path / "lab.db", "zip", frame, conditions=["input"])
    said = "8 of 8 configurations with mode=rich and idle other than a failed"
    assert said in str(harness.recommend(store).warnings)
