"""The optimize design, with real agents."""

import json
import re
from dataclasses import asdict

import harness
from tests.support import inline

SCORED = {
    "name": "work",
    "ranges": {"n": {"from": 1, "to": 40}},
    "shell": True,
    "command": "echo score $(({n} * 2))",
    "metrics": {"score": {"regex": r"score (\d+)"}},
    "objective": {"maximize": "score"},
}


def test_a_search_resumes_reports_and_goes_on_with_a_raised_budget(lab):
    lab.write({**SCORED, "design": {"optimize": 6}}, machines=("a", "b"))
    started = harness.run(lab.inventory, detach=True)[0].benchmarks["work"]
    assert "of 6 configurations" in started.design and not started.search.is_confirmed
    harness.stop(lab.inventory)

    outcome = harness.run(lab.inventory)
    results = harness.load(lab.store)
    assert outcome.exit_status == 0
    for row in outcome:
        search, own = row.benchmarks["work"].search, results.trials.query("machine == @row.machine")
        assert search == results.searches[row.machine] and search.is_confirmed
        assert (own["n"].nunique(), search.value) == (6, own["score"].max())
        assert (search.baseline.value, search.trials) == (2, len(own))
    (shown,) = json.loads(inline.harness("show", lab.inventory, "--json").stdout)["benchmarks"]
    assert shown["configurations"][0]["n"] == results.searches["a"].levels["n"]
    again = json.loads(inline.harness("run", lab.inventory, "--json").stdout)
    assert again == [asdict(row) | {"new": 0} for row in outcome]

    shown = inline.harness("run", lab.inventory).stdout
    assert shown.index("What the pick needs:\n    n=") < shown.index("Average effect")
    assert re.search(r"\nn +100.0% +[\d.]+x ", shown)

    lab.write({**SCORED, "design": {"optimize": 8}})
    assert harness.run(lab.inventory)[0].benchmarks["work"].search.configurations == 8


def test_a_slow_trial_is_cut_short_and_is_no_failure(lab):
    benchmark = {"name": "work", "options": {"nap": [0, 600]}, "command": "sleep {nap}"}
    lab.write({**benchmark, "design": {"optimize": 8}})
    outcome = harness.run(lab.inventory)
    assert outcome.exit_status == 0 and outcome[0].benchmarks["work"].search.cut_short
    slow = harness.load(lab.store).trials.query("nap == '600'")
    assert slow[["status", "trial.cut_short"]].to_numpy().tolist() == [["timeout", True]]


def test_a_search_in_which_all_fails_can_be_retried(lab):
    flag = lab.folder / "mended"
    lab.write(lab.logged(f"test -e '{flag}'", levels=2, design={"optimize": 5}))
    outcome = harness.run(lab.inventory)
    assert outcome.exit_status == 1 and "gave up" in outcome[0].benchmarks["work"].design
    flag.touch()
    outcome = harness.run(lab.inventory, retry_failed=True)
    assert outcome.exit_status == 0 and outcome[0].benchmarks["work"].search.is_confirmed
