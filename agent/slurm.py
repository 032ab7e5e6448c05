"""Starts a plan's workers as Slurm jobs, and keeps track of them."""

import contextlib
import json
import os
import re
import subprocess
import tempfile
import time
from typing import Dict, List, Optional, Sequence

from agent.layout import PlanFolder, read_text, remove_tree, write_whole
from agent.names import AgentError, Record

_FIRST_PAUSE_S = 2.0
_LONGEST_PAUSE_S = 60.0


def call(words: Sequence[str], env: Optional[Dict[str, str]] = None, script: str = "") -> str:
    try:
        done = subprocess.run(
            words,
            input=script.encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=env,
            timeout=120,
        )
    except FileNotFoundError as error:
        fix = "set 'host:' to a login host, or load Slurm in 'init:'"
        raise AgentError(f"there is no {words[0]} on PATH; {fix}") from error
    except subprocess.TimeoutExpired as error:
        raise AgentError(f"{words[0]} did not answer; is Slurm's controller up?") from error
    if done.returncode:
        reason = " ".join(done.stderr.decode(errors="replace").split())
        raise AgentError(f"Slurm refused: {reason}")
    return done.stdout.decode(errors="replace").strip()


def job_name(folder: PlanFolder) -> str:
    """Jobs are found by this name, since a job's number can be reused by somebody else's."""
    return "harness-" + folder.id


def submit(folder: PlanFolder, worker: int, env: Dict[str, str]) -> None:
    batch = json.loads(read_text(os.path.join(folder.path, "batch.json")))
    # Inside a job, these would describe that job and not the new one.
    env = {k: v for k, v in env.items() if not k.startswith("SLURM") or k == "SLURM_CONF"}
    log = folder.worker_file(worker, "log").replace("%", "%%")
    own = [f"--job-name={job_name(folder)}", f"--output={log}", "--open-mode=append"]
    own += ["--nodes=1", "--export=ALL", f"--chdir={batch['home']}"]
    script = [batch["script"], batch["code"], folder.path, str(worker)]
    call(["sbatch", *batch["arguments"], *own, *script], env)


def cancel(folder: PlanFolder, only_pending: bool = False) -> None:
    state = ["--state=PENDING"] if only_pending else []
    call(["scancel", f"--name={job_name(folder)}", f"--user={os.getuid()}", *state])


class Queue:
    """The user's jobs. Slurm is asked ever more rarely while nothing changes."""

    def __init__(self) -> None:
        self._jobs: Dict[str, List[Record]] = {}
        self.refresh_soon(0.0)

    def refresh_soon(self, seconds: float = _FIRST_PAUSE_S) -> None:
        self._pause_s = _FIRST_PAUSE_S
        self._due_s = time.monotonic() + seconds

    def forget(self) -> None:
        """What was last seen is out of date, because a job was submitted or cancelled."""
        self.refresh_soon(0.0)

    def jobs(self, folder: PlanFolder) -> List[Record]:
        if time.monotonic() >= self._due_s or job_name(folder) not in self._jobs:
            self._refresh(job_name(folder))
        return self._jobs[job_name(folder)]

    def _refresh(self, name: str) -> None:
        jobs: Dict[str, List[Record]] = {known: [] for known in [*self._jobs, name]}
        env = {k: v for k, v in os.environ.items() if not k.startswith("SQUEUE_")}
        words = ["squeue", "--noheader", "--all", f"--user={os.getuid()}", "--format=%j|%i|%T|%R"]
        try:
            lines = call([*words, "--name=" + ",".join(jobs)], env).splitlines()
        except AgentError as error:
            # No answer must never be taken for no job: that would run its trials twice.
            unknown = [{"id": "?", "state": "UNKNOWN", "reason": str(error)}]
            lines, jobs = [], dict.fromkeys(jobs, unknown)
        for fields in (line.split("|", 3) for line in lines):
            if len(fields) == 4 and fields[0] in jobs:
                jobs[fields[0]].append({"id": fields[1], "state": fields[2], "reason": fields[3]})
        self._pause_s = min(1.5 * self._pause_s, _LONGEST_PAUSE_S)
        self._jobs, self._due_s = jobs, time.monotonic() + self._pause_s


class Job:
    """The batch job that this process runs in."""

    def __init__(self, folder: PlanFolder, worker: int, plan: Record) -> None:
        self._folder, self._worker, self._plan = folder, worker, plan
        self._ends_s = time.monotonic() + _seconds_left()
        places = [os.environ.get(name, "") for name in ("SLURM_TMPDIR", "TMPDIR")]
        usable = (p for p in [*places, "/var/tmp", "/tmp"] if os.access(p, os.W_OK | os.X_OK))
        place = os.path.expandvars(os.path.expanduser(plan["scratch"] or next(usable)))
        os.makedirs(place, 0o700, exist_ok=True)
        self.scratch = tempfile.mkdtemp(prefix="harness-job-", dir=place)

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *_: object) -> None:
        # Nobody can log in to the node to clean up later.
        remove_tree(self.scratch)

    def is_right_kind(self, hardware: Record) -> bool:
        """Whether this node is like those measured before, or else like the first to start."""
        if self._plan["hardware"]:
            return bool(hardware == self._plan["hardware"])
        first = os.path.join(self._folder.path, "hardware")
        own = self._folder.worker_file(self._worker, "hardware")
        write_whole(own, json.dumps(hardware))
        with contextlib.suppress(FileExistsError):
            os.symlink(own, first)
        return bool(json.loads(read_text(first)) == hardware)

    def continue_after_time_limit(self) -> None:
        """Submit the rest, so that the plan goes on with no controller there."""
        if time.monotonic() >= self._ends_s - 5 and not os.path.exists(self._folder.stop):
            with contextlib.suppress(AgentError):
                submit(self._folder, self._worker, dict(os.environ))


def _seconds_left() -> float:
    try:
        text = call(["squeue", "--noheader", "--format=%L", "--job", os.environ["SLURM_JOB_ID"]])
    except AgentError:
        text = ""
    match = re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)", text)
    if not match:
        return float("inf")
    days, hours, minutes, seconds = (int(part or 0) for part in match.groups())
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
