"""Submits a plan's workers to Slurm, and keeps track of their jobs."""

import base64
import contextlib
import json
import os
import re
import subprocess
import time
import zlib
from typing import IO, Dict, List, Optional, Sequence, Set, Tuple

from agent.layout import PlanFolder, read_record, read_text, remove_tree, write_whole
from agent.names import AgentError, Json
from agent.records import QueuedJob, WorkerState
from agent.workers import Workers

SUBMITTED_VARIABLE = "HARNESS_SUBMITTED"
"""Holds the environment that a job was submitted with, which its successor gets unchanged."""

MISFIT_ENDING = ".misfit"

_REFUSAL_FILE = "refusal"
_FIRST_PAUSE_S = 1.0
_LONGEST_PAUSE_S = 60.0
_FINAL_ENDS = ("done", "stopped", "machine", "full")
# Personal defaults that would hide jobs from us, end them early, or make sbatch do other than
# submit one job here.
_UNWANTED = (
    *("SQUEUE_", "SCANCEL_", "SINFO_", "SLURM_TIME_FORMAT"),
    *("SBATCH_ARRAY_INX", "SBATCH_WAIT", "SBATCH_CLUSTERS", "SBATCH_SIGNAL", "SLURM_HOSTFILE"),
)
_CLIENT_SETTINGS = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_CLUSTERS")


def call(words: Sequence[str], env: Optional[Dict[str, str]] = None, script: str = "") -> str:
    try:
        done = subprocess.run(
            words,
            input=script.encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={k: v for k, v in (env or os.environ).items() if not k.startswith(_UNWANTED)},
            timeout=120,
        )
    except FileNotFoundError as error:
        fix = "use a login host of the cluster, or load Slurm in 'init:'"
        raise AgentError(f"there is no {words[0]} on PATH; {fix}") from error
    except subprocess.TimeoutExpired as error:
        raise AgentError(f"{words[0]} did not answer; is Slurm's controller up?") from error
    if done.returncode:
        lines = done.stderr.decode(errors="replace").strip().splitlines()
        del lines[3:-1]  # a site's own text may come before the reason
        reason = " / ".join(line.replace(f"{words[0]}: error: ", "") for line in lines)
        raise AgentError(f"Slurm's {words[0]} says: {reason}")
    return done.stdout.decode(errors="replace").strip()


def try_job(request: Json) -> None:
    call(["sbatch", "--test-only", *_arguments(request, [])], script="#!/bin/sh\n")


def submit(folder: PlanFolder, workers: Sequence[int], packed_env: str, *more: str) -> None:
    """Any one job can do the whole plan, so only a refusal of the first is an error."""
    batch = read_record(os.path.join(folder.path, "batch.json"))
    env = json.loads(zlib.decompress(base64.b64decode(packed_env)).decode())
    env[SUBMITTED_VARIABLE] = packed_env
    words = ["sbatch", *_arguments(batch, sorted(misfits(folder))), *more, "--export=ALL"]
    words += [f"--job-name={_job_name(folder)}", f"--chdir={batch['home']}", "--open-mode=append"]
    script = [os.path.join(folder.path, "job.sh"), batch["code"], folder.path]
    for worker in workers:
        log = folder.worker_file(worker, "log").replace("%", "%%")
        try:
            call([*words, f"--output={log}", f"--error={log}", *script, str(worker)], env)
        except AgentError as error:
            if worker == workers[0]:
                raise
            write_whole(os.path.join(folder.path, _REFUSAL_FILE), str(error))
            return


def cancel(folder: PlanFolder, only_pending: bool = False) -> None:
    state = ["--state=PENDING"] if only_pending else []
    call(["scancel", f"--name={_job_name(folder)}", f"--user={os.getuid()}", *state])


def misfits(folder: PlanFolder) -> Json:
    """The hardware of each node that turned out to be of another kind."""
    records = (read_record(path) for path in folder.files(MISFIT_ENDING))
    return {node: hardware for record in records for node, hardware in record.items()}


def _job_name(folder: PlanFolder) -> str:
    """Jobs are found by this name, since a job's number can be reused by somebody else's."""
    return "harness-" + folder.id


def _arguments(request: Json, excluded: List[str]) -> List[str]:
    words = [*request["arguments"], "--nodes=1"]
    excluded = request["excluded"] + excluded
    if request["nodelist"]:
        allowed = _node_names(request["nodelist"])
        if len(allowed) > 1:
            # To sbatch a list means all of these nodes at once, and we want any one of them.
            known = _all_nodes()
            if allowed - known:
                raise AgentError(f"Slurm has no node {min(allowed - known)}; correct 'nodelist:'")
            excluded += sorted(known - allowed)
        else:
            words.append("--nodelist=" + request["nodelist"])
    return [*words, "--exclude=" + ",".join(excluded)] if excluded else words


def _node_names(ranges: str) -> Set[str]:
    return set(call(["scontrol", "show", "hostnames", ranges]).split())


def _all_nodes() -> Set[str]:
    """Partitions also name the powered-down cloud nodes, which sinfo may hide."""
    partitions = call(["scontrol", "--all", "show", "partitions"])
    return _node_names(",".join(re.findall(r"\sNodes=([^\s(]+)", partitions)))


class BatchWorkers(Workers):
    """The jobs of one plan. Slurm is asked ever more rarely while its workers report no change."""

    is_local = False

    def __init__(self, folder: PlanFolder) -> None:
        super().__init__(folder)
        self._states: List[WorkerState] = []
        self._listed: List[QueuedJob] = []
        self._asked_s = self._pause_s = 0.0

    def reserve(self, alive: IO[bytes]) -> None:
        """Only Slurm can say whether a job is alive."""

    def start(self, code: str, env: Dict[str, str], alive: IO[bytes], batch: Json) -> None:
        """A job for each worker, as far as Slurm takes them."""
        folder, batch = self._folder, dict(batch, code=code, home=os.getcwd())
        write_whole(os.path.join(folder.path, "job.sh"), batch["script"])
        write_whole(os.path.join(folder.path, "batch.json"), json.dumps(batch))
        if "SLURM_JOB_ID" in env:
            # The controller itself runs in a job, which these describe.
            env = {
                k: v for k, v in env.items() if not k.startswith("SLURM") or k in _CLIENT_SETTINGS
            }
        # Modules make an environment large, and Linux allows one variable 128 KiB.
        packed = base64.b64encode(zlib.compress(json.dumps(env).encode())).decode()
        try:
            submit(folder, range(len(folder.states())), packed)
        except AgentError:
            folder.request_stop()
            # An sbatch that timed out may have been heard all the same.
            with contextlib.suppress(AgentError):
                cancel(folder)
            if not any(state.node for state in folder.states()):
                remove_tree(folder.path)
            raise

    def look(self) -> Tuple[bool, List[QueuedJob]]:
        states = self._folder.states()
        if states != self._states:
            self._states, self._pause_s = states, min(self._pause_s, _FIRST_PAUSE_S)
        # A job that has said its last word need not be waited for while Slurm tidies up.
        over = [state.job for state in states if state.end in _FINAL_ENDS]
        if states and len(over) == len(states):
            return False, []
        if time.monotonic() >= self._asked_s + self._pause_s:
            self._ask()
            if self._has_spare_jobs():
                with contextlib.suppress(AgentError):
                    cancel(self._folder, only_pending=True)
                self._ask()
        jobs = [job for job in self._listed if job.id not in over]
        refusal = read_text(os.path.join(self._folder.path, _REFUSAL_FILE))
        if jobs and refusal:
            jobs.append(QueuedJob("", "REFUSED", refusal))
        return bool(jobs), jobs

    def cancel(self) -> None:
        self._pause_s = 0.0
        try:
            cancel(self._folder)
        except AgentError as error:
            raise AgentError(f"its jobs will measure no more, but stay queued. {error}") from error

    def _has_spare_jobs(self) -> bool:
        """Once a worker has passed the last task, only one that was cut off has work left."""
        ends = {state.end for state in self._states}
        is_waiting = any(job.state == "PENDING" for job in self._listed)
        return is_waiting and "done" in ends and "terminated" not in ends

    def _ask(self) -> None:
        own = [f"--user={os.getuid()}", f"--name={_job_name(self._folder)}"]
        # In a federation, a job may start on another cluster than the one that took it.
        everywhere = ["--all", "--federation"]
        try:
            lines = call(
                ["squeue", "--noheader", *everywhere, *own, "--format=%i|%T|%R"]
            ).splitlines()
        except AgentError as error:
            # No answer must never be taken for no job: that would run its trials twice.
            lines = [f"|UNKNOWN|{error}"]
        rows = (line.split("|", 2) for line in lines)
        self._listed = [QueuedJob(*row) for row in rows if len(row) == 3]
        self._asked_s = time.monotonic()
        self._pause_s = min(2 * self._pause_s or _FIRST_PAUSE_S, _LONGEST_PAUSE_S)
