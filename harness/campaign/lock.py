"""Lets one command at a time plan for a machine of a store."""

import fcntl
import os
import re
import struct
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from harness.benchmark.digest import digest


def _beside(store: Path) -> Path:
    store = store.resolve()
    return store.with_name(f".{store.name}.lock")


def note_store_id(store: Path, store_id: str) -> None:
    """So that `stop` can find a store's plans when the store itself is damaged or gone."""
    if noted_store_id(store) != store_id:
        _beside(store).write_text(store_id)


def noted_store_id(store: Path) -> str | None:
    text = _beside(store).read_text(errors="replace") if _beside(store).is_file() else ""
    return text if re.fullmatch("[0-9a-f]{16}", text) else None


@contextmanager
def machines_held(
    store: Path, machines: Iterable[str], on_wait: Callable[[str], None]
) -> Iterator[None]:
    """Each machine is a byte of a file beside the store. The system frees it if we are killed."""
    with _beside(store).open("ab") as file:
        # Taking them in one order means that two commands never wait for each other.
        for byte, machine in sorted((int(digest(name)[:7], 16), name) for name in machines):
            try:
                _lock(file, byte, wait=False)
            except (BlockingIOError, PermissionError):
                on_wait(machine)
                _lock(file, byte, wait=True)
        yield


def _lock(file: IO[bytes], byte: int, wait: bool) -> None:
    if sys.platform == "linux":
        # Unlike lockf's, these locks belong to the open file, so they also keep threads apart.
        request = struct.pack("hhqqi4x", fcntl.F_WRLCK, os.SEEK_SET, byte, 1, 0)
        fcntl.fcntl(file, fcntl.F_OFD_SETLKW if wait else fcntl.F_OFD_SETLK, request)
    else:
        fcntl.lockf(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
