from dataclasses import replace

import pandas as pd

from harness.analysis.question import Question, open_question
from harness.analysis.study.base import Focus
from harness.reporting.sections import revisions
from harness.reporting.styled import StyledStudy
from tests.support.comparisons import planted
from tests.support.stores import make_store

OLD, NEW, BETWEEN = "a" * 40, "b" * 40, "c" * 40


def test_the_commits_of_bisect_appear_only_under_revisions(tmp_path):
    space = {"mode": ["x", "y"], "revision": ["old", "new"]}
    store = make_store(tmp_path / "s.db", "b", planted(mode=space["mode"]), space=space)
    with open_question(Question(store)) as (topic,):
        results = topic.results
    listed = results.trials
    listed["trial.commit"] = listed["revision"].map({"old": OLD, "new": NEW})
    probes = [listed[:1].assign(revision=each) for each in (OLD, BETWEEN, BETWEEN)]
    trials = pd.concat([listed, *probes], ignore_index=True)
    topic.results = replace(results, trials=trials, table=trials, conditions=["revision"])

    study = StyledStudy(topic, Focus(), "s.db", [])
    assert (len(study.cells.keys), len(study.cells.trials)) == (results.space_size, len(listed))
    assert list(study.accuracy) == ["m"] and not study.accuracy["m"].advice
    *_, text, table = revisions.section(study).blocks
    cells = {column.name: list(column.cells) for column in table.columns}
    assert sorted(cells["Revision"]) == [BETWEEN[:10], "old"]
    assert "3 trials below came from `harness bisect`" in text.text
