"""Works through a plan, detached from any login, and journals each trial."""

import contextlib
import json
import os
import signal
import time
from typing import Dict, Iterator, Optional, Tuple

from agent import tools
from agent.boot import private_folder
from agent.disturbance import Monitor
from agent.folders import Folders, InputLost
from agent.job import Job
from agent.journal import Journal
from agent.launch import Launcher, check_pinning, ticking
from agent.layout import PlanFolder, is_disk_full, node_name, slug
from agent.lock import TrialLock
from agent.names import ENV_VARIABLE, AgentError, Wiped
from agent.optional import load_psutil
from agent.processes import MARK_VARIABLE, end_children, end_left_by_init
from agent.progress import GIVE_UP_AFTER, Progress
from agent.records import ContextLine, Plan, PlannedBenchmark, Task, TrialLine, WorkerState, decode
from agent.settings import read_settings
from agent.specs import hardware, read_specs
from agent.steps import StepFailed, Steps
from agent.study import Profiling
from agent.trial import Bench

# A tool that is upgraded in mid-campaign must not pass for the old one for long.
_RECHECK_VERSION_S = 300
_MOST_PAUSED_TRIES = 3


class Stopped(Exception):
    """The user asked for it."""


class Terminated(Exception):
    """A signal asked for it: a shutdown, or the end of a batch job."""


class Runner:
    def __init__(
        self, folder: PlanFolder, worker: int, plan: Plan, scratch: str, job: Optional[str]
    ) -> None:
        self._folder, self._worker, self._plan, self._scratch = folder, worker, plan, scratch
        self._env = json.loads(os.environ[ENV_VARIABLE])
        psutil = load_psutil()
        self.specs = dict(read_specs(scratch, psutil), node=node_name() if plan.is_batch else None)
        self.state = WorkerState(node_name(), job, skipped={})
        self.trials = 0
        self._lock = TrialLock(folder.root)
        self._launcher = Launcher(plan.cpus, self._lock.note, self._tick)
        self._monitor = Monitor(psutil, plan.cpus)
        self.journal = Journal(folder)
        self._progress = Progress(folder, worker, plan, self.journal.path)
        self._steps: Optional[Steps] = None
        self._mask = tools.mask_of()
        self._is_terminated = False
        signal.signal(signal.SIGTERM, self._terminate)
        self._was_paused = False
        signal.signal(signal.SIGCONT, self._resume)

    def run(self) -> None:
        check_pinning(self._plan.cpus)
        for benchmark in self._plan.benchmarks:
            given = self._env["machine"], self._env["benchmarks"][benchmark.name]
            env = tools.environment(*given, {MARK_VARIABLE: self._lock.mark})
            self._mask = tools.mask_of(*given)
            place = (self._plan.store, slug(self._plan.machine), slug(benchmark.name))
            folder = os.path.join(self._scratch, "trials", *place)
            os.makedirs(os.path.dirname(folder), exist_ok=True)
            trace = self.journal.append if benchmark.is_traced else None
            steps = Steps(
                benchmark,
                os.path.dirname(folder),
                self._launcher,
                self._await_cause,
                trace,
                self._mask,
            )
            with contextlib.closing(steps) as self._steps:
                folders = Folders(benchmark, folder, self._folder.root, steps)
                try:
                    reason = self._measure(benchmark, env, folders, steps)
                except StepFailed as failure:
                    self._await_cause(0.5)
                    reason = "skipped: " + failure.error
                except InputLost as loss:
                    reason = self._mask(f"given up: {loss}")
                folders.close()
            self._steps = None
            if reason:
                where = f" (on node {node_name()})" if self._plan.is_batch else ""
                self.state.skipped[benchmark.name] = reason + where
                self._folder.write_state(self._worker, self.state)

    def _measure(
        self, benchmark: PlannedBenchmark, env: Dict[str, str], folders: Folders, steps: Steps
    ) -> Optional[str]:
        """Returns why the benchmark was left unfinished."""

        def bench_for(benchmark: PlannedBenchmark) -> Bench:
            return Bench(benchmark, env, folders, steps, self._tick, self._lock.note)

        if benchmark.study:
            place = os.path.join(self._scratch, "trials", self._plan.store, self._plan.id)
            with self._turn():
                # It only sets up, since a context in the journal could outdate stored trials.
                self._versions(benchmark, env, folders, None)
                found = Profiling(benchmark, steps, bench_for, env, place, self._check).run()
            self.journal.append(found)
            return None
        with self._turn():
            context = self._context(benchmark, env, folders, None)
        bench = bench_for(benchmark)
        if benchmark.tools.version and context.specs["version"] is None:
            bench.warnings.append("version: its program was not found, so an upgrade goes unseen")
        checked_s = time.monotonic()
        has_measured = False
        for task in benchmark.tasks:
            if self._progress.is_hopeless(benchmark):
                return f"given up: it failed {GIVE_UP_AFTER} times and has never succeeded"
            if not self._progress.take(benchmark, task):
                continue
            with self._turn():
                if time.monotonic() - checked_s > _RECHECK_VERSION_S:
                    checked_s = time.monotonic()
                    context = self._context(benchmark, env, folders, context)
                has_measured = True
                self._record(self._trial(bench, task, context.key))
        # If the tool has changed since the last look, a new context makes those trials stale.
        if benchmark.tools.version and has_measured:
            with self._turn():
                self._context(benchmark, env, folders, context)
        return None

    def _trial(self, bench: Bench, task: Task, context: str) -> TrialLine:
        """The clock runs on while Slurm suspends a job, so such a trial is measured again."""
        for _ in range(_MOST_PAUSED_TRIES):
            self._was_paused = False
            result = bench.run(task, context, self._monitor)
            if not self._was_paused:
                return result
            # Slurm also sends SIGCONT just before it ends a job.
            self._await_cause(0.5)
        return result._replace(disturbance="suspend")

    def _context(
        self,
        benchmark: PlannedBenchmark,
        env: Dict[str, str],
        folders: Folders,
        last: Optional[ContextLine],
    ) -> ContextLine:
        """Set up for the tools as they are now, and journal a new context if they have changed."""
        versions = self._versions(benchmark, env, folders, last)
        if last and versions == (last.version, last.specs["version"]):
            return last
        if last:
            # A script that prints the time or a process id tells of no upgrade.
            time.sleep(1.1)
            if self._versions(benchmark, env, folders, last) != versions:
                return last
        version, shown = versions
        context = benchmark.context._replace(
            key=os.urandom(8).hex(),
            specs=dict(self.specs, version=shown),
            version=version,
            noise=read_settings(),
        )
        self.journal.append(context)
        self.journal.sync()
        return context

    def _versions(
        self,
        benchmark: PlannedBenchmark,
        env: Dict[str, str],
        folders: Folders,
        last: Optional[ContextLine],
    ) -> Tuple[Optional[str], Optional[str]]:
        """Before `setup`, and after it, since what it makes or fetches has a version only then."""
        found = tools.inspect(benchmark.tools, env, self._folder.root, self._mask)
        end_children()
        if found["missing"]:
            raise StepFailed("requires", "it needs " + ", ".join(found["missing"]), None, False)
        version = found["version"]
        if not last or version != last.version:
            folders.set_up(env, version)
        if not (benchmark.setup and benchmark.tools.version):
            return version, version
        shown = tools.read_version(benchmark.tools.version, env, folders.enter_base(), self._mask)
        end_children()
        return version, shown

    def _record(self, result: TrialLine) -> None:
        self._check(stoppable=False)
        self.journal.append(result)
        self._progress.add(result)
        self.trials += 1

    def _await_cause(self, seconds: float) -> None:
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
        if self._steps:
            self._steps.trim_output()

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


def main(path: str, worker: int) -> None:
    folder = PlanFolder(path)
    state = WorkerState()
    try:
        with open(folder.plan, "rb") as file:
            plan = decode(Plan, json.load(file))
        with contextlib.ExitStack() as stack:
            job = stack.enter_context(Job(folder, worker, plan)) if plan.is_batch else None
            scratch = job.scratch if job else folder.root
            if plan.scratch and not job:
                scratch = private_folder(plan.scratch)
            runner = Runner(folder, worker, plan, scratch, job.id if job else None)
            stack.callback(runner.journal.close)
            state = runner.state
            folder.write_state(worker, state)
            if job and not job.is_right_kind(hardware(runner.specs)):
                state = state._replace(end="other_hardware")
                job.try_another_node(hardware(runner.specs))
            else:
                state = state._replace(end=_run(runner, job))
    except (Wiped, FileNotFoundError):
        state = state._replace(end="terminated")
    except AgentError as error:
        state = state._replace(end="machine", error=str(error))
    except OSError as error:
        problem = f"{error.filename or folder.root}: {error.strerror}"
        state = state._replace(end="full" if is_disk_full(error) else "machine", error=problem)
    with contextlib.suppress(FileNotFoundError):
        folder.write_state(worker, state)
    end_left_by_init()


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
