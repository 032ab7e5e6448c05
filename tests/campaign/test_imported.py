"""An imported trial is current until `--fresh`, or until the work changes after its import."""

import pytest

import harness
from harness.config.inventory import read_inventory
from harness.store.database import Store
from harness.store.view import View
from tests.support import inline

WORK = {"name": "work", "options": {"n": [1, 2]}, "command": "echo {n}"}


def take_in(lab, store, rows="a,1,5\na,2,6", columns="n"):
    (lab.folder / "t.csv").write_text(f"machine,{columns},time_s\n{rows}\n")
    inline.harness("import", lab.folder / "t.csv", "--store", store, "-b", "work")


def run(lab, fresh=False, **keys):
    """How many trials it took, and the imported times that are current then."""
    lab.write(WORK | keys, repeats=1)
    (state,) = harness.run(lab.inventory, fresh=fresh)
    trials = harness.load(lab.inventory).trials
    return state.new, sorted(trials[trials["trial.pass"] == 0]["time_s"])


@pytest.mark.parametrize("store", ["lab.db", "lab.yaml"])
def test_they_outlast_new_levels_but_not_a_new_command(lab, store):
    lab.write(WORK)
    take_in(lab, lab.folder / store)
    assert run(lab) == (0, [5, 6])
    assert run(lab, options={"n": [2, 3]}) == (1, [5, 6])
    assert run(lab, command="echo other {n}") == (2, [])
    take_in(lab, lab.folder / store, "a,1,7")
    assert run(lab, command="echo other {n}") == (0, [7])
    assert run(lab) == (0, [5, 6])


def test_fresh_supersedes_them_on_its_machines_and_a_later_import_counts(lab):
    take_in(lab, lab.store, "a,1,5\na,2,6\nelsewhere,1,9")
    assert run(lab, fresh=True) == (2, [9])
    take_in(lab, lab.store, "a,1,7\na,3,8")
    assert run(lab, options={"n": [1, 2, 3]}) == (0, [7, 8, 9])
    assert harness.load(lab.store).trials.query("time_s == 7")["repeat"].tolist() == [1]
    assert run(lab, fresh=True) == (2, [9])


def test_a_release_stored_no_pass_for_an_import_so_the_order_of_trials_tells(lab):
    take_in(lab, lab.store)
    run(lab, fresh=True)
    take_in(lab, lab.store, "a,1,7")
    with Store(lab.store) as store:
        store.query("UPDATE contexts SET pass = 0 WHERE fingerprint = ''")
        store.query(
            "UPDATE configurations SET fingerprint = '', levels = levels || ' ' "
            "WHERE fingerprint GLOB 'assumed/*'"
        )
    assert run(lab) == (0, [7])
    assert run(lab, command="echo other {n}") == (2, [])


def test_an_import_is_of_the_inventory_as_it_is_then(lab):
    lab.write(WORK)
    take_in(lab, lab.inventory)
    lab.write(WORK | {"command": "echo other {n}"})
    take_in(lab, lab.inventory, "a,1,7")
    assert run(lab, command="echo other {n}") == (1, [7])


def test_they_wait_for_the_first_inventory_with_their_options(lab):
    take_in(lab, lab.store)
    assert run(lab, options={"m": [1]}, command="echo {m}") == (1, [])
    assert run(lab, command="echo other {n}") == (0, [5, 6])


def test_new_words_or_a_new_input_end_only_the_trials_of_that_level(lab):
    for name in "xy":
        (lab.folder / name).write_text(name)
    keys = {"inputs": {"x": "x", "y": "y"}, "command": "echo {n} {input}"}
    take_in(lab, lab.store, "a,1,x,5\na,2,x,6\na,1,y,7\na,2,y,8", "n,input")
    assert run(lab, **keys) == (0, [5, 6, 7, 8])
    keys["options"] = {"n": {"1": "1", "2": "two"}}
    assert run(lab, **keys) == (2, [5, 7])
    (lab.folder / "y").write_text("other")
    assert run(lab, **keys) == (2, [5])


def test_a_view_under_an_edited_inventory_leaves_them_out_before_any_run(lab):
    take_in(lab, lab.store)
    run(lab)
    counts = []
    for keys in ({"options": {"n": [1, 2, 3]}}, {"command": "echo other {n}"}):
        lab.write(WORK | keys)
        (benchmark,) = read_inventory(lab.inventory).benchmarks
        with Store(lab.store) as store:
            view = View(store, benchmark.definition, workload=benchmark.workload)
            counts.append(len(view.current_ids()))
    assert counts == [2, 0]


def test_a_superseded_file_goes_in_again(lab):
    take_in(lab, lab.store)
    assert run(lab, fresh=True) == (2, [])
    take_in(lab, lab.store)
    assert run(lab) == (0, [5, 6])


def test_a_forgotten_run_is_measured_again(lab):
    run(lab)
    inline.harness("forget", lab.inventory, *harness.load(lab.store).trials["trial.run"].unique())
    assert harness.load(lab.store).trials.empty
    assert run(lab) == (2, [])
    assert len(harness.load(lab.store).trials) == 2
