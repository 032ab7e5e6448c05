"""Files with their own commits and dates, several at once."""

import json

import pytest

from harness import load
from harness.errors import InputError
from tests.importing.test_sources import exported
from tests.importing.test_tools import sweep
from tests.support import inline


def night(commit, day, times=(1.5, 2.5), cpu="A", committed=None, hour=2, dirty=False):
    return json.dumps(
        {
            "machine_info": {"node": "ci", "cpu": {"brand_raw": cpu}},
            "commit_info": {
                "id": commit,
                "time": committed and f"2025-01-{committed:02}T00:00:00+01:00",
                "dirty": dirty,
            },
            "datetime": f"2026-01-{day:02}T{hour:02}:00:00+00:00",
            "benchmarks": [{"fullname": "t.py::t", "stats": {"mean": 2, "data": times}}],
        }
    )


def revisions(store):
    return load(store).definition.options["revision"]


def import_all(tmp_path, store, *texts, expect=0):
    files = [tmp_path / f"{n}.json" for n in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text)
    return inline.harness("import", *files, "--store", store, "-b", "zip", "--json", expect=expect)


def test_each_file_is_a_run_with_its_commit_its_date_and_its_specs(tmp_path, store):
    texts = night("c", 3, cpu="B"), night("a", 1), night("b", 2), night("a", 1), night("b", 4)
    (outcome,) = json.loads(import_all(tmp_path, store, *texts).stdout)
    assert (outcome["added"], outcome["already_stored"]) == (8, 2)
    assert "may be the machine's" in outcome["warnings"][0]
    runs = load(store).trials.drop_duplicates("trial.run")
    assert runs[["revision", "trial.commit", "cpu_model"]].sum(axis=1).tolist() == [
        *("ccB", "aaA", "bbA", "bbA")
    ]
    assert runs["started_at"].iloc[0] == "2026-01-03T02:00:00.000000Z"
    assert (revisions(store), load(store).conditions) == (["a", "b", "c"], ["name", "revision"])


def test_one_bad_file_keeps_all_out_and_is_named(tmp_path, take, store):
    take(night("a", 1))
    refusal = import_all(tmp_path, store, night("b", 2), night("b", 2, [7], cpu="B"), expect=2)
    assert "1.json" in refusal.stderr and "cpu_model B" in refusal.stderr
    assert revisions(store) == ["a"]


def test_the_date_of_a_commit_outranks_that_of_its_measurement(take, store):
    for commit, day, committed in ("b", 1, 20), ("c", 2, 21), ("a", 3, 10):
        take(night(commit, day, committed=committed))
    assert revisions(store) == ["a", "b", "c"]


def test_uncommitted_changes_are_another_revision(take, store):
    take(night("a", 1))
    assert "uncommitted" in take(night("a", 2, dirty=True)).warnings[0]
    assert revisions(store) == ["a", "a-dirty"]


def test_named_revisions_of_one_job_keep_their_order_and_an_older_one_moves(take, store):
    take(night("a", 5, hour=3), labels={"revision": "old"})
    take(night("b", 5, hour=2), labels={"revision": "new"})
    assert "comes before old" in take(night("c", 1), labels={"revision": "first"}).warnings[0]
    assert revisions(store) == ["first", "old", "new"]
    assert list(load(store).trials["trial.commit"].unique()) == ["a", "b", "c"]


def test_a_gate_does_not_pass_a_commit_that_others_of_its_name_dilute(take, store):
    def add(commit, name, hour, time):
        times = [time + hour / 1e4 + n / 1e3 for n in range(5)]
        take(night(commit, 1, times, hour=hour), labels={"revision": name})

    for hour, (commit, name) in enumerate([("a", "main"), ("b", "main"), ("c", "pr"), ("c", "pr")]):
        add(commit, name, hour, 1)
    inline.harness("compare", store, "--fail-if-worse", expect=0)
    add("d", "pr", 5, 1.1)
    assert "2 commits" in inline.harness("compare", store, "--fail-if-worse", expect=5).stdout


@pytest.mark.parametrize("header", ["revision,started_at", "Revision,date", "commit,timestamp"])
def test_a_tables_revisions_are_conditions_in_the_order_of_their_dates(take, store, header):
    take(f"{header},time_s\nv3,2026-03-01,1\nv1,1767225600,2\nv2,2026/02/01 10:00,3\n", machine="m")
    assert (revisions(store), load(store).conditions) == (["v1", "v2", "v3"], ["revision"])


@pytest.mark.parametrize("name", ["started_at", "date"])
def test_unclear_dates_of_revisions_are_refused(take, name):
    with pytest.raises(InputError, match=r"line 2: .*'01/02/2026' is unclear"):
        take(f"revision,{name},time_s\nb,01/02/2026,1\na,02/01/2026,2\n", machine="m")


def test_ticks_of_a_clock_that_recur_are_new_trials(take):
    for later in (9.309999313700246e-07, 9.809999710341799e-07):
        assert take(f"machine,time_s\na,9.209999234371935e-07\na,{later}\n").added == 2


def test_a_file_that_was_stored_without_its_date_is_known(take):
    document = json.loads(night("unversioned", 1))
    take(json.dumps(document | {"datetime": None}))
    assert take(json.dumps(document)).added == 0


@pytest.mark.parametrize("levels", [("1", "12"), ("12", "1"), ("1", "2")])
def test_a_command_has_one_name_whatever_levels_a_file_has(read, levels):
    for machine, own in zip("ab", levels, strict=True):
        rows, _ = read(sweep("count 1 {n}", "fill {n}", levels=own), "command", machine=machine)
    assert {name for (name,) in rows} == {"count 1 {n}", "fill {n}"}


@pytest.mark.parametrize(("cpu", "ratio", "status"), [("A", 1, 0), ("B", 1, 5), ("B", 2, 5)])
def test_a_gate_cannot_tell_across_a_change_of_hardware(take, store, cpu, ratio, status):
    take(night("a", 1, [1.01, 1.02, 1.03]))
    take(night("b", 2, [ratio * each for each in (1.01, 1.02, 1.03)], cpu=cpu))
    inline.harness("compare", store, "--fail-if-worse", expect=status)


def test_a_suite_without_revisions_gains_them_from_a_file_with_a_commit(take, store):
    take(night("unversioned", 1))
    assert "revision is empty" in take(night("a", 2)).warnings[0]
    assert revisions(store) == ["", "a"]
    with pytest.raises(InputError, match="--set revision=LEVEL"):
        take(night("unversioned", 3))


def test_an_export_keeps_the_order_and_the_dates_of_its_revisions(take, store, tmp_path):
    take(night("a", 3, committed=1))
    take(night("c", 2, committed=3))
    take(night("d", 4, hour=9), labels={"revision": "base"})
    take(night("e", 4, hour=8), labels={"revision": "new"})
    take(exported(store), into=(copy := tmp_path / "copy.db"))
    take(night("b", 1, committed=2), into=copy)
    assert revisions(copy) == ["a", "b", "c", "base", "new"]


def test_an_export_of_a_long_history_grows_in_step_with_it(take, store, tmp_path):
    rows = [f"{n:040x},{1_700_000_000 - n},1\n" for n in range(200)]
    take("revision,date,time_s\n" + "".join(rows), machine="m")
    text = exported(store)
    take(text, into=(copy := tmp_path / "copy.db"))
    assert len(text) < 200 * 1000 and revisions(copy) == [row[:40] for row in reversed(rows)]
