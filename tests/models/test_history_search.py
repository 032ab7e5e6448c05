"""The trials that are chosen to find changes, and what trials of one run add to the fit."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from models.history.changes import find_changes
from models.history.lasting import judged_ends
from models.history.probes import Allowance, next_probe
from models.history.series import Series
from tests.support.histories import (
    STANDARD,
    Nights,
    factorial,
    jumpy,
    noise,
    one_change,
    readings,
    readings_of,
    spiky,
    steady,
    three_changes,
)

FACTORS = factorial(3)


@pytest.mark.parametrize("seed", range(2))
def test_the_search_finds_three_changes_with_a_tenth_of_the_trials_and_then_only_looks_ahead(seed):
    rng = np.random.default_rng(seed)
    logs, planted = three_changes(rng, FACTORS)
    nights = Nights(rng, logs, FACTORS)
    found, trials = nights.search(120, 288)
    assert {(each.revision, each.rule) for each in found.changes} == {each[:2] for each in planted}
    assert [each.undone_at for each in found.changes if each.revision == planted[0].revision] == [
        planted[1].revision
    ]
    assert len(trials) <= 288
    assert min(at for _, at, _, _ in nights.search(125, 288)[1]) == 119


@pytest.mark.parametrize(("length", "brief"), [(8, 2), (16, 1)])
def test_a_large_brief_change_that_repeats_show_is_listed(length, brief):
    logs = np.zeros((3, length))
    logs[0, 4 : 4 + brief] = np.log(1.5)
    factors = np.array([[0, 0], [1, 0], [2, 0]])
    for seed in range(4):
        nights = Nights(np.random.default_rng(seed), logs, factors, noise=0.005, drift=0.02)
        found = nights.search(length, 8 * length)[0].changes
        assert [(each.revision, each.undone_at) for each in found] == [
            *((4, 4 + brief), (4 + brief, None))
        ]


def test_the_search_finds_both_ends_of_a_stretch_that_fails_and_a_change_inside_it():
    logs = np.zeros((8, 60))
    logs[:, 25:] += 0.2
    logs[:, 21:33] = np.nan
    found, _ = Nights(np.random.default_rng(0), logs, FACTORS).search(60, 200)
    assert [(each.kind, each.after, each.revision, each.until) for each in found.changes] == [
        *(("fails", 20, 21, 32), ("step", 20, 33, None))
    ]


def test_a_search_confirms_small_steps_of_all_rows():
    logs = np.tile(np.log(1.015) * (np.arange(40) // 10), (8, 1))
    found, _ = Nights(np.random.default_rng(0), logs, FACTORS, noise=0.001).search(40, 300)
    assert found.changes and not found.undecided
    assert not any(each.may_be_machine for each in found.changes)


@pytest.mark.parametrize("noise", [jumpy, spiky, steady(0.155)])
def test_on_a_noisy_machine_the_search_neither_misses_a_large_step_nor_makes_one_up(noise):
    for seed in range(5):
        at, found = one_change(seed, noise, 4, 80)
        assert [each.revision for each in found.changes] == [at]
        assert not one_change(seed, noise, 1, 80)[1].changes


def measured(runs):
    """Each run has its trials of one row, by revision."""
    trials = [
        (0, at, run, value)
        for run, own in enumerate(runs)
        for at, repeats in own.items()
        for value in repeats
    ]
    *codes, value = map(np.array, zip(*trials, strict=True))
    return find_changes(readings(*codes, value), np.zeros((1, 1), int), STANDARD, measured_from=0)


REPEATS = np.exp(noise(12, 1)[0])


def hidden_step(ratio, *nights, seed=0):
    """A search whose noise hides a step from all but its ends. Then a commit for each ratio."""
    survey = np.exp(noise(1, 21, 0.4, seed) + np.log(ratio) * (np.arange(21) > 6)[:, None])
    runs = [dict(enumerate(survey)), {0: REPEATS, 20: ratio * REPEATS[::-1]}]
    levels = ratio * np.cumprod([1, *nights])
    for at, (before, after) in enumerate(itertools.pairwise(levels), 20):
        count = 3 if before == after else 6
        runs.append({at: before * REPEATS[:count], at + 1: after * REPEATS[-count:]})
    return runs


def slowdowns(runs):
    found = measured(runs)
    every = (*found.changes, *found.undecided)
    return {each.revision: each.undone_at for each in every if each.size > 0}


def test_ends_that_differ_are_followed_up_although_the_fit_sees_no_step():
    found = measured(hidden_step(1.35))
    assert not found.changes
    assert [(each.bracket, each.is_of_ends) for each in found.undecided] == [((0, 20), True)]


def test_a_change_that_is_undone_does_not_explain_why_the_ends_differ():
    logs = 0.25 * (np.arange(21) > 6) + 0.35 * ((np.arange(21) > 10) & (np.arange(21) < 17))
    repeats = np.exp(noise(12, 1, 0.05)[0])
    found = measured([{at: np.exp(logs[at]) * repeats for at in (0, 10, 11, 16, 17, 20)}])
    listed = [each for each in found.changes if each.revision > 10]
    assert [each.undone_at for each in listed] == [17, None]
    series = Series(found.readings, np.zeros((1, 1), int), False, True)
    missed, _ = judged_ends(series, np.log(found.fitted), replace(found, changes=listed), 0)
    assert [each.bracket for each in missed] == [(0, 20)]


def test_a_quiet_night_does_not_clear_what_the_noise_of_an_earlier_one_may_hide():
    wild, quiet = np.array([1, 4, 0.5]), np.array([1, 1.01, 0.99])
    found = measured([{0: wild, 5: 1.5 * wild}, {5: quiet, 6: quiet}])
    assert [(each.low, each.high) for each in found.ends if len(each.suspects)][-1] == (0, 5)


def test_the_search_leaves_a_row_that_fails_at_the_commit_of_a_change():
    logs = np.zeros((2, 5))
    logs[:, 1:], logs[0, [1, 3]] = np.log(2), np.nan
    found, trials = Nights(np.random.default_rng(0), logs, factorial(1), 0, 0).search(5, 200)
    assert found.changes[0].revision == 1 and len(trials) < 100


def test_an_old_doubt_is_measured_although_the_search_there_has_finished():
    logs = noise(12, 2)
    logs[:, 6:] += 0.3
    known, factors = readings_of(logs, is_nightly=True), factorial(1)
    found = find_changes(known, factors, STANDARD, measured_from=0)
    allowance = Allowance(range(12), 100, 100, np.arange(2), settled=11)
    assert {at for _, at in next_probe(known, found, factors, allowance)} == {5, 6}


def test_a_slow_trial_among_the_repeats_is_no_change():
    sweep = dict(enumerate(np.exp(noise(3, 21, 0.005))))
    sweep[9][0] *= 1.22
    found = measured([sweep])
    assert not found.changes and not found.undecided


def test_what_only_the_ends_show_holds_through_many_nights_until_it_is_undone():
    assert slowdowns(hidden_step(1.35, *[1] * 14)) == {20: None}
    assert slowdowns(hidden_step(1.35, *[1] * 14, 1 / 1.35)) == {20: 35}


def test_the_revert_of_another_slowdown_does_not_undo_what_only_the_ends_show():
    assert slowdowns(hidden_step(1.35, 1, 1.35, 1, 1 / 1.35)) == {20: None, 22: 24}


@pytest.mark.parametrize("seed", [0, 5])
def test_on_a_noisy_machine_a_gain_undoes_only_as_much_as_the_trials_beside_it_show(seed):
    assert slowdowns(hidden_step(1.35, 1, 1 / 1.2, 1, seed=seed)) == {20: None}
    assert slowdowns(hidden_step(1, 1, 1.35, 1, 1 / 1.2, 1, seed=seed)) == {22: None}
    assert slowdowns(hidden_step(1, 1, 1.35, 1, 1 / 1.35, 1, seed=seed)) == {22: 24}


def holds(found):
    return any(each.stays_worse(STANDARD) for each in found.changes) or any(
        each.is_of_ends and each.stays_worse(STANDARD) for each in found.undecided
    )


def test_nights_that_each_lose_less_than_the_threshold_add_up():
    logs = np.tile(0.012 * np.maximum(np.arange(14) - 3, 0), (2, 1))
    nights = Nights(np.random.default_rng(0), logs, factorial(1), noise=0.004)
    assert [holds(nights.search(length, 200)[0]) for length in range(4, 15)][4:] == [True] * 7


def test_the_first_revision_runs_beside_the_newest_every_few_nights():
    nights = Nights(np.random.default_rng(0), np.zeros((2, 12)), factorial(1), noise=0.002)
    oldest = [min(at for _, at, _, _ in nights.search(length, 100)[1]) for length in range(3, 13)]
    assert oldest == [0, 2, 3, 4, 0, 6, 7, 8, 0, 10]


def test_a_slowdown_that_one_run_shows_is_measured_once_more():
    runs = [{0: REPEATS, 1: REPEATS[::-1]}, {1: REPEATS[:3], 2: 1.4 * REPEATS[3:6]}]
    found, one = measured(runs), np.zeros((1, 1), int)
    allowance = Allowance(range(3), 10, 10, np.arange(1), settled=1)
    assert holds(found)
    assert set(next_probe(found.readings, found, one, allowance)) == {
        (0, 1),
        (0, 2),
    }
    assert not measured([*runs, {1: REPEATS, 2: REPEATS[::-1]}]).changes


def test_a_machine_that_slows_one_row_does_not_bring_back_a_reverted_slowdown():
    logs = np.zeros((4, 12))
    logs[:, 5] = 0.26
    nights = Nights(np.random.default_rng(1), logs, factorial(2), noise=0.008, drift=0)
    verdicts = []
    for length in range(5, 13):
        logs[1] += 0.26 * (length == 8)
        verdicts.append(holds(nights.search(length, 400)[0]))
    assert verdicts == [False, True, *[False] * 6]


def test_a_row_that_fails_at_first_is_not_left_out_of_that():
    logs = np.zeros((3, 9))
    logs[2, 0] = np.nan
    nights = Nights(np.random.default_rng(0), logs, factorial(2)[:3], noise=0.002)
    spans = [[each[:2] for each in nights.search(n, 100)[0].ends] for n in range(3, 8)]
    assert spans[-1][0] == (1, 6)


def test_a_long_quiet_history_gets_some_repeats():
    nights = Nights(np.random.default_rng(0), np.zeros((8, 150)), FACTORS, noise=0)
    assert nights.search(150, 300)[0].ok.max() > 1


@pytest.mark.parametrize("rest", [0, 0.18])
def test_on_a_noisy_machine_the_search_measures_until_it_knows_what_is_left(rest):
    logs = np.zeros((2, 8))
    logs[1, 4:6], logs[1, 6:] = 0.565, rest
    for seed in range(3):
        nights = Nights(np.random.default_rng(seed), logs, factorial(1), noise=0.08)
        found = [nights.search(length, 400)[0] for length in range(4, 8)][-1]
        assert any(each.stays_worse(STANDARD) for each in found.changes) == bool(rest)


def test_a_small_budget_gives_that_comparison_fewer_repeats():
    nights = Nights(np.random.default_rng(0), np.zeros((8, 8)), FACTORS, noise=0.002)
    assert [nights.search(length, 40)[0].ends[0].low for length in range(3, 9)][1:].count(0) == 1
