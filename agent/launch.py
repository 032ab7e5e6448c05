"""Runs one command and measures it.

A child's peak memory starts from its parent's, so a child of Python can never read under 10 MB.
Instead a small shell forks, and the fork kills the shell and waits at a gate. The agent, a
subreaper, adopts the fork, starts the clock, opens the gate and blocks in wait4. No fork of Python
and no polling lies inside the timed span.
"""

import contextlib
import os
import resource
import signal
import socket
import subprocess
import sys
import time
from typing import Any, Callable, Dict, Iterator, List, NamedTuple, Optional, Sequence, Tuple

from agent.optional import load_libc
from agent.processes import kill

TICK_S = 0.5

_GATE = (
    "( read harness_pid harness_rest </proc/self/stat; kill -9 $$; echo $harness_pid >&0;"
    ' read harness_rest && exec "$@" </dev/null ); :'
)
_SET_CHILD_SUBREAPER = 36
_ADDR_NO_RANDOMIZE = 0x40000


class Command(NamedTuple):
    words: List[str]
    folder: str
    env: Dict[str, str]
    stdout: int
    stderr: int
    timeout_s: float


class Outcome(NamedTuple):
    exit_code: int  # the negated signal, if one ended it
    timed_out: bool
    started_at: float
    time_s: float
    user_s: float
    system_s: float
    max_rss_bytes: Optional[int]


class Launcher:
    def __init__(
        self, cpus: Sequence[int], on_start: Callable[[int], None], on_tick: Callable[[], None]
    ) -> None:
        """`on_tick` is called twice a second during a command. If it raises, the command ends."""
        self._cpus = cpus
        self._on_start = on_start
        self._on_tick = on_tick
        self._libc = load_libc()
        self._can_adopt = (
            self._libc is not None
            and os.path.exists("/proc/self/stat")
            and self._libc.prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
        )
        self._group = 0

    def run(self, command: Command) -> Outcome:
        launch = self._launch_gated if self._can_adopt else self._launch_directly
        with launch(command) as (pid, started_s):
            started_at = time.time()
            deadline_s = started_s + command.timeout_s

            def tick() -> None:
                if time.perf_counter() >= deadline_s:
                    kill(pid)
                self._on_tick()

            try:
                with ticking(tick, command.timeout_s % TICK_S or TICK_S):
                    _, status, usage = os.wait4(pid, 0)
                    ended_s = time.perf_counter()
            except BaseException:
                kill(pid)
                self.end_group()
                raise
        code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        times = (ended_s - started_s, usage.ru_utime, usage.ru_stime)
        return Outcome(code, ended_s >= deadline_s, started_at, *times, self._peak_bytes(usage))

    def end_group(self) -> None:
        """End the last command's process group: all there is to go by without a subreaper."""
        if self._group:
            kill(-self._group)
            self._group = 0

    @contextlib.contextmanager
    def layout_randomised(self, wanted: Optional[bool]) -> Iterator[Optional[bool]]:
        """Set address randomisation for the commands inside. Yields what holds, None if unknown."""
        if wanted is None or self._libc is None:
            yield None
            return
        usual = self._libc.personality(0xFFFFFFFF)
        self._libc.personality(usual & ~_ADDR_NO_RANDOMIZE | (0 if wanted else _ADDR_NO_RANDOMIZE))
        try:
            with open("/proc/sys/kernel/randomize_va_space") as file:
                is_offered = file.read().strip() != "0"
            yield is_offered and not self._libc.personality(0xFFFFFFFF) & _ADDR_NO_RANDOMIZE
        finally:
            self._libc.personality(usual)

    @contextlib.contextmanager
    def _launch_gated(self, command: Command) -> Iterator[Tuple[int, float]]:
        gate, other_end = socket.socketpair()
        with gate:
            with other_end:
                shell = self._spawn(_GATE, command, other_end.fileno())
            shell.wait()
            pid = int(gate.recv(32))
            self._prepare(pid)
            started_s = time.perf_counter()
            gate.send(b"\n")
            yield pid, started_s

    @contextlib.contextmanager
    def _launch_directly(self, command: Command) -> Iterator[Tuple[int, float]]:
        started_s = time.perf_counter()
        child = self._spawn('exec "$@"', command, subprocess.DEVNULL)
        child.returncode = 0  # wait4 reaps it, so Popen must not try to
        with contextlib.suppress(ProcessLookupError):
            self._prepare(child.pid)
        yield child.pid, started_s

    def _prepare(self, pid: int) -> None:
        if self._cpus:
            os.sched_setaffinity(pid, self._cpus)
        self._on_start(pid)

    def _spawn(self, script: str, command: Command, stdin: int) -> "subprocess.Popen[bytes]":
        child = subprocess.Popen(
            ["/bin/sh", "-c", script, "sh", *command.words],
            cwd=command.folder,
            env=command.env,
            stdin=stdin,
            stdout=command.stdout,
            stderr=command.stderr,
            start_new_session=True,
        )
        self._group = child.pid
        return child

    def _peak_bytes(self, usage: Any) -> Optional[int]:
        if sys.platform == "darwin":
            return int(usage.ru_maxrss)
        inherited = 0 if self._can_adopt else resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return int(usage.ru_maxrss) * 1024 if usage.ru_maxrss > 1.1 * inherited else None


@contextlib.contextmanager
def ticking(tick: Callable[[], None], first_s: float = TICK_S) -> Iterator[None]:
    """Call `tick` regularly, also while the block is inside a system call."""
    signal.signal(signal.SIGALRM, lambda *_: tick())
    signal.setitimer(signal.ITIMER_REAL, max(first_s, 1e-4), TICK_S)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
