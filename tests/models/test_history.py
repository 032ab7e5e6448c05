"""The changes that are found in a table of numbers, and the trials that are chosen to find them."""

from dataclasses import replace

import numpy as np
import pytest

from models.compare.estimates import Standard
from models.history.changes import find_changes
from models.history.lasting import judged_ends
from models.history.probes import Allowance, next_probe
from models.history.series import Series
from tests.support.histories import (
    STANDARD,
    Nights,
    changes_in,
    factorial,
    heavy_noise,
    hits,
    jumpy,
    one_change,
    plant,
    readings,
    readings_of,
    spiky,
    steady,
    three_changes,
)

FACTORS = factorial(3)
FIRST = FACTORS[:, 0] == 1
ON_FIRST, ALWAYS = frozenset({(0, 1)}), frozenset()


def noise(revisions=100, rows=8, size=0.01, seed=0):
    return np.random.default_rng(seed).normal(0, size, (rows, revisions))


def told(changes):
    return [(each.kind, each.revision, each.rule, each.undone_at) for each in changes]


@pytest.mark.parametrize("share", [1, 0.25])
def test_planted_steps_are_found_in_heavy_tails_and_none_where_there_are_none(share):
    factors, found, right, alarms = factorial(4), 0, 0, 0
    for seed in range(6):
        rng = np.random.default_rng(seed)
        logs, seen = heavy_noise(rng, (16, 150), 0.02), rng.random((16, 150)) < share
        alarms += len(changes_in(logs, factors, seen))
        planted = plant(rng, logs, factors, 3)
        changes = changes_in(logs, factors, seen)
        found, right = (
            found + len(changes),
            right + len(hits(planted, [c.revision for c in changes])),
        )
    assert not alarms and right >= 15 and found - right <= 2


def test_a_step_has_its_levels_its_size_and_its_neighbour():
    logs = noise()
    logs[FIRST, 40:] += np.log(1.2)
    seen = np.ones(logs.shape, dtype=bool)
    seen[FIRST, 37:40] = False
    [change] = changes_in(logs, FACTORS, seen)
    assert (change.after, change.revision, change.rule) == (36, 40, ON_FIRST)
    assert change.finding.verdict == "worse"
    assert 1.18 < change.finding.low < change.finding.ratio < change.finding.high < 1.22


def test_a_change_on_one_machine_names_it():
    factors = np.vstack([FACTORS, FACTORS + np.array([0, 0, 0, 1])])
    logs = noise(rows=16)
    logs[8:, 30:] -= 0.1
    assert told(changes_in(logs, factors)) == [("step", 30, frozenset({(3, 1)}), None)]


def test_a_revert_undoes_the_change_that_it_mirrors():
    logs = noise()
    logs[:, 15:] -= 0.15
    logs[FIRST, 30:70] += 0.2
    logs[:, 50:] += 0.06
    assert [(each.revision, each.undone_at) for each in changes_in(logs, FACTORS)] == [
        *((15, None), (30, 70), (50, None), (70, None))
    ]


def test_a_change_holds_while_any_row_has_it():
    logs = noise()
    logs[:, 30:] += 0.2
    logs[1:, 60:] -= 0.2
    assert changes_in(logs, FACTORS)[0].undone_at is None
    logs[0, 80:] -= 0.2
    assert changes_in(logs, FACTORS)[0].undone_at == 80


@pytest.mark.parametrize("rows", [FIRST, slice(None)])
def test_a_creep_is_one_change_and_a_step_beside_it_is_another(rows):
    logs = noise(150)
    logs[rows] += np.interp(np.arange(150), [30, 100], [0, 0.2])
    logs[rows, 125:] += 0.1
    creep, step = changes_in(logs, FACTORS)
    assert (creep.kind, step.kind, step.revision) == ("creep", "step", 125)
    assert abs(creep.revision - 30) <= 5 and abs(creep.until - 100) <= 5
    assert creep.finding.ratio == pytest.approx(np.exp(0.2), rel=0.02)


def test_two_steps_are_no_creep():
    logs = noise()
    logs[:, 40:] += 0.06
    logs[:, 60:] += 0.06
    assert [each.kind for each in changes_in(logs, FACTORS)] == ["step", "step"]


def test_a_stretch_that_fails_has_its_ends_and_levels_and_bad_luck_is_none():
    logs = noise()
    logs[FIRST, 20:26] = logs[0, 50] = logs[:, 95:] = np.nan
    changes = changes_in(logs, FACTORS)
    assert told(changes) == [("fails", 20, ON_FIRST, 26), ("fails", 95, ALWAYS, None)]
    assert (changes[0].after, changes[0].until, changes[0].finding.verdict) == (19, 25, "worse")


def test_a_bad_night_is_no_change_but_the_newest_one_is_undecided():
    logs = noise() + noise(rows=1, seed=1)
    logs[:, 50] += 0.12
    logs[3, 70] += 0.7
    logs[5, -1] += 0.7
    found = find_changes(readings_of(logs, is_nightly=True), FACTORS, STANDARD)
    assert not found.changes
    assert [(each.revision, list(each.rows)) for each in found.undecided] == [(99, [5])]


def test_what_moves_all_rows_between_runs_may_be_the_machine():
    logs = noise()
    logs[:, 30:] += 0.2
    logs[FIRST, 60:] += 0.2
    changes = changes_in(logs, FACTORS, is_nightly=True)
    assert [each.may_be_machine for each in changes] == [True, False]


@pytest.mark.parametrize("by_commit", [0, 0.1])
def test_a_repeated_revision_tells_the_machine_from_the_commit(by_commit):
    logs = noise(40)
    logs[:, 20:] += by_commit
    cells = [
        (row, at, night) for night in range(1, 40) for at in (night - 1, night) for row in range(8)
    ]
    place, commit, run = np.array(cells).T
    values = logs[place, commit] + 0.3 * (run >= 20) + noise(len(run), 1)[0]
    found = find_changes(readings(place, commit, run, np.exp(values)), FACTORS, STANDARD)
    assert told(found.changes) == ([("step", 20, ALWAYS, None)] if by_commit else [])
    for change in found.changes:
        assert change.finding.ratio == pytest.approx(np.exp(by_commit), rel=0.03)
        assert not change.may_be_machine


def test_repeats_decide_between_two_revisions():
    place, commit = np.array([(row, at) for row in range(8) for at in (0, 1)] * 3).T
    values = np.exp(0.08 * commit * FIRST[place] + noise(len(place), 1)[0])
    found = find_changes(readings(place, commit, 0 * place, values), FACTORS, STANDARD)
    assert told(found.changes) == [("step", 1, ON_FIRST, None)]


@pytest.mark.parametrize(("before", "after", "ratio"), [(100.0, 105.0, 1.05), (0.0, 3.0, None)])
def test_an_exact_metric_needs_one_revision(before, after, ratio):
    commit = np.arange(12)
    known = readings(0 * commit, commit, commit, np.where(commit == 11, after, before))
    [change] = find_changes(known, np.zeros((1, 1), dtype=int), Standard(0.02)).changes
    assert (change.revision, change.finding.verdict) == (11, "worse")
    assert change.finding.ratio == pytest.approx(ratio)


def test_single_tests_among_many_are_named():
    factors, logs = np.column_stack([np.arange(200), np.zeros(200, dtype=int)]), noise(60, 200)
    logs[[7, 90], 25:] += 0.15
    logs[100:140, 45:] += 0.15
    changes = changes_in(logs, factors, is_nightly=True)
    assert {each.rule for each in changes[:2]} == {frozenset({(0, 7)}), frozenset({(0, 90)})}
    assert [(each.revision, len(each.rows), each.is_scattered) for each in changes[2:]] == [
        (45, 40, True)
    ]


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


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4))
def test_any_ragged_table_gets_an_answer_in_order(seed):
    for number in range(15):
        rng = np.random.default_rng([seed, number])
        factors = np.unique(rng.integers(0, rng.integers(1, 4), (rng.integers(1, 9), 3)), axis=0)
        length, trials = rng.choice([1, 2, 3, 9, 60]), rng.choice([1, 5, 40, 400])
        place, commit = rng.integers(0, len(factors), trials), rng.integers(0, length, trials)
        run = rng.choice([0 * commit, commit, rng.integers(0, 5, trials)])
        value = 10 + rng.choice([0, 0.1, 3]) * rng.standard_t(3, trials)
        value += rng.choice([0, 3, -10]) * (commit > length / 2) * (factors[place, 0] == 0)
        value = value.round(rng.choice([0, 6]))
        value[1:][rng.random(trials - 1) < rng.choice([0, 0.1, 0.7])] = np.nan
        known = readings(place, commit, run, value)
        found = find_changes(known, factors, STANDARD)
        for change in (*found.changes, *found.undecided):
            assert change.after < change.revision <= (change.undone_at or length)
            assert change.finding.ratio is None or 0 < change.finding.ratio < np.inf
        allowance = Allowance(range(length), 50, 50, np.arange(len(factors)))
        assert sum(next_probe(known, found, factors, allowance).values()) <= 50


def test_steps_below_the_threshold_add_up_to_a_creep():
    logs = noise(60, size=0.001)
    logs[FIRST] += np.log(1.015) * (np.arange(60) // 12)
    [change] = changes_in(logs, FACTORS)
    assert told([change]) == [("creep", 12, ON_FIRST, None)] and change.until == 48
    assert change.finding.ratio == pytest.approx(1.015**4, 0.005)
    logs[FIRST, 55:] -= 4 * np.log(1.015)
    assert changes_in(logs, FACTORS)[0].undone_at == 55


def test_a_search_confirms_small_steps_of_all_rows():
    logs = np.tile(np.log(1.015) * (np.arange(40) // 10), (8, 1))
    found, _ = Nights(np.random.default_rng(0), logs, FACTORS, noise=0.001).search(40, 300)
    assert found.changes and not found.undecided
    assert not any(each.may_be_machine for each in found.changes)


def test_a_large_change_of_one_row_is_found_between_few_quiet_revisions():
    logs = noise(11, rows=3, size=0.005)
    logs[2, 3:6] += np.log(1.3)
    changes = changes_in(logs, np.array([[0, 0], [1, 0], [2, 0]]))
    assert [(each.revision, each.undone_at) for each in changes] == [(3, 6), (6, None)]


@pytest.mark.parametrize("noise", [jumpy, spiky, steady(0.155)])
def test_on_a_noisy_machine_the_search_neither_misses_a_large_step_nor_makes_one_up(noise):
    for seed in range(5):
        at, found = one_change(seed, noise, 4, 80)
        assert [each.revision for each in found.changes] == [at]
        assert not one_change(seed, noise, 1, 80)[1].changes


def measured(values):
    """`values` has each run's trials of one row, by revision."""
    rows = [
        (0, at, run, value)
        for run, own in enumerate(values)
        for at, repeats in own.items()
        for value in repeats
    ]
    *codes, value = map(np.array, zip(*rows, strict=True))
    return find_changes(readings(*codes, value), np.zeros((1, 1), int), STANDARD, measured_from=0)


def test_ends_that_differ_are_followed_up_although_the_fit_sees_no_step():
    survey = dict(enumerate(np.exp(noise(1, 21, 0.4) + 0.3 * (np.arange(21) > 6)[:, None])))
    repeats = np.exp(noise(12, 1)[0])
    found = measured([survey, {0: repeats, 20: 1.35 * repeats[::-1]}])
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


def test_a_partly_undone_change_says_what_is_left():
    logs = noise()
    logs[:, 30:] += np.log(1.5)
    logs[FIRST, 60:] -= np.log(1.5)
    logs[~FIRST, 80:] -= np.log(1.25)
    assert changes_in(logs, FACTORS)[0].remains == (pytest.approx(1.2, 0.01), 4)


def test_what_only_the_ends_show_holds_through_many_nights_until_it_is_undone():
    survey = dict(enumerate(np.exp(noise(1, 21, 0.4) + 0.3 * (np.arange(21) > 6)[:, None])))
    repeats = np.exp(noise(12, 1)[0])
    runs = [survey, {0: repeats, 20: 1.35 * repeats[::-1]}]
    runs += [{at: 1.35 * repeats[:3], at + 1: 1.35 * repeats[3:6]} for at in range(20, 34)]

    def worse(runs):
        found = measured(runs)
        return [each.undone_at for each in (*found.changes, *found.undecided) if each.size > 0]

    assert worse(runs) == [None]
    assert worse([*runs, {34: 1.35 * repeats, 35: repeats[::-1]}]) == [35]


def test_a_first_value_far_better_than_all_others_is_undecided():
    logs = noise(12)
    logs[2, 1:] += 0.7
    logs[5, 0] += 0.7
    found = find_changes(readings_of(logs, is_nightly=True), FACTORS, STANDARD)
    assert [(each.revision, list(each.rows)) for each in found.undecided] == [(1, [2])]


def test_a_lost_gain_that_another_commit_wins_back_no_longer_holds():
    logs = noise()
    logs[FIRST, 20:40] -= 0.2
    logs[FIRST, 70:] -= 0.5
    assert [each.undone_at for each in changes_in(logs, FACTORS)] == [40, 70, None]


def test_a_revert_takes_back_the_newer_of_two_equal_changes():
    for seed in range(4):
        logs = noise(seed=seed)
        logs[FIRST, 20:] += 0.3
        logs[FIRST, 40:70] += 0.3
        assert [each.undone_at for each in changes_in(logs, FACTORS)] == [None, 70, None]


def test_a_gain_of_all_rows_does_not_undo_a_slowdown_of_some():
    logs = noise()
    logs[FIRST, 30:] += 0.15
    logs[:, 60:] -= 0.3
    slowdown = changes_in(logs, FACTORS)[0]
    assert (slowdown.undone_at, slowdown.remains) == (None, None)
    logs[~FIRST, 45:] += 0.3
    assert [each.undone_at for each in changes_in(logs, FACTORS)] == [60, 60, None]
