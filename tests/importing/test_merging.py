"""Imports into a store that already holds trials."""

import pytest

import harness
from harness.analysis.results import benchmark_names
from harness.errors import InputError

INVENTORY = """
machines: [{name: here, local: true}]
benchmarks: [./zip.yaml]
"""


def csv(*times):
    return "machine,level,time_s\n" + "".join(f"a,1,{time}\n" for time in times)


def test_a_longer_file_adds_only_its_new_rows_and_numbers_them_on(take, store):
    take(csv(1.5, 1.5))
    outcome = take(csv(1.5, 1.6, 1.5, 1.5))
    assert (outcome.added, outcome.already_stored) == (2, 2)
    assert list(harness.load(store).trials["repeat"]) == [1, 2, 3, 4]


def test_coarse_times_that_match_another_day_by_chance_are_kept(take):
    take(csv(1.1, 1.2, 1.3))
    outcome = take(csv(1.2, 1.4, 1.5))
    assert outcome.added == 3
    assert "1 of the added rows" in outcome.warnings[0]
    assert take(csv(1.2, 1.4, 1.5)).added == take(csv(1.1, 1.2, 1.3)).added == 0
    assert take(csv(1.2, 1.4, 1.5, 1.6)).added == 1


def test_precise_times_never_match_by_chance(take):
    take(csv(1.1234567, 1.2234567))
    assert take(csv(1.2234567, 1.3234567, 1.4234567)).added == 2


def test_columns_in_another_order_and_letter_case_join_the_benchmark(take, store):
    take("machine,x,y,size,time_s\na,1,2,10,1\n", metrics=["size"])
    take("Y,X,SIZE,machine,time_s\n4,3,20,b,2\n", metrics=["SIZE"])
    trials = harness.load(store).trials
    assert trials[["x", "y", "size"]].values.tolist() == [["1", "2", 10], ["3", "4", 20]]


def test_other_options_are_refused(take):
    take(csv(1))
    with pytest.raises(InputError, match="lacks level and the file also has mode"):
        take("machine,mode,time_s\na,1,2\n")


def test_another_workload_is_refused(take):
    header = "machine,level,time_s,trial.workload\n"
    take(header + "a,1,1,w1\n")
    assert take(header + "b,1,2,w1\n").added == 1
    with pytest.raises(InputError, match=r"level=1.*another workload"):
        take(header + "c,1,3,w2\n")
    assert "same workload" in take(header + "c,2,3,w3\n").warnings[0]


def test_a_namesake_with_other_hardware_needs_another_name(take, store):
    header = "machine,time_s,arch,ram_bytes\n"
    take(header + "a,1,x86_64,8000000000\n")
    take(header + "a,2,x86_64,8000004096\n")
    with pytest.raises(InputError, match=r"arch aarch64, but x86_64.*--rename a="):
        take(header + "a,3,aarch64,\n")
    take(header + "a,3,aarch64,\n", renames={"a": "pi"})
    assert list(harness.load(store).machines["arch"].items()) == [
        ("a", "x86_64"),
        ("pi", "aarch64"),
    ]


def test_a_refused_benchmark_takes_the_others_of_its_file_with_it(take, store):
    take(csv(1))
    with pytest.raises(InputError, match="lacks level"):
        take("benchmark,machine,time_s\nfirst,a,1\nzip,a,1\n", benchmark=None)
    assert benchmark_names(store) == ["zip"]


def test_b_picks_one_of_several_benchmarks(take, store):
    text = "benchmark,machine,time_s\none,a,1\ntwo,a,2\n"
    with pytest.raises(InputError, match="holds one, two"):
        take(text)
    take(text, benchmark="two")
    assert list(harness.load(store).trials["time_s"]) == [2]


def test_an_inventory_gives_the_store_the_space_and_the_workload(take, tmp_path):
    inventory = tmp_path / "lab.yaml"
    inventory.write_text(INVENTORY)
    (tmp_path / "zip.yaml").write_text("name: zip\noptions: {level: [1, 2]}\ncommand: echo {level}")
    take(csv(1), into=inventory, benchmark=None)
    results = harness.load(inventory)
    assert (len(results.trials), results.space_size) == (1, 2)
    assert "outside" in take("machine,level,time_s\na,7,1\n", into=inventory).warnings[0]
    with pytest.raises(InputError, match="another workload"):
        take("machine,level,time_s,trial.workload\nb,2,1,w\n", into=inventory)
