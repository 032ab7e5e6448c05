"""Running again measures only what is missing, and only current trials count."""

import signal

import pytest

from tests.support.lab import every_slot


def test_a_new_level_machine_or_repeat_costs_only_its_own_trials(lab):
    lab.write(lab.logged(levels=2), repeats=2)
    lab.do()
    lab.write(lab.logged(levels=3), "ab", repeats=3)
    before = lab.store.read_bytes()
    assert [row["missing"] for row in lab.json("run", "--dry-run")] == [5, 9]
    assert lab.store.read_bytes() == before
    lab.do("run", "--machine", "a")
    assert lab.slots() == every_slot("a")
    lab.do()
    assert lab.slots() == every_slot("ab") and len(lab.executions()) == 18


def test_a_changed_command_retires_trials_and_changing_back_restores_them(lab):
    lab.write(lab.logged("true"), repeats=1)
    lab.do()
    first = lab.rows()
    lab.write(lab.logged("true; true"), repeats=1)
    assert "its command changed, so 3 stored trials are no longer current" in lab.do()
    assert len(lab.rows()) == 3 and len(lab.rows("--all")) == 6
    lab.write(lab.logged("true", timeout=77), repeats=1)
    assert "3 stored trials are current again" in lab.do()
    assert lab.rows() == first and len(lab.executions()) == 6


def test_a_changed_tool_or_environment_retires_that_machines_trials(lab):
    version = lab.folder / "version"
    version.write_text("tool 1\n")
    benchmark = lab.logged(version=f"cat {version}")
    lab.write(benchmark, "ab", repeats=1)
    lab.do()
    lab.write(benchmark, ["a", lab.machine("b", env={"MODE": "x"})], repeats=1)
    assert "b: work: 'env' changed, so 3 stored" in lab.do()
    assert len(lab.executions()) == 9
    version.write_text("tool 2\n")
    assert "the version was 'tool 1' and is 'tool 2'" in lab.do()
    assert {row["spec.version"] for row in lab.rows()} == {"tool 2"}
    assert len(lab.executions()) == 15


def test_a_new_option_and_metric_keep_the_trials_that_are_the_same(lab):
    benchmark = {"name": "say", "options": {"n": [1, 2]}, "command": "echo {n}"}
    lab.write(benchmark, repeats=1)
    lab.do()
    benchmark["options"]["more"] = {"no": [], "yes": ["7"]}
    benchmark.update(command="echo {n} {more}", metrics={"last": {"regex": r"(\d+)$"}})
    lab.write(benchmark, repeats=1)
    assert "added 2 trials" in lab.do()
    values = {(row["n"], row["more"]): row["last"] and float(row["last"]) for row in lab.rows()}
    assert values == {("1", "no"): "", ("2", "no"): "", ("1", "yes"): 7, ("2", "yes"): 7}


def test_an_interrupted_fresh_pass_is_completed_by_a_plain_run(lab):
    gate = lab.folder / "slow"
    lab.write(lab.logged(f"test ! -e {gate} -o {{n}} != 2 || sleep 100"))
    lab.do()
    gate.touch()
    run = lab.start("run", "--fresh")
    lab.wait_for_executions(10)
    run.send_signal(signal.SIGINT)
    lab.finish(run, expect=130)
    assert len(lab.rows()) < 3
    gate.unlink()
    lab.do()
    assert lab.slots() == every_slot() and len(lab.rows("--all")) == 18
    assert {row["trial.pass"] for row in lab.rows()} == {"2"}


def test_failed_trials_stay_until_a_retry_is_asked_for(lab):
    mended = lab.folder / "mended"
    lab.write(lab.logged(f"test {{n}} != 2 -o -e {mended} || {{ echo no luck >&2; exit 4; }}"))
    assert lab.do(expect=1).count("no luck") == 1
    failed = [row for row in lab.rows() if row["status"] == "failed"]
    assert [(row["n"], row["trial.exit_code"]) for row in failed] == [("2", "4")] * 3
    assert "no luck" in lab.do(expect=1) and len(lab.executions()) == 9
    lab.do("run", "--retry-failed", expect=1)
    assert lab.slots() == every_slot() and len(lab.executions()) == 12
    mended.touch()
    lab.do("run", "--retry-failed")
    assert [row["status"] for row in lab.rows()] == ["ok"] * 9
    assert len(lab.rows("--all")) == 15


def test_a_benchmark_that_always_fails_is_given_up_and_the_next_one_runs(lab):
    broken = lab.logged("echo bad luck >&2; false", levels=50, name="broken")
    lab.write([broken, lab.logged()], "ab")
    output = lab.do(expect=1)
    assert output.count("bad luck") == 1 and "given up" in output
    assert len(lab.rows("-b", "broken")) == 16
    assert lab.slots("-b", "work") == every_slot("ab")


def test_a_failing_setup_skips_the_benchmark_with_its_output(lab):
    lab.write(lab.logged(setup="echo no compiler >&2; exit 9"))
    assert "setup exited with status 9: no compiler" in lab.do(expect=1)
    assert not lab.executions()


def test_a_version_that_always_differs_does_not_measure_for_ever(lab):
    lab.write(lab.logged(version="date +%N"), repeats=1)
    lab.do()
    assert len(lab.executions()) == 3


def test_only_unsteady_configurations_are_repeated(lab):
    count = f'$(grep -c " 2$" {lab.log})'
    script = f"if test {{n}} = 2; then sleep 0.$(({count} % 2 * 8)); else sleep 0.3; fi"
    lab.write(lab.logged(script, levels=2), repeats={"min": 2, "max": 4, "spread": "60%"})
    lab.do()
    assert lab.slots() == [("a", 1, 1), ("a", 1, 2), *(("a", 2, repeat) for repeat in (1, 2, 3, 4))]
    assert "added 0 trials" in lab.do()


def test_hidden_factors_are_varied_and_recorded(lab):
    metrics = {"bytes": {"regex": r"size (\d+)"}, "flags": {"regex": r"persona (\d+)"}}
    script = "echo size $(env | wc -c) persona $(cat /proc/self/personality)"
    lab.write(
        lab.logged(script, levels=1, metrics=metrics), repeats=4, vary=["environment_size", "aslr"]
    )
    lab.do()
    rows = lab.rows()
    assert len({row["trial.environment_size"] for row in rows}) > 1
    assert len({float(row["bytes"]) - int(row["trial.environment_size"]) for row in rows}) == 1
    if {row["trial.aslr"] for row in rows} != {"on", "off"}:
        pytest.skip("this system does not let a process choose address randomisation")
    assert all((row["trial.aslr"] == "off") == bool(float(row["flags"])) for row in rows)


def test_each_round_has_its_own_order_which_follows_the_seed(lab):
    def order(seed, store):
        lab.log.write_text("")
        lab.write(lab.logged(levels=8), seed=seed, store=store)
        lab.do()
        levels = [int(line.split()[-1]) for line in lab.executions()]
        return [tuple(levels[start : start + 8]) for start in (0, 8, 16)]

    rounds = order(0, "first.db")
    assert len(set(rounds)) == 3 and all(sorted(each) == list(range(1, 9)) for each in rounds)
    assert order(0, "second.db") == rounds != order(1, "third.db")


def test_secrets_in_env_and_init_reach_the_trial_but_no_file(lab):
    machine = lab.machine("a", env={"TOKEN": "hush-one"}, init="export KEY=hush-two")
    script = 'test "${#TOKEN}${#KEY}${#PIN}" = 8810 && ! grep -rq "hus[h]-" ../../../..'
    lab.write(lab.logged(script, env={"PIN": "hush-three"}), [machine], repeats=1)
    assert "hush-" not in lab.do()
    files = [lab.store, *(path for path in lab.workdir("a").rglob("*") if path.is_file())]
    assert not any(b"hush-" in path.read_bytes() for path in files)


def test_secrets_that_init_or_a_step_prints_are_masked(lab):
    init = "export KEY='hush-one' TOKEN=$(echo hush)-two\necho error $KEY hush-three >&2"
    machine = lab.machine("a", env={"A": "hush-three", "B": "h0sh", "C": "error"}, init=init)
    lab.write(lab.logged("echo error $KEY $TOKEN $B >&2"), [machine], repeats=1)
    said = lab.do()
    assert "error ${KEY} ${A}" in said and "error ${KEY} ${TOKEN} ${B}" in said
    assert b"hush-" not in lab.store.read_bytes()


def test_a_metric_that_is_read_another_way_is_empty_in_old_trials(lab):
    def write(letter, levels):
        metrics = {"v": {"regex": rf"{letter}=(\d+)"}}
        lab.write(lab.logged("echo a=1{n} b=9{n}", levels, metrics=metrics), repeats=1)

    def values(*arguments):
        return {row["n"]: row["v"] for row in lab.rows(*arguments)}

    write("a", 1)
    lab.do()
    write("b", 2)
    assert "metric v changed" in lab.do()
    assert values() == {"1": "", "2": "92"}
    assert values("--all") == {"1": "11", "2": "92"}


def test_a_removed_level_is_marked_and_not_counted_as_coverage(lab):
    lab.write(lab.logged(levels=3), repeats=1)
    lab.do()
    lab.write(lab.logged(levels=2), repeats=1)
    lab.do()
    shown = lab.do("show")
    assert "2/2" in shown and shown.count("no longer in the space") == 1
