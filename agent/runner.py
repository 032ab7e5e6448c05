"""Works through a plan, detached from any login, and journals each trial."""

import contextlib
import json
import os
import signal
import time
from typing import Dict, Iterator, List, Optional, Set

from agent import tools
from agent.boot import private_folder
from agent.disturbance import Monitor
from agent.job import Job
from agent.journal import Journal
from agent.launch import Launcher, ticking
from agent.layout import PlanFolder, is_disk_full, node_name, slug
from agent.lock import TrialLock
from agent.names import ENV_VARIABLE, AgentError, Record, Wiped
from agent.optional import load_psutil
from agent.processes import MARK_VARIABLE
from agent.progress import GIVE_UP_AFTER, Progress
from agent.settings import read_settings
from agent.specs import hardware, read_specs
from agent.trial import Bench

# A tool that is upgraded in mid-campaign must not pass for the old one for long.
_RECHECK_VERSION_S = 300
_MOST_PAUSED_TRIES = 3


class Stopped(Exception):
    """The user asked for it."""


class Terminated(Exception):
    """A signal asked for it: a shutdown, or the end of a batch job."""


class Runner:
    def __init__(self, folder: PlanFolder, worker: int, plan: Record, scratch: str) -> None:
        self._folder, self._worker, self._plan, self._scratch = folder, worker, plan, scratch
        self._env = json.loads(os.environ[ENV_VARIABLE])
        psutil = load_psutil()
        self.specs = dict(read_specs(scratch, psutil), node=node_name() if plan["slurm"] else None)
        self.state: Record = {"end": None, "skipped": {}, "node": node_name()}
        self.trials = 0
        self._lock = TrialLock(folder.root)
        self._launcher = Launcher(plan["cpus"], self._lock.note, self._tick)
        self._monitor = Monitor(psutil, plan["cpus"])
        self.journal = Journal(folder)
        self._progress = Progress(folder, worker, plan["workers"], self.journal.path)
        self._bench: Optional[Bench] = None
        self._context: Record = {}
        self._is_terminated = False
        signal.signal(signal.SIGTERM, self._terminate)
        self._was_paused = False
        signal.signal(signal.SIGCONT, self._resume)

    def run(self) -> None:
        check_pinning(self._plan["cpus"])
        for benchmark in self._plan["benchmarks"]:
            env = tools.environment(
                self._env["machine"],
                self._env["benchmarks"][benchmark["name"]],
                {MARK_VARIABLE: self._lock.mark},
            )
            place = (self._plan["store"], slug(self._plan["machine"]), slug(benchmark["name"]))
            folder = os.path.join(self._scratch, "trials", *place)
            with contextlib.closing(Bench(benchmark, folder, env, self._launcher)) as self._bench:
                reason = self._measure(benchmark, env, self._bench)
            self._bench = None
            if reason:
                where = f" (on node {node_name()})" if self._plan["slurm"] else ""
                self.state["skipped"][benchmark["name"]] = reason + where
                self._folder.write_state(self._worker, self.state)

    def _measure(self, benchmark: Record, env: Dict[str, str], bench: Bench) -> Optional[str]:
        """Returns why the benchmark was left unfinished."""
        with self._turn():
            found = tools.inspect(benchmark["tools"], env, self._folder.root)
            if found["missing"]:
                return "skipped: it needs " + ", ".join(found["missing"])
            failure = bench.set_up(self._folder.root, found["version"])
            if failure:
                self._await_cause(0.5)
                return "skipped: " + failure
            self._open_context(benchmark, env, bench, found["version"])
        checked_s = time.monotonic()
        warm: Set[int] = set()
        for task in benchmark["tasks"]:
            if self._progress.is_hopeless(benchmark):
                return f"given up: it failed {GIVE_UP_AFTER} times and has never succeeded"
            if not self._progress.take(benchmark, task):
                continue
            configuration = benchmark["configurations"][task["configuration"]]
            with self._turn():
                if time.monotonic() - checked_s > _RECHECK_VERSION_S:
                    checked_s = time.monotonic()
                    version = tools.inspect(benchmark["tools"], env, self._folder.root)["version"]
                    if version != self._context["version"]:
                        self._open_context(benchmark, env, bench, version)
                for _ in range(0 if task["configuration"] in warm else benchmark["warmup"]):
                    bench.run(configuration, task, None)
                warm.add(task["configuration"])
                self._record(benchmark, task, self._trial(bench, configuration, task))
        return None

    def _trial(self, bench: Bench, configuration: Record, task: Record) -> Record:
        """The clock runs on while Slurm suspends a job, so such a trial is measured again."""
        for _ in range(_MOST_PAUSED_TRIES):
            self._was_paused = False
            result = bench.run(configuration, task, self._monitor)
            if not self._was_paused:
                return result
            # Slurm also sends SIGCONT just before it ends a job.
            self._await_cause(0.5)
        return dict(result, disturbance="suspend")

    def _open_context(
        self, benchmark: Record, env: Dict[str, str], bench: Bench, version: Optional[str]
    ) -> None:
        # A program that `setup` builds has a version only now; its sources are in the workload.
        shown = version or tools.read_version(benchmark["tools"]["version"], env, bench.folder)
        self._context = dict(
            benchmark["context"],
            kind="context",
            key=os.urandom(8).hex(),
            specs=dict(self.specs, version=shown),
            version=version,
            noise=read_settings(),
        )
        self.journal.append(self._context)
        self.journal.sync()

    def _record(self, benchmark: Record, task: Record, result: Record) -> None:
        if result["status"] == "failed":
            self._await_cause(0.5 if result["exit_code"] in (-1, -9, -15, 137, 143) else 0.02)
        self._check(stoppable=False)
        configuration = benchmark["configurations"][task["configuration"]]
        result.update(
            kind="trial",
            context=self._context["key"],
            benchmark=benchmark["name"],
            task=task["id"],
            configuration=task["configuration"],
            levels=configuration["levels"],
            fingerprint=configuration["fingerprint"],
            repeat=task["repeat"],
            is_retry=task.get("is_retry", False),
            environment_size=task.get("environment_size"),
        )
        self.journal.append(result)
        self._progress.add(result)
        self.trials += 1

    def _await_cause(self, seconds: float) -> None:
        """A shutdown or a wipe may reach a command before the agent; that is not its failure."""
        time.sleep(seconds)
        self._check(stoppable=False)

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        self._check()
        with self._lock.held(self._waiting) as has_waited:
            if has_waited:
                self._monitor.restart()
            yield

    @contextlib.contextmanager
    def _waiting(self) -> Iterator[None]:
        self.journal.sync()
        with ticking(self._check):
            yield

    def _tick(self) -> None:
        self._check()
        self.journal.sync()
        if self._bench:
            self._bench.trim_output()

    def _check(self, stoppable: bool = True) -> None:
        if stoppable and os.path.exists(self._folder.stop):
            raise Stopped
        if self._is_terminated:
            raise Terminated
        if not os.path.exists(self.journal.path):
            raise Wiped

    def _terminate(self, *_: object) -> None:
        self._is_terminated = True

    def _resume(self, *_: object) -> None:
        self._was_paused = True


def check_pinning(cpus: List[int]) -> None:
    if not cpus:
        return
    if not hasattr(os, "sched_setaffinity"):
        raise AgentError("this system cannot pin a process; remove 'cpus:'")
    usual = os.sched_getaffinity(0)
    with contextlib.suppress(OSError):
        os.sched_setaffinity(0, cpus)
    granted = os.sched_getaffinity(0)
    os.sched_setaffinity(0, usual)
    if granted != set(cpus):
        raise AgentError(f"cannot pin to CPUs {cpus}; set 'cpus:' to some of {sorted(usual)}")


def main(path: str, worker: int) -> None:
    folder = PlanFolder(path)
    state: Record = {}
    try:
        with open(folder.plan, "rb") as file:
            plan = json.load(file)
        with contextlib.ExitStack() as stack:
            job = stack.enter_context(Job(folder, worker, plan)) if plan["slurm"] else None
            scratch = job.scratch if job else folder.root
            if plan["scratch"] and not job:
                scratch = private_folder(plan["scratch"])
            runner = Runner(folder, worker, plan, scratch)
            stack.callback(runner.journal.close)
            state = runner.state
            state["job"] = job and job.id
            folder.write_state(worker, state)
            if job and not job.is_right_kind(hardware(runner.specs)):
                state["end"] = "other_hardware"
                job.try_another_node(hardware(runner.specs))
            else:
                state["end"] = _run(runner, job)
    except (Wiped, FileNotFoundError):
        state["end"] = "terminated"
    except AgentError as error:
        state.update(end="machine", error=str(error))
    except OSError as error:
        problem = f"{error.filename or folder.root}: {error.strerror}"
        state.update(end="full" if is_disk_full(error) else "machine", error=problem)
    with contextlib.suppress(FileNotFoundError):
        folder.write_state(worker, state)


def _run(runner: Runner, job: Optional[Job]) -> str:
    try:
        runner.run()
    except Stopped:
        return "stopped"
    except Terminated:
        runner.journal.sync()
        if job:
            job.pass_on_the_rest(has_measured=runner.trials > 0)
        return "terminated"
    return "done"
