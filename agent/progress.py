"""What all the workers of a plan have done so far, and which task is whose."""

import collections
import contextlib
import os
from typing import Counter, DefaultDict, Dict, List, Set, Tuple

from agent import journal
from agent.layout import PlanFolder
from agent.records import Plan, PlannedBenchmark, Task, TrialLine
from agent.spread import needs_repeat

GIVE_UP_AFTER = 8
"""Failures of a benchmark that has never succeeded on the machine. A build counts once."""


class Progress:
    def __init__(self, folder: PlanFolder, worker: int, plan: Plan, own_journal: str) -> None:
        self._folder = folder
        self._worker = str(worker)
        self._is_shared = plan.workers > 1
        self._benchmarks = {benchmark.name: benchmark for benchmark in plan.benchmarks}
        self._failed_builds: Set[Tuple[str, object]] = set()
        self._own_journal = own_journal
        self._positions: Dict[str, int] = {}
        self._done: Set[int] = set()
        self._times: DefaultDict[Tuple[str, int], List[float]] = collections.defaultdict(list)
        self._succeeded: Set[str] = set()
        self._failures: Counter[str] = collections.Counter()
        self._read_others()

    def add(self, record: TrialLine) -> None:
        self._done.add(record.task)
        if record.status == "ok" and record.time_s is not None:
            self._times[record.benchmark, record.configuration].append(record.time_s)
            self._succeeded.add(record.benchmark)
        elif record.step == "build":
            configuration = self._benchmarks[record.benchmark].configurations[record.configuration]
            build = record.benchmark, configuration.build
            self._failures[record.benchmark] += build not in self._failed_builds
            self._failed_builds.add(build)
        elif not record.is_cut_short:
            self._failures[record.benchmark] += 1

    def is_hopeless(self, benchmark: PlannedBenchmark) -> bool:
        has_succeeded = benchmark.has_succeeded or benchmark.name in self._succeeded
        return not has_succeeded and self._failures[benchmark.name] >= GIVE_UP_AFTER

    def take(self, benchmark: PlannedBenchmark, task: Task) -> bool:
        """Whether the task is still needed and falls to this worker."""
        if task.id in self._done:
            return False
        if task.repeat > benchmark.least_repeats and not (task.is_retry or task.is_certain):
            if self._is_shared:
                self._read_others()
            earlier = benchmark.configurations[task.configuration].times
            times = earlier + self._times[benchmark.name, task.configuration]
            if not needs_repeat(times, benchmark.spread):
                return False
        if not self._is_shared:
            return True
        # Making a link is atomic on every shared filesystem, and the link names its owner.
        claim = os.path.join(self._folder.path, "claims", str(task.id))
        with contextlib.suppress(FileExistsError):
            os.symlink(self._worker, claim)
        return os.readlink(claim) == self._worker

    def _read_others(self) -> None:
        for path in self._folder.files(journal.ENDING):
            while path != self._own_journal:
                position = self._positions.get(path, 0)
                text, self._positions[path] = journal.read_lines(path, position, 1 << 20)
                if not text:
                    break
                for record in journal.records(text):
                    if isinstance(record, TrialLine):
                        self.add(record)
