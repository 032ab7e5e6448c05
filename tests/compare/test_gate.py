import json

import numpy as np
import pytest

import harness as package
from harness.analysis.compare.gate import gated
from harness.analysis.compare.wording import advice
from harness.benchmark.metric import Metric
from tests.support.comparisons import compared, git, make_repository, planted, printing_benchmark
from tests.support.inline import harness
from tests.support.lab import Lab
from tests.support.stores import make_store

THIRTY = [str(each) for each in range(30)]


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path) as made:
        yield made


def gate(data, *flags, expect):
    """The first line."""
    return harness("compare", data, "--fail-if-worse", *flags, expect=expect).stdout.split("\n")[0]


def is_new(trials, mode):
    return (trials["revision"] == "new") & (trials["mode"] == mode)


def write_lab(lab, scripts, **keys):
    make_repository(lab.folder / "repo", scripts)
    lab.write(printing_benchmark(lab.folder / "repo", ["HEAD^", "HEAD"], **keys), repeats=2)


@pytest.mark.parametrize("repeats", [1, 2, 3, 5])
@pytest.mark.parametrize("rows", [1, 30])
def test_a_row_that_doubles_never_passes(repeats, rows):
    for seed in range(4):
        trials = planted(lambda row: 1 + (row.n == "0"), 0.1, repeats, seed, n=THIRTY[:rows])
        assert gated(compared(trials), "").status in (4, 5)


def test_noise_that_could_hide_a_doubling_does_not_pass():
    trials = planted(repeats=3, n=["0"])
    for revision, times in ("old", [1, 4, 9]), ("new", [1.1, 3.8, 8.8]):
        trials.loc[trials["revision"] == revision, "time_s"] = times
    assert gated(compared(trials), "").status == 5


def test_a_new_row_that_only_fails_does_not_pass(tmp_path):
    rows = ["old,a,1,ok", "new,a,1,ok"] * 3 + ["new,b,,failed"]
    (tmp_path / "t.csv").write_text("\n".join(["revision,mode,time_s,status", *rows]))
    harness("import", "t.csv", "--store", "s.db", "-b", "toy", "--machine", "m", cwd=tmp_path)
    assert "mode=b" in gate(tmp_path / "s.db", expect=5)
    gate(tmp_path / "s.db", "--set", "mode=a", expect=0)


def test_noise_alone_passes():
    found = [compared(planted(noise=0.1, repeats=5, seed=seed, n=THIRTY)) for seed in range(20)]
    assert sum(gated(each, "").status != 0 for each in found) <= 2


def test_every_form_of_the_answer_has_the_status_and_the_reason(tmp_path):
    trials = planted(lambda row: 3 if row.mode == "b" else 1, repeats=1, mode=["a", "b"])
    path, summary = make_store(tmp_path / "s.db", "prog", trials), tmp_path / "s.md"
    first = gate(path, "--markdown", summary, expect=5)
    assert first.startswith("Cannot tell: revision=new may be far worse with mode=b on m")
    assert first.endswith("import more repeats of both sides.")
    assert summary.read_text().startswith(f"**{first}**") and "status is 5" in summary.read_text()
    keys, found = json.loads(harness("compare", path, "--json").stdout), package.compare(path)
    assert (keys["status"], keys["reason"]) == (found.status, found.reason) == (5, first)
    gate(path, "--set", "mode=a", expect=0)


def test_only_a_row_that_the_new_side_lacks_needs_allowing(tmp_path):
    trials = planted(noise=0.002, mode=["a", "b"])
    path = make_store(tmp_path / "s.db", "prog", trials[~is_new(trials, "b")])
    assert "the row with mode=b on m is missing from revision=new" in gate(path, expect=5)
    gate(path, "--allow-missing", expect=0)
    gate(path, "--base", "revision=new", "--new", "revision=old", expect=0)


def test_a_row_that_loses_its_metric_is_worse(tmp_path):
    trials = planted(noise=0.002, mode=["a", "b"])
    trials["rps"] = np.where(is_new(trials, "b"), np.nan, 100)
    path = make_store(tmp_path / "s.db", "prog", trials, ["rps"])
    assert "it gives no rps" in gate(path, "--metric", "rps", "--allow-missing", expect=4)


@pytest.mark.parametrize(("old", "new", "status"), [(0, 1, 0), (0, 2, 5), (1, 5, 4), (2, 2, 0)])
def test_a_row_that_stops_working_does_not_pass(old, new, status):
    trials = planted(noise=0.002, repeats=5)
    turn = trials.groupby("revision").cumcount()
    fails = turn < np.where(trials["revision"] == "new", new, old)
    found = compared(trials.assign(status=np.where(fails, "failed", "ok")))
    assert gated(found, "").status == status


def test_a_direction_must_be_known(tmp_path):
    trials = planted(lambda row: 0.5, 0.002)
    path = make_store(tmp_path / "s.db", "prog", trials.assign(score=trials["time_s"]), ["score"])
    done = harness("compare", path, "--fail-if-worse", "--metric", "score", expect=2)
    assert "--maximize or --minimize" in done.stderr
    assert package.compare(path, metric="score").status == 5
    gate(path, "--metric", "score", "--maximize", expect=4)
    gate(path, "--metric", "score", "--minimize", expect=0)


def test_the_objective_that_an_import_chose_has_no_direction_until_one_is_given(tmp_path):
    table, path, copy = tmp_path / "t.csv", tmp_path / "s.db", tmp_path / "copy.db"
    planted(lambda row: 0.5, 0.002).rename(columns={"time_s": "score"}).to_csv(table, index=False)
    harness("import", table, "--store", path, "-b", "b", "--metrics", "score")
    harness("export", path, "-o", tmp_path / "out.csv")
    harness("import", tmp_path / "out.csv", "--store", copy)
    for store in (path, copy):
        assert "--maximize" in harness("compare", store, "--fail-if-worse", expect=2).stderr
    harness(
        "import", table, "--store", path, "-b", "b", "--metrics", "score", "--maximize", "score"
    )
    gate(path, expect=4)


def test_an_exact_count_is_judged_from_one_trial(tmp_path):
    trials = planted(lambda row: 1.1, 0, 1)
    trials["allocs_per_op"] = 10 * trials["time_s"]
    path = make_store(tmp_path / "s.db", "prog", trials, ["allocs_per_op"])
    gate(path, "--metric", "allocs_per_op", expect=4)
    assert package.compare(path).verdict == "unclear"
    assert not any(Metric.named(name).is_exact for name in ("allocs_per_s", "max_rss_bytes"))


def test_advice_beyond_reach_names_a_threshold_that_settles_it():
    trials = planted(noise=0.2, repeats=20, seed=1)
    said = advice(compared(trials, threshold="0.1%"))
    assert "About" not in said
    assert compared(trials, threshold=said.partition("--threshold ")[2][:-1]).verdict == "same"


def test_disturbed_trials_are_named(tmp_path):
    trials = planted(mode=["a"]).assign(**{"trial.disturbance": ["steal", ""] * 3})
    warnings = package.compare(make_store(tmp_path / "s.db", "prog", trials)).warnings
    assert any(each.startswith("steal disturbed 3 trials on m") for each in warnings)


def test_a_budget_reaches_every_row_first_and_a_moved_name_is_not_judged(lab):
    write_lab(lab, ["echo cost 100"] * 2)
    assert "there is no trial" in gate(lab.inventory, expect=5)
    assert "mode=tree" in gate(lab.inventory, "--measure", "--budget", 4, expect=5)
    assert "is not measured" in gate(lab.store, expect=5)
    gate(lab.inventory, "--measure", "--budget", 2, expect=0)
    assert len(package.load(lab.store).trials) == 6
    (lab.folder / "repo/prog.sh").write_text("echo cost 300")
    git(lab.folder / "repo", "commit", "-qam", "Slow")
    for data in (lab.inventory, lab.store):
        assert "HEAD moved since the last run" in gate(data, expect=5)


def test_a_slowdown_of_an_older_head_does_not_fail_the_gate(lab):
    write_lab(lab, ["echo cost 100", "echo cost 300"])
    gate(lab.inventory, "--measure", "--budget", 6, "--set", "mode=list", expect=4)
    (lab.folder / "repo/prog.sh").write_text("echo cost 100")
    git(lab.folder / "repo", "commit", "--amend", "-qam", "Fast")
    assert "HEAD moved since the last run" in gate(lab.store, expect=5)


def test_a_row_of_the_design_cannot_be_allowed_to_be_missing(lab):
    repo = lab.folder / "repo"
    commits = make_repository(repo, ["echo cost 100"] * 2)
    lab.write(printing_benchmark(repo, commits[:1]), repeats=1)
    package.run(lab.inventory)
    lab.write(printing_benchmark(repo, commits), repeats=1)
    first = gate(lab.inventory, "--measure", "--budget", 2, "--allow-missing", expect=5)
    assert "2 rows, such as the one with mode=hash" in first and "are not measured" in first


def test_a_newly_broken_limit_fails_the_gate_and_ends_the_measuring(lab):
    noisy = "echo cost $((100 + $$ % 20)); "
    scripts = [
        f"{noisy}case $1 in {bad}) echo bad 7;; *) echo bad 0;; esac" for bad in ("list", "*s*")
    ]
    metrics = {name: {"regex": rf"{name} (\d+)"} for name in ("cost", "bad")}
    write_lab(lab, scripts, metrics=metrics, objective={"minimize": "cost", "where": "bad < 1"})
    found = package.compare(lab.inventory, measure=True, fail_if_worse=True)
    assert (found.status, [row.breaks for row in found.rows]) == (4, [None, "bad < 1", None])
    assert "mode=hash" in found.reason and len(package.load(lab.store).trials) == 18


def test_time_has_the_same_gate():
    done = harness("time", "true", "sleep 0.3", "--runs", 1, "--fail-if-worse", expect=5)
    assert done.stdout.startswith("Cannot tell") and "--runs" in done.stdout
