"""The lock that allows one trial at a time on a host, whichever store it is for."""

import contextlib
import fcntl
import json
import os
from typing import Callable, ContextManager, Iterator, List

from agent import processes
from agent.layout import node_name, read_record, slug
from agent.names import AgentError

_NOTE_BYTES = 2048
_MOST_NOTED = 24


class TrialLock:
    """Its file names the processes that are running, so that the next holder can end them."""

    def __init__(self, root: str) -> None:
        # Hosts that share a workdir have a lock each.
        folder = os.path.join(root, "hosts", slug(node_name()))
        os.makedirs(folder, exist_ok=True)
        self.mark = slug(folder)[-8:]
        self._path = os.path.join(folder, "lock")
        self._lock = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
        self._turn = os.open(os.path.join(folder, "turn"), os.O_RDWR | os.O_CREAT, 0o600)
        self._boot = processes.boot_id()
        self._has_swept = False
        self._noted: List[object] = []

    @contextlib.contextmanager
    def held(self, waiting: Callable[[], ContextManager[None]]) -> Iterator[bool]:
        """Yields whether it had to wait. `waiting` surrounds the wait, and may interrupt it."""
        # Queueing at a second lock makes two runners alternate, instead of one starving.
        has_waited = False
        for descriptor in (self._turn, self._lock):
            if not try_lock(descriptor):
                has_waited = True
                with waiting():
                    fcntl.flock(descriptor, fcntl.LOCK_EX)
        fcntl.flock(self._turn, fcntl.LOCK_UN)
        try:
            if not self._has_swept or os.pread(self._lock, 1, 0).strip():
                self._sweep()
            yield has_waited
        finally:
            processes.end_children()
            self._noted = []
            self._write("")
            fcntl.flock(self._lock, fcntl.LOCK_UN)

    def note(self, pid: int) -> None:
        """A server may overwrite its environment, and with it the mark that would find it."""
        process = processes.read_process(pid)
        last = process and process[:5]
        self._write(json.dumps({"boot": self._boot, "process": last, "earlier": self._noted}))
        self._noted = [*self._noted[-_MOST_NOTED:], last]

    def sweep_if_free(self) -> None:
        """A runner that holds the lock has swept already."""
        if try_lock(self._lock):
            self._sweep()
            fcntl.flock(self._lock, fcntl.LOCK_UN)

    def close(self) -> None:
        os.close(self._lock)
        os.close(self._turn)

    def _sweep(self) -> None:
        note = read_record(self._path)
        noted = (
            [note["process"], *note.get("earlier", ())] if note.get("boot") == self._boot else []
        )
        processes.end_abandoned(self.mark, [processes.Process(*each) for each in noted if each])
        self._has_swept = True

    def _write(self, text: str) -> None:
        os.pwrite(self._lock, text.ljust(_NOTE_BYTES).encode(), 0)


def try_lock(descriptor: int, kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:
        problem = f"the workdir's filesystem has no file locks ({error.strerror})"
        raise AgentError(f"{problem}; set 'workdir:' to another one") from error
    return True


def is_locked(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return not try_lock(file.fileno(), fcntl.LOCK_SH)
    except FileNotFoundError:
        return False
