import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import harness as package
from harness.analysis.compare.commands import USAGE, times_of
from harness.campaign import timing
from harness.config.inventory import read_inventory
from harness.errors import InputError
from harness.store.database import Store
from harness.store.definitions import read_definitions
from harness.store.trials import read_trials
from tests.support.comparisons import git, make_repository, planted, printing, printing_benchmark
from tests.support.inline import harness
from tests.support.lab import Lab
from tests.support.stores import make_store

ROOT = Path(__file__).parents[2]
ODD = "a|<b>*[c](d) @e"


@pytest.fixture
def store(tmp_path):
    trials = planted(lambda row: 1.15 if row.mode == ODD else 1, 0.003, mode=["list", ODD])
    return make_store(tmp_path / "s.db", "prog", trials)


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path) as made:
        yield made


def answer(*arguments, **options):
    return json.loads(harness(*arguments, "--json", **options).stdout)


def test_the_gate_and_its_summary(store, tmp_path):
    summary = tmp_path / "summary.md"
    done = harness("compare", store, "--fail-if-worse", "--markdown", summary, expect=4)
    assert done.stdout.startswith(f"revision=new is worse than revision=old with mode={ODD} (15%")
    assert r"| mode=a\|&lt;b&gt;\*\[c\](d) @&#8203;e | any | 1 |" in summary.read_text()
    harness("compare", store, "--fail-if-worse", "--set", "mode=list")
    harness("compare", store, "--fail-if-worse", "--threshold", "20%")
    found = answer("compare", store)
    assert found["causes"][0]["levels"] == {"mode": ODD}
    assert found["ratio"] == package.compare(store, base={"revision": "old"}).ratio


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--base", "old"], "such as revision=old"),
        (["--base", "revision=olt"], "did you mean 'old'?"),
        (["--base", "revision=old", "--new", "mode=list"], "a level of the same option"),
        (["--base", "revision=old", "--new", "revision=old"], "are the same"),
        (["--threshold", "5"], "write 5%"),
        (["--threshold", "0.5"], "write 0.5%, or 50% if"),
        (["--threshold", "much"], "such as 5%"),
        (["--metric", "user_s"], "no trial with revision=old has user_s"),
        (["--measure"], "give the inventory"),
        (["--budget", "9"], "--measure"),
    ],
)
def test_bad_requests(store, flags, message):
    assert message in harness("compare", store, *flags, expect=2).stderr


def test_nothing_to_compare_is_no_pass(tmp_path):
    trials = planted(mode=["a", "b"])
    apart = trials[(trials["mode"] == "a") == (trials["revision"] == "old")]
    path = make_store(tmp_path / "apart.db", "prog", apart)
    assert "no configuration" in harness("compare", path, "--fail-if-worse", expect=5).stdout
    path = make_store(tmp_path / "one.db", "prog", trials[:1])
    assert "two revisions" in harness("compare", path, "--fail-if-worse", expect=2).stderr


def test_measure_replaces_separate_runs_within_its_budget(lab):
    repo = lab.folder / "repo"
    commits = make_repository(repo, [printing(100, noise=0.002), printing(100, 130, noise=0.002)])
    for listed in (commits[:1], commits):
        lab.write(printing_benchmark(repo, listed), repeats=1)
        package.run(lab.inventory)
    warning = package.compare(lab.store, threshold=0.05).warnings[0]
    assert "different runs" in warning
    assert f"`harness compare {lab.inventory} -b prog --threshold 5% --measure`" in warning
    found = answer(
        "compare", lab.inventory, "--measure", "--budget", 20, "--fail-if-worse", expect=4
    )
    assert [row["verdict"] for row in found["rows"]] == ["same", "worse", "same"]
    assert all(row["interleaved"] for row in found["rows"])
    assert len(package.load(lab.store).trials) == 6 + 18


def test_bisect_skips_a_broken_commit_resumes_and_leaves_the_checkout(lab):
    repo, fast, slow = lab.folder / "repo", printing(100, noise=0.002), printing(100, 130, 0.002)
    commits = make_repository(repo, [fast, fast, "if", fast, slow])
    (repo / "prog.sh").write_text("an edit")
    lab.write(printing_benchmark(repo, ["HEAD"]))
    found = answer("bisect", lab.inventory, "HEAD~4..HEAD")
    assert (found["commit"], found["skipped"]) == (commits[4], [commits[2]])
    assert found["levels"] == {"mode": "hash"} and found["ratio"] == pytest.approx(1.3, 0.02)
    assert found["trials"] == len(package.load(lab.store).trials)
    again = harness("bisect", lab.inventory, "HEAD~4..HEAD").stdout
    assert f"{commits[4]} Change 4" in again and ", 0 of them now" in again
    assert (git(repo, "rev-parse", "HEAD"), git(repo, "status", "-s")) == (commits[4], "M prog.sh")
    assert "two revisions" in harness("compare", lab.inventory, expect=2).stderr
    assert "has no trial" in harness("predict", lab.store, "--target", "x", expect=2).stderr
    harness("report", lab.store, "-o", lab.folder / "r.html")
    assert commits[2][:10] in (lab.folder / "r.html").read_text()
    assert "not an ancestor" in harness("bisect", lab.inventory, "HEAD..HEAD~2", expect=2).stderr


def test_time_runs_the_words_as_typed_in_the_current_folder(tmp_path):
    note = "sh -c 'echo \"$0\" >> log' "
    commands = [note + shlex.quote("{command} {python} $x"), note + "b", note + "b"]
    flags = ["--runs", 3, "--warmup", 1, "--prepare", "echo {script} >> log", "--store", "t.db"]
    found = answer("time", *commands, *flags, cwd=tmp_path)
    lines = (tmp_path / "log").read_text().splitlines()
    assert lines[::2] == ["{script}"] * 12
    assert sorted(lines[1::2]) == ["b"] * 8 + ["{command} {python} $x"] * 4
    assert [row["levels"]["command"] for row in found["rows"]] == [note + "b", note + "b (#3)"]
    least = package.load(tmp_path / "t.db").trials.groupby("command")["time_s"].min()
    assert [each["min_s"] for each in found["commands"][:2]] == pytest.approx(
        [*least[commands[:2]]]
    )


def test_time_on_a_host_and_a_command_that_fails(lab):
    lab.server("far")
    lab.write(lab.logged(), ["far"])
    flags = ["--on", "far", "--ssh-config", json.loads(lab.inventory.read_text())["ssh_config"]]
    done = harness("time", "--shell", 'echo "at $SSH_CONNECTION" >&2; exit 3', *flags, expect=1)
    assert "exit 3` failed" in done.stderr and "at 127.0.0.1" in done.stderr


def test_the_example_has_two_revisions(tmp_path):
    make_repository(tmp_path / "repo", ["true"] * 2)
    copy = tmp_path / "repo" / "lab.yaml"
    copy.write_text((ROOT / "inventories/revisions/lab.yaml").read_text())
    assert read_inventory(copy).benchmarks[0].space.options["revision"] == ["HEAD~1", "HEAD"]


def test_only_a_number_is_a_fraction(store):
    assert package.compare(store, threshold=0.5).threshold == 0.5
    assert package.compare(store, threshold="0.5%").threshold == 0.005
    with pytest.raises(InputError, match="no percent sign"):
        package.compare(store, threshold="0.5")


def test_imports_under_two_machine_names_are_explained_in_the_summary(tmp_path):
    trials = planted(mode=["a"])
    trials["machine"] = trials["revision"].map({"old": "ci-1", "new": "ci-2"})
    path, summary = make_store(tmp_path / "s.db", "prog", trials), tmp_path / "summary.md"
    done = harness("compare", path, "--markdown", summary, expect=2)
    for text in (done.stderr, summary.read_text()):
        assert "on ci-1, and revision=new on ci-2" in text and "the same --machine" in text
        assert "--measure" not in text


def test_imported_data_is_never_told_to_measure(tmp_path):
    path = make_store(tmp_path / "s.db", "prog", planted(noise=0.2, mode=["a"]))
    done = harness("compare", path)
    assert "Import more." in done.stdout and "--measure" not in done.stdout + done.stderr


def test_a_failing_side_says_where_and_why(tmp_path):
    trials = planted(mode=["a", "b"]).assign(status="ok")
    failure = {"status": "failed", "trial.step": "build", "trial.error": "cc:\n<b> *no*"}
    trials.loc[trials["revision"] == "new", list(failure)] = list(failure.values())
    path, summary = make_store(tmp_path / "s.db", "prog", trials), tmp_path / "summary.md"
    done = harness("compare", path, "--fail-if-worse", "--markdown", summary, expect=4)
    start = "revision=new fails at the build step, where revision=old works: cc: "
    assert done.stdout.startswith(start + "<b> *no*.\n")
    assert summary.read_text().startswith(rf"**{start}&lt;b&gt; \*no\*.**")


def test_suggested_flags_can_be_pasted(tmp_path):
    trials = planted(command=["sleep 1", "echo 'a'"]).drop(columns="revision")
    path = make_store(tmp_path / "t.db", "time", trials)
    flags = shlex.split(harness("compare", path, expect=2).stderr.partition("as with ")[2])
    assert answer("compare", path, *flags)["new"] == {"command": "echo 'a'"}


def test_a_spent_budget_is_told_to_grow(lab):
    repo = lab.folder / "repo"
    commits = make_repository(repo, ["echo cost 100", "echo cost 100.5"])
    lab.write(printing_benchmark(repo, commits, options={"mode": ["a"]}), repeats=2)
    done = harness("compare", lab.inventory, "--measure", "--budget", 2, "--threshold", "0%")
    command = f"harness compare {lab.inventory} -b prog --threshold 0% --measure --budget 8"
    assert f"`{command}` adds more" in done.stdout and "a larger --budget" in done.stderr


def test_the_suggested_budget_covers_the_trials_that_are_said_to_be_needed(lab):
    repo, count = lab.folder / "repo", lab.folder / "count"
    noisy = f"echo >> {count}; echo cost $((80 + $(wc -l < {count}) * 2))"
    commits = make_repository(repo, [noisy, noisy + " # again"])
    lab.write(printing_benchmark(repo, commits, options={"mode": ["a"]}), repeats=2)
    said = harness("compare", lab.inventory, "--measure", "--budget", 6).stdout
    needed = int(re.search(r"About ([\d,]+) more trials", said)[1].replace(",", ""))
    assert needed > 4 * 6 and f"--budget {needed}`" in said


def test_time_warns_of_disturbed_runs(monkeypatch):
    read = timing.View.details

    def loaded(*arguments):
        return [(*fields, "load") for *fields, _ in read(*arguments)]

    monkeypatch.setattr(timing.View, "details", loaded)
    done = harness("time", "true", "--runs", 2, "--json")
    assert "load disturbed 2 trials" in done.stderr
    assert "load disturbed 2 trials" in json.loads(done.stdout)["warnings"][0]


def test_the_mean_of_time_leaves_out_an_outlier(tmp_path):
    frame = pd.DataFrame({"machine": "m", "command": "a", "time_s": [1.0, 1.02, 7.0, 0.99, 1.03]})
    with Store(make_store(tmp_path / "s.db", "time", frame)) as store:
        trials = read_trials(timing.View(store, read_definitions(store)["time"]), *USAGE)
    (times,) = times_of(trials, ["a"], trials.is_ok)
    assert (times.mean_s, times.max_s, times.runs) == (pytest.approx(1.01), 7, 5)
    assert times.deviation_s < 0.1


def test_set_takes_a_commit_that_only_bisect_measured(lab):
    commits = make_repository(lab.folder / "repo", [f"echo cost {n}" for n in (100, 200, 200)])
    lab.write(printing_benchmark(lab.folder / "repo", [commits[0], commits[2]]))
    harness("bisect", lab.inventory, f"{commits[0]}..{commits[2]}", "--set", "mode=list")
    flags = lab.inventory, "--set", f"revision={commits[1][:10]}", "--json"
    advice = json.loads(harness("recommend", *flags).stdout)
    assert advice["conditions"] == [{"revision": commits[1]}]
    assert commits[1] in harness("check", *flags, "--try").stdout
    sides = "--base", "mode=list", "--new", "mode=hash", "--measure"
    (row,) = json.loads(harness("compare", *flags, *sides).stdout)["rows"]
    assert (row["levels"], row["new_mean"]) == ({"revision": commits[1]}, 200)


def test_bisect_finds_a_timeout_and_other_commands_take_its_short_hash(lab):
    repo = lab.folder / "repo"
    commits = make_repository(repo, ["echo cost 1", "echo cost 1", "sleep 60", "sleep 60"])
    lab.write(printing_benchmark(repo, ["HEAD"], options={"mode": ["a"]}, timeout=0.5))
    found = answer("bisect", lab.inventory, "HEAD~3..HEAD")
    assert (found["commit"], found["verdict"], found["ratio"]) == (commits[2], "worse", None)
    for new in (commits[2], commits[3]):
        sides = ["--base", f"revision={commits[1][:10]}", "--new", f"revision={new[:10]}"]
        harness("compare", lab.inventory, *sides, "--fail-if-worse", expect=4)
