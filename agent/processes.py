"""Finds and ends the processes that trials leave behind."""

import contextlib
import os
import signal
import time
from typing import Callable, Iterator, List, NamedTuple, Optional

from agent.layout import list_folder, read_text
from agent.names import AgentError

MARK_VARIABLE = "HARNESS_TRIAL"
"""In the environment of all that a runner starts. Its value names the workdir and the host."""

_PATIENCE_S = 60


class Process(NamedTuple):
    pid: int
    is_zombie: bool
    parent: int
    session: int
    started: str


def read_process(pid: int) -> Optional[Process]:
    fields = read_text(f"/proc/{pid}/stat").rpartition(")")[2].split()
    if not fields:
        return None
    return Process(pid, fields[0] == "Z", int(fields[1]), int(fields[3]), fields[19])


def boot_id() -> str:
    return read_text("/proc/sys/kernel/random/boot_id")


def kill(pid: int) -> None:
    """A negative number stands for a process group."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.kill(pid, signal.SIGKILL)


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


def end_abandoned(mark: str, last: Optional[Process]) -> None:
    """End what a dead runner left: all with its mark, and its last trial with the descendants."""
    entry = f"\0{MARK_VARIABLE}={mark}\0".encode()

    def abandoned() -> List[int]:
        found = {pid for pid in _pids() if entry in _environment(pid)}
        now = last and read_process(last.pid)
        if last and now and now.started == last.started and not now.is_zombie:
            found.add(last.pid)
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
    return filter(None, map(read_process, _pids()))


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
