"""Finds and ends the processes that trials leave behind."""

import contextlib
import os
import re
import signal
import time
from typing import AbstractSet, Callable, Dict, Iterator, List, NamedTuple, Optional, Sequence, Set

from agent.layout import list_folder, read_text
from agent.names import FROM_INIT_VARIABLE, LOCALE_VARIABLE, LOGIN_VARIABLE, AgentError
from agent.optional import load_libc

MARK_VARIABLE = "HARNESS_TRIAL"
"""In the environment of all that a runner starts. Its value names the workdir and the host."""

PROFILERS: Set[int] = set()
"""The sessions of the agent's own profilers, which no trial has left."""

_PATIENCE_S = 60
_START_S, _MOMENT_S, _DYING_S = 0.002, 0.01, 0.25
# Python's process pools have helpers that end only once their parent has.
_HELPER = re.compile(r"from [\w.]+\.(resource_tracker|semaphore_tracker|forkserver) import")
_SET_CHILD_SUBREAPER = 36


class Process(NamedTuple):
    pid: int
    is_zombie: bool
    parent: int
    session: int
    started: str
    cpu_ticks: int = 0  # with the children that it has waited for


def read_process(pid: int) -> Optional[Process]:
    fields = read_text(f"/proc/{pid}/stat").rpartition(")")[2].split()
    if not fields:
        return None
    ticks = sum(map(int, fields[11:15]))
    return Process(pid, fields[0] == "Z", int(fields[1]), int(fields[3]), fields[19], ticks)


def boot_id() -> str:
    return read_text("/proc/sys/kernel/random/boot_id")


def kill(pid: int) -> None:
    """A negative number stands for a process group."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.kill(pid, signal.SIGKILL)


def adopt_orphans() -> bool:
    """Become the parent of every descendant that loses its own. Returns whether that works here."""
    libc = load_libc()
    can_see = libc is not None and os.path.exists("/proc/self/stat")
    return bool(can_see and libc.prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)


def descendants(spared: AbstractSet[int] = frozenset()) -> List[Process]:
    """Without those in the `spared` sessions, and theirs. It is quick where there are none."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except (ChildProcessError, AttributeError):
        return []
    children: Dict[int, List[Process]] = {}
    for process in _processes():
        if process.session not in spared:
            children.setdefault(process.parent, []).append(process)
    found = children.get(os.getpid(), [])
    for process in found:
        found += children.get(process.pid, [])
    return found


def still_working(spared: AbstractSet[int], time_s: float) -> List[str]:
    """The names of the descendants outside these sessions that go on after a command that long.

    One that has been killed, or that ends in a moment, had no work left that matters. But a moment
    is long beside a brief command, so there it must also have taken less CPU time than that did.
    """
    started_s, names, late = time.monotonic(), {}, set()
    moment_s = min(max(_MOMENT_S, time_s / 20), _DYING_S)
    while True:
        waited_s, running = time.monotonic() - started_s, set()
        for process in descendants(spared):
            if process.is_zombie and process.parent == os.getpid():
                names[process.pid] = read_text(f"/proc/{process.pid}/comm") or "a process"
                _, status, usage = os.wait4(process.pid, 0)
                if os.WIFSIGNALED(status):
                    late.discard(process.pid)
                elif time_s < _MOMENT_S and usage.ru_utime + usage.ru_stime > max(time_s, _START_S):
                    late.add(process.pid)
            elif not process.is_zombie and not _HELPER.search(
                read_text(f"/proc/{process.pid}/cmdline")
            ):
                running.add(process.pid)
                names[process.pid] = read_text(f"/proc/{process.pid}/comm") or "a process"
        late |= running if waited_s > moment_s else set()
        if not running or waited_s > _DYING_S:
            return sorted({names[pid] for pid in late})
        time.sleep(0.002)


def end_strays(spared: AbstractSet[int]) -> None:
    """End the descendants outside these sessions."""

    def strays() -> List[int]:
        found = descendants(spared)
        for process in found:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(process.pid, os.WNOHANG)
        return [process.pid for process in found]

    _end(strays)


def ignores_children(pid: int) -> bool:
    """The kernel then adds their CPU time to nobody's."""
    ignored = re.search(r"^SigIgn:\s*(\w+)", read_text(f"/proc/{pid}/status"), re.MULTILINE)
    return bool(ignored and int(ignored.group(1), 16) >> (signal.SIGCHLD - 1) & 1)


def end_children() -> None:
    """End every descendant. A subreaper inherits each orphan, so killing children reaches all."""

    def children() -> List[int]:
        try:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        except ChildProcessError:
            return []
        return [process.pid for process in _processes() if process.parent == os.getpid()]

    _end(children)


def end_left_by_init() -> None:
    """End what `init` started, once no login or runner of this workdir is left to need it."""
    key = os.environ.get(LOGIN_VARIABLE, "").partition(":")[0]
    if not key:
        return
    login, is_agent = f"\0{LOGIN_VARIABLE}={key}:".encode(), f"\0{LOCALE_VARIABLE}=".encode()
    for pid in set(_pids()) - {os.getpid()}:
        env = _environment(pid)
        if login in env and (is_agent in env or login + b"%d\0" % pid in env):
            return
    end_abandoned(key, [], FROM_INIT_VARIABLE)


def end_abandoned(mark: str, noted: Sequence[Process], variable: str = MARK_VARIABLE) -> None:
    """End what a dead runner left: all with its mark, and those it noted, with the descendants."""
    entry = f"\0{variable}={mark}\0".encode()

    def abandoned() -> List[int]:
        found = {pid for pid in _pids() if entry in _environment(pid)}
        for then in noted:
            now = read_process(then.pid)
            if now and now.started == then.started and not now.is_zombie:
                found.add(then.pid)
        if not found:
            return []
        alive = [process for process in _processes() if not process.is_zombie]
        sessions = {process.session for process in alive if process.pid in found}
        size = 0
        while size != len(found):
            size = len(found)
            found |= {p.pid for p in alive if p.parent in found or p.session in sessions}
        return sorted(found - {os.getpid()})

    _end(abandoned)


def _pids() -> List[int]:
    return [int(name) for name in list_folder("/proc") if name.isdigit()]


def _processes() -> Iterator[Process]:
    return (each for each in map(read_process, _pids()) if each and each.session not in PROFILERS)


def _environment(pid: int) -> bytes:
    """Each entry has a null byte on both sides. A zombie has none."""
    try:
        with open(f"/proc/{pid}/environ", "rb", buffering=0) as file:
            return b"\0" + file.read() + b"\0"
    except OSError:
        return b""


def _end(find: Callable[[], List[int]]) -> None:
    deadline_s = time.monotonic() + _PATIENCE_S
    pause_s = 0.001
    for pids in iter(find, []):
        if time.monotonic() > deadline_s:
            raise AgentError(f"a trial left process {pids[0]}, which cannot be killed; end it")
        for pid in pids:
            kill(pid)
        time.sleep(pause_s)
        pause_s = min(1.2 * pause_s, 0.2)
