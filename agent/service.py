"""The server that a benchmark's `service` starts for one trial."""

import contextlib
import os
import re
import signal
import time
from typing import Callable, List, Optional, Set

from agent import metrics, ports, processes
from agent.disk import DiskWatch
from agent.launch import exit_code
from agent.layout import read_text
from agent.output import as_shown, pieces_from_end
from agent.records import PlannedService
from agent.steps import StepFailed, Steps, how_it_ended, place_of

_GRACE_S = 10


def _in_use(port: object) -> str:
    return f"port {port} is in use; end that program, or use {{port}}"


class Service:
    def __init__(self, plan: PlannedService, steps: Steps, tick: Callable[[], None]) -> None:
        self._plan, self._steps, self._tick = plan, steps, tick
        self._pid = self._group = 0
        self._exit_code: Optional[int] = None
        self._others: Set[int] = set()
        """The sessions of what `prepare` started."""
        self._foreign: Set[int] = set()
        """The ports that other programs listened on before it started."""
        self._mistaken: Optional[int] = None
        """The one of them that answered the last probe."""
        self.cpu_s: Optional[float] = None
        self.max_rss_bytes: Optional[int] = None

    def start(self) -> None:
        """Returns once it is ready. Raises StepFailed."""
        plan, steps = self._plan, self._steps
        command, started_s = steps.command("service", plan.start, plan.timeout_s), time.monotonic()
        if plan.ready_port and ports.is_open(plan.ready_port):
            raise StepFailed("service", _in_use(plan.ready_port), None, False)
        others = processes.descendants()
        self._others = {process.session for process in others}
        if plan.ready_script:
            own = ports.inodes_of(process.pid for process in others)
            self._foreign = {
                s.port for s in ports.sockets() if not s.peer_port and s.inode not in own
            }
        self._pid, self._group = steps.launcher.start(command), steps.launcher.groups[-1]
        deadline_s = started_s + plan.timeout_s
        try:
            is_ready = self._wait(
                lambda: self._has_ended() or self._is_ready(deadline_s), deadline_s
            )
        finally:
            steps.trace("service", plan.start, self._exit_code, time.monotonic() - started_s)
        self.check_alive("before it was ready")
        if not is_ready:
            probed = steps.last_words("ready") if plan.ready_script else ""
            self._fail(f"was not ready after {plan.timeout_s:g} s", probed)

    def check_alive(self, when: str) -> None:
        if self._has_ended():
            self._steps.await_cause(0.5 if self._exit_code else 0.02)
            fix = "" if self._exit_code else "; it must stay in the foreground"
            code, spot = self._steps.failure("service", self._exit_code or 0)
            place = place_of(spot, "service") if code > 0 else ""
            self._fail(f"{how_it_ended(code)} {when}{place}{fix}")

    def stop(self) -> None:
        """Politely first. It then has its CPU time and its peak memory."""
        if not self._pid:
            return
        steps, is_told = self._steps, False
        is_uncounted = any(processes.ignores_children(each.pid) for each in self._members())
        if not self._has_ended():
            steps.spare_running()
            steps.env = dict(steps.env, HARNESS_SERVICE_PID=str(self._pid))
            try:
                is_told = bool(steps.script("stop", self._plan.stop, self._plan.timeout_s))
            except StepFailed as failure:
                steps.warnings.append("stop: " + " ".join(failure.error.split())[:300])
            if self._plan.profiled and not is_told:
                is_told = self._end_profiled()
        deadline_s = time.monotonic() + _GRACE_S
        if is_told:
            self._wait(self._has_ended, deadline_s)
        self._signal(signal.SIGTERM)
        # A script that started the server may end long before the server does.
        if not self._wait(self._is_gone, deadline_s):
            steps.warnings.append(f"stop: the service still ran after {_GRACE_S} s, and was killed")
            self._signal(signal.SIGKILL)
            self._wait(self._is_gone, time.monotonic() + _GRACE_S)
        if is_uncounted:
            self.cpu_s = self.max_rss_bytes = None

    def _end_profiled(self) -> bool:
        """The server alone, so that the profiler around it lives to print."""
        members, words = self._members(), "\0".join(self._plan.profiled)
        leaves = {each.pid for each in members} - {each.parent for each in members}
        named = [p.pid for p in members if read_text(f"/proc/{p.pid}/cmdline").strip("\0") == words]
        for pid in named[:1] or leaves:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGTERM)
        return bool(members)

    def _members(self) -> List[processes.Process]:
        return processes.descendants(self._others)

    def _signal(self, number: int) -> None:
        """Each of its processes gets it once."""
        members = {each.pid for each in self._members()}
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._group, number)
        for pid in members if self._has_ended() else {self._pid, *members}:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                if os.getpgid(pid) != self._group:
                    os.kill(pid, number)

    def _is_gone(self) -> bool:
        has_ended, members = self._has_ended(), self._members()
        for each in members:
            if each.is_zombie and each.parent == os.getpid():
                self._reap(each.pid, os.WNOHANG)
        return has_ended and not members

    def _is_ready(self, deadline_s: float) -> bool:
        plan, steps = self._plan, self._steps
        left_s = max(deadline_s - time.monotonic(), 0.1)
        if plan.ready_port:
            return ports.is_open(plan.ready_port)
        if plan.ready_script:
            command = steps.command("ready", ["/bin/sh", "-c", plan.ready_script], left_s)
            before = ports.sockets() if self._foreign else []
            if not steps.launcher.run(command).is_ok:
                return False
            self._mistaken = self._answering_port(before) if self._foreign else None
            return self._mistaken is None
        outputs = [capture.descriptor for capture in steps.outputs("service")]
        pieces = (as_shown(piece) for each in outputs for piece in pieces_from_end(each))
        found = (re.search(plan.ready_regex or "", piece, re.MULTILINE) for piece in pieces)
        try:
            return metrics.within(left_s, outputs, self._tick, lambda: any(found))
        except metrics.TooSlow:
            return False

    def _answering_port(self, before: List[ports.Socket]) -> Optional[int]:
        """Another program's port that the probe went to, while the service had no TCP socket."""
        now, own = ports.sockets(), ports.inodes_of(each.pid for each in self._members())
        if any(each.inode in own for each in now):
            return None
        new = {each[:2] for each in now} - {each[:2] for each in before}
        named = map(int, re.findall(r"\b\d{4,5}\b", self._plan.ready_script or ""))
        return min(self._foreign & {*named, *(port for pair in new for port in pair)}, default=None)

    def _wait(self, is_over: Callable[[], bool], deadline_s: float) -> bool:
        pause_s = 0.002
        while not is_over():
            if time.monotonic() > deadline_s:
                return False
            self._tick()
            time.sleep(pause_s)
            pause_s = min(1.3 * pause_s, 0.1)
        return True

    def _has_ended(self) -> bool:
        return self._exit_code is not None or self._reap(self._pid, os.WNOHANG)

    def _reap(self, which: int, options: int) -> bool:
        pid, status, usage = os.wait4(which, options)
        if pid:
            self.cpu_s = (self.cpu_s or 0.0) + usage.ru_utime + usage.ru_stime
            peaks = self.max_rss_bytes or 0, self._steps.launcher.peak_bytes(usage) or 0
            self.max_rss_bytes = max(peaks) or None
        if pid == self._pid:
            self._exit_code = exit_code(status)
        return bool(pid)

    def _fail(self, problem: str, more: str = "") -> None:
        output = "\n".join(filter(None, [self._steps.last_words("service"), more]))[-2000:]
        DiskWatch(self._steps.folder).check(True, output)
        if self._mistaken:
            problem += f", and {_in_use(self._mistaken)}"
        error = f"the service {problem}" + (f": {output}" if output else "")
        raise StepFailed("service", error, self._exit_code, False)
