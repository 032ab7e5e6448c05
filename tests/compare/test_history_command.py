"""`harness history` on imported nights, and on a real repository."""

import json

import numpy as np
import pandas as pd
import pytest

import harness as package
from harness.analysis.compare import places
from harness.analysis.history.wording import headline
from harness.campaign.stepwise import Stepwise
from harness.config.inventory import read_inventory
from harness.errors import InputError
from tests.support.comparisons import git, make_repository, printing, printing_benchmark
from tests.support.inline import harness
from tests.support.lab import Lab


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path) as made:
        yield made


@pytest.fixture
def nights(tmp_path):
    """Imports a file for each of 30 nights. `time_of(night, test)` is None for no result."""

    def imported(time_of, cpu_of=lambda night: "old"):
        rng, store = np.random.default_rng(0), tmp_path / "nights.db"
        for night in range(30):
            times = {test: time_of(night, test) for test in "abcd"}
            rows = [
                {"name": test, "time_s": time * rng.lognormal(0, 0.005), "commit": name(night)}
                | {"date": f"2026-03-{night + 1:02}T02:00:00Z", "cpu_model": cpu_of(night)}
                for test, time in times.items()
                if time
            ]
            pd.DataFrame(rows).to_csv(tmp_path / f"{night}.csv", index=False)
        files = sorted(tmp_path.glob("*.csv"))
        harness("import", *files, "--store", store, "-b", "suite", "--machine", "ci")
        return store

    return imported


def name(night):
    return f"{night + 1:02}" * 20


def answer(*arguments, **options):
    return json.loads(harness("history", *arguments, "--json", **options).stdout)


def test_nightly_files_give_changes_with_their_dates_and_a_gate(nights, tmp_path):
    store = nights(lambda n, test: 1.3 if (test, n >= 20) == ("b", True) else 1 + (8 <= n < 14) / 5)
    found = answer(store)
    general, undoing, own = found["changes"]
    assert found["trials"] == 120 and not general["holds"] and undoing["verdict"] == "better"
    assert "cannot be told from a change of the machine" in general["note"]
    assert (own["revision"], own["commit"], own["after"]) == (name(20), name(20), name(19))
    assert (own["levels"], own["machine"], own["holds"]) == ({"name": "b"}, None, True)
    assert own["date"].startswith("2026-03-21") and own["ratio"] == pytest.approx(1.3, 0.02)

    summary = tmp_path / "summary.md"
    done = harness("history", store, "--fail-if-worse", "--markdown", summary, expect=4)
    assert "30% slower with name=b since 2121212121" in done.stdout.partition("\n")[0]
    assert "| 2121212121 | 2026-03-21 | name=b | 1 | 30% slower | worse |" in summary.read_text()
    harness("history", store, "--fail-if-worse", "--set", "name=a")
    harness("history", store, "--fail-if-worse", "--threshold", "40%")
    harness("history", store, "--fail-if-worse", "--since", name(20)[:8])
    assert [each.revision for each in package.history(store, since=name(19)).changes] == [name(20)]
    assert "not one of" in harness("history", store, "--since", "v9", expect=2).stderr


def test_new_hardware_is_named_and_no_commit_is_blamed(nights):
    store = nights(lambda n, _: 1 + (n >= 15) / 4, lambda n: "new" if n >= 15 else "old")
    found = answer(store, "--fail-if-worse", expect=5)
    [change] = found["changes"]
    assert (change["verdict"], change["new_specs"]) == ("unclear", ["cpu_model"])
    assert f"add --since {name(15)[:10]}" in found["reason"]


@pytest.mark.parametrize(("last", "flags"), [(None, ["--allow-missing"]), (3, ["--set", "name=a"])])
def test_the_gate_cannot_tell_of_a_missing_row_or_one_far_value(nights, last, flags):
    store = nights(lambda night, test: last if (night, test) == (29, "c") else 1)
    assert "name=c" in harness("history", store, "--fail-if-worse", expect=5).stdout
    harness("history", store, "--fail-if-worse", *flags)


def test_a_range_lists_the_first_parents(lab):
    commits = make_repository(repo := lab.folder / "repo", ["true"] * 4)
    git(repo, "tag", "v1", commits[1])
    git(repo, "checkout", "-qb", "side", commits[2])
    git(repo, "commit", "-qm", "Aside", "--allow-empty")
    git(repo, "checkout", "-q", "-")
    git(repo, "merge", "-q", "--no-ff", "-m", "Merge", "side")

    def listed(*names):
        lab.write(printing_benchmark(repo, list(names)))
        return read_inventory(lab.inventory).benchmarks[0].space.options["revision"]

    later = [*commits[2:], git(repo, "rev-parse", "HEAD")]
    assert listed("v1..HEAD") == listed("v1..HEAD~1", "HEAD~1..") == ["v1", *later]
    assert listed("HEAD~2..HEAD", "worktree") == [*later, "worktree"]
    for span, message in ("HEAD..v1", "not an ancestor"), ("v0..HEAD", "no revision 'v0'"):
        with pytest.raises(InputError, match=message):
            listed(span)


def test_measuring_resumes_finds_the_commits_and_then_takes_only_what_is_new(lab, monkeypatch):
    fast, slow = printing(100, noise=0.005), printing(100, 130, 0.005)
    scripts = [fast] * 6 + [slow] * 7 + [fast] * 4 + ["if"] * 3 + [fast] * 4
    commits = make_repository(repo := lab.folder / "repo", scripts)
    lab.write(printing_benchmark(repo, [f"{commits[0]}..HEAD"]))
    assert "--measure" in harness("history", lab.inventory, expect=2).stderr

    def interrupted(self, wanted, add=Stepwise.add):
        add(self, wanted)
        self.exit_status = 130

    with monkeypatch.context() as patch:
        patch.setattr(Stepwise, "add", interrupted)
        harness("history", lab.inventory, "--measure", "--budget", 120, expect=130)
    found = answer(lab.inventory, "--measure", "--budget", 120, "--fail-if-worse")
    assert 0 < found["new_trials"] < found["trials"] <= 120
    assert [(c["subject"], c["kind"], c["levels"], c["holds"]) for c in found["changes"]] == [
        ("Change 6", "step", {"mode": "hash"}, False),
        ("Change 13", "step", {"mode": "hash"}, True),
        ("Change 17", "fails", {}, False),
    ]
    assert answer(lab.store)["changes"] == found["changes"]

    (repo / "prog.sh").write_text(printing(120, noise=0.005))
    git(repo, "commit", "-qam", "Slow down")
    for data in lab.inventory, lab.store:
        assert "--measure" in harness("history", data, "--fail-if-worse", expect=5).stdout
    after = package.history(lab.inventory, measure=True, budget=120, since="HEAD~1")
    assert after.status == 4 and [each.subject for each in after.changes] == ["Slow down"]
    added = package.load(lab.store).trials.sort_values("started_at").tail(after.new_trials)
    assert set(added["revision"]) == {commits[-1], git(repo, "rev-parse", "HEAD")}
    assert package.bisect(lab.inventory, "HEAD~3..HEAD").commit == after.changes[0].commit


def test_a_newly_broken_limit_fails_the_gate(lab):
    commits = make_repository(
        repo := lab.folder / "repo", [f"echo cost 9 size {n}" for n in (1, 5)]
    )
    metrics = {name: {"regex": rf"{name} (\S+)"} for name in ("cost", "size")}
    keys = {"metrics": metrics, "objective": {"minimize": "cost", "where": ["size < 3"]}}
    lab.write(printing_benchmark(repo, [f"{commits[0]}.."], **keys))
    flags = "--measure", "--fail-if-worse", "--set", "mode=list"
    assert "breaks the limit size < 3" in harness("history", lab.inventory, *flags, expect=4).stdout


def test_bisect_finds_the_commit_that_breaks_a_limit(lab):
    limit = "size < 1.5 * best"
    small, large = (
        f's=10; [ "$1" = hash ] && s={size}; echo cost 100 size $s' for size in (10, 20)
    )
    commits = make_repository(repo := lab.folder / "repo", [small] * 3 + [large] * 3)
    metrics = {name: {"regex": rf"{name} (\S+)"} for name in ("cost", "size")}
    objective = {"minimize": "cost", "where": limit}
    lab.write(printing_benchmark(repo, ["HEAD"], metrics=metrics, objective=objective))
    done = harness("bisect", lab.inventory, f"{commits[0]}..HEAD")
    assert f"{commits[3][:10]} broke the limit {limit} with mode=hash" in done.stdout


@pytest.mark.parametrize(("first", "last"), [(29, 1.2), (27, None)])
def test_the_gate_passes_no_clear_rise_at_the_end_and_no_row_lost_earlier(nights, first, last):
    store = nights(lambda night, test: last if night >= first and test == "c" else 1)
    assert "name=c" in answer(store, "--fail-if-worse", expect=5)["reason"]
    assert package.history(store, since=name(29), allow_missing=True).status == 0


def test_nor_does_a_higher_threshold_hide_a_rise_well_beyond_it(nights):
    store = nights(lambda night, test: 1.13 if (night, test) == (29, "c") else 1)
    assert package.history(store, threshold="11%").status == 5


@pytest.mark.parametrize(("slowed", "cpu"), [("abcd", "new"), ("b", "old")])
def test_a_faster_machine_undoes_no_slowdown(nights, slowed, cpu):
    store = nights(
        lambda n, test: (1.3 if n >= 10 and test in slowed else 1) / (1.3 if n >= 20 else 1),
        lambda n: cpu if n >= 20 else "old",
    )
    [slowdown] = package.history(store).regressions
    assert slowdown.revision == name(10)


def test_the_gate_cannot_tell_if_all_fails_or_the_branch_went_back(lab):
    commits = make_repository(repo := lab.folder / "repo", ["exit 1"] * 2 + ["echo cost 1"])
    lab.write(printing_benchmark(repo, [f"{commits[0]}..HEAD"], options={"mode": ["list"]}))
    assert package.history(lab.inventory, measure=True, fail_if_worse=True).status == 0
    git(repo, "reset", "-q", "--hard", "HEAD~1")
    assert "has moved" in answer(lab.store, "--fail-if-worse", expect=5)["reason"]
    assert "gives cost" in answer(lab.inventory, "--fail-if-worse", expect=5)["reason"]


def test_the_gate_needs_the_first_revision_that_is_asked_about_and_no_older_one(lab):
    commits = make_repository(repo := lab.folder / "repo", ["echo cost 1"] + ["echo cost 2"] * 2)
    lab.write(printing_benchmark(repo, [f"{commits[0]}..HEAD"], options={"mode": ["list"]}))
    assert (
        package.history(lab.inventory, measure=True, since="HEAD", fail_if_worse=True).status == 0
    )
    assert package.history(lab.inventory, measure=True, since="HEAD~1").status == 0
    found = package.history(lab.inventory, fail_if_worse=True)
    assert found.status == 5 and f"measured at {commits[0][:10]}" in found.reason
    assert package.history(lab.inventory, measure=True, fail_if_worse=True).status == 4


def test_the_headline_has_what_is_left_of_a_change_and_of_a_creep(nights):
    store = nights(
        lambda n, test: {"a": 1.01**n, "b": 1 if n < 8 else 2 if n < 18 else 1.4}.get(test, 1)
    )
    found = package.history(store)
    assert "since 0909090909. Later changes took a part back: now 40% slower." in found.reason
    assert "0909090909, name=b: worse, ratio 2.0" in repr(found) and repr(found).count("\n") < 8
    [creep] = package.history(store, since=name(19)).changes
    assert (creep.kind, creep.after) == ("creep", name(19))
    assert creep.ratio == pytest.approx(1.01**10, 0.01)
    assert package.history(store, since=name(28)).status == 0


def test_the_gate_does_not_pass_a_machine_too_noisy_to_judge(lab):
    count = lab.folder / "count"
    wild = f"echo >> {count}; echo cost $((1 << $(wc -l < {count}) % 5))"
    commits = make_repository(repo := lab.folder / "repo", [wild] * 4)
    lab.write(printing_benchmark(repo, [f"{commits[0]}.."], options={"mode": ["list"]}))
    found = package.history(lab.inventory, measure=True, budget=20, fail_if_worse=True)
    assert found.status == 5 and "noise may hide" in found.reason and not found.changes
    assert found.unseen > 1.25 and "Noise may hide a change in one row" in headline(found)


def test_the_gate_passes_no_unfinished_search_and_no_start_that_fails(lab):
    scripts = [f"echo cost {each}" for each in [100] * 4 + [50] * 4 + [80] * 5]
    scripts[7] = "if"
    commits = make_repository(repo := lab.folder / "repo", scripts)
    lab.write(printing_benchmark(repo, [f"{commits[0]}.."], options={"mode": ["list"]}))
    gate = lab.inventory, "--fail-if-worse"
    assert (
        f"--since {commits[7]} --measure"
        in answer(*gate, "--since", commits[7], expect=5)["reason"]
    )
    found = answer(*gate, "--measure", "--since", commits[7], expect=5)
    assert "a revision that works" in found["reason"] and found["new_trials"] < 60
    assert "not finished" in answer(*gate, "--measure", "--budget", 2, expect=5)["reason"]
    assert "not finished" in answer(*gate, expect=5)["reason"]
    assert answer(*gate, "--measure", expect=4)["changes"][-1]["commit"] == commits[8]


def test_nor_does_it_pass_ends_that_had_no_repeat(lab):
    commits = make_repository(repo := lab.folder / "repo", ["echo cost 100", "echo cost 110"])
    lab.write(printing_benchmark(repo, [f"{commits[0]}.."], options={"mode": ["list"]}))
    assert "not finished" in package.history(lab.inventory, measure=True, budget=2).reason


def test_ends_that_differ_fail_the_gate_although_no_commit_is_to_blame(lab):
    costs = [f"echo cost {100 + at}" for at in range(9)]
    commits = make_repository(repo := lab.folder / "repo", costs)
    lab.write(printing_benchmark(repo, [f"{commits[0]}.."], options={"mode": ["list"]}))
    found = package.history(lab.inventory, measure=True, threshold="5%")
    assert found.status == 4 and "cost 8.0% higher" in found.reason


def test_a_level_that_the_inventory_has_lost_is_neither_run_nor_judged(lab):
    scripts = ["echo cost 1"] * 2 + ['[ "$1" = list ] && echo cost 1']
    commits = make_repository(repo := lab.folder / "repo", scripts)
    lab.write(printing_benchmark(repo, [f"{commits[0]}..{commits[1]}"]))
    assert package.history(lab.inventory, measure=True).rows == 3
    lab.write(printing_benchmark(repo, [f"{commits[0]}.."], options={"mode": ["list"]}))
    found = package.history(lab.inventory, measure=True)
    assert (found.status, found.rows) == (0, 1)
    assert set(package.load(lab.store).trials["status"]) == {"ok"}


def test_a_machine_that_it_has_lost_counts_until_missing_rows_are_allowed(lab):
    commits = make_repository(repo := lab.folder / "repo", [f"echo cost {n}" for n in (1, 2, 1)])
    keys = {"options": {"mode": ["list"]}}
    lab.write(printing_benchmark(repo, [f"{commits[0]}..{commits[1]}"], **keys))
    assert package.history(lab.inventory, measure=True).status == 4
    lab.write(printing_benchmark(repo, [f"{commits[0]}.."], **keys), machines=["b"])
    assert package.history(lab.inventory, measure=True).status != 0
    assert package.history(lab.inventory, allow_missing=True).status == 0


def test_since_takes_a_commit_of_a_merged_branch_for_its_merge(lab):
    commits = make_repository(repo := lab.folder / "repo", ["echo cost 1"] * 2)
    git(repo, "checkout", "-qb", "side", commits[0])
    git(repo, "commit", "-qm", "Aside", "--allow-empty")
    git(repo, "checkout", "-q", "-")
    git(repo, "merge", "-q", "--no-ff", "-m", "Merge", "side")
    git(repo, "commit", "-qm", "Later", "--allow-empty")
    lab.write(printing_benchmark(repo, [f"{commits[0]}.."], options={"mode": ["list"]}))
    found = package.history(lab.inventory, measure=True, since="side")
    assert found.first == git(repo, "rev-parse", "HEAD~1")


def test_a_gain_undoes_the_part_of_a_creep_that_is_asked_about(nights):
    store = nights(
        lambda n, test: 1.02 ** min(n, 20) / (1.25 if n >= 25 else 1) if test == "a" else 1
    )
    assert package.history(store).status == 4
    found = package.history(store, since=name(12))
    assert found.status == 0 and found.changes[0].undone_at == name(25)


def test_a_new_test_that_only_fails_cannot_be_judged(tmp_path):
    rows = [("a", f"v{at}", "ok", 1.0) for at in range(4)] + [("b", "v3", "failed", None)]
    pd.DataFrame(rows, columns=["name", "revision", "status", "time_s"]).to_csv(
        table := tmp_path / "suite.csv", index=False
    )
    harness("import", table, "--store", store := tmp_path / "suite.db", "-b", "s", "--machine", "m")
    assert "new, and failing" in answer(store, "--fail-if-worse", expect=5)["reason"]


def test_the_gate_does_not_pass_losses_that_only_add_up_beyond_the_threshold(nights):
    store = nights(lambda n, test: (1, 1.3, 1.04, 1.085)[min(n // 7, 3)] ** (test == "a"))
    found = package.history(store, threshold="5%")
    assert found.status == 5 and "name=a on ci got worse since" in found.reason
    assert package.history(store, threshold="5%", since=name(15)).status == 0


def test_a_budget_that_leaves_open_what_is_left_of_a_slowdown_passes_no_gate(lab, monkeypatch):
    # Which trials count must not depend on the other tests' load.
    monkeypatch.setattr(places, "marked", lambda trials, _: np.zeros(len(trials), dtype=bool))
    count = lab.folder / "count"
    scatter = f"echo >> {count}; n=$(($(wc -l < {count}) * 7 % 11 * 3 + 85))"
    scripts = [f"{scatter}; echo cost $((n * {cost}))" for cost in (100, 100, 200, 200, 112)]
    commits = make_repository(repo := lab.folder / "repo", scripts)
    keys = {"options": {"mode": ["list"]}}
    lab.write(printing_benchmark(repo, [f"{commits[0]}..{commits[3]}"], **keys))
    assert package.history(lab.inventory, measure=True).status == 4
    lab.write(printing_benchmark(repo, [f"{commits[0]}.."], **keys))
    found = package.history(lab.inventory, measure=True, budget=14)
    assert found.status == 5 and "spent the budget" in found.reason
