"""A command's output. It goes to files, since a stray child could hold a pipe open for ever."""

import math
import os
import re
from typing import Optional

from agent.optional import load_libc

KEPT_BYTES = 64 << 20

_CHUNK_BYTES = 1 << 20
_OVERLAP_BYTES = 1 << 16
_PUNCH_HOLE_KEEP_SIZE = 3


class Capture:
    """A nameless file that keeps only the end of endless output."""

    def __init__(self, folder: str) -> None:
        path = os.path.join(folder, ".output-" + os.urandom(6).hex())
        self.descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
        os.unlink(path)

    def clear(self) -> None:
        if os.fstat(self.descriptor).st_size:
            os.ftruncate(self.descriptor, 0)

    def trim(self) -> None:
        excess = os.fstat(self.descriptor).st_size - KEPT_BYTES
        if excess > 0 and not _free_start(self.descriptor, excess):
            self.clear()

    def tail(self, most_bytes: int = 2000) -> str:
        start = max(0, os.fstat(self.descriptor).st_size - most_bytes)
        return os.pread(self.descriptor, most_bytes, start).decode(errors="replace").strip()

    def close(self) -> None:
        os.close(self.descriptor)


def _free_start(descriptor: int, size: int) -> bool:
    free = getattr(load_libc(), "fallocate64", None)
    if free is None:
        return False
    from ctypes import c_int64

    return bool(free(descriptor, _PUNCH_HOLE_KEEP_SIZE, c_int64(0), c_int64(size)) == 0)


def last_match(descriptor: int, pattern: str) -> Optional[str]:
    """The group of the last match in the end of a file, which is read backwards in pieces."""
    size = os.fstat(descriptor).st_size
    for end in range(size, max(0, size - KEPT_BYTES), _OVERLAP_BYTES - _CHUNK_BYTES):
        start = max(0, end - _CHUNK_BYTES)
        data = os.pread(descriptor, end - start, start)
        # A piece holds whole lines only, so that no number is cut in two.
        first = data.find(b"\n") + 1 if start else 0
        last = data.rfind(b"\n") + 1 if end < size else 0
        text = data[first : last or None].decode(errors="replace")
        matches = re.findall(pattern, text, re.MULTILINE)
        if matches:
            return str(matches[-1])
    return None


def to_number(text: str) -> Optional[float]:
    try:
        number = float(text)
    except ValueError:
        return None
    if not math.isfinite(number):
        return None
    return int(number) if text.strip().isdigit() and number < 2**53 else number
