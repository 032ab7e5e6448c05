"""The server that a benchmark's `service` starts for one trial."""

import contextlib
import os
import re
import signal
import socket
import time
from typing import Callable, Optional

from agent import metrics, processes
from agent.disk import DiskWatch
from agent.launch import exit_code
from agent.output import as_shown, pieces_from_end
from agent.records import PlannedService
from agent.steps import StepFailed, Steps, how_it_ended

_GRACE_S = 10


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _is_open(port: str) -> bool:
    for host in ("127.0.0.1", "::1"):
        refusals = contextlib.suppress(OSError, OverflowError, ValueError)
        with refusals, socket.create_connection((host, int(port)), 1) as link:
            # A free port can be given to the connection itself, which then reaches itself.
            if link.getsockname() != link.getpeername():
                return True
    return False


class Service:
    def __init__(self, plan: PlannedService, steps: Steps, tick: Callable[[], None]) -> None:
        self._plan, self._steps, self._tick = plan, steps, tick
        self._pid = self._group = 0
        self._exit_code: Optional[int] = None
        self.cpu_s: Optional[float] = None
        self.max_rss_bytes: Optional[int] = None

    def start(self) -> None:
        """Returns once it is ready. Raises StepFailed."""
        plan, steps = self._plan, self._steps
        command, started_s = steps.command("service", plan.start, plan.timeout_s), time.monotonic()
        if plan.ready_port and _is_open(plan.ready_port):
            problem = f"port {plan.ready_port} is in use; end that program, or use {{port}}"
            raise StepFailed("service", problem, None, False)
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
            self._fail(f"{how_it_ended(self._exit_code or 0)} {when}{fix}")

    def stop(self) -> None:
        """Politely first. It then has its CPU time and its peak memory."""
        if not self._pid:
            return
        steps = self._steps
        if not self._has_ended():
            steps.spare_running()
            steps.env = dict(steps.env, HARNESS_SERVICE_PID=str(self._pid))
            try:
                is_told = steps.script("stop", self._plan.stop, self._plan.timeout_s)
            except StepFailed as failure:
                is_told = None
                steps.warnings.append("stop: " + " ".join(failure.error.split())[:300])
            with contextlib.suppress(ProcessLookupError):
                if not is_told:
                    os.killpg(self._group, signal.SIGTERM)
                    os.kill(
                        self._pid, signal.SIGTERM if os.getpgid(self._pid) != self._group else 0
                    )
            if not self._wait(self._has_ended, time.monotonic() + _GRACE_S):
                steps.warnings.append(
                    f"stop: the service still ran after {_GRACE_S} s, and was killed"
                )
                processes.kill(self._pid)
                self._reap(self._pid, 0)
        processes.kill(-self._group)
        with contextlib.suppress(ChildProcessError):
            while self._reap(-self._group, 0):
                pass

    def _is_ready(self, deadline_s: float) -> bool:
        plan, steps = self._plan, self._steps
        left_s = max(deadline_s - time.monotonic(), 0.1)
        if plan.ready_port:
            return _is_open(plan.ready_port)
        if plan.ready_script:
            command = steps.command("ready", ["/bin/sh", "-c", plan.ready_script], left_s)
            return steps.launcher.run(command).is_ok
        outputs = [capture.descriptor for capture in steps.outputs("service")]
        pieces = (as_shown(piece) for each in outputs for piece in pieces_from_end(each))
        found = (re.search(plan.ready_regex or "", piece, re.MULTILINE) for piece in pieces)
        try:
            return metrics.within(left_s, outputs, self._tick, lambda: any(found))
        except metrics.TooSlow:
            return False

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
        error = f"the service {problem}" + (f": {output}" if output else "")
        raise StepFailed("service", error, self._exit_code, False)
