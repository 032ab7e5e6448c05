"""What a question means, and which trials an inventory's present files leave to answer it."""

import pytest

import harness
from harness.analysis.question import Question, ask
from harness.errors import NotMeasuredError
from tests.support import inline
from tests.support.planted import lab as planted_lab
from tests.support.stores import make_store

WORK = {"name": "w", "options": {"k": [1, 2]}, "command": "echo v {k}"}


@pytest.mark.parametrize(
    ("asked", "higher_is_better"),
    [
        ({}, False),
        ({"metric": "mb_s"}, True),
        ({"metric": "mb_s", "minimize": ["mb_s"]}, False),
        ({"metric": "score"}, None),
        ({"metric": "score", "higher_is_better": True}, True),
    ],
)
def test_a_direction_that_is_given_overrules_the_name(tmp_path, asked, higher_is_better):
    frame = planted_lab()[["machine", "time_s"]].assign(mb_s=1.0, score=1.0)
    store = make_store(tmp_path / "s.db", "w", frame, ["mb_s", "score"])
    assert ask(Question(store, **asked)).metric.higher_is_better is higher_is_better


def test_edits_of_a_machine_a_metric_and_a_file_each_have_their_effect(lab):
    (source := lab.folder / "in.txt").write_text("1")
    work = WORK | {"files": [str(source)]}
    lab.write(work, machines=("a", "b"), repeats=1)
    harness.run(lab.inventory)
    stored = lab.store.read_bytes()

    lab.write(work, machines=("a", lab.machine("b") | {"env": {"MODE": "x"}}))
    topic = ask(Question(lab.inventory))
    assert set(topic.results.trials["machine"]) == {"a"}
    assert "the settings of b changed, which leaves 2 trials" in topic.warnings[0]

    lab.write(work | {"metrics": {"v": {"regex": r"v (\d)"}}, "objective": {"maximize": "v"}})
    with pytest.raises(NotMeasuredError, match="--fresh` measures it"):
        harness.recommend(lab.inventory)

    lab.write(work)
    source.write_text("2")
    assert "in.txt changed" in inline.harness("show", lab.inventory, expect=2).stderr

    source.unlink()
    topic = ask(Question(lab.inventory))
    assert len(topic.results.table) == 4 and "as they were last run" in topic.warnings[0]
    assert lab.store.read_bytes() == stored
