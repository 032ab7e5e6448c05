"""Runs the sides of a comparison in turns, for their resources and stacks. These are no trials."""

import collections
import contextlib
import os
import random
import re
import time
from typing import Callable, Counter, Dict, Iterator, List, Optional, Tuple

from agent.layout import read_text, remove_tree
from agent.output import KEPT_BYTES
from agent.perf import Perf, PerfFailed, Samples, Span
from agent.records import PlannedBenchmark, PlannedConfiguration, StudiedSide, StudyLine, Task
from agent.steps import StepFailed, Steps
from agent.trial import Bench
from agent.usage import Probe, Resources

_MOST_ROUNDS = 100
_SAMPLES, _LEAST_HERTZ, _MOST_HERTZ = 40000, 97, 4999
_READING_S, _READING_S_PER_BYTE = 0.2, 3e-7
"""About what perf's recording costs to read, on an idle machine."""
_COVERED, _FINE_S = 0.9, 0.001
_MOST_STACKS = 20000
_FOLDED = re.compile(r"(?m)^([^\0-\x1f\ufffd]*\S) +(\d{1,18})\r?$")


class _Side:
    def __init__(self, index: int) -> None:
        self.task = Task(index, index, 1)
        self.runs: List[Resources] = []
        self.spans: List[Span] = []
        self.cpu_s = {"command": 0.0, "service": 0.0}
        """Of all runs, with the service's start and stop."""
        self.profiles: List[Counter[str]] = []

    def take(self, samples: List[Samples], period_s: float) -> None:
        """Samples that cover the kernel too split the CPU time more finely than its ticks do."""
        self.profiles = [each.stacks for each in samples]
        counts = [sum(each.values()) for each in self.profiles]
        times_s = [run["user_s"] + run["system_s"] for run in self.runs]
        is_covered = period_s * sum(counts) > _COVERED * sum(times_s) and period_s < _FINE_S
        if is_covered and all(counts) and any(each.in_kernel for each in samples):
            for run, each, count, cpu_s in zip(self.runs, samples, counts, times_s):
                system_s = cpu_s * each.in_kernel / count
                run.update(user_s=cpu_s - system_s, system_s=system_s)


class Profiling:
    def __init__(
        self,
        benchmark: PlannedBenchmark,
        steps: Steps,
        bench_for: Callable[[PlannedBenchmark], Bench],
        env: Dict[str, str],
        place: str,
        check: Callable[[], None],
    ) -> None:
        """`place` is a folder for perf's files. `check` raises if the plan is to stop."""
        assert benchmark.study
        self._check = check
        self._id, self._seconds = benchmark.study
        self._deadline_s = time.monotonic() + self._seconds
        self._has_profile = any(each.profile for each in benchmark.configurations)
        self._has_service = any(each.service for each in benchmark.configurations)
        self._benchmark = benchmark._replace(
            configurations=[each._replace(time_metrics={}) for each in benchmark.configurations],
            regex_metrics={},
            json_metrics={},
            required_metrics=[],
            is_traced=bool(self._has_profile or benchmark.regex_metrics or benchmark.json_metrics),
        )
        self._steps, self._bench_for, self._place = steps, bench_for, place
        self._bench, self._perf = bench_for(self._benchmark), Perf(place, env)
        self._sides = [_Side(index) for index in range(len(benchmark.configurations))]
        self._wrappings = [["command", "service"], ["service"]] if self._has_service else []
        self._wrappings.append(["command"])
        """What `profile` may wrap. It may suit only the service, or only its client."""
        self._period_s: Optional[float] = None
        self._problem, self._detail = "", ""

    def run(self) -> StudyLine:
        os.makedirs(self._place, exist_ok=True)
        try:
            for side in self._sides:
                self._bench.make_ready(side.task)
            self._run_rounds()
        except StepFailed as failure:
            self._problem, self._detail = "failed", failure.error
            for side in self._sides:
                side.runs, side.profiles = [], []
        finally:
            remove_tree(self._place)
        sides = list(map(self._summary, self._sides))
        detail = self._steps.mask(self._detail)[-500:]
        return StudyLine(
            self._benchmark.name, self._id, sides, self._period_s, self._problem, detail
        )

    def _run_rounds(self) -> None:
        perf = self._perf
        probe = Probe(self._has_service, perf.counting if perf.has_counters() else None)
        with contextlib.ExitStack() as stack:
            if not self._has_profile:
                self._record(stack)
            for side in self._turns():
                self._check()
                self._measure(side, probe)
                if self._has_profile and self._wrappings:
                    self._profile(side)
        for side in self._sides if self._period_s else ():
            # Builds take turns under one path, where perf looks for their symbols.
            try:
                with self._bench.prepared(side.task):
                    side.take(perf.samples(side.spans), self._period_s or 0)
            except PerfFailed as failure:
                self._problem, self._detail = "perf_failed", str(failure)

    def _record(self, stack: contextlib.ExitStack) -> None:
        if not self._perf.is_installed:
            self._problem = "no_perf"
            return
        hertz = _SAMPLES / self._seconds / (os.cpu_count() or 1) ** 0.5
        period_s = 1 / min(max(hertz, _LEAST_HERTZ), _MOST_HERTZ)
        try:
            stack.enter_context(self._perf.recording(period_s))
            self._period_s = period_s
        except PerfFailed as failure:
            is_forbidden = re.search(r"(?i)paranoid|permission|not permitted", str(failure))
            level = read_text("/proc/sys/kernel/perf_event_paranoid")
            self._problem = "perf_forbidden" if is_forbidden else "perf_failed"
            self._detail = level if is_forbidden else " ".join(str(failure).split())[:200]

    def _turns(self) -> Iterator[_Side]:
        """Rounds in a random order, for as long as another one fits. Builds cannot take it all."""
        started_s = time.monotonic()
        for done in range(1, _MOST_ROUNDS + 1):
            yield from random.sample(self._sides, len(self._sides))
            now_s = time.monotonic()
            round_s = (now_s - started_s) / done
            end_s = max(self._deadline_s - self._reading_s(), started_s + self._seconds / 3)
            if now_s + 1.2 * round_s > end_s:
                return

    def _reading_s(self) -> float:
        if not self._period_s:
            return 0.0
        runs = [run for side in self._sides for run in side.runs]
        queued_s, ran_s = (sum(run[key] for run in runs) for key in ("queued_s", "watched_s"))
        idle_s = _READING_S + _READING_S_PER_BYTE * self._perf.recorded_bytes
        return idle_s * (1 + min(queued_s / max(ran_s, 1e-3), 5))

    def _measure(self, side: _Side, probe: Probe) -> None:
        line = self._bench.examine(side.task, probe)
        if line.status != "ok":
            raise StepFailed(line.step or "command", line.error or line.status, None, False)
        peaks = {key: getattr(line, key) for key in ("max_rss_bytes", "service_max_rss_bytes")}
        side.runs.append(dict(probe.resources, **{k: n for k, n in peaks.items() if n}))
        side.spans.append(probe.span)
        side.cpu_s["command"] += (line.user_s or 0) + (line.system_s or 0)
        side.cpu_s["service"] += line.service_cpu_s or 0

    def _profile(self, side: _Side) -> None:
        """One more run, under the benchmark's `profile`."""
        usual = {step: self._printed(step) for step in self._wrappings[0]}
        while self._wrappings:
            wrapped = self._wrappings[0]
            configurations = [_wrapped(each, wrapped) for each in self._benchmark.configurations]
            bench = self._bench_for(self._benchmark._replace(configurations=configurations))
            line = bench.examine(side.task, None)
            parts = [read_folded(self._printed(step), usual[step]) for step in wrapped]
            if all(parts) and line.status != "timeout":
                side.profiles.append(sum(parts, collections.Counter()))
                return
            if any(each.profiles for each in self._sides):
                return
            self._detail = line.error or self._steps.last_words(wrapped[0], with_stdout=False)
            del self._wrappings[0]
        self._problem = "no_stacks"

    def _printed(self, step: str) -> str:
        return self._steps.outputs(step)[0].tail(KEPT_BYTES)

    def _summary(self, side: _Side) -> StudiedSide:
        mask = self._steps.mask
        total: Counter[str] = collections.Counter()
        for profile in side.profiles:
            total.update(profile)
        # Past the limit, the rarest stacks keep only the function that ran.
        stacks = _added(
            (mask(stack if rank < _MOST_STACKS else stack.rpartition(";")[2]), count)
            for rank, (stack, count) in enumerate(total.most_common())
        )
        own = [
            _added((mask(stack.rpartition(";")[2]), count) for stack, count in profile.items())
            for profile in side.profiles
        ]
        levels = self._benchmark.configurations[side.task.configuration].levels
        profiled_s = sum(side.cpu_s[step] for steps in self._wrappings[:1] for step in steps)
        return StudiedSide(levels, side.runs, own, stacks, profiled_s / max(len(side.runs), 1))


def _added(pairs: Iterator[Tuple[str, int]]) -> Dict[str, int]:
    found: Dict[str, int] = {}
    for name, count in pairs:
        found[name] = found.get(name, 0) + count
    return found


def _wrapped(configuration: PlannedConfiguration, steps: List[str]) -> PlannedConfiguration:
    """The stacks alone say whether the script worked, since profilers' statuses are unreliable."""
    service, shell = configuration.service, ["/bin/sh", "-c"]
    if service and "service" in steps:
        start = [*shell, service.profile or "", "profile"]
        service = service._replace(start=start, profiled=service.start)
    if "command" in steps:
        command = [*shell, configuration.profile or "", "profile"]
        configuration = configuration._replace(command=command, stdout=None, check=None)
    return configuration._replace(service=service)


def read_folded(text: str, usual: str = "") -> Counter[str]:
    """The stacks among a profiler's messages and the command's `usual` output."""
    foreign = {stack for stack, _ in _FOLDED.findall(usual)}
    lines = [(stack, int(count)) for stack, count in _FOLDED.findall(text) if stack not in foreign]
    roots = {stack.partition(";")[0] for stack, _ in lines if ";" in stack}
    kept = (each for each in lines if not roots or each[0].partition(";")[0] in roots)
    return +collections.Counter(_added(kept))
