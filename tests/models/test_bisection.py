import itertools
import math

import numpy as np
import pytest

from models.compare.estimates import Standard
from models.history.ancestry import Ancestry
from models.history.ends import Readings, screen
from tests.support.comparisons import simulated_bisect


def step_at(culprit, broken=(), size=1.15):
    def time_of(place, commit):
        return math.nan if commit in broken else size if place == 1 and commit >= culprit else 1

    return time_of


@pytest.mark.parametrize(("culprit", "size"), [(1, 1.15), (13, 1.15), (32, 1.15), (20, 0.8)])
def test_finds_the_commit_despite_noise_and_drift(culprit, size):
    found, trials = simulated_bisect(step_at(culprit, size=size), seed=culprit)
    assert (found.outcome, found.suspects, found.place) == ("found", [culprit], 1)
    assert found.step.ratio == pytest.approx(size, 0.06) and trials <= 150


def test_goes_around_commits_that_fail():
    found, trials = simulated_bisect(step_at(22, broken=range(10, 20)))
    assert found.suspects == [22] and trials <= 150


def test_names_all_commits_that_failures_hide():
    found, _ = simulated_bisect(step_at(16, broken=(15, 16)))
    assert (found.outcome, found.suspects) == ("ambiguous", [15, 16, 17])


def test_looks_inside_a_merged_branch():
    parents = [[], [0], [1], [2], [0], [4], [3, 5], [6]]
    found, _ = simulated_bisect(
        lambda _, commit: 1 + 0.2 * (commit in (2, 3, 6, 7)), history=Ancestry(parents)
    )
    assert found.suspects == [2]


def test_says_when_one_commit_is_only_a_part():
    def time_of(place, commit):
        return (1.3 if commit >= 9 else 1) * (1.15 if commit >= 20 else 1)

    found, _ = simulated_bisect(time_of, noise=0.01)
    assert found.suspects == [9] and found.share == pytest.approx(0.65, abs=0.1)


@pytest.mark.parametrize(
    ("outcome", "time_of"),
    [
        ("alike", lambda place, commit: 1),
        ("gradual", lambda place, commit: 1.2 ** (commit / 32)),
        ("broken", step_at(5, broken=[32])),
    ],
)
def test_blames_no_commit(outcome, time_of):
    found, _ = simulated_bisect(time_of)
    assert (found.outcome, found.suspects) == (outcome, [])


def test_a_slowdown_comes_before_a_speed_up_that_an_earlier_search_followed():
    ends = itertools.product([0, 1], [0, 8], [0.999, 1, 1.001])
    rows = [(place, end, 0, noise * (0.5, 2)[place] ** (end > 0)) for place, end, noise in ends]
    place, commit, run, value = map(np.array, zip(*rows, (0, 4, 1, 1.0), strict=True))
    factors = np.array([[0, 0], [1, 0]])
    readings = Readings(place, commit, run, value, *np.zeros((2, len(run)), bool))
    assert screen(readings, factors, 0, 8, Standard(0.02)).place == 1


def test_blames_a_merge_whose_parents_are_both_fast():
    history = Ancestry([[], [0], [0], [2], [1, 3], [4]])
    found, _ = simulated_bisect(lambda _, commit: 1 + 0.3 * (commit >= 4), history=history)
    assert (found.outcome, found.suspects) == ("found", [4])


def test_passes_over_a_slowdown_that_was_mended_without_a_revert():
    found, _ = simulated_bisect(lambda _, commit: 1 + 0.3 * (5 <= commit < 20 or commit >= 28))
    assert found.suspects == [28]


def test_a_timeout_between_two_working_ends_is_skipped():
    found, _ = simulated_bisect(
        lambda _, commit: math.inf if 12 < commit < 20 else 1 + (commit > 24)
    )
    assert found.suspects == [25]
