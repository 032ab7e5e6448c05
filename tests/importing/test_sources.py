"""The product's exports, hyperfine's JSON and the transfer paper's files."""

import io
import json
import subprocess

import pandas as pd
import pytest

from harness import load
from harness.analysis.export import open_export
from harness.errors import InputError
from harness.formats.export import FORMATS
from tests.support import programs
from tests.support.inline import harness
from tests.support.stores import make_store

LEVELS = ["=1+1", "-9", "", " x ", "'q", "'=1", 'a,"b";\nc', "010", "1,5", "é", "@x", "#1"]


def exported(path, kind="csv", everything=False):
    with open_export(path, None, everything) as export:
        export.write(kind, file := io.BytesIO())
    return file.getvalue()


@pytest.fixture
def lab(tmp_path):
    path = tmp_path / "first.db"
    frame = pd.DataFrame({"machine": "=pi", "Status": LEVELS, "time_s": 0.1 + 0.2, "size": 5})
    make_store(path, "zip", frame.assign(cpus=4, cpu_mhz=1500.5, arch="arm"), metrics=["size"])
    for machine in "aba":
        failures = {
            "machine": machine,
            "status": ["ok", "failed", "timeout"],
            "time_s": [1e-7, None, 60],
            "trial.error": [None, "-bash: no\r\nsuch file", None],
            "trial.disturbance": ["load", "", None],
        }
        make_store(path, "plain", pd.DataFrame(failures))
    return path


@pytest.mark.parametrize("kind", list(FORMATS))
def test_an_export_comes_back_unchanged_and_only_once(take, store, lab, kind):
    text, name = exported(lab, kind), f"export.{kind}"
    take(text, name, benchmark=None)
    assert exported(store, "jsonl") == exported(lab, "jsonl")
    for path in (store, lab):
        take(text, name, into=path, benchmark=None)
        assert exported(path, kind) == text


def test_superseded_rows_stay_superseded_and_dropped_options_stay_dropped(take, store, tmp_path):
    take(
        "machine,level,old,time_s,trial.workload,trial.current\n"
        "a,1,x,9,w0,False\na,1,,8,w1,False\na,1,,1,w1,True\n"
    )
    copy = tmp_path / "copy.db"
    assert take(exported(store, everything=True), into=copy).not_current == 2
    assert exported(copy, everything=True) == exported(store, everything=True)
    assert (load(copy).options, list(load(copy).trials["time_s"])) == (["level"], [1])


def test_a_measured_trial_is_known_after_a_spreadsheet_rounded_its_time(take):
    text = "machine,time_s,started_at,trial.workload\na,{},2026-01-02T03:04:05Z,w\n"
    take(text.format(0.123456789012))
    assert take(text.format(0.123457)).added == 0


@pytest.mark.parametrize("kind", ["json", "jsonl", "parquet"])
def test_an_export_that_was_cut_short_is_refused(take, store, lab, kind):
    with pytest.raises(InputError, match=r"cut short|not a whole"):
        take(exported(lab, kind)[:-3], f"export.{kind}", benchmark=None)
    assert not store.exists()


def test_json_is_read_across_chunks(take):
    records = [{"machine": "a", "x": "y" * 1000, "time_s": n + 1} for n in range(2500)]
    assert take(json.dumps(records, indent=1), "rows.json").added == 2500


def test_hyperfine_parameters_become_options_and_exit_codes_a_status(tmp_path, store):
    programs.require("hyperfine")
    file = tmp_path / "runs.json"
    command = ["hyperfine", "-Ni", "-r2", "-L", "n", "1,2", "--export-json", file]
    subprocess.run([*command, "test {n} = 1", "true {n}"], check=True, capture_output=True)
    arguments = "import", file, "--store", store, "-b", "test"
    assert "--machine" in harness(*arguments, expect=2).stderr
    assert json.loads(harness(*arguments, "--machine=a", "--json").stdout)[0]["added"] == 8
    trials = load(store).trials
    assert set(trials["command"]) == {"test {n} = 1", "true {n}"}
    failed = trials[trials["status"] == "failed"][["command", "n", "trial.exit_code"]]
    assert failed.values.tolist() == [["test {n} = 1", "2", 1]] * 2
    results = json.loads(file.read_text())["results"]
    assert list(trials["time_s"]) == [time for result in results for time in result["times"]]


@pytest.mark.parametrize(("name", "size"), [("xz", 154), ("x264", 165), ("sqlite", 32)])
def test_the_papers_means_go_in_as_they_are(take, store, data_dir, name, size):
    folder = data_dir / "icpe2017"
    take((folder / "tidy" / f"{name}.csv").read_bytes(), benchmark="tidy")
    columns = {"machine": "worker_id", "time_s": "PERF"}
    take((folder / "means" / f"{name}.csv").read_bytes(), benchmark="means", columns=columns)
    tidy, means = load(store, "tidy"), load(store, "means")
    assert tidy.space_size == means.space_size == size
    assert tidy.table["time_s"].sum() == pytest.approx(means.table["time_s"].sum())


def test_the_papers_raw_trials_go_in_with_their_hardware(store, data_dir):
    harness(
        *("import", data_dir / "icpe2017/raw/sqlite.csv", "--store", store, "-b", "sqlite"),
        *("--machine-column", "worker_id", "--time-column", "time"),
        *("--options", "-bail,-stats,journal_mode,mmap_size,page_size,synchronous"),
        *("--column", "arch=hw_cpu_arch,ram_kib=hw_ram_sz", "--column", "cpus=hw_num_cpus"),
    )
    results = load(store)
    assert (len(results.trials), results.space_size) == (1600, 64)
    specs = results.machines.loc["90", ["arch", "cpus", "ram_bytes"]]
    assert list(specs) == ["i686", 2, 1000544 * 1024]
