"""Conditions, revisions, the objective and runs."""

import json

import pytest

from harness import load
from harness.benchmark.objective import Objective
from harness.errors import InputError
from tests.importing.test_sources import exported
from tests.support.inline import harness

TEXT = "machine,file,level,rps,time_s\na,x,1,50.5,1\na,y,2,70.5,2\n"
UNTIMED = "machine,level,rps,size\na,1,50.5,7\na,1,70.5,7\n"


def test_flags_give_conditions_and_an_objective_that_survive_an_export(tmp_path, take, store):
    (file := tmp_path / "t.csv").write_text(TEXT)
    flags = "--conditions=file", "--maximize=rps", "--set=revision=v2", "--json"
    (outcome,) = json.loads(harness("import", file, "--store", store, "-b", "zip", *flags).stdout)
    assert (outcome["conditions"], outcome["objective"]) == (["file", "revision"], "maximize rps")
    assert take(TEXT, metrics=["rps"], labels={"revision": "v1"}).added == 2
    header, *rows = exported(store).splitlines(keepends=True)
    take(b"".join([header, *rows[::-1]]), into=(copy := tmp_path / "copy.db"))
    for results in map(load, (store, copy)):
        assert results.conditions == ["file", "revision"]
        assert results.definition.options["revision"] == ["v2", "v1"]
        assert results.objective == Objective("rps", maximize=True)
    runs = [dict(load(each).trials[["revision", "trial.run"]].values) for each in (store, copy)]
    assert runs[0] == runs[1] and runs[0]["v1"] != runs[0]["v2"]
    assert load(copy).trials["trial.run"].nunique() == 2


def test_without_a_time_the_first_metric_is_the_objective(take, store, tmp_path):
    outcome = take(UNTIMED, metrics=["size,rps"])
    assert "minimize size" in outcome.warnings[0]
    assert take(UNTIMED, metrics=["size"], objective=Objective("rps", True)).added == 0
    assert take(UNTIMED.replace("0.5", "1.5"), metrics=["size,rps"]).added == 2
    take(exported(store), into=(copy := tmp_path / "copy.db"))
    assert exported(copy) == exported(store)
    assert load(copy).objective == Objective("rps", True)
    assert load(copy).table["time_s"].isna().all()


def test_a_row_with_no_measurement_is_left_out(take):
    outcome = take(UNTIMED + "a,-,,n/a\n", metrics=["rps,size"])
    assert outcome.added == 2 and outcome.warnings[0].endswith("data.csv, line 4")


def test_one_export_can_be_imported_as_two_revisions(take):
    text = "machine,time_s,started_at,trial.workload\na,1,2026-01-02T03:04:05Z,w\n"
    assert [take(text, labels={"revision": name}).added for name in "aba"] == [1, 1, 0]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"conditions": ["fiel"]}, "did you mean 'file'"),
        ({"labels": {"Level": "1"}}, "a column 'Level' of its own"),
        ({"labels": {"machine": "b"}}, "use --machine"),
        ({"objective": Objective("qps")}, "no column 'qps'"),
    ],
)
def test_a_wrong_name_is_refused(take, keys, message):
    with pytest.raises(InputError, match=message):
        take(TEXT, **keys)
