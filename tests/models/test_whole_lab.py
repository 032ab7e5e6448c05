import numpy as np
import pandas as pd
import pytest

import models
from tests.support.labs import made_up, newcomer, plain_error, score, with_gaps

SPEEDS = {"a": 1.0, "b": 2.0, "c": 3.0, "d": 5.0}


def rows(benchmark, machines, cost=1.0, **options):
    """Every level of one option at most. A level's cost is its position."""
    name, levels = next(iter(options.items()), (None, [None]))
    return pd.DataFrame(
        {"machine": m, "benchmark": benchmark, "time_s": SPEEDS[m] * cost * (at + 1)}
        | ({name: level} if name else {})
        for m in machines
        for at, level in enumerate(levels)
    )


def lab(*parts):
    return pd.concat(parts, ignore_index=True)


@pytest.mark.parametrize(
    ("column", "name", "count"), [("machine", "m3", 5), ("benchmark", "b3", 4)]
)
def test_a_newcomer_is_predicted_from_its_picks_far_better_than_by_one_speed(column, name, count):
    split = newcomer(made_up(16, 30), column, name, count)
    found = score(*split)
    assert found["error"] < min(0.05, plain_error(*split) / 2)
    assert 0.01 < found["stated"] < 0.08


def test_the_intervals_and_the_stated_error_hold_in_small_labs_with_gaps():
    rng, table = np.random.default_rng(0), made_up(30, 30, traits=6, noise=0.05)
    splits = [with_gaps(table, 5, 8, rng) for _ in range(12)]
    found = pd.DataFrame(score(*split) for split in splits).mean()
    assert 0.8 < found["held"] < 0.98
    assert 0.7 < found["stated"] / found["error"] < 1.4
    assert found["error"] < 1.05 * np.mean([plain_error(*split) for split in splits])


def test_measured_values_stand_and_the_index_is_kept():
    table = made_up(4, 5).set_axis([7] * 20)
    found = models.fit_lab(table[1:]).predict(table.drop(columns="time_s"))
    assert list(found) == ["predicted", "low", "high"] and found.index.equals(table.index)
    assert np.allclose(found["predicted"][1:], table["time_s"][1:])
    assert ((found["low"] < found["predicted"]) & (found["predicted"] < found["high"])).all()


def test_a_lab_that_shows_no_departure_yet_gives_a_wide_interval():
    model = models.fit_lab(lab(rows("x", "ab"), rows("y", "a", 10)))
    value, low, high = model.predict(rows("y", "b")).iloc[0]
    assert value == pytest.approx(20) and low < 12 and high > 33


@pytest.mark.parametrize("count", [1, 3])
def test_a_lab_of_alike_machines_is_sure_only_of_a_newcomer_like_them(count):
    rng, table = np.random.default_rng(0), made_up(9, 12)
    first = table[table["machine"] == "m0"]
    clones = lab(*(first.assign(machine=name) for name in "abcde"))
    clones["time_s"] *= rng.lognormal(0, 0.02, len(clones))
    alike, new = clones[clones["machine"] != "e"], clones[clones["machine"] == "e"]
    assert score(lab(alike, new[:count]), new[count:])["stated"] < 0.05
    others = table.drop(first.index).groupby("machine")
    found = pd.DataFrame(score(lab(alike, own[:count]), own[count:]) for _, own in others).mean()
    assert found["held"] > 0.75 and found["stated"] > found["error"] / 2


def test_what_nothing_links_is_refused_with_what_to_measure():
    model = models.fit_lab(lab(rows("x", "ab"), rows("y", "cd")))
    for asked in rows("y", "a"), rows("z", "a"), rows("x", "a").assign(machine="e"):
        with pytest.raises(models.ModelError, match=r"links .*; measure"):
            model.predict(asked)


def test_a_benchmark_that_only_failed_on_a_machine_is_not_predicted_there():
    table = lab(rows("x", "abc"), rows("y", "ab"), rows("y", "c").assign(status="failed"))
    with pytest.raises(models.ModelError, match="no trial of y on c"):
        models.fit_lab(table).predict(rows("y", "c"))


def test_nor_is_an_input_of_it_that_the_machine_has_not_tried():
    stopped = rows("y", "c", input=["small"]).assign(status="timeout")
    table = lab(rows("x", "abc"), rows("y", "ab", input=["small", "large"]), stopped)
    with pytest.raises(models.ModelError, match="no trial of y on c"):
        models.fit_lab(table).predict(rows("y", "c", input=["large"]))


def test_a_benchmark_whose_values_reach_zero_leaves_the_others_their_answers():
    table = lab(rows("x", "abc"), rows("y", "ab", 10), rows("z", "ab", 0, level=range(3)))
    model = models.fit_lab(table)
    assert np.allclose(model.predict(rows("y", "ac"))["predicted"], [10, 30])
    with pytest.raises(models.ModelError, match="z has time_s of zero or less"):
        model.predict(rows("z", "c", level=[1]))
    candidates = lab(rows("z", "a", level=range(5)), rows("y", "c"))
    assert list(models.suggest_lab(table, candidates, 2)["benchmark"]) == ["y", "z"]


def test_an_empty_input_is_a_case_where_the_benchmark_has_other_inputs():
    y, wanted = rows("y", "abc", 10, level=range(3)), rows("y", "d", 10, level=range(3))
    table = lab(rows("x", "abcd"), y, y.assign(input="large", time_s=y["time_s"] * 2))
    found = models.fit_lab(table).predict(wanted)
    assert np.allclose(found["predicted"], wanted["time_s"], rtol=0.03)


def test_rows_that_lack_an_option_of_their_benchmark_are_refused():
    model = models.fit_lab(lab(rows("x", "ab"), rows("y", "ab", level=range(3))))
    with pytest.raises(models.ModelError, match="no column 'level' in the rows, which y needs"):
        model.predict(rows("y", "a"))


def test_options_take_their_shape_from_the_machines_that_ran_them():
    wanted = rows("y", "d", 10, level=range(6))
    table = lab(
        rows("x", "abcd", mode="pq"), rows("z", "abcd"), rows("y", "abc", 10, level=range(6))
    )
    found = models.fit_lab(table).predict(wanted)
    assert np.allclose(found["predicted"], wanted["time_s"], rtol=0.03)


def test_a_level_allows_for_which_configurations_a_machine_happened_to_run():
    x = rows("x", "abcd", level=range(8))
    table = lab(x[(x["machine"] != "d") | (x["level"] > 5)], rows("y", "abc"))
    assert models.fit_lab(table).predict(rows("y", "d")).iloc[0, 0] == pytest.approx(5, rel=0.03)


def test_a_trial_of_the_benchmark_outweighs_what_the_others_say():
    wanted = rows("y", "d", 20, level=range(6))
    table = lab(rows("x", "abcd"), rows("y", "abc", 10, level=range(6)), wanted[2:3])
    found = models.fit_lab(table).predict(wanted)["predicted"] / wanted["time_s"]
    assert found[2] == pytest.approx(1) and found.between(0.85, 1.02).all()


def test_an_input_that_a_machine_never_ran_is_filled_in():
    small, large = (rows("x", "abc", cost, level=range(5)) for cost in (1, 7))
    table = lab(small.assign(input="small"), large.assign(input="large"))
    wanted = table[(table["machine"] == "c") & (table["input"] == "large")]
    shown, space = table.drop(wanted.index), table[["level", "input"]].drop_duplicates()
    for found in (
        models.fit_lab(shown).predict(wanted),
        models.fit(shown, space).predict(wanted, "c"),
    ):
        assert np.allclose(found["predicted"], wanted["time_s"], rtol=0.03)


def test_picks_for_a_new_machine_link_it_to_every_part_of_the_lab():
    table = lab(*(rows(name, "ab") for name in "pqrs"), rows("t", "c"), rows("u", "c"))
    candidates = lab(*(rows(name, "d") for name in "pqrstu"))
    picks = models.suggest_lab(table, candidates.drop(columns="time_s"), 2)
    model = models.fit_lab(lab(table, candidates.loc[picks.index]))
    assert np.allclose(model.predict(candidates)["predicted"], 5)


@pytest.mark.parametrize("known", [0, 9])
def test_picks_are_different_unmeasured_candidates_with_their_index(known):
    every = lab(rows("x", "abc", level=range(4)), rows("y", "abc")).rename(index=lambda at: -at)
    candidates = pd.concat([every, every]).drop(columns="time_s")
    assert len(models.suggest_lab(every[:known], candidates, 4)) == 4
    picks = models.suggest_lab(every[:known], candidates, 100)
    assert sorted(picks.index) == sorted(every.index[known:])


def test_a_whole_export_is_refused():
    with pytest.raises(models.ModelError, match="keep only machine, benchmark"):
        models.fit_lab(rows("zip", "ab").assign(repeat=1, started_at="2026-01-31"))


def test_bad_tables_are_refused_with_the_cause():
    table = rows("x", "ab")
    for bad, cause in (
        (table.drop(columns="benchmark"), "no column 'benchmark'"),
        (table.assign(time_s=0), "positive"),
        (table.assign(benchmark=None), "names no benchmark"),
        (table[:0], "no successful measurement"),
    ):
        with pytest.raises(models.ModelError, match=cause):
            models.fit_lab(bad)
