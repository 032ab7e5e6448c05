"""The changes that are found in a table of numbers."""

import numpy as np
import pytest

from models.compare.estimates import Standard
from models.history.changes import find_changes
from models.history.probes import Allowance, next_probe
from tests.support.histories import (
    STANDARD,
    changes_in,
    factorial,
    heavy_noise,
    hits,
    noise,
    plant,
    readings,
    readings_of,
)

FACTORS = factorial(3)
FIRST = FACTORS[:, 0] == 1
ON_FIRST, ALWAYS = frozenset({(0, 1)}), frozenset()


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


def test_a_large_change_of_one_row_is_found_between_few_quiet_revisions():
    logs = noise(11, rows=3, size=0.005)
    logs[2, 3:6] += np.log(1.3)
    changes = changes_in(logs, np.array([[0, 0], [1, 0], [2, 0]]))
    assert [(each.revision, each.undone_at) for each in changes] == [(3, 6), (6, None)]


def test_a_first_value_far_better_than_all_others_is_undecided():
    logs = noise(12)
    logs[2, 1:] += 0.2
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


@pytest.mark.parametrize("rows", [FIRST, slice(None)])
def test_a_creep_is_one_change_and_a_step_beside_it_is_another(rows):
    logs = noise(150)
    logs[rows] += np.interp(np.arange(150), [30, 100], [0, 0.2])
    logs[rows, 125:] += 0.1
    creep, step = changes_in(logs, FACTORS)
    assert (creep.kind, step.kind, step.revision) == ("creep", "step", 125)
    assert abs(creep.revision - 30) <= 5 and abs(creep.until - 100) <= 5
    assert creep.finding.ratio == pytest.approx(np.exp(0.2), rel=0.02)


def test_a_partly_undone_change_says_what_is_left():
    logs = noise()
    logs[:, 30:] += np.log(1.5)
    logs[FIRST, 60:] -= np.log(1.5)
    logs[~FIRST, 80:] -= np.log(1.25)
    assert changes_in(logs, FACTORS)[0].remains == (pytest.approx(1.2, 0.01), 4)


def nightly_repeats(logs):
    place, commit = np.tile(np.nonzero(np.ones(logs.shape)), 3)
    values = np.exp(logs[place, commit] + noise(len(place), 1)[0])
    return find_changes(readings(place, commit, commit, values), FACTORS, Standard(0.05))


def test_a_short_creep_is_not_taken_for_noise():
    logs = np.zeros((8, 12))
    logs[0] = 0.03 * np.maximum(np.arange(12) - 3, 0)
    [creep] = nightly_repeats(logs).changes
    assert (creep.kind, creep.finding.ratio) == ("creep", pytest.approx(np.exp(0.24), 0.03))


@pytest.mark.parametrize("rows", [1, 4])
def test_nor_is_a_step_among_three_nights(rows):
    logs = noise(3, rows, 0.005)
    logs[0, 1:] += np.log(3)
    found = find_changes(readings_of(logs, is_nightly=True), FACTORS[:rows], STANDARD)
    assert [each.revision for each in (*found.changes, *found.undecided)] == [1]


def test_failures_that_come_and_go_end_only_once_luck_cannot_explain_that():
    def told_after(*failed):
        """Each revision has six trials, of which so many fail."""
        commit = np.repeat(np.arange(len(failed)), 6)
        value = np.where(np.tile(np.arange(6), len(failed)) < np.repeat(failed, 6), np.nan, 1.0)
        found = find_changes(readings(0 * commit, commit, commit, value), FACTORS[:1], STANDARD)
        every = (*found.changes, *found.undecided)
        return [(each.revision, each.undone_at, each.finding.verdict) for each in every]

    assert told_after(3, 0) == [] and told_after(1, 3, 1, 2, 1, 3, 2) == []
    assert told_after(1, 4, 3, 4, 1, 3, 2, 2, 6) == [(1, None, "unclear")]
    assert told_after(0, 0, 0, 2) == [(3, None, "unclear")]
    assert told_after(0, 0, 0, 3, 3, 0, 3) == [(3, None, "worse")]
    assert told_after(0, 0, 0, 3, 3, 3, 0) == [(3, None, "unclear")]
    assert told_after(0, 0, 0, 3, 3, 3, 0, 0) == [(3, 6, "worse")]


def test_among_few_nights_a_rows_own_noise_between_them_is_no_change():
    alarms = [nightly_repeats(noise(4, size=0.02, seed=seed)).changes for seed in range(10)]
    assert sum(map(bool, alarms)) <= 1
    logs = noise(2, size=0.005)
    logs[0, 1] += 0.1
    assert [list(each.rows) for each in nightly_repeats(logs).changes] == [[0]]
