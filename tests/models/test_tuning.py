"""The next picks of a search, through `models.suggest` and `next_picks`."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import models
from harness.benchmark.space import Space
from models.tuning.picks import next_picks
from tests.support import tuning_spaces
from tests.support.tuning_spaces import Problem, search

GRID = pd.DataFrame(product(range(1, 13), range(1, 13), "uvw"), columns=["a", "b", "kind"])
GRID.index += 1000


def valley(rows, a=9, b=4):
    away = (rows["a"].astype(int) - a).abs() + (rows["b"].astype(int) - b).abs()
    return np.exp(0.1 * away + 0.3 * (rows["kind"] != "v")).to_numpy()


def measured(rows, values, machine="m", **columns):
    return rows.assign(machine=machine, time_s=values, **columns)


def replay(measure, rounds, table=None, **arguments):
    own = pd.DataFrame()
    for _ in range(rounds):
        known = own if table is None else pd.concat([table, own])
        own = pd.concat([own, measure(models.suggest(known, GRID, "m", 5, **arguments))])
    return own


def test_picks_are_distinct_untried_rows_until_the_space_is_used_up():
    space, table = GRID.iloc[:23], pd.DataFrame()
    for expected in (5, 5, 5, 5, 3, 0):
        picks = models.suggest(table, space, machine="m", count=5, aim="minimize")
        assert len(picks) == expected
        pd.testing.assert_frame_equal(picks, space.loc[picks.index])
        table = pd.concat(
            [table, measured(picks, np.where(picks["b"] == 2, np.nan, valley(picks)))]
        )
    assert sorted(table.index) == list(space.index)


def test_the_same_table_gives_the_same_picks_with_levels_as_text_or_numbers():
    rows = GRID.sample(20, random_state=0)
    table = measured(rows, valley(rows))
    as_text = table.astype({"a": str, "b": str})
    picks = [
        list(models.suggest(each, space, "m", 5, aim="minimize").index)
        for each, space in [(table, GRID), (as_text, GRID), (table[::-1], GRID.astype(str))]
    ]
    assert picks[0] == picks[1] == picks[2]


@pytest.mark.parametrize(
    ("aim", "shown"),
    [("minimize", np.asarray), ("maximize", np.reciprocal), ("maximize", lambda v: 1 - v)],
)
def test_it_finds_the_best_of_positive_and_of_negative_values(aim, shown):
    table = replay(lambda rows: measured(rows, shown(valley(rows))), 7, aim=aim)
    assert valley(table).min() == 1


def test_a_limit_moves_the_search_to_the_best_that_meets_it():
    table = replay(
        lambda rows: measured(rows, valley(rows), size=rows["a"] * 100),
        8,
        aim="minimize",
        where="size <= 400 and b != 4",
    )
    assert (table["b"] != 4).all()
    assert table.query("size <= 400")["time_s"].min() == pytest.approx(np.exp(0.6))
    assert (table["size"][-20:] <= 400).mean() > 0.5


def test_with_inputs_it_looks_for_the_best_geometric_mean():
    def measure(rows):
        small = measured(rows, valley(rows, a=2) ** 3, input="small")
        return pd.concat([small, measured(rows, 1000 * valley(rows, a=11), input="large")])

    table = replay(measure, 7, aim="minimize", conditions={"input": None})
    assert (2, 4, "v") in set(zip(table["a"], table["b"], table["kind"], strict=True))


@pytest.mark.parametrize(
    ("elsewhere", "conditions"),
    [({"machine": "old", "revision": "2"}, None), ({"revision": "1"}, {"revision": ["2"]})],
)
def test_a_new_machine_or_revision_starts_from_what_is_known(elsewhere, conditions):
    table = measured(GRID, 50 * valley(GRID), **elsewhere)
    picks = models.suggest(table, GRID, "m", 5, aim="minimize", conditions=conditions)
    assert valley(picks)[0] == 1


def test_it_recovers_when_the_other_machines_mislead():
    rows = GRID.sample(80, random_state=0)
    table = pd.concat([measured(rows, 1 / valley(rows), machine=name) for name in "xyz"])
    own = replay(lambda rows: measured(rows, valley(rows)), 7, table, aim="minimize")
    assert own["time_s"].min() < 1.11


def test_a_timeout_is_slow_even_if_its_bound_is_the_lowest_time():
    def measure(rows):
        slow = rows["a"] <= 4
        status = np.where(slow, "timeout", "ok")
        return measured(rows, np.where(slow, 0.5, valley(rows)), status=status)

    table = replay(measure, 7, aim="minimize")
    assert table.query("status == 'ok'")["time_s"].min() == 1
    assert (table["status"][5:25] == "timeout").mean() < 1 / 3  # their share of the space


def test_among_30_switches_it_avoids_the_one_that_fails_and_nears_the_best():
    problem = tuning_spaces.switches(0)
    table = search(problem, 80, seed=0)
    assert table["true"].min() < 1.05 * problem.optimum
    assert table["true"].isna().sum() <= 16


def test_levels_that_only_failed_together_are_tried_apart():
    space = Space({f"s{at}": ["off", "on"] for at in range(12)})
    rows = pd.DataFrame(space.sample(40, 0), columns=list(space.options))
    rows[["s0", "s1", "s2"]] = "off"
    rows.loc[:3, ["s0", "s1", "s2"]] = "on"
    table = measured(rows, np.where(rows["s0"] == "on", np.nan, 1 + (rows["s5"] == "on")))
    picks = next_picks(table, space, "m")
    alone = picks[["s0", "s1", "s2"]].eq("on").pipe(lambda on: on[on.sum(axis=1) == 1])
    assert alone.any().all()


def test_a_method_that_lost_in_bad_company_gets_another_trial():
    def cost(rows):
        n, threads = rows["n"].astype(int).to_numpy(), rows["threads"].to_numpy() == "on"
        others = rows["method"].map({"a": 2, "b": 2.5, "c": 3, "d": 4, "e": 4}).to_numpy(float)
        hidden = (rows["method"].to_numpy() == "e") & threads & (n <= 3)
        return np.where(hidden, 1, others * np.where(n > 3, n, 1))

    levels = [str(each) for each in range(1, 9)]
    options = {"method": list("abcde"), "threads": ["off", "on"], "n": levels}
    problem = Problem(Space({**options, "p": levels, "q": levels}), cost, 1)
    assert [search(problem, 50, seed)["true"].min() for seed in range(3)] == [1, 1, 1]


def test_picks_from_a_huge_space_keep_its_rules():
    options = {f"o{at}": [str(level) for level in range(100)] for at in range(10)}
    space = Space(options, [{"o0": options["o0"][:90], "o1": options["o1"][:90]}])
    problem = Problem(space, lambda rows: 1 + rows.astype(int).sum(axis=1).to_numpy(), 91)
    rows = list(search(problem, 20, seed=0)[list(options)].itertuples(index=False, name=None))
    assert len(set(rows)) == 20
    assert all(row in space for row in rows)


@pytest.mark.parametrize("values", [np.nan, 0.0, 1.0])
@pytest.mark.parametrize("count", [0, 1, 60])
def test_results_that_teach_nothing_still_give_new_picks(values, count):
    table = measured(GRID.iloc[:10], values)
    picks = next_picks(table, GRID, "m", count)
    assert len(set(picks.index) - set(table.index)) == count


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"aim": "fastest"}, "aim must be"),
        ({"metric": "rps"}, "no column 'rps'"),
        ({"where": "size < 3"}, "names no metric or option"),
        ({"where": "time_s < fast"}, "not a number"),
        ({"method": "cart"}, "its own model"),
        ({"aim": None, "where": "a < 3"}, "need aim"),
        ({"conditions": {"kind": None}}, "only the options to choose"),
        ({"space": [1, 2]}, "must be a DataFrame"),
        ({"table": measured(GRID, "quick")}, "'quick' in row 1000"),
    ],
)
def test_bad_arguments_are_named(change, message):
    arguments = {"table": measured(GRID.iloc[:3], 1.0), "space": GRID, "aim": "minimize"}
    with pytest.raises(models.ModelError, match=message):
        models.suggest(machine="m", **arguments | change)
