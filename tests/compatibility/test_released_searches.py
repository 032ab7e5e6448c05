"""A search that a release began goes on. Each sample was taken in the stage that names it."""

import json
from pathlib import Path

import pytest

import harness
from harness.store.database import Store
from harness.store.standings import read_standing

SAMPLES = Path(__file__).parent / "searches-2"
TRIAL = ["a", "b", "idle", "repeat", "started_at", "cost"]


@pytest.fixture
def resume(restore, monkeypatch):
    """Gives the search after a run, and the trials before and after it."""

    def resumed(stage):
        lab = restore(SAMPLES / stage)
        lab.write(str(SAMPLES / "benchmark.yaml"))
        # The search goes on only on the hardware that it began on.
        with Store(lab.store) as store:
            then = read_standing(store, "work", "a").identity.hardware
        for module in ("planner", "collector"):
            monkeypatch.setattr(f"harness.campaign.{module}.hardware", lambda specs: then)
        before = {*harness.load(lab.store).trials[TRIAL].itertuples(index=False, name=None)}
        for journal in lab.journals("a"):
            for line in map(json.loads, journal.read_text().splitlines()):
                if line["kind"] == "trial":
                    facts = line["repeat"], line["started_at"], line["metrics"]["cost"]
                    before.add((*line["levels"].values(), *facts))
        outcome = harness.run(lab.inventory)
        assert outcome.exit_status == 0
        after = {*harness.load(lab.store).trials[TRIAL].itertuples(index=False, name=None)}
        return outcome[0].benchmarks["work"].search, before, after

    return resumed


@pytest.mark.parametrize(
    ("stage", "trials"), [("search", 17), ("race", 35), ("trim", 46), ("confirm", 56)]
)
def test_a_search_in_progress_resumes_and_measures_nothing_again(resume, stage, trials):
    search, before, after = resume(stage)
    assert len(before) == trials and before <= after
    assert len({trial[:4] for trial in after}) == len(after)
    assert len({trial[:3] for trial in after}) <= 20
    assert search.is_confirmed and (search.levels["a"], search.levels["b"]) == ("3", "3")


def test_a_finished_search_stays_finished(resume):
    search, before, after = resume("done")
    assert len(before) == 56 and before == after
    assert search.is_confirmed and search.levels == {"a": "3", "b": "3", "idle": "0"}
