"""What `--why` makes of made-up runs."""

import numpy as np
import pytest

from models.why.functions import changed_functions, plain_name
from models.why.resources import Usage

BASE = {"parse": 400, "hash": 250, "sort": 200, "main": 100, "free": 50}


def changed(new, base=BASE, seed=0, rounds=12, drift=0.05, stacks=()):
    rng = np.random.default_rng(seed)

    def runs(means):
        paces = rng.lognormal(0, drift, rounds)
        return [{name: rng.poisson(n * pace) for name, n in means.items() if n} for pace in paces]

    return changed_functions(runs(base), runs(new), 0.001, stacks, True, 1)


def test_the_function_that_grew_is_named_with_an_interval():
    (found,) = changed(BASE | {"sort": 300})
    assert found.name == "sort" and found.base_s == pytest.approx(0.2, rel=0.1)
    assert 0 < found.low < 0.1 < found.high


@pytest.mark.parametrize(("rounds", "drift"), [(1, 0.03), (3, 0.05), (10, 0.2), (60, 0.1)])
def test_equal_sides_seldom_name_a_function(rounds, drift):
    many = BASE | {f"small{n}": 3 for n in range(50)}
    assert sum(bool(changed(many, many, seed, rounds, drift)) for seed in range(100)) <= 5


def test_a_change_shows_through_a_drift_that_is_larger():
    found = [changed(BASE | {"parse": 520}, seed=n, rounds=8, drift=0.2) for n in range(20)]
    assert sum([each.name for each in one] == ["parse"] for one in found) >= 15


MOVES = {
    "renamed": {"hash": 0, "digest": 250},
    "inlined": {"hash": 0, "main": 350},
    "inlined twice": {"hash": 0, "main": 240, "parse": 510},
    "two inlined": {"hash": 0, "free": 0, "main": 400},
    "partly inlined": {"hash": 120, "main": 230},
    "split": {"parse": 250, "lex": 150},
    "cloned": {"hash": 0, "hash.constprop.0": 200, "hash.part.0.cold": 50},
}


@pytest.mark.parametrize("move", MOVES)
def test_time_that_moved_is_no_slowdown_and_hides_none(move):
    assert changed(BASE | MOVES[move]) == []
    found = changed(BASE | MOVES[move] | {"sort": 260}, stacks=["main;free"])
    assert [each.name for each in found] == ["sort"]


def test_a_function_that_is_renamed_and_slower_is_held_against_its_old_name():
    (found,) = changed(BASE | {"hash": 0, "digest": 400})
    assert (found.name, found.includes) == ("digest", ["hash"])
    assert found.base_s == pytest.approx(0.25, rel=0.1)


def test_many_small_functions_may_be_inlined_into_one():
    small = {f"small{n}": 30 for n in range(10)}
    assert changed(BASE | {"main": 400}, BASE | small) == []


def test_a_new_function_is_new_work():
    (found,) = changed(BASE | {"verify": 120}, stacks=["main;verify"])
    assert (found.name, found.base_s) == ("verify", 0)


def test_line_numbers_are_no_part_of_a_name():
    assert plain_name("parse (lib/a.py:12)") == "parse (lib/a.py)"


def resources(base, new, load=0.0, seed=0, rounds=10, watched=1.0):
    """Each side gives its user time, its sleep and how many CPUs share the work."""
    rng = np.random.default_rng(seed)

    def run(user_s, sleep_s=0.0, cpus=1, **others):
        user_s *= rng.lognormal(0, 0.02)
        queued_s = user_s * load * rng.lognormal(0, 0.1)
        return others | {
            "time_s": (user_s + queued_s) / cpus + sleep_s,
            "user_s": user_s,
            "system_s": 0.0,
            "queued_s": watched * queued_s,
            "watched_s": watched * user_s,
        }

    sides = ([run(**side) for _ in range(rounds)] for side in (base, new))
    return [each.name for each in Usage(*sides, True).changes()]


@pytest.mark.parametrize("watched", [1.0, 0.7, 0.05])
def test_the_queue_of_a_busy_machine_is_not_waiting(watched):
    assert resources({"user_s": 1}, {"user_s": 1.3}, 3, watched=watched) == ["user_s"]


def test_sleep_is_waiting_also_on_a_busy_machine():
    assert resources({"user_s": 1}, {"user_s": 1, "sleep_s": 0.5}, 1) == ["waiting_s"]


def test_lost_parallelism_is_waiting_and_parallel_work_is_not():
    assert resources({"user_s": 1, "cpus": 4}, {"user_s": 1}) == ["waiting_s"]
    assert resources({"user_s": 1, "cpus": 4}, {"user_s": 1.5, "cpus": 4}) == ["user_s"]


def test_the_parts_of_the_time_come_first_and_trifles_are_left_out():
    base = {"user_s": 1, "page_faults": 100, "max_rss_bytes": 1e7, "read_bytes": 100}
    new = {"user_s": 1.2, "page_faults": 9000, "max_rss_bytes": 2e7, "read_bytes": 300}
    assert resources(base, new) == ["user_s", "page_faults", "max_rss_bytes"]


def test_equal_sides_seldom_name_a_resource():
    side = {"user_s": 1, "sleep_s": 0.2}
    assert sum(bool(resources(side, side, 1, seed, 4)) for seed in range(100)) <= 5
