"""The functions that scripts call."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.config.inventory import read_inventory
from tests.support.lab import every_slot, wait_until

MANUAL = Path(__file__).parents[2] / "docs/python.md"


def script(folder, text):
    (folder / "script.py").write_text(text)
    env = {**os.environ, "MPLBACKEND": "agg"}
    command = [sys.executable, "script.py"]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def test_the_manuals_script_runs_in_silence_and_plots(tmp_path):
    done = script(tmp_path, re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.S)[1])
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert (tmp_path / "naps.png").read_bytes().startswith(b"\x89PNG")


def test_records_are_what_json_prints_and_no_handler_is_installed(lab):
    lab.write(lab.logged())
    handlers = list(map(signal.getsignal, (signal.SIGINT, signal.SIGTERM)))
    threads, events = set(), []

    def on_event(event):
        threads.add(threading.current_thread())
        events.append(event)

    assert harness.run(lab.inventory, on_event=on_event).exit_status == 0
    assert list(map(asdict, harness.status(str(lab.inventory)))) == lab.json("status")
    assert handlers == list(map(signal.getsignal, (signal.SIGINT, signal.SIGTERM)))
    assert threads == {threading.current_thread()}
    assert sorted(each.levels["n"] for each in events if each.kind == "trial") == list("111222333")
    assert [each.text for each in events if each.kind == "state"][-1] == "done"


def test_stop_ends_a_run_in_another_thread(lab):
    lab.write(lab.logged("sleep 60"))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(harness.run, lab.inventory)
        lab.wait_for_executions(1)
        assert harness.stop(lab.inventory)[0].state == "stopped"
        assert running.result()[0].state == "stopped"


def test_two_threads_that_run_one_inventory_measure_each_trial_once(lab):
    lab.write(lab.logged("sleep 0.05"))
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(harness.run, lab.inventory) for _ in range(2)]
    assert sorted(each.result()[0].new for each in runs) == [0, 9]
    assert lab.slots() == every_slot() and len(lab.executions()) == 9


def test_a_callback_that_raises_leaves_no_thread_and_loses_no_trial(lab):
    def on_event(event):
        if event.kind == "trial":
            raise ZeroDivisionError

    lab.write(lab.logged("sleep 0.3"))
    before = set(threading.enumerate())
    with pytest.raises(ZeroDivisionError):
        harness.run(lab.inventory, on_event=on_event)
    wait_until(lambda: set(threading.enumerate()) <= before)
    harness.run(lab.inventory)
    assert lab.slots() == every_slot() and len(lab.executions()) == 9


def test_a_mapping_takes_pythons_own_values_and_starts_at_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = {"a": range(2), "b": (True, 1e-5), "c": np.array([0.5, 2])}
    benchmark = {"name": "p", "options": options, "command": "p {a} {b} {c}"}
    inventory = read_inventory({"store": Path("s.db"), "machines": "h", "benchmarks": [benchmark]})
    levels = {"a": ["0", "1"], "b": ["true", "1e-05"], "c": ["0.5", "2.0"]}
    assert (inventory.store, inventory.benchmarks[0].space.options) == (tmp_path / "s.db", levels)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "<inventory>: store: is missing"),
        ({"store": "s.db", "repeat": 2}, "<inventory>: repeat: unknown key; did you mean"),
        ({"store": object()}, "object is no value"),
    ],
)
def test_mistakes_in_a_mapping(keys, message):
    with pytest.raises(harness.HarnessError, match=message):
        harness.run({"machines": [{"local": True}], "benchmarks": ["xz"], **keys})


@pytest.mark.parametrize(
    ("own", "call", "works"),
    [
        ("models.py", "load('lab.db')", True),
        ("models.py", "load('lab.yaml')", False),
        ("models.py", "run('lab.yaml')", False),
        ("agent.py", "load('lab.db')", False),
    ],
)
def test_a_scripts_own_module_works_or_is_named(lab, own, call, works):
    lab.write(lab.logged(levels=1), repeats=1)
    harness.run(json.loads(lab.inventory.read_text()) | {"store": lab.store})
    (lab.folder / own).touch()
    done = script(lab.folder, f"import harness\nharness.{call}")
    assert (done.returncode == 0) == works, done.stderr
    assert works or f"{lab.folder / own} hides" in done.stderr


def test_an_empty_selection_is_not_taken_for_all(lab):
    lab.write(lab.logged())
    with pytest.raises(harness.HarnessError, match="list of machines is empty"):
        harness.run(lab.inventory, machines=[], fresh=True)


def test_ctrl_c_stops_the_machines_and_then_ends_the_script(lab):
    lab.write(lab.logged("sleep 0.3"), repeats=20)
    start = "import harness, os, signal\nsignal.signal(2, signal.default_int_handler)\nsent = []"
    once = "def on_event(event):\n  if event.kind == 'trial' and not sent:\n"
    once += "    sent.append(1); os.kill(os.getpid(), 2)"
    done = script(lab.folder, f"{start}\n{once}\nharness.run('lab.yaml', on_event=on_event)")
    assert done.returncode == -signal.SIGINT
    assert 0 < len(lab.rows()) < 60 and not lab.runners()
