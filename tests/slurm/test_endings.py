"""Jobs that wait, are refused, or end early."""

import signal

from tests.support.lab import wait_until


def test_a_cancelled_job_is_resubmitted_and_a_requeued_one_resumes(lab, cluster):
    lab.plan(lab.gated(at="2|4"))
    run = lab.start()
    lab.wait_for_executions(2)
    cluster.call("scancel", *cluster.jobs())
    lab.wait_for_executions(4)
    (second,) = cluster.jobs("--states=RUNNING")
    cluster.call("scontrol", "requeue", second)
    cluster.release(second)
    output = lab.finish(run)
    assert output.count("its job ended early; resubmitting the rest") == 1
    assert max(cluster.jobs("--states=all")) == second
    lab.assert_only_cut_trials_ran_again(2, 4)


def test_pre_empted_jobs_go_on_with_no_controller(lab, cluster):
    # Each job's `init` must start from the same environment.
    work = lab.gated(at="2|4")
    work["command"] += '; [ "$RUNS" = ++ ]'
    lab.plan(work, {"nodelist": "n1", "partition": "cheap"}, init="export RUNS=$RUNS+")
    lab.do("run", "--detach")
    lab.wait_for_executions(2)
    (first,) = cluster.jobs()
    urgent = cluster.occupy("n1", "urgent")
    (successor,) = set(cluster.jobs()) - {urgent}
    assert successor != first

    # In this partition Slurm requeues it, so it needs no successor.
    cluster.call("scontrol", "update", f"job={successor}", "partition=lab")
    cluster.call("scancel", urgent)
    lab.wait_for_executions(4)
    urgent = cluster.occupy("n1", "urgent")
    assert cluster.jobs() == [successor, urgent]
    cluster.call("scancel", urgent)
    cluster.release(successor)
    wait_until(lambda: not cluster.jobs())
    assert lab.json("status")[0]["state"] == "done"
    lab.assert_only_cut_trials_ran_again(2, 4)


def test_a_time_limit_submits_the_rest_with_no_controller(lab, cluster):
    lab.plan(lab.gated(at=2), {"time": "10"})
    lab.do("run", "--detach")
    lab.wait_for_executions(2)
    # Slurm looks for jobs past their limit every 30 s.
    cluster.call("scontrol", "update", f"job={cluster.jobs()[0]}", "EndTime=now+1")
    lab.wait_for_executions(5)
    lab.do()
    lab.assert_only_cut_trials_ran_again(2)


def test_a_trial_that_was_suspended_is_measured_again(lab, cluster):
    lab.plan(lab.gated(at=2))
    run = lab.start()
    lab.wait_for_executions(2)
    (job,) = cluster.jobs()
    cluster.call("scontrol", "suspend", job)
    wait_until(lambda: [runner.status() for runner in lab.runners()] == ["stopped"])
    lab.open_gate()
    cluster.call("scontrol", "resume", job)
    lab.finish(run)
    lab.assert_only_cut_trials_ran_again(2)


def test_no_trial_runs_twice_while_slurms_controller_is_down(lab, cluster):
    lab.plan(lab.gated(at=2))
    lab.do("run", "--detach")
    lab.wait_for_executions(2)
    lab.plan([lab.gated(at=2), {"name": "new", "command": "true"}])
    with cluster.controller_down():
        status, run = lab.start("status"), lab.start()
        assert "its jobs cannot be seen, and may be running" in lab.finish(status)
        wait_until(lambda: "will submit later" in run.output())
        lab.open_gate()
    lab.finish(run)
    lab.assert_only_cut_trials_ran_again()
    assert len(lab.rows("-b", "new")) == 1


def test_the_display_says_why_a_job_waits_and_ctrl_c_cancels_it(lab, cluster):
    other = cluster.occupy("n1")
    lab.plan(lab.logged(), {"constraint": "old"})
    run = lab.start()
    wait_until(lambda: "pending: the nodes are busy (Resources)" in run.output())
    run.send_signal(signal.SIGINT)
    lab.finish(run, expect=130)
    assert cluster.jobs() == [other] and not lab.executions()


def test_stop_cancels_only_the_jobs_of_its_store(lab, cluster):
    stranger = cluster.occupy("n2")
    lab.plan(lab.gated(at=2))
    lab.do("run", "--detach")
    lab.wait_for_executions(2)
    (own,) = set(cluster.jobs()) - {stranger}
    assert f"job {own} on n1" in lab.do("status")
    assert "still measuring" in lab.do("clean", expect=1)

    first, lab.inventory = lab.inventory, lab.folder / "twin.yaml"
    lab.plan(lab.logged(), {"args": ["--hold"]})
    lab.do("run", "--detach")
    others, lab.inventory = set(cluster.jobs()) - {own}, first
    assert lab.json("stop")[0]["state"] == "stopped"
    wait_until(lambda: set(cluster.jobs()) == others)
    assert len(others) == 2 and len(lab.rows()) == 1


def test_a_rejected_job_shows_slurms_reason_and_leaves_nothing(lab, cluster):
    requests = {
        "Invalid partition name": {"partition": "absent"},
        "Invalid feature specification": {"constraint": "absent"},
        "unrecognized option '--absent'": {"args": ["--absent"]},
        "Slurm has no node n3": {"nodelist": "n[1-3]"},
    }
    machines = [
        lab.machine(name, slurm=slurm, workdir=str(lab.workdir("a")))
        for name, slurm in zip("abcd", requests.values(), strict=True)
    ]
    lab.write(lab.logged(), machines)
    for command in ("check", "run"):
        output = lab.do(command, expect=1)
        assert all(reason in output for reason in requests), output
    assert not cluster.jobs() and not list(lab.root("a").glob("stores/*/*/*/plan.json"))


def test_a_job_that_cannot_start_names_the_cause(lab, cluster):
    causes = {
        "the job has no such variable": {"scratch": "$ABSENT/trials"},
        "no such module": {"init": '[ -z "$SLURM_JOB_ID" ] || ! echo no such module'},
    }
    machines = [
        lab.machine(name, slurm={}, **keys)
        for name, keys in zip("ab", causes.values(), strict=True)
    ]
    lab.write(lab.logged(), machines)
    output = lab.do(expect=1)
    assert all(cause in output for cause in causes), output
