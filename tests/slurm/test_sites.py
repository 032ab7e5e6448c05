"""What a site's limits and defaults do to a job. Scripts in front of Slurm play the site."""

import os
import shutil

import pytest

from tests.support.lab import wait_until


@pytest.fixture
def wrap(tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    folder.mkdir()

    def wrap(program, script):
        (folder / program).write_text(f'#!/bin/sh\n{script}\nexec {shutil.which(program)} "$@"\n')
        (folder / program).chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    return wrap


def test_jobs_within_a_submit_limit_do_the_plan_and_are_seen_across_a_federation(
    lab, cluster, wrap
):
    wrap(
        "sbatch",
        '[ -z "$(squeue -h --federation)" ] || { echo AssocMaxSubmitJobLimit >&2; exit 1; }',
    )
    wrap("squeue", 'case "$*" in *--federation*) ;; *) exit 0;; esac')
    lab.plan(lab.gated(at=2), {"nodes": 3})
    lab.do("run", "--detach")
    lab.wait_for_executions(2)
    assert "AssocMaxSubmitJobLimit" in lab.do("status") and len(cluster.jobs("--federation")) == 1
    lab.open_gate()
    lab.do()
    lab.assert_only_cut_trials_ran_again()


def test_personal_defaults_neither_signal_nor_multiply_a_job(lab, monkeypatch):
    monkeypatch.setenv("SBATCH_SIGNAL", "B:TERM@100")
    monkeypatch.setenv("SBATCH_ARRAY_INX", "1-2")
    lab.plan(lab.logged('[ -z "$SBATCH_SIGNAL$SLURM_ARRAY_TASK_ID" ]', levels=4), {"time": "1"})
    lab.do()
    lab.assert_only_cut_trials_ran_again()


def test_an_array_that_the_site_makes_measures_nothing(lab, wrap):
    wrap("sbatch", 'set -- --array=1-2 "$@"')
    lab.plan(lab.logged())
    assert "remove --array" in lab.do(expect=1)
    assert not lab.executions()


def test_a_job_that_is_signalled_early_submits_its_successor(lab, cluster):
    lab.plan(lab.gated(at=2))
    lab.do("run", "--detach")
    lab.wait_for_executions(2)
    cluster.call("scancel", "--batch", "--signal=TERM", *cluster.jobs())
    lab.wait_for_executions(5)
    wait_until(lambda: not cluster.jobs())
    lab.do()
    lab.assert_only_cut_trials_ran_again(2)


def test_a_nodelist_covers_cloud_nodes_that_are_powered_down(lab, cluster):
    lab.plan(lab.logged(), {"partition": "cloud", "nodelist": "n1,c1", "args": "--hold"})
    lab.do("run", "--detach")
    assert "ExcNodeList=c2,n2" in cluster.call("scontrol", "show", "job", *cluster.jobs())
