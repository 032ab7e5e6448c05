"""`harness forget`."""

import json

import harness
from tests.importing.test_sources import exported
from tests.support import inline

TEXT = "machine,x,time\na,1,100\na,2,200\n"
TIME = {"columns": {"time_s": "time"}}


def forget(store, *arguments, expect=0):
    done = inline.harness("forget", store, *arguments, "--json", expect=expect)
    return done.stderr if expect else json.loads(done.stdout)


def names(store):
    return [each["run"] for each in forget(store)]


def times(store):
    return list(harness.load(store).trials["time_s"])


def test_a_wrong_import_is_listed_forgotten_and_imported_again(take, store):
    take(TEXT, **TIME)
    (run,) = harness.load(store).trials["trial.run"].unique()
    row = inline.harness("forget", store).stdout.splitlines()[1]
    assert row.split() == [run, "data.csv", "-", "zip", "a", "-", "2", "2"]
    assert "--restore" in inline.harness("forget", store, run).stdout
    take(TEXT, time_unit="ms", **TIME)
    assert times(store) == [0.1, 0.2] and list(harness.load(store).trials["repeat"]) == [1, 1]
    assert [(each["current"], each["forgotten"]) for each in forget(store)] == [
        (0, True),
        (2, False),
    ]
    assert exported(store, everything=True).count(b"\n") == 5


def test_the_same_file_goes_in_again_and_restoring_undoes_forgetting(take, store):
    take(TEXT, **TIME)
    before, (run,) = exported(store), names(store)
    assert forget(store, run)[0]["forgotten"] and times(store) == []
    forget(store, run, "--restore")
    assert exported(store) == before
    forget(store, run)
    assert [take(TEXT, **TIME).added for _ in range(2)] == [2, 0]


def test_other_options_can_take_the_place_of_forgotten_ones(take, store):
    take(TEXT, **TIME)
    forget(store, *names(store))
    assert take(TEXT, metrics=["x"], labels={"revision": "v1"}, **TIME).options == ["revision"]
    first, second = names(store)
    assert "forget the other imports" in forget(store, first, "--restore", expect=2)
    forget(store, second)
    forget(store, first, "--restore")
    assert harness.load(store).trials[["x", "time_s"]].values.tolist() == [["1", 100], ["2", 200]]


def test_a_forgotten_revision_is_not_compared_and_comes_back_to_its_place(take, store):
    for name in "abc":
        take(TEXT, labels={"revision": name}, **TIME)
    a, _, c = names(store)
    forget(store, a, c)
    assert harness.load(store).definition.options["revision"] == ["b"]
    take(TEXT, labels={"revision": "a"}, **TIME)
    forget(store, c, "--restore")
    assert harness.load(store).definition.options["revision"] == ["a", "b", "c"]


def test_one_run_of_an_export_is_forgotten_alone(take, store):
    text = "machine,time_s,trial.run\na,1,first\na,2,second\n"
    take(text)
    forget(store, "first")
    assert times(store) == [2]
    assert (take(text).added, times(store)) == (1, [2, 1])


def test_an_unknown_run_changes_nothing(take, store):
    take(TEXT, **TIME)
    assert "no run 'nope'" in forget(store, *names(store), "nope", expect=2)
    assert times(store) == [100, 200]


def test_a_file_that_was_imported_again_is_not_restored_beside_its_copy(take, store):
    take(TEXT, **TIME)
    forget(store, *names(store))
    take(TEXT + "a,3,300\n", "longer.csv", **TIME)
    first, second = names(store)
    assert f"forget {second} first" in forget(store, first, "--restore", expect=2)
    assert times(store) == [100, 200, 300]
    forget(store, second)
    assert "count twice" in forget(store, first, second, "--restore", expect=2)
    forget(store, first, "--restore")
    assert times(store) == [100, 200]
