"""Runs one command and measures it.

A child's peak memory starts from its parent's, so a child of Python can never read under 10 MB.
Instead a small shell forks, and the fork kills the shell and waits at a gate. The agent, a
subreaper, adopts the fork, starts the clock, opens the gate and blocks in wait4. No fork of Python
and no polling lies inside the timed span.
"""

import contextlib
import os
import resource
import shutil
import signal
import socket
import struct
import subprocess
import sys
import time
from typing import Any, Callable, Dict, Iterator, List, NamedTuple, Optional, Sequence, Tuple

from agent.names import AgentError
from agent.optional import load_libc
from agent.processes import adopt_orphans, kill
from agent.usage import SHORTEST_PAUSE_S, Probe

TICK_S = 0.5

_GATE = (
    'harness_in=$1; shift; ( echo >&0; kill -9 $$; read harness_go && exec "$@" <"$harness_in" ); :'
)
_SENDER = struct.Struct("iII")  # process, user and group
_ADDR_NO_RANDOMIZE = 0x40000


class Command(NamedTuple):
    words: List[str]
    folder: str
    env: Dict[str, str]
    stdout: int
    stderr: int
    timeout_s: float
    stdin: str = os.devnull
    probe: Optional[Probe] = None


class Exit(NamedTuple):
    exit_code: int  # the negated signal, if one ended it
    timed_out: bool
    started_at: float
    time_s: float
    user_s: float
    system_s: float
    max_rss_bytes: Optional[int]

    @property
    def is_ok(self) -> bool:
        return not self.exit_code and not self.timed_out


class Launcher:
    def __init__(
        self, cpus: Sequence[int], on_start: Callable[[int], None], on_tick: Callable[[], None]
    ) -> None:
        """`on_tick` is called twice a second during a command. If it raises, the command ends."""
        self._cpus = cpus
        self._on_start = on_start
        self._on_tick = on_tick
        self._libc = load_libc()
        self._can_adopt = adopt_orphans()
        self._launch = self._launch_gated if self._can_adopt else self._launch_directly
        self.groups: List[int] = []
        """Each command's process group, which is also its session."""

    def start(self, command: Command) -> int:
        """Leave a command running, as a child. Returns its id."""
        with self._launch(command) as (pid, _):
            return pid

    def run(self, command: Command, watch: Callable[[], float] = lambda: TICK_S) -> Exit:
        """`watch` is called before and during the command. It returns the pause until the next."""
        first_s, probe = min(watch(), TICK_S, command.timeout_s), command.probe
        with self._launch(command) as (pid, started_s):
            started_at = time.time()
            deadline_s, due_s = started_s + command.timeout_s, started_s + TICK_S

            def tick() -> float:
                nonlocal due_s
                now_s = time.perf_counter()
                if now_s >= deadline_s:
                    kill(pid)
                if now_s >= due_s:
                    due_s = now_s + TICK_S
                    self._on_tick()
                pause_s = min(watch(), probe.look() if probe else TICK_S, due_s - now_s)
                return min(pause_s, deadline_s - now_s if now_s < deadline_s else 1)

            try:
                with ticking(tick, min(first_s, SHORTEST_PAUSE_S) if probe else first_s):
                    _, status, usage = probe.wait(pid) if probe else os.wait4(pid, 0)
                    ended_s = time.perf_counter()
            except BaseException:
                kill(pid)
                self.end_groups()
                raise
        times = (ended_s - started_s, usage.ru_utime, usage.ru_stime)
        code = exit_code(status)
        return Exit(code, ended_s >= deadline_s, started_at, *times, self.peak_bytes(usage))

    def live_groups(self, first: int) -> List[str]:
        """Without a subreaper, this is all that can be told of what commands left running."""
        for group in () if self._can_adopt else self.groups[first:]:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(group, 0)
                return ["a process"]
        return []

    def end_groups(self, first: int = 0) -> None:
        """End the commands' process groups: all there is to go by without a subreaper."""
        for group in () if self._can_adopt else self.groups[first:]:
            kill(-group)
        del self.groups[first:]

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
            # The kernel then says who wrote to the gate, which a shell is slow to find out.
            gate.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
            with other_end:
                shell = self._spawn(_GATE, command, other_end.fileno())
            said, notes, _, _ = gate.recvmsg(1, socket.CMSG_SPACE(_SENDER.size))
            if not said:
                raise AgentError(f"sh ended with status {shell.wait()} before it started a command")
            pid = _SENDER.unpack(notes[0][2])[0]
            self._prepare(pid)
            shell.wait()
            if command.probe:
                command.probe.begin(pid)
            started_s = time.perf_counter()
            gate.send(b"\n")
            yield pid, started_s

    @contextlib.contextmanager
    def _launch_directly(self, command: Command) -> Iterator[Tuple[int, float]]:
        started_s = time.perf_counter()
        child = self._spawn(
            'harness_in=$1; shift; exec "$@" <"$harness_in"', command, subprocess.DEVNULL
        )
        child.returncode = 0  # wait4 reaps it, so Popen must not try to
        with contextlib.suppress(ProcessLookupError):
            self._prepare(child.pid)
            if command.probe:
                command.probe.begin(child.pid)
        yield child.pid, started_s

    def _prepare(self, pid: int) -> None:
        if self._cpus:
            os.sched_setaffinity(pid, self._cpus)
        self._on_start(pid)

    def _spawn(self, script: str, command: Command, stdin: int) -> "subprocess.Popen[bytes]":
        # dash drops bash's exported functions. With -p, bash passes them on and heeds none.
        bash = any(name.startswith("BASH_FUNC_") for name in command.env) and shutil.which("bash")
        shell = [bash, "--norc", "-p"] if bash else ["/bin/sh"]
        child = subprocess.Popen(
            [*shell, "-c", script, "sh", command.stdin, *command.words],
            cwd=command.folder,
            env=command.env,
            stdin=stdin,
            stdout=command.stdout,
            stderr=command.stderr,
            start_new_session=True,
        )
        self.groups.append(child.pid)
        return child

    def peak_bytes(self, usage: Any) -> Optional[int]:
        if sys.platform == "darwin":
            return int(usage.ru_maxrss)
        inherited = 0 if self._can_adopt else resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return int(usage.ru_maxrss) * 1024 if usage.ru_maxrss > 1.1 * inherited else None


def exit_code(status: int) -> int:
    return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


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


@contextlib.contextmanager
def ticking(tick: Callable[[], Optional[float]], first_s: float = TICK_S) -> Iterator[None]:
    """Call `tick` regularly, also inside a system call. It may return the pause until the next."""
    is_on = True

    def handle(*_: object) -> None:
        if is_on:
            pause_s = tick()
            signal.setitimer(signal.ITIMER_REAL, TICK_S if pause_s is None else max(pause_s, 1e-4))

    signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, max(first_s, 1e-4))
    try:
        yield
    finally:
        is_on = False
        signal.setitimer(signal.ITIMER_REAL, 0)
