"""The decisions about Slurm that need no cluster."""

import pytest

from harness.campaign.batch import describe_jobs, job_request, node_types, why_no_trial
from harness.config.inventory import read_inventory
from harness.config.schema import Slurm
from harness.errors import InputError
from harness.starter import inventory_text, slurm_entries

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
    assert {m.name: (m.slurm.partition, m.slurm.constraint, m.slurm.args) for m in machines} == {
        "epyc-ib": ("cpu", "epyc&ib", ["--exclude=fat"]),
        "epyc-ib-2": ("cpu", "epyc&ib", ["--exclude=a1,a2"]),
        "gpu": ("gpu", None, []),
    }


@pytest.mark.parametrize("own", ["--exclude=n[1-2]", "--exclude n[1-2]", "-x n[1-2]", "-xn[1-2]"])
def test_leaving_a_node_out_keeps_the_users_own_exclusions(own):
    assert job_request(Slurm(args=own), {"n7"})["excluded"] == ["n[1-2]", "n7"]


@pytest.mark.parametrize("word", ["--array=1-3", "-Mother", "--clusters=x", "--wait", "-N2", "-w"])
def test_arguments_that_change_what_a_job_is_are_refused(word, tmp_path):
    path = tmp_path / "inventory.yaml"
    path.write_text(f"machines: [{{local: true, slurm: {{args: [{word}]}}}}]\nbenchmarks: [xz]")
    with pytest.raises(InputError, match=word):
        read_inventory(path)


def test_many_jobs_fit_on_a_line():
    jobs = [{"id": str(n), "state": "RUNNING", "reason": f"n{n}"} for n in (1, 2)]
    jobs += [{"id": str(n), "state": "PENDING", "reason": "(QOSMaxJobs)"} for n in range(3, 101)]
    assert describe_jobs(jobs) == "jobs 1,2 on n1,n2; jobs 3,4,5 and 95 more pending: QOSMaxJobs"


@pytest.mark.parametrize(
    ("ended", "advice"),
    [
        ({"log": "*** JOB 1 ON n2 CANCELLED AT 19:10:36 DUE TO TIME LIMIT ***"}, "raise 'time:'"),
        ({"log": "", "states": [{}]}, "a filesystem that the nodes share"),
        ({"log": "", "misfits": {"n2": {}}}, "narrow 'constraint:'"),
    ],
)
def test_jobs_that_measure_nothing_get_advice(ended, advice):
    assert advice in why_no_trial({"states": [{"end": None}], **ended})
