"""Lets one command at a time plan for a machine of a store."""

import fcntl
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.digest import digest


@contextmanager
def machines_held(
    store: Path, machines: Iterable[str], on_wait: Callable[[str], None]
) -> Iterator[None]:
    """Each machine is a byte of a file beside the store. The system frees it if we are killed."""
    store = store.resolve()
    with store.with_name(f".{store.name}.lock").open("ab") as file:
        # Taking them in one order means that two commands never wait for each other.
        for byte, machine in sorted((int(digest(name)[:7], 16), name) for name in machines):
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
            except (BlockingIOError, PermissionError):
                on_wait(machine)
                fcntl.lockf(file, fcntl.LOCK_EX, 1, byte)
        yield
