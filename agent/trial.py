"""One trial, step by step: build, prepare, service, command, metrics, check."""

import contextlib
import functools
import os
import re
import time
from typing import Any, Callable, Dict, Iterator, List, Optional

from agent import manifest, metrics
from agent.disturbance import Monitor
from agent.folders import Folders
from agent.names import PORT_MARK
from agent.ports import free_port
from agent.records import PlannedBenchmark, PlannedConfiguration, Task, TrialLine
from agent.service import Service
from agent.steps import StepFailed, Steps
from agent.tools import with_python
from agent.usage import Probe

_WORD = re.compile(r"""[^\s'"`<>|;&()=$]+""")
_MOST_PROBLEM = 200


class Bench:
    def __init__(
        self,
        benchmark: PlannedBenchmark,
        env: Dict[str, str],
        folders: Folders,
        steps: Steps,
        tick: Callable[[], None],
        note_process: Callable[[int], None],
    ) -> None:
        self._benchmark, self._env, self._folders, self._steps = benchmark, env, folders, steps
        self._tick, self._note_process = tick, note_process
        self.warnings: List[str] = []
        """They hold for every trial."""
        self._configurations: Dict[int, PlannedConfiguration] = {}
        """With the agent's Python filled in."""
        self._results: Dict[str, Any] = {}
        """The fields of the trial's line, as far as it has come."""
        self._outputs: List[str] = []
        """The files of `stdout` and `file_size`, and the command's files that `check` names."""
        self._probe: Optional[Probe] = None

    def run(self, task: Task, context: str, monitor: Monitor) -> TrialLine:
        """Raises InputLost."""
        self._warm_up(task, context)
        return self._once(task, context, monitor)

    def make_ready(self, task: Task) -> None:
        """Build and warm up. Raises the StepFailed of the build."""
        self._enter(task)
        self._warm_up(task, "")

    def examine(self, task: Task, probe: Optional[Probe]) -> TrialLine:
        """A run that is no trial."""
        self._probe = probe
        return self._once(task, "", None)

    @contextlib.contextmanager
    def prepared(self, task: Task) -> Iterator[None]:
        """Inside, the folder is as the command finds it."""
        configuration = self._enter(task)
        self._steps.begin(self._folders.path, dict(self._env, **configuration.env))
        try:
            self._steps.script("prepare", configuration.prepare, self._benchmark.timeout_s)
            yield
        finally:
            self._steps.end()

    def _enter(self, task: Task) -> PlannedConfiguration:
        configuration: PlannedConfiguration = _filled(
            self._benchmark.configurations[task.configuration], str(free_port())
        )
        self._folders.enter(task.configuration, configuration, self._env, task.is_retry)
        return configuration

    def _warm_up(self, task: Task, context: str) -> None:
        """What a run leaves stays, unless it may be a part of a failure or of a changed input."""
        folders, is_kept = self._folders, False
        if not self._benchmark.warmup or folders.is_warm(task.configuration):
            return
        for _ in range(self._benchmark.warmup):
            line = self._once(task, context, None, is_continued=is_kept)
            is_kept = line.status == "ok" and not folders.has_spoiled_inputs()
            # A trial that writes nothing must not pass with these.
            folders.remove_new(self._outputs)
        folders.keep_warm(task.configuration, is_kept)

    def _once(
        self, task: Task, context: str, monitor: Optional[Monitor], is_continued: bool = False
    ) -> TrialLine:
        """Without a monitor it is no trial. A warm-up may continue in the folder of the last."""
        benchmark, folders, steps = self._benchmark, self._folders, self._steps
        configuration = self._configurations.get(task.configuration)
        if configuration is None:
            configuration = _filled(benchmark.configurations[task.configuration], PORT_MARK)
            self._configurations[task.configuration] = configuration
        port = str(free_port()) if configuration.service else PORT_MARK
        if configuration.service:
            configuration = _filled(configuration, port)
        env = dict(
            _filled(self._env, port) if configuration.service else self._env, **configuration.env
        )
        results: Dict[str, Any] = {"status": "ok", "started_at": _timestamp(time.time())}
        self._results = results
        outputs = list(filter(None, [configuration.stdout, *configuration.file_metrics.values()]))
        self._outputs = list(outputs)
        warnings = [*benchmark.warnings, *folders.base.warnings, *self.warnings]
        try:
            if not is_continued:
                made = folders.enter(task.configuration, configuration, self._env, task.is_retry)
                warnings += [] if configuration.build is None else made.warnings
                results["build_s"] = made.seconds
            # Not even `keep` lets an earlier trial's output pass for this one's.
            folders.remove_new(outputs)
            steps.begin(folders.path, env)
            try:
                self._work(configuration, task, monitor)
            finally:
                steps.end()
                warnings += steps.warnings
        except StepFailed as failure:
            status = "timeout" if failure.timed_out else "failed"
            results.update(status=status, step=failure.step, error=failure.error)
            results.update(exit_code=failure.exit_code, metrics=None, units=None)
        if results.get("step") != "build":
            folders.check_intact()
        return TrialLine(
            *(context, benchmark.name, task.id, task.configuration),
            benchmark.configurations[task.configuration].levels,
            *(configuration.fingerprint, task.repeat, task.is_retry),
            environment_size=task.environment_size,
            commit_hash=configuration.commit,
            warning="\n".join(warnings) or None,
            **results,
        )

    def _work(
        self, configuration: PlannedConfiguration, task: Task, monitor: Optional[Monitor]
    ) -> None:
        steps, limit_s = self._steps, self._benchmark.timeout_s
        service = configuration.service and Service(configuration.service, steps, self._tick)
        if configuration.prepare:
            steps.script("prepare", configuration.prepare, limit_s)
            self._spare_running()
        try:
            if service:
                service.start()
                self._spare_running()
            named = _WORD.findall(configuration.check or "")
            before = manifest.stamps(steps.folder, named)
            try:
                self._measure(configuration, task, monitor)
            except StepFailed:
                # A client fails when its server dies, and the server's output says why.
                if service:
                    time.sleep(0.05)
                    service.check_alive("during the trial")
                raise
            finally:
                after = manifest.stamps(steps.folder, named)
                self._outputs += [name for name in after if after[name] != before.get(name)]
            if service:
                service.check_alive("during the trial")
            steps.script("check", configuration.check, limit_s)
        except StepFailed:
            self._stop(service)
            raise
        self._stop(service)

    def _spare_running(self) -> None:
        for pid in self._steps.spare_running():
            self._note_process(pid)

    def _stop(self, service: Optional[Service]) -> None:
        if service:
            service.stop()
            self._results.update(
                service_cpu_s=service.cpu_s, service_max_rss_bytes=service.max_rss_bytes
            )

    def _measure(
        self, configuration: PlannedConfiguration, task: Task, monitor: Optional[Monitor]
    ) -> None:
        benchmark, steps = self._benchmark, self._steps
        limit_s = min(benchmark.timeout_s, configuration.cut_after_s or benchmark.timeout_s)
        command = steps.command("command", configuration.command, limit_s)
        if self._probe:
            command = command._replace(probe=self._probe)
        if configuration.stdin:
            command = command._replace(stdin=configuration.stdin)
        if task.environment_size is not None:
            command = command._replace(
                env=dict(steps.env, HARNESS_PADDING="x" * task.environment_size)
            )
        with contextlib.ExitStack() as stack:
            if configuration.stdout:
                path = os.path.join(steps.folder, configuration.stdout)
                os.makedirs(os.path.dirname(path), exist_ok=True)
                command = command._replace(
                    stdout=stack.enter_context(open(path, "w+b", 0)).fileno()
                )
            elif not (benchmark.regex_metrics or benchmark.json_metrics or benchmark.is_traced):
                command = command._replace(stdout=steps.nowhere)
            with steps.launcher.layout_randomised(task.aslr) as randomised:
                if monitor:
                    monitor.begin()
                ended = steps.run("command", command, configuration.command)
                disturbances = monitor.end() if monitor else None
            self._results.update(
                exit_code=ended.exit_code,
                started_at=_timestamp(ended.started_at),
                time_s=ended.time_s,
                user_s=ended.user_s,
                system_s=ended.system_s,
                max_rss_bytes=ended.max_rss_bytes,
                disturbance=None if disturbances is None else ",".join(disturbances),
                aslr=None if randomised is None else "on" if randomised else "off",
            )
            if ended.timed_out and limit_s < benchmark.timeout_s:
                self._results["is_cut_short"] = True
                error = f"cut short after {limit_s:.3g} s, as far slower than the best"
                raise StepFailed("command", error, ended.exit_code, True)
            steps.judge("command", ended, limit_s)
            readings = self._read_metrics(configuration, [command.stdout, command.stderr])
        # Where a metric is read from standard error, that is the program's output.
        steps.note_complaint(
            "command", only_if_worded=any(each.source for each in readings.values())
        )
        for name, words in configuration.time_metrics.items():
            readings[name] = metrics.Reading(self._time(name, words))
        values = {name: each.value for name, each in readings.items() if each.value is not None}
        units = {name: each.unit for name, each in readings.items() if each.unit}
        missing = "; ".join(
            f"metric {name}: {steps.mask(each.problem)[:_MOST_PROBLEM]}"
            for name, each in readings.items()
            if name not in values
        )
        is_wrong = any(each.is_wrong for each in readings.values())
        if is_wrong or any(name not in values for name in benchmark.required_metrics):
            raise StepFailed("metrics", missing, 0, False)
        self._results.update(metrics=values, units=units or None, error=missing or None)

    def _read_metrics(
        self, configuration: PlannedConfiguration, outputs: List[int]
    ) -> Dict[str, metrics.Reading]:
        benchmark, readings = self._benchmark, {}
        for name, path in configuration.file_metrics.items():
            readings[name] = metrics.Reading(None, f"there is no file {path}, or it is a folder")
            if os.path.isfile(os.path.join(self._steps.folder, path)):
                readings[name] = metrics.Reading(
                    os.path.getsize(os.path.join(self._steps.folder, path))
                )
        searches = {
            **{
                n: functools.partial(metrics.by_regex, p, outputs)
                for n, p in benchmark.regex_metrics.items()
            },
            **{
                n: functools.partial(metrics.by_json, p, outputs[0])
                for n, p in benchmark.json_metrics.items()
            },
        }
        deadline_s = time.monotonic() + benchmark.timeout_s
        for done, (name, search) in enumerate(searches.items()):
            share_s = (deadline_s - time.monotonic()) / (len(searches) - done)
            try:
                readings[name] = metrics.within(share_s, outputs, self._tick, search)
            except metrics.TooSlow:
                fix = "start a regex with ^ or with fixed text, and avoid .*"
                readings[name] = metrics.Reading(None, f"reading it outlasted 'timeout'; {fix}")
        return readings

    def _time(self, name: str, words: List[str]) -> float:
        """The command's output files are free again, since its metrics have been read."""
        steps, limit_s = self._steps, self._benchmark.timeout_s
        command = steps.command("command", words, limit_s)._replace(stdout=steps.nowhere)
        ended = steps.run("command", command, words, f"metric {name}")
        steps.judge("command", ended, limit_s, f"the command of metric {name}")
        steps.note_complaint("command")
        return ended.time_s


def _filled(value: Any, port: str) -> Any:
    """With the agent's Python and the trial's port in every text."""
    if isinstance(value, str):
        return with_python(value).replace(PORT_MARK, port)
    if isinstance(value, dict):
        return {key: _filled(item, port) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, port) for item in value]
    return value._make(_filled(list(value), port)) if isinstance(value, tuple) else value  # type: ignore[attr-defined]


def _timestamp(seconds: float) -> str:
    whole = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
    return f"{whole}.{int(seconds % 1 * 1e6):06d}Z"
