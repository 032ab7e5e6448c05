"""The Slurm job that a runner is in: its scratch folder, its node's kind, and its successor."""

import contextlib
import json
import os
import tempfile
from typing import Optional

from agent import slurm
from agent.layout import PlanFolder, node_name, remove_tree, slug, write_whole
from agent.names import AgentError, Json
from agent.records import Plan

_MOST_MISFITS = 20


class Job:
    def __init__(self, folder: PlanFolder, worker: int, plan: Plan) -> None:
        self._folder, self._worker, self._plan = folder, worker, plan
        self._submitted_env = os.environ.pop(slurm.SUBMITTED_VARIABLE)
        self.id = os.environ["SLURM_JOB_ID"]
        if int(os.environ.get("SLURM_ARRAY_TASK_COUNT", 1)) > 1:
            problem = "Slurm made an array of its job, which would run each trial several times"
            raise AgentError(f"{problem}; remove --array from the defaults or wrapper of sbatch")
        place = _scratch_place(plan.scratch)
        # Only a folder that is named after this job is sure to be no other job's too.
        self._has_made_place = self.id in os.path.basename(place) and not os.path.exists(place)
        self.scratch = _make_scratch(place)

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *_: object) -> None:
        # Nobody can log in to the node to clean up later.
        remove_tree(self.scratch)
        if self._has_made_place:
            with contextlib.suppress(OSError):
                os.rmdir(os.path.dirname(self.scratch))

    def is_right_kind(self, hardware: Json) -> bool:
        """Whether this node is like those measured before, or else like the first to start."""
        if self._plan.hardware:
            return hardware == self._plan.hardware
        # Making a link is atomic on every shared filesystem, and this one's text is the record.
        first = os.path.join(self._folder.path, "hardware")
        with contextlib.suppress(FileExistsError):
            os.symlink(json.dumps(hardware), first)
        return bool(json.loads(os.readlink(first)) == hardware)

    def try_another_node(self, hardware: Json) -> None:
        note = os.path.join(self._folder.path, slug(node_name()) + slurm.MISFIT_ENDING)
        write_whole(note, json.dumps({node_name(): hardware}))
        if len(slurm.misfits(self._folder)) < _MOST_MISFITS + self._plan.workers:
            self._submit_successor()

    def pass_on_the_rest(self, has_measured: bool) -> None:
        """After a time limit or pre-emption, the plan goes on with no controller there.

        A site's defaults may send the signal ahead of the limit, while the job counts as running.
        A job that somebody cancelled stays cancelled, and one that Slurm requeued comes back.
        """
        fields = "--Format=RestartCnt,PreemptTime:40,State,Reason"
        with contextlib.suppress(AgentError, ValueError):
            answer = slurm.call(["squeue", "--noheader", "--states=all", "--job", self.id, fields])
            restarts, preempted, state, reason = answer.split(None, 3)
            is_requeued = int(restarts) > int(os.environ.get("SLURM_RESTART_COUNT", 0))
            # Were the limit too short for one trial, successors would follow for ever.
            is_out_of_time = has_measured and (reason == "TimeLimit" or state == "RUNNING")
            if not is_requeued and (is_out_of_time or preempted[0].isdigit()):
                self._submit_successor()

    def _submit_successor(self) -> None:
        # Two jobs of one worker must never run at once, as both would own its claims.
        after = f"--dependency=afterany:{self.id}"
        with contextlib.suppress(AgentError):
            if not os.path.exists(self._folder.stop):
                slurm.submit(self._folder, [self._worker], self._submitted_env, after)
            if os.path.exists(self._folder.stop):
                slurm.cancel(self._folder, only_pending=True)


def _scratch_place(wanted: Optional[str]) -> str:
    usual = [os.environ.get("SLURM_TMPDIR", ""), os.environ.get("TMPDIR", ""), "/var/tmp"]
    # Slurm sets TMPDIR to /tmp if it is unset, and /tmp is more often in memory than /var/tmp.
    usable = (p for p in usual if p != "/tmp" and os.access(p, os.W_OK | os.X_OK))
    return os.path.expandvars(os.path.expanduser(wanted or next(usable, "/tmp")))


def _make_scratch(place: str) -> str:
    problem = f"cannot use the scratch folder {place} on node {node_name()}"
    if "$" in place:
        raise AgentError(f"{problem}: the job has no such variable; correct 'scratch:'")
    try:
        os.makedirs(place, 0o700, exist_ok=True)
        return tempfile.mkdtemp(prefix="harness-job-", dir=os.path.abspath(place))
    except OSError as error:
        raise AgentError(f"{problem}: {error.strerror}; mend it or set 'scratch:'") from error
