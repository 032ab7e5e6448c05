"""The page's answers against what was planted in the data."""

import numpy as np
import pandas as pd
import pytest


def test_a_planted_lab_is_told_as_it_was_planted(planted, chapter_of):
    frame = planted({"slow": 3, "quick": 1, "middling": 2})
    page = chapter_of(frame.assign(size_bytes=1e6 / frame["level"]), ["size_bytes"])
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
    page = chapter_of(pd.concat([frame, frame.assign(machine="b", time_s=frame["time_s"] * 1.002)]))
    assert page.answers["fastest_machine"].headline == "No clear winner"


def test_a_slow_machine_that_ran_only_easy_configurations_is_not_the_fastest(planted, chapter_of):
    frame = planted({"quick": 1, "slow": 2})
    frame = frame[(frame["machine"] == "quick") | ((frame["level"] == 1) & (frame["idle"] == "a"))]
    assert frame.groupby("machine")["time_s"].mean().idxmin() == "slow"
    page = chapter_of(frame)
    assert page.answers["fastest_machine"].headline == "quick"
    assert "predicted" in page.answers["fastest_machine"].detail
    assert page.answers["next"].facts["machine"] == "slow"


def test_answers_that_rest_on_one_measurement_say_so(planted, chapter_of):
    frame = planted({"known": 5, "stray": 1})
    whole = chapter_of(frame).answers
    assert not any(answer.caution for answer in whole.values())
    one = frame.query("machine == 'stray' and level == 10")[:1]
    answers = chapter_of(pd.concat([frame.query("machine == 'known'"), one])).answers
    assert answers["best_configuration"].headline.endswith("on stray (predicted)")
    for key in ("fastest_machine", "best_configuration"):
        assert "only 1 configuration measured on stray" in answers[key].caution
    assert "does not cover stray" in answers["trust"].caution


def test_the_best_configuration_may_be_on_a_machine_that_is_slower_on_average(chapter_of):
    times = {"machine": [*"aaabbb"], "x": [*"123123"], "time_s": [2, 2, 2, 1, 9, 9]}
    answers = chapter_of(pd.DataFrame(times)).answers
    assert answers["fastest_machine"].facts["machine"] == "a"
    assert answers["best_configuration"].headline == "1.00 s on b"


def test_predictions_are_tested_on_configurations_that_no_machine_showed_the_model(
    planted, chapter_of
):
    """Each configuration has a random time of its own, which only a leak could predict."""
    frame = planted({"a": 1}, noise=0)
    luck = np.random.default_rng(1).lognormal(0, 0.5, len(frame) // 2).repeat(2)
    page = chapter_of(pd.concat([frame.assign(machine=name, time_s=luck) for name in "ab"]))
    assert page.answers["trust"].facts["error"] > 0.25
    assert page.answers["trust"].facts["tested"] == 48


def test_what_failed_is_listed_and_is_neither_the_best_nor_suggested(planted, chapter_of):
    frame = planted({"a": 1}).query("idle != 'c'").assign(status="ok")
    frame.loc[frame["level"] == 1, ["status", "trial.error"]] = "failed", "out of memory"
    frame["trial.error"] = frame["trial.error"].fillna("")
    space = {"level": [1, 2, 4, 10], "mode": ["lean", "rich"], "idle": [*"abc"]}
    page = chapter_of(frame, space=space)
    assert page.tables["Failures"]["Trials"] == ["8"]
    assert page.tables["Failures"]["Error output"] == ["out of memory"]
    levels = page.answers["best_configuration"].facts["levels"]
    assert levels["level"] != "1" or levels["idle"] == "c"
    picks = page.answers["next"].facts["configurations"]
    assert [pick["idle"] for pick in picks] == ["c"] * 8


def test_a_disturbed_run_is_to_be_measured_again(chapter_of):
    frame = pd.DataFrame({"machine": "a", "x": [1, 1], "time_s": 1, "trial.disturbance": "load"})
    page = chapter_of(frame, space={"x": [1, 2]})
    assert "idle" in page.answers["next"].headline
    assert page.tables["Trials on each machine"]["By"] == ["load"]


def test_maximize_turns_the_front_round(chapter_of):
    frame = pd.DataFrame({"machine": "a", "x": [1, 2, 3], "time_s": [1, 2, 3], "fps": [0, -1, 9]})
    fronts = [
        chapter_of(frame, ["fps"], maximize=names).charts["tradeoff-fps"].data["pick.front"]
        for names in ([], ["fps"])
    ]
    assert [list(front) for front in fronts] == [[True, True, False], [True, False, True]]


def test_a_large_interaction_is_part_of_the_answer(planted, chapter_of):
    frame = planted({"a": 1})
    assert "interaction" not in chapter_of(frame).answers["options"].detail
    frame.loc[(frame["level"] == 1) & (frame["mode"] == "rich"), "time_s"] *= 8
    assert "interaction of level and mode" in chapter_of(frame).answers["options"].detail


@pytest.mark.parametrize(("on_b", "rounds", "tested"), [(80, 2, 32), (10, 5, 10)])
def test_rounds_of_testing_end_once_every_machine_has_enough(
    chapter_of, monkeypatch, on_b, rounds, tested
):
    monkeypatch.setattr("harness.report.sections.predictions._ENOUGH_IN_ALL", 50)
    frame = pd.DataFrame({"x": np.arange(80) // 10, "y": np.arange(80) % 10})
    frame["time_s"] = 1 + frame["x"] + frame["y"]
    page = chapter_of(pd.concat([frame.assign(machine="a"), frame[:on_b].assign(machine="b")]))
    assert f"In {rounds} rounds" in page.text("predictions")
    assert (page.charts["predicted"].data["machine"] == "b").sum() == tested


def test_noisy_repeats_are_named_among_the_answers(planted, chapter_of):
    answers = chapter_of(planted({"a": 1}, repeats=3, noise=0.3)).answers
    assert "Repeats themselves differ by" in answers["trust"].detail
    assert answers["next"].headline == "More repeats"
