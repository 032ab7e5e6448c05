import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact, hypergeom

from harness.analysis.compare.wording import advice, headline
from harness.errors import InputError
from models.compare.judgement import chance_of_failures
from models.compare.pace import EARLY_RISK, FINAL_RISK, more_runs, risk_of_look, share_out
from tests.support.comparisons import compared, planted

SPACE = {"mode": ["list", "hash", "tree"], "size": ["1", "2", "3", "4"]}


def slower_hash(row):
    return 1.15 if row.mode == "hash" else 1


def named(comparison):
    return [(cause.levels, cause.machine, cause.verdict) for cause in comparison.causes]


def new_with(trials, **levels):
    return (trials[["revision", *levels]] == ["new", *levels.values()]).all(axis=1)


@pytest.mark.parametrize("repeats", [1, 3])
def test_a_level_on_one_machine_is_singled_out(repeats):
    def effect(row):
        return slower_hash(row) if row.machine == "arm" else 1

    found = compared(planted(effect, 0.01, repeats, machine=["x86", "arm"], **SPACE))
    assert named(found) == [({"mode": "hash"}, "arm", "worse")]
    assert found.causes[0].low < 1.15 < found.causes[0].high
    worse = [(row.machine, row.levels["mode"]) for row in found.rows if row.verdict == "worse"]
    assert worse == [("arm", "hash")] * 4
    assert "worse than revision=old with mode=hash on arm (" in headline(found)


def test_separate_causes_come_strongest_first():
    def effect(row):
        return slower_hash(row) * (1.3 if row.size == "4" else 1)

    found = compared(planted(effect, 0.005, **SPACE))
    assert named(found) == [({"size": "4"}, None, "worse"), ({"mode": "hash"}, None, "worse")]


def test_a_general_change_names_no_level():
    assert named(compared(planted(lambda row: 0.8, **SPACE))) == [({}, None, "better")]


def test_one_slow_level_does_not_make_the_others_look_changed():
    trials = planted(lambda row: 2.5 if row.mode == "a" else 1, 0.1, 6, 96, mode=["a", "b", "c"])
    assert named(compared(trials)) == [({"mode": "a"}, None, "worse")]


def test_a_gain_does_not_hide_a_loss():
    effects = {"list": 0.5, "hash": 1.1, "tree": 1}
    found = compared(planted(lambda row: effects[row.mode], 0.01, **SPACE))
    assert found.verdict == "better" and found.is_worse
    assert named(found) == [({"mode": "list"}, None, "better"), ({"mode": "hash"}, None, "worse")]


def test_more_is_better_in_a_throughput():
    trials = planted(slower_hash, 0.01, **SPACE).rename(columns={"time_s": "rps"})
    found = compared(trials, metrics=["rps"], metric="rps")
    assert named(found) == [({"mode": "hash"}, None, "better")] and not found.is_worse
    assert compared(trials, metrics=["rps"], metric="rps", maximize=False).is_worse


def test_the_threshold_decides_what_matters():
    trials = planted(lambda row: 1.03, 0.002, repeats=10)
    assert [compared(trials, threshold=t).verdict for t in ("2%", 0.05)] == ["worse", "same"]


def test_one_trial_a_side_is_unclear():
    found = compared(planted(lambda row: 2, repeats=1))
    assert (found.verdict, found.low, found.high) == ("unclear", None, None)
    assert "About 6 more trials" in advice(found)


def test_noise_is_rarely_worse():
    found = [compared(planted(noise=0.08, seed=seed, **SPACE)) for seed in range(40)]
    assert sum(each.is_worse for each in found) <= 4


def test_an_outlier_is_left_out_but_frequent_slow_trials_are_not():
    trials = planted(noise=0.003, repeats=30)
    new = trials.index[new_with(trials)]
    trials.loc[new[0], "time_s"] *= 3
    found = compared(trials)
    assert found.verdict == "same" and "1 outlier" in found.warnings[0]
    trials.loc[new[1:10], "time_s"] *= 3
    assert compared(trials).verdict == "worse"


def test_drift_is_allowed_for_until_interleaved_trials_replace_it():
    trials = planted(lambda row: 1.04, 0.002, **SPACE)
    assert compared(trials).verdict == "worse"
    apart = trials.assign(**{"trial.run": trials["revision"]})
    found = compared(apart)
    assert found.verdict == "unclear" and not found.is_worse
    assert "different runs" in found.warnings[0]
    again = planted(noise=0.002, **SPACE).assign(**{"trial.run": "both"})
    found = compared(pd.concat([apart, again]))
    assert (found.verdict, found.warnings) == ("same", [])


def test_a_slow_run_favours_neither_side():
    first = planted(noise=0.002, repeats=6).assign(**{"trial.run": "a"})
    second = first.assign(time_s=first["time_s"] * 1.2, **{"trial.run": "b"})
    second = pd.concat([second[new_with(second)], second.iloc[:1]])
    assert compared(pd.concat([first, second])).verdict == "same"


def test_a_new_failure_is_worse_and_an_old_one_is_left_out():
    trials = planted(noise=0.002, **SPACE).assign(status="ok")
    trials.loc[new_with(trials, mode="tree") | (trials["size"] == "1"), "status"] = "failed"
    found = compared(trials)
    assert found.verdict == "worse" and named(found) == [({"mode": "tree"}, None, "worse")]
    assert headline(found).endswith("In 3 rows, revision=new fails.")
    assert "(new fails)" in headline(found) and "both sides fail" in found.warnings[0]


@pytest.mark.parametrize(("reached", "verdict"), [(2.0, "worse"), (1.0, "unclear")])
def test_a_trial_cut_short_is_slow_and_no_failure(reached, verdict):
    trials = planted(noise=0.002, **SPACE).assign(status="ok", **{"trial.cut_short": False})
    cut = new_with(trials, mode="list", size="1")
    trials.loc[cut, ["status", "trial.cut_short", "time_s"]] = "timeout", True, reached
    row = compared(trials).rows[0]
    assert (row.verdict, row.high, row.note) == (verdict, None, "new was cut short")
    assert row.ratio == pytest.approx(reached, 0.01)


def test_counts_with_zeros():
    trials = planted(noise=0, case=["none", "gained", "lost", "kept"])
    old, new = {"lost": 3, "kept": 5}, {"gained": 2, "kept": 5}
    counts = np.where(new_with(trials), trials["case"].map(new), trials["case"].map(old))
    found = compared(trials.assign(n=np.nan_to_num(counts)), metrics=["n"], metric="n")
    rows = [(row.ratio, row.verdict) for row in found.rows]
    assert rows == [(1, "same"), (None, "worse"), (0, "better"), (1, "same")]
    assert found.verdict == "worse"


def test_unmeasured_configurations_are_predicted_and_fail_no_gate():
    everything = planted(slower_hash, 0.005, flag=["a", "b"], **SPACE)
    sample = everything[(everything["size"].astype(int) % 2 == 0) == (everything["flag"] == "a")]
    found = compared(sample, everything, threshold=0.05)
    assert [(row.levels["mode"], row.verdict) for row in found.predicted] == [("hash", "worse")] * 4
    harmless = {"verdict": "same", "causes": [], "rows": found.predicted}
    assert not type(found)(**vars(found) | harmless).is_worse


def test_two_machines_are_compared_like_two_levels():
    trials = planted(lambda row: 1.5, **SPACE)
    trials = trials.assign(machine=trials.pop("revision"))
    found = compared(trials, base="machine=old")
    assert found.new == {"machine": "new"} and found.ratio == pytest.approx(1.5, 0.02)


def test_all_looks_together_keep_to_the_risk():
    assert sum(map(risk_of_look, range(1, 1000))) < EARLY_RISK <= 0.05 - FINAL_RISK + 1e-12


def test_rounds_keep_to_their_budgets():
    assert share_out([8, 8, 8], 100) == [8, 8, 8]
    assert share_out([8, 8, 8], 9) == [1, 1, 1]
    assert share_out([3, 3, 3], 4) == [1, 1, 0]
    assert share_out([3, 9], 14) == [2, 5]
    assert more_runs([[0.2] * 10], lambda: False) == 10
    assert more_runs([[0.2] * 10], lambda: True) == more_runs([[1.0] * 10], lambda: False) == 0


@pytest.mark.parametrize(
    ("old", "new", "verdict"), [(0, 4, "worse"), (3, 4, "same"), (0, 1, "same")]
)
def test_failures_that_no_row_shows_alone_count_together(old, new, verdict):
    trials = planted(noise=0.002, repeats=10, n=["1", "2", "3"])
    turn = trials.groupby(["n", "revision"]).cumcount()
    fails = turn < np.where(trials["revision"] == "new", new, old)
    assert compared(trials.assign(status=np.where(fails, "failed", "ok"))).verdict == verdict


def test_the_chance_of_failures_is_exact():
    ok, failed = np.array([[9.0, 5], [4, 3]]), np.array([[1.0, 5], [0, 1]])
    alone = fisher_exact([failed[0], ok[0]], alternative="less").pvalue
    assert chance_of_failures(ok[:1], failed[:1], 1) == pytest.approx(alone)
    first = hypergeom(20, 10, 6)
    assert chance_of_failures(ok, failed, 1) == pytest.approx((first.sf(4) + first.sf(5)) / 2)


def test_the_advice_for_separate_runs_asks_for_interleaved_trials():
    trials = planted(noise=0.005, repeats=50, n=["1", "2"])
    found = compared(trials.assign(**{"trial.run": trials["revision"]}))
    assert found.verdict == "unclear" and "interleaved trials would decide" in advice(found)


def test_sides_with_nothing_in_common_name_the_option_that_differs():
    trials = planted(n=["1", "2"])
    with pytest.raises(InputError, match="procs is 8 in one and 4 in the other"):
        compared(trials.assign(procs=np.where(trials["revision"] == "old", "8", "4")))


@pytest.mark.parametrize(("nights", "verdict"), [([1, 1.01], "worse"), ([1, 1.3, 0.9], "unclear")])
def test_drift_is_learnt_from_revisions_that_are_not_compared(nights, verdict):
    trials = planted(lambda row: 1.2, 0.005, repeats=8)
    earlier = [
        trials[trials["revision"] == "old"].assign(
            revision="first", time_s=lambda own, pace=pace: own["time_s"] * pace, run=str(pace)
        )
        for pace in nights
    ]
    trials = pd.concat([*earlier, trials.assign(run=trials["revision"])], ignore_index=True)
    found = compared(trials.rename(columns={"run": "trial.run"}))
    assert (found.ratio, found.verdict) == (pytest.approx(1.2, rel=0.01), verdict)


def test_the_outliers_of_one_row_do_not_change_another():
    trials = planted(noise=0.003, repeats=200, test=["spiky", "stalled"])
    cells = trials.groupby(["test", "revision"]).groups
    trials.loc[cells["spiky", "old"][:18], "time_s"] *= 2
    trials.loc[cells["stalled", "old"][:3], "time_s"] *= 20
    trials.loc[cells["stalled", "new"][:3], "time_s"] *= 90
    (alone,) = compared(trials, settings="test=stalled").rows
    beside = compared(trials).rows[1]
    assert alone.ratio == beside.ratio == pytest.approx(1, abs=0.002)
    assert alone.verdict == beside.verdict == "same"
