"""The rules of a trial, from the inventory to the answer."""

import json
import re
import sqlite3

import pytest

import harness
from harness.analysis.question import Question, ask
from harness.errors import InputError
from tests.support.trial_rules import BENCHMARK, assert_rules_held


def run(lab):
    harness.run(lab.inventory)


def trials(lab):
    return harness.load(lab.inventory).trials


def latency(pattern, **keys):
    return {
        "name": "w",
        "options": {"said": ["900us", "1.8ms"]},
        "command": "echo latency {said}",
        "metrics": {"lat": {"regex": pattern}},
        "objective": {"minimize": "lat"},
        **keys,
    }


def test_units_that_differ_are_refused_until_the_group_takes_them(lab):
    lab.write(latency(r"latency ([\d.]+)"), repeats=1)
    for attempt in (lambda: harness.run(lab.inventory)), lambda: harness.recommend(lab.inventory):
        with pytest.raises(InputError, match=r"printed in ms and us.*take the unit too"):
            attempt()
    lab.write(latency(r"latency (\S+)"), repeats=1)
    harness.run(lab.inventory, fresh=True)
    assert sorted(trials(lab)["lat"]) == [0.0009, 0.0018]


def test_a_limits_metric_is_required_and_better_gives_a_direction(lab):
    metrics = {"a": {"regex": r"a=(\d)", "better": "higher"}, "b": {"regex": r"b=(\d)"}}
    benchmark = {"name": "w", "options": {"said": ["a=1", "b=1"]}, "command": "echo {said}"}
    lab.write(benchmark | {"metrics": metrics, "objective": {"where": "b<2"}}, repeats=1)
    run(lab)
    table = trials(lab)
    assert list(table.loc[table["trial.step"] == "metrics", "said"]) == ["a=1"]
    assert ask(Question(lab.inventory, metric="a")).metric.higher_is_better is True


def test_a_releases_trials_that_would_fail_today_are_measured_again(lab):
    lab.write(lab.logged("true", levels=1), repeats=4)
    run(lab)
    warnings = [
        "command: exited with status 0, but said: line 2 failed with status 3",
        "command: left sleep still running, which was ended; its work is not in the time",
        "setup: left sleep still running, which was ended\ninputs: the trial changed a",
    ]
    with sqlite3.connect(lab.store) as store:
        for key, text in store.execute("SELECT id, provenance FROM contexts").fetchall():
            made = {name: each for name, each in json.loads(text).items() if name != "trial_rules"}
            store.execute(
                "UPDATE contexts SET provenance = ? WHERE id = ?", [json.dumps(made), key]
            )
        for repeat, text in enumerate(warnings, 1):
            store.execute("UPDATE trials SET warning = ? WHERE repeat = ?", [text, repeat])
    store.close()
    assert sorted(trials(lab)["repeat"]) == [3, 4]
    run(lab)
    assert (sorted(trials(lab)["repeat"]), len(lab.executions())) == ([1, 2, 3, 4], 6)


def test_a_failed_builds_last_lines_are_shown_whole(lab):
    build = "echo first error >&2; seq 1000 >&2; echo the cause >&2; false"
    lab.write({"name": "w", "build": build, "command": "true"})
    shown = lab.do("check", "--try", expect=1)
    assert "".join(f"  ! {line}\n" for line in [*range(1, 1001), "the cause"]) in shown
    assert re.search(r"in `false` .*: first error\n(.*\n)+  1000\n  the cause", shown)


def test_the_rules_hold_over_ssh(remote):
    remote.write(BENCHMARK, repeats=2)
    run(remote)
    assert_rules_held(remote)
