"""What one run of a command uses, with its children and its service. It needs no profiler."""

import contextlib
import os
import time
from typing import Any, Callable, ContextManager, Dict, List, Optional, Tuple

from agent import processes
from agent.layout import read_text

Resources = Dict[str, float]
Counting = Callable[[List[int], Resources], ContextManager[None]]

_IO = {
    "rchar": "read_bytes",
    "wchar": "written_bytes",
    "syscr": "read_calls",
    "syscw": "write_calls",
}
SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 0.005, 0.1


class Probe:
    """A launcher calls `begin` before the command starts, `look` during it, and `wait`."""

    def __init__(self, has_service: bool, counting: Optional[Counting] = None) -> None:
        self._has_service, self._counting = has_service, counting
        self._stack = contextlib.ExitStack()
        self._roots: List[int] = []
        self._service: List[int] = []
        self._before: Resources = {}
        self._first: Dict[str, Tuple[int, int]] = {}
        self._last: Dict[str, Tuple[int, int]] = {}
        """By thread, the nanoseconds for which it has run, and for which it was queued."""
        self._delayed_s = 0.0
        self.resources: Resources = {}
        self.span = (0.0, 0.0)
        """The start and the end, on the monotonic clock."""

    def begin(self, pid: int) -> None:
        self._stack.close()
        others = processes.descendants({os.getsid(pid)}) if self._has_service else []
        self._service = [each.pid for each in others]
        self._roots = [pid, *(each.pid for each in others if each.parent == os.getpid())]
        self.resources = {}
        if self._counting:
            self._stack.enter_context(self._counting([pid, *self._service], self.resources))
        self._first, self._last, self._before = _scheduled(self._roots), {}, self._totals()
        self.span, self._delayed_s = (time.monotonic(), 0.0), _own_delay_s()

    def look(self) -> float:
        """A thread takes its figures with it when it ends. Returns the pause until the next."""
        self._last.update(_scheduled(self._roots))
        command = processes.read_process(self._roots[0])
        if command and not command.is_zombie:
            self._delayed_s = _own_delay_s()
        age_s = time.monotonic() - self.span[0]
        return min(max(age_s / 8, SHORTEST_PAUSE_S), _LONGEST_PAUSE_S)

    def wait(self, pid: int) -> Tuple[int, int, Any]:
        """As os.wait4."""
        with self._stack:
            late_s = 0.0
            if self._first:
                os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
                ended_s, late_s = time.monotonic(), _own_delay_s() - self._delayed_s
                self.look()
            ended = os.wait4(pid, 0)
            self.span = (self.span[0], ended_s if self._first else time.monotonic())
            first, last = (sum(each.get(str(pid), ())) for each in (self._first, self._last))
            lived_s = 1e-9 * (last - first)
            self._note(ended[2], min(late_s, max(self.span[1] - self.span[0] - lived_s, 0)))
        return ended

    def _note(self, usage: Any, late_s: float) -> None:
        """`late_s` is how long the agent itself queued for a CPU, before it saw the end."""
        found = self.resources
        found.update({key: n - self._before.get(key, 0) for key, n in self._totals().items()})
        if self._has_service:
            found["service_cpu_s"] = found.get("user_s", 0) + found.get("system_s", 0)
        own = {
            "time_s": max(self.span[1] - self.span[0] - late_s, 1e-6),
            "user_s": usage.ru_utime,
            "system_s": usage.ru_stime,
            "page_faults": usage.ru_minflt + usage.ru_majflt,
            # The involuntary ones tell of the machine's load, and not of the program.
            "context_switches": usage.ru_nvcsw,
        }
        found.update({key: found.get(key, 0) + value for key, value in own.items()})
        seen = list(self._last.items())
        found["threads"] = len(seen)
        for at, key in enumerate(("watched_s", "queued_s")):
            found[key] = 1e-9 * sum(
                now[at] - self._first.get(thread, (0, 0))[at] for thread, now in seen
            )

    def _totals(self) -> Resources:
        """Of the service so far, and the input and output of the children that have ended."""
        found: Resources = {}
        # A child's figures pass to its parent's, and an ended child's own are closed to a user.
        for name, sign in [("self", 1), ("thread-self", -1), *((pid, 1) for pid in self._service)]:
            for line in read_text(f"/proc/{name}/io").splitlines():
                key, _, count = line.partition(": ")
                if key in _IO:
                    found[_IO[key]] = found.get(_IO[key], 0) + sign * int(count)
        tick_s = 1 / os.sysconf("SC_CLK_TCK")
        for pid in self._service:
            fields = read_text(f"/proc/{pid}/stat").rpartition(")")[2].split()[7:15]
            n = list(map(int, fields)) or [0] * 8
            own = sum(n[:4]), (n[4] + n[6]) * tick_s, (n[5] + n[7]) * tick_s
            for key, value in zip(("page_faults", "user_s", "system_s"), own):
                found[key] = found.get(key, 0) + value
        return found


def _own_delay_s() -> float:
    fields = read_text("/proc/thread-self/schedstat").split()
    return 1e-9 * int(fields[1]) if fields else 0.0


def _scheduled(roots: List[int]) -> Dict[str, Tuple[int, int]]:
    """For each thread of these processes and their descendants."""
    found, pids = {}, list(map(str, roots))
    for pid in pids:
        threads = []
        with contextlib.suppress(OSError):
            threads = os.listdir(f"/proc/{pid}/task")
        for thread in threads:
            fields = read_text(f"/proc/{pid}/task/{thread}/schedstat").split()
            if fields:
                found[thread] = int(fields[0]), int(fields[1])
            pids += read_text(f"/proc/{pid}/task/{thread}/children").split()
    return found
