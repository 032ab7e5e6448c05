import json

import pandas as pd

from harness.config.inventory import read_inventory
from tests.support.inline import harness
from tests.support.planted import LEVELS, lab, thinned
from tests.support.stores import make_store


def inventory(folder, options, design="full"):
    command = " ".join(f"{{{name}}}" for name in options)
    (folder / "toy.yaml").write_text(
        f"name: toy\ncommand: echo {command}\noptions: {json.dumps(options)}\n"
    )
    (folder / "lab.yaml").write_text(
        f"machines: [{{name: new, local: true}}]\n"
        f"benchmarks: [{{use: ./toy.yaml, design: {design}}}]\n"
    )
    return folder / "lab.yaml"


def picks(data, *arguments):
    return json.loads(harness("suggest", data, "--target", "new", "--json", *arguments).stdout)


def test_an_inventory_that_never_ran_gets_the_list_that_it_names(tmp_path):
    levels = ["=1+1", "-9", "", "010", 'a,"b', "'=x"]
    path = inventory(tmp_path, {"a": levels}, "{list: picks.csv}")
    harness("suggest", path, "--target", "new", "-o", tmp_path / "picks.csv")
    lines = (tmp_path / "picks.csv").read_text().splitlines()
    assert lines[0] == "a" and {"'=1+1", "-9"} < set(lines)
    listed = read_inventory(path).benchmarks[0].configurations
    assert sorted(listed) == sorted((level,) for level in levels)
    assert not (tmp_path / "lab.db").exists()


def test_a_new_machine_gets_different_configurations(tmp_path):
    store = make_store(tmp_path / "s.db", "toy", thinned(lab(), old=27, new=0), space=LEVELS)
    done = harness("suggest", store, "--target", "new", "-n", 7)
    header, *rows = done.stdout.splitlines()
    assert header.split() == list(LEVELS) and len(set(rows)) == len(rows) == 7
    assert "taken as a new machine" in done.stderr


def test_neither_measured_nor_failed_configurations_come_again(tmp_path):
    table = thinned(lab(), new=46).assign(status="ok")
    table.loc[table.index[-3:], "status"] = "failed"
    store = make_store(tmp_path / "s.db", "toy", table)
    found = pd.DataFrame(picks(store))
    assert len(found) == 2 and found.merge(table.query("machine == 'new'")).empty


def test_levels_are_those_that_the_inventory_has_now(tmp_path):
    make_store(tmp_path / "lab.db", "toy", lab())
    path = inventory(tmp_path, {**LEVELS, "size": ["8", "16"], "mode": ["a"]})
    assert [(row["size"], row["mode"]) for row in picks(path)] == [("16", "a")] * 4


def test_a_full_machine_has_nothing_left(tmp_path):
    store = make_store(tmp_path / "s.db", "toy", lab())
    done = harness("suggest", store, "--target", "new")
    assert done.stdout == "" and "no configuration is left to measure on new" in done.stderr
