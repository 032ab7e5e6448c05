"""Unlike trials are never repeats, and neither damage nor a full disk gives a false row."""

import psutil
import pytest

import harness
from tests.support.lab import every_slot, wait_until

NUMBER = {"metrics": {"v": {"regex": r"(\d+)"}}}


def run(lab, **keys):
    """The machine's state, and all that was said."""
    events = []
    (state,) = harness.run(lab.inventory, on_event=events.append, **keys)
    return state, [event.text for event in events if event.kind in ("note", "warning")]


def values(lab):
    return harness.load(lab.inventory).trials["v"].tolist()


def write(lab, **texts):
    for name, text in texts.items():
        path = lab.folder / name.replace("_", "/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def has_ended(path):
    try:
        return psutil.Process(int(path.read_text().split()[0])).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_failed_line_of_init_is_named_and_its_complaint_is_shown_once_and_kept(remote):
    remote.write(remote.logged(), [remote.machine("a", init="K=hush\nfalse $K\ntrue")])
    state, _ = run(remote)
    assert state.state == "failed" and "line 2 failed with status 1" in state.detail
    assert "hush" not in state.detail
    init = "set -ux; K=hush\n[ -e none ] && false\necho odd >&2"
    remote.write(remote.logged(), [remote.machine("a", init=init)])
    _, said = run(remote)
    assert sum("odd" in text for text in said) == 1
    assert set(harness.load(remote.inventory).trials["trial.warning"]) == {
        "init: exited with status 0, but said: odd"
    }


def test_an_exported_function_reaches_the_trial(lab, monkeypatch):
    monkeypatch.setenv("BASH_FUNC_loader%%", "() { echo 7;\n}")
    lab.write({"name": "w", "command": ["bash", "-c", "loader"], **NUMBER}, repeats=1)
    run(lab)
    assert values(lab) == [7]


def test_no_step_leaves_a_process_for_good(lab):
    def daemon(name):
        script = f"setsid sh -c 'echo $$ >> {lab.folder}/{name}; exec sleep 99' >/dev/null 2>&1 &"
        return f"{script} until [ -s {lab.folder}/{name} ]; do sleep 0.01; done"

    steps = {name: daemon(name) for name in ("version", "setup", "build", "prepare", "check")}
    benchmark = lab.logged(f"kill -0 $(cat {lab.folder}/init)", levels=1, **steps)
    lab.write(benchmark, [lab.machine("a", init=daemon("init"))], repeats=1)
    assert run(lab)[0].ok == 1
    wait_until(lambda: all(has_ended(lab.folder / name) for name in [*steps, "init"]), 20)


def test_a_changed_input_is_restored_and_a_changed_file_is_named(lab):
    write(lab, data="1")
    lab.write(lab.logged("cat data; echo 2 >> data", levels=1, files=["data"], **NUMBER))
    run(lab)
    assert values(lab) == [1, 1, 1]
    write(lab, data="5")
    assert any("its files changed (data)" in text for text in run(lab)[1])


def test_what_trials_leave_outlives_neither_their_input_nor_their_benchmark(lab):
    write(lab, a_x="1", b_x="2")
    keys = {"inputs": {"a": "a", "b": "b"}, "prepare": "[ -e made ] || cp input/x made", **NUMBER}
    lab.write(lab.logged("cat made", levels=1, **keys), repeats=2)
    run(lab)
    assert sorted(values(lab)) == [1, 1, 2, 2]
    lab.write(lab.logged("ls input | wc -l; touch input/$$", levels=1, **keys), repeats=2)
    run(lab)
    assert values(lab) == [1] * 4
    for number in 3, 4:
        prepare = f"[ -e made ] || echo {number} > made"
        lab.write(lab.logged("cat made", levels=1, prepare=prepare, **NUMBER), repeats=1)
        run(lab)
        assert values(lab) == [number]


def test_moving_a_file_within_a_folder_is_another_workload_and_moving_it_back_is_not(lab):
    write(lab, data_use_a="1\n", data_skip_b="2\n")
    lab.write(lab.logged("cat data/use/* | wc -l", levels=1, files=["data"], **NUMBER), repeats=1)
    places = [lab.folder / "data/skip/b", lab.folder / "data/use/b"]
    for new, expected in (1, [1]), (1, [2]), (0, [1]):
        assert (run(lab)[0].new, values(lab)) == (new, expected)
        places[0].rename(places[1])
        places.reverse()


def test_a_folder_is_sent_without_what_harness_wrote_into_it(lab):
    write(lab, data="1")
    lab.write({"name": "w", "files": ["."], "command": "true"}, repeats=1)
    assert run(lab)[0].new == 1
    write(lab, **{"report.html": '<meta name="generator" content="harness 1">'})
    write(lab, **{"old.csv": "machine,export.options\n"})
    (lab.folder / "copy.db").write_bytes(lab.store.read_bytes())
    assert run(lab)[0].new == 0


def test_trials_of_a_tool_that_changed_under_them_are_measured_again(lab):
    tool = lab.folder / "tool"
    write(lab, tool="1")
    lab.write(lab.logged(f"cat {tool}; echo 2 > {tool}", levels=1, version=f"cat {tool}", **NUMBER))
    run(lab)
    assert values(lab) == [2, 2, 2]


@pytest.mark.parametrize("version", ["./prog", "./prog 2>&1 | head -1"])
def test_two_versions_of_what_setup_fetches_are_never_both_current(lab, version):
    benchmark = {"name": "w", "version": version, "command": "./prog", **NUMBER}
    benchmark["setup"] = f"install {lab.folder}/upstream prog"
    for number in 1, 2:
        write(lab, upstream=f"#!/bin/sh\necho {number}\n")
        lab.write(
            benchmark, [lab.machine("a", scratch=str(lab.folder / f"s{number}"))], repeats=number
        )
        run(lab)
        assert values(lab) == [number] * number


def test_a_disk_benchmarks_trials_in_memory_are_not_repeats_of_those_on_disk(lab, mounting):
    scratch = lab.folder / "scratch"
    for repeats, prefix in (1, mounting(scratch, "size=4m")), (2, ()):
        machine = lab.machine("a", scratch=str(scratch))
        lab.write(lab.logged(levels=1, disk=True), [machine], repeats=repeats)
        lab.finish(lab.start(prefix=prefix))
    filesystems = harness.load(lab.inventory).trials["spec.filesystem"].tolist()
    assert len(filesystems) == 2 and len(set(filesystems)) == 1


@pytest.mark.parametrize(
    ("script", "options"),
    [
        ("seq 1000000 2>&-; true", "size=2m"),
        ("cat /dev/zero >f 2>&-; sleep 0.05; rm f; exit 1", "size=8m"),
        ("mkdir d; for i in $(seq 300); do touch d/$i 2>&-; done; true", "size=8m,nr_inodes=200"),
    ],
)
def test_a_full_disk_is_never_a_trial(lab, mounting, script, options):
    lab.write(lab.logged(script, levels=1, **NUMBER), repeats=1)
    output = lab.finish(lab.start(prefix=mounting(lab.workdir("a"), options)), expect=3)
    assert "No space left" in output and harness.load(lab.inventory).trials.empty


def test_a_damaged_journal_line_or_cached_input_costs_only_a_repeat(lab):
    write(lab, data="1")
    lab.write(lab.logged("cat data; rm data", files=["data"], **NUMBER))
    run(lab, detach=True)
    wait_until(lambda: len(lab.executions()) == 9 and not lab.runners())
    (journal,) = lab.journals("a")
    start, _, end = journal.read_text().rpartition('"v":1')
    journal.write_text(f'{start}"v":9{end}')
    next(lab.root("a").glob("cache/*")).write_text("8")
    assert any("journal is damaged" in text for text in run(lab)[1])
    assert lab.slots() == every_slot() and values(lab) == [1] * 9


@pytest.mark.parametrize("harm", ["damaged", "removed"])
def test_stop_needs_no_store(lab, harm):
    lab.write(lab.logged("sleep 99"))
    run(lab, detach=True)
    lab.wait_for_executions(1)
    lab.store.unlink() if harm == "removed" else lab.store.write_bytes(b"x" * 4096)
    assert "nothing runs on a" in lab.do("stop", expect=3 if harm == "damaged" else 0)
    wait_until(lambda: not lab.processes(), 10)
