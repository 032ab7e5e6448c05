"""The decisions about Slurm that need no cluster."""

import pytest

from agent.records import PlanStatus, QueuedJob, decode
from harness.config.inventory import read_inventory
from harness.config.schema import SlurmKeys
from harness.config.starter import inventory_text, slurm_entries
from harness.errors import InputError
from harness.remote.slurm import Slurm, describe_jobs, node_types

LISTING = """\
a1|debug|up|64|257000|epyc,ib|(null)
a1|cpu*|up|64|257000|epyc,ib|(null)
a2|cpu*|up|64|257020|ib,epyc|(null)
fat|cpu*|up|64|1031000|epyc,ib|(null)
g1|gpu|up|16|64000|(null)|gpu:a100:4
retired|old|inact|8|16000|xeon|(null)"""


def test_each_type_of_node_gets_an_entry_that_allows_no_other(tmp_path):
    path = tmp_path / "inventory.yaml"
    path.write_text(inventory_text(slurm_entries(None, node_types(LISTING), set())))
    machines = read_inventory(path, with_benchmarks=False).machines
    assert {
        m.name: (m.scheduler.partition, m.scheduler.constraint, m.scheduler.args) for m in machines
    } == {
        "epyc-ib": ("cpu", "epyc&ib", ["--exclude=fat"]),
        "epyc-ib-2": ("cpu", "epyc&ib", ["--exclude=a1,a2"]),
        "gpu": ("gpu", None, []),
    }


@pytest.mark.parametrize("own", ["--exclude=", "--exclude ", "--exclud=", "-x ", "-x", "-xn5 -Hx"])
def test_leaving_a_node_out_keeps_the_users_own_exclusions(own):
    assert Slurm(args=SlurmKeys(args=own + "n[1-2]").args).request({"n7"})["excluded"] == [
        "n[1-2]",
        "n7",
    ]


@pytest.mark.parametrize(
    "word",
    [
        *("--array=1-3", "-Mother", "--clusters=x", "--wait", "-N2", "-w"),
        *("--arr=1-2", "-Ha1-2", "-vW", "--wr=true", "--test", "--nodef=list", "--vers"),
        *("--signal=B:TERM@100", "--sig=TERM", "--export-f=env", "other.sh", "--"),
    ],
)
def test_arguments_that_change_what_a_job_is_are_refused(word, tmp_path):
    path = tmp_path / "inventory.yaml"
    path.write_text(f"machines: [{{local: true, slurm: {{args: [{word}]}}}}]\nbenchmarks: [xz]")
    with pytest.raises(InputError, match=word):
        read_inventory(path)


@pytest.mark.parametrize("args", ["--hold : -c2", "--exclusive script", "-c 2 3", "-k script"])
def test_a_word_that_sbatch_would_take_for_a_script_or_a_second_job_is_refused(args):
    with pytest.raises(ValueError, match="as an option"):
        SlurmKeys(args=args)


@pytest.mark.parametrize(
    "args",
    ["--time 5 --wait-all-nodes=1", "-Aaware -J array", "--export=ALL --nice -c 2", "--site-own x"],
)
def test_arguments_that_only_resemble_those_are_kept(args):
    assert SlurmKeys(args=args).args == args.split()


@pytest.mark.parametrize(
    ("said", "passes"),
    [
        ("Zero Bytes were transmitted or received", True),
        ("Slurm backup controller in standby mode", True),
        ("Rate limit exceeded, please retry later", True),
        ("Resource temporarily unavailable", True),
        ("Communication connection failure", True),
        ("QOSMaxSubmitJobPerUserLimit / Job violates accounting/QOS policy", True),
        ("AssocGrpSubmitJobsLimit", True),
        ("QOSMaxWallDurationPerJobLimit / Job violates accounting/QOS policy", False),
        ("Invalid partition name specified", False),
    ],
)
def test_only_errors_that_pass_are_waited_out(said, passes):
    assert Slurm().is_outage(f"Slurm's sbatch says: {said}") == passes


def test_many_jobs_fit_on_a_line():
    jobs = [{"id": str(n), "state": "RUNNING", "reason": f"n{n}"} for n in (1, 2)]
    jobs += [{"id": str(n), "state": "PENDING", "reason": "(QOSMaxJobs)"} for n in range(3, 101)]
    assert (
        describe_jobs(QueuedJob(**job) for job in jobs)
        == "jobs 1,2 on n1,n2; jobs 3,4,5 and 95 more pending: QOSMaxJobs"
    )


@pytest.mark.parametrize(
    ("ended", "advice"),
    [
        ({"log": "*** JOB 1 ON n2 CANCELLED AT 19:10:36 DUE TO TIME LIMIT ***"}, "raise 'time:'"),
        ({"log": "", "states": [{}]}, "a filesystem that the nodes share"),
        ({"log": "", "misfits": {"n2": {}}}, "narrow 'constraint:'"),
    ],
)
def test_jobs_that_measure_nothing_get_advice(ended, advice):
    blank = {"is_live": False, "is_stopping": False, "intents": {}, "jobs": [], "misfits": {}}
    status = decode(PlanStatus, {**blank, "states": [{"node": "n2"}], **ended})
    assert advice in Slurm().why_no_trial(status)
