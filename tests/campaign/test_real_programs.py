"""Builds, checks, services, inputs and revisions."""

import json
import subprocess
from collections import Counter

import pytest

import harness
from harness.config.inventory import read_inventory
from harness.errors import InputError, NotMeasuredError
from tests.support.programs import require


def run(lab, **keys):
    (state,) = harness.run(lab.inventory, **keys)
    return state


def trials(lab):
    return harness.load(lab.inventory).trials


def git(lab, *words):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@localhost", *words]
    return subprocess.check_output(command, cwd=lab.folder, text=True).strip()


def commit(lab, text):
    (lab.folder / "value").write_text(text)
    git(lab, "add", "value")
    git(lab, "commit", "-qm", text)
    return git(lab, "rev-parse", "HEAD")


def test_each_distinct_build_is_made_once_and_repeats_stay_interleaved(lab):
    benchmark = {
        "name": "work",
        "options": {"a": list(range(10)), "b": list(range(8)), "x": [1, 2]},
        "build": f"echo {{a}}{{b}} | tee made >> {lab.log}",
        "command": "cat made {x}",
        "setup": "touch 1 2",
        "metrics": {"made": {"regex": r"(\d+)"}},
    }
    benchmark["exclude"] = [{"x": 2, "a": list(range(1, 10))}]
    lab.write(benchmark, repeats=2)
    assert run(lab).ok == 176
    lab.write(benchmark, repeats=3)
    assert run(lab).new == 88
    assert len(lab.executions()) == len(set(lab.executions())) == 80
    table = trials(lab)
    assert (table["made"] == (table["a"] + table["b"]).astype(int)).all()
    assert table["repeat"].is_monotonic_increasing and table["trial.build_s"].gt(0).all()


def test_a_failed_build_is_tried_once_and_counts_once(lab):
    build = f"echo {{O}} >> {lab.log}; test {{O}} = good || ! echo 'error: no such flag' >&2"
    options = {"O": ["bad", "good"], "n": list(range(12))}
    benchmark = {"name": "w", "options": options, "build": build, "command": "true {n}"}
    lab.write(benchmark | {"options": options | {"O": ["bad"]}}, repeats=1)
    assert run(lab).failed == 12
    lab.write(benchmark, repeats=2)
    assert (run(lab).ok, lab.executions()) == (24, ["bad", "good"])
    failed = trials(lab).query("status != 'ok'")
    assert (
        set(failed["trial.step"]) == {"build"}
        and failed["trial.error"].str.contains("such flag").all()
    )
    run(lab, retry_failed=True)
    assert lab.executions() == ["bad", "good", "bad"]


def test_builds_beyond_the_limit_are_dropped_and_a_large_file_is_never_copied_for_each(lab):
    (lab.folder / "large").write_bytes(bytes(range(256)) * 8192)
    build = "head -c 100000 large > prog; echo {n} > own; test $(stat -c %h large) = 1"
    keys = {"files": ["large"], "build": build, "keep_builds_gib": 0.0007}
    lab.write(lab.logged("test $(cat own) = {n} -a -s large", levels=6, **keys), repeats=2)
    assert run(lab).ok == 12
    sizes = Counter(path.stat().st_size for path in lab.root("a").glob("trials/**/*"))
    assert sizes[2**21] == 1 and 2 <= sizes[100000] <= 7


def test_a_variable_that_the_build_reads_needs_a_build_for_each_value(lab):
    (lab.folder / "Makefile").write_text("all:\n\techo $(OPT) > flags")
    keys = {"env": {"OPT": "-O{n}"}, "build": "make", "files": ["Makefile"]}
    lab.write(lab.logged("grep -e -O{n} flags", **keys), repeats=1)
    assert run(lab).ok == 3


def test_stdin_json_a_second_time_and_the_check(lab):
    (lab.folder / "in.json").write_text('{"summary": {"rps": 12.5}}')
    benchmark = {
        "name": "work",
        "files": ["in.json"],
        "options": {"to": ["1", "2"]},
        "command": "tr 1 {to}",
        "stdin": "in.json",
        "stdout": "out",
        "check": "cmp out in.json",
        "metrics": {"rps": {"json": "summary.rps"}, "nap_s": {"time": "sleep 0.2"}},
    }
    lab.write(benchmark, repeats=1)
    run(lab)
    right, wrong = trials(lab).sort_values("to").to_dict("records")
    assert (right["status"], right["rps"]) == ("ok", 12.5) and right["nap_s"] >= 0.2
    assert (wrong["status"], wrong["trial.step"]) == ("failed", "check")
    assert "differ" in wrong["trial.error"]


def test_changing_or_adding_an_input_costs_only_its_trials(remote):
    lab, inputs = remote, {"short": "a", "folder": "d"}
    (lab.folder / "d").mkdir()
    for name, text in {"a": "1", "b": "333", "d/x": "22"}.items():
        (lab.folder / name).write_text(text)
    script = "test ! -L input && cat $(find input -type f) | wc -c; rm -r input"
    keys = {"metrics": {"size": {"regex": r"(\d+)"}}, "design": {"random": 2}, "build": "true {n}"}

    def new_trials():
        lab.write(lab.logged(script, levels=9, inputs=inputs, **keys), repeats=2)
        return run(lab, on_event=events.append).new

    events = []
    assert new_trials() == 8
    inputs["long"] = "b"
    assert new_trials() == 4
    (lab.folder / "a").write_text("4444")
    assert new_trials() == 4
    assert any("inputs changed (input short)" in event.text for event in events)
    sizes = trials(lab).groupby("input")["size"].agg(list).to_dict()
    assert sizes == {"short": [4] * 4, "folder": [2] * 4, "long": [3] * 4}
    assert harness.load(lab.inventory).conditions == ["input"]


def test_revisions_are_resolved_at_each_run_and_the_checkout_is_left_alone(remote):
    lab, names = remote, ["v1;$(x)", "HEAD", "worktree"]
    git(lab, "init", "-q")
    (lab.folder / ".git/info/exclude").write_text("/*\n!/value\n!/lab.*\n!/work-a\n")
    first = commit(lab, "1")
    git(lab, "tag", names[0])
    commit(lab, "2")
    benchmark = {"name": "w", "revisions": {"list": names}, "command": "cat value"}
    lab.write(benchmark | {"metrics": {"v": {"regex": r"(\d)"}}}, repeats=2)
    assert run(lab).new == 6
    last = commit(lab, "3")
    (lab.folder / "value").write_text("4")
    index = (lab.folder / ".git/index").read_bytes()
    assert [run(lab).new, run(lab).new] == [4, 0]
    assert index == (lab.folder / ".git/index").read_bytes()
    found = trials(lab)[["revision", "v", "trial.commit"]].fillna("").drop_duplicates()
    assert sorted(map(tuple, found.to_numpy())) == [
        ("HEAD", 3, last),
        (names[0], 1, first),
        ("worktree", 4, ""),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("revisions: {list: [HEAD, v9]}", "revisions.list: .* has no revision 'v9'"),
        ("revisions: {list: [--all]}", "has no revision '--all'"),
        ("revisions: {repo: /, list: [HEAD]}", "revisions.repo: git cannot read /"),
        ("objective: {maximize: rsp}", "objective.maximize: no metric 'rsp'"),
        ("objective: {where: time_s < 2ms}", "objective.where: .*not a number"),
        ("conditions: [size]", "conditions: no option 'size'"),
        ("inputs: {a: none.txt}", "inputs.a: there is no file"),
        ("service: {start: server}", "service.ready: is missing"),
    ],
)
def test_a_mistake_has_its_file_and_line(lab, text, message):
    git(lab, "init", "-q")
    commit(lab, "1")
    lab.inventory.write_text(f"machines: [a]\nbenchmarks:\n- name: w\n  command: p\n  {text}\n")
    with pytest.raises(InputError, match=f"lab.yaml:5: .*{message}"):
        read_inventory(lab.inventory)


def test_the_new_names_are_free_where_their_keys_are_unused(lab):
    options = {"input": ["a"], "revision": ["b"], "port": ["c"]}
    lab.write({"name": "w", "options": options, "command": "p {input} {revision} {port}"})
    (benchmark,) = read_inventory(lab.inventory).benchmarks
    assert benchmark.workload.render(("a", "b", "c"))["command"] == ["p", "a", "b", "c"]
    assert benchmark.conditions == []


def test_a_real_server_detached(remote):
    start = f"{require('redis-server')} --port {{port}} --bind 127.0.0.1 --save ''"
    benchmark = {
        "name": "redis",
        "service": {"start": start, "ready": {"port": "{port}"}},
        "command": "redis-benchmark -p {port} -n 500 -t set -q",
        "check": "test $(redis-cli -p {port} dbsize) = 1",
        "metrics": {"rps": {"regex": r"([\d.]+) requests per second"}},
    }
    remote.write(benchmark, repeats=2)
    run(remote, detach=True)
    assert run(remote).ok == 2
    assert (
        trials(remote)[["rps", "trial.service_cpu_s", "trial.service_max_rss_bytes"]]
        .gt(0)
        .all(axis=None)
    )
    assert not [each for each in remote.processes() if each not in remote.runners()]


def test_check_tries_one_configuration_and_stores_nothing(lab):
    lab.write(lab.logged("echo out", setup="echo made", build="echo $0 {n} >&2", check="exit 3"))
    (tried,) = json.loads(lab.do("check", "--set", "n=2", "--json", expect=1))
    steps = [(s["step"], s["exit_code"], s["stdout"] + s["stderr"]) for s in tried["steps"]]
    assert steps == [
        ("setup", 0, "made"),
        ("build", 0, "/bin/sh 2"),
        ("command", 0, "out"),
        ("check", 3, ""),
    ]
    assert not lab.store.exists() and not lab.root("a").exists()


def test_a_steps_complaint_is_repeated_in_every_answer(lab):
    build = "echo level lowered >&2"
    lab.write({"name": "w", "options": {"n": [1, 2]}, "build": build, "command": "true {n}"})
    run(lab)
    for warnings in (
        harness.recommend(lab.inventory).warnings,
        harness.compare(lab.inventory, base="n=1").warnings,
        lab.do("predict", "--target", "a").splitlines(),
    ):
        (found,) = (each for each in warnings if "6 trials with a warning" in each)
        assert "level lowered" in found


def test_a_check_does_not_pass_on_the_output_of_another_trial(lab):
    benchmark = {
        "name": "w",
        "options": {"writes": ["true", "false"]},
        "command": "sh -c 'if $0; then echo 1 > out; fi' {writes}",
        "check": f"test -e first || {{ cp out first && echo >> {lab.log}; }}\ncmp out first",
        "keep": ["first"],
    }
    lab.write(benchmark, repeats=6)
    run(lab)
    table = trials(lab)
    assert ((table["status"] == "ok") == (table["writes"] == "true")).all()
    assert len(lab.executions()) == 1


def printing(**keys):
    benchmark = {"name": "w", "options": {"k": [1, 2, 3]}, "command": "echo v {k}0"}
    return benchmark | {"metrics": {"v": {"regex": r"v (\d+)"}}} | keys


def test_answers_follow_an_edited_objective_and_space_and_refuse_other_work(lab):
    def best():
        advice = harness.recommend(lab.inventory)
        return advice.best[0].levels["k"], any("out of date" in each for each in advice.warnings)

    lab.write(printing(objective={"maximize": "v"}))
    run(lab)
    assert best() == ("3", False)
    lab.write(printing(objective={"maximize": "v", "where": "v <= 20"}))
    assert best() == ("2", False)
    for edit in {"options": {"k": [1, 2]}}, {"exclude": [{"k": 3}]}:
        lab.write(printing(objective={"maximize": "v"}, **edit))
        assert best() == ("2", False)
    lab.write(printing(objective={"maximize": "v"}, options={"k": {1: "1", 2: "2", 3: "0"}}))
    assert best() == ("2", True)
    lab.write(printing(objective={"maximize": "v"}, command="echo v {k}"))
    for question in best, lambda: harness.compare(lab.inventory, base="k=1", new="k=2"):
        with pytest.raises(NotMeasuredError, match=r"every trial of w out of date.*harness run"):
            question()
    for command in ["show"], ["predict", "--target", "a"], ["evaluate"], ["report"]:
        assert "out of date" in lab.do(*command, expect=2)
    assert len(lab.json("suggest", "--target", "a")) == 3
    assert harness.recommend(lab.inventory.with_suffix(".db")).best[0].levels == {"k": "3"}


def test_a_configuration_that_never_gives_a_limits_metric_is_not_picked(lab):
    script = "echo v {k}0; test {k} = 3 && echo errors lots || echo errors 0"
    benchmark = printing(command=script, shell=True)
    benchmark["metrics"]["errors"] = {"regex": r"errors (\d+)"}
    lab.write(benchmark | {"objective": {"maximize": "v", "where": "errors < 1"}})
    run(lab)
    advice = harness.recommend(lab.inventory)
    assert advice.best[0].levels == {"k": "2"}
    assert list(trials(lab)["trial.step"].dropna()) == ["metrics"] * 3


def test_a_further_metric_whose_unit_changes_is_doubted(lab):
    levels = {"a": ["900", "us"], "b": ["1", "ms"]}
    lab.write(printing(options={"k": levels}, command="echo v {k}"), repeats=1)
    run(lab)
    assert any("printed in ms and us" in each for each in harness.recommend(lab.inventory).warnings)
