"""A command's output. It goes to files, since a stray child could hold a pipe open for ever."""

import os
import re
from typing import Iterator

from agent.masking import Mask
from agent.optional import load_libc

KEPT_BYTES = 64 << 20

_CHUNK_BYTES = 1 << 20
_OVERLAP_BYTES = 1 << 16
_PUNCH_HOLE_KEEP_SIZE = 3
_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])|[\0\x07\x0e\x0f]"
)
_TO_LINE_START = re.compile(r"\x1b\[[01]?G")
_CLEARS = re.compile(r"\x1b\[\d?[JK]")
_BACK = re.compile(r"\x1b\[(\d{0,5})D")
_ERASED = re.compile(r"[^\n\x08]\x08")
_COMPLAINT = re.compile(
    r"(?i)error|warn|fail|not found|cannot|can't|denied|no such|invalid|unknown"
)
_MOST_COMPLAINT = 300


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
        size = os.fstat(self.descriptor).st_size
        data = os.pread(self.descriptor, most_bytes, max(0, size - most_bytes)) if size else b""
        return data.decode(errors="replace").strip()

    def close(self) -> None:
        os.close(self.descriptor)


def _free_start(descriptor: int, size: int) -> bool:
    free = getattr(load_libc(), "fallocate64", None)
    if free is None:
        return False
    from ctypes import c_int64

    return bool(free(descriptor, _PUNCH_HOLE_KEEP_SIZE, c_int64(0), c_int64(size)) == 0)


def as_shown(text: str, with_remains: bool = False) -> str:
    """What a terminal would show: no colour codes, and of a rewritten line only its last state."""
    raw = text
    text = _BACK.sub(
        lambda move: "\r" if int(move.group(1) or 1) > 79 else "\b" * int(move.group(1) or 1), text
    )
    text = _ESCAPE.sub("", _TO_LINE_START.sub("\r", text))
    erased = "\b" in text
    while erased:
        text, count = _ERASED.subn("", text)
        erased = count > 0
    if "\r" in text:
        text = "\n".join(
            _last_state(line, with_remains and not _CLEARS.search(codes))
            for line, codes in zip(text.split("\n"), raw.split("\n"))
        )
    return text


def _last_state(line: str, with_remains: bool) -> str:
    """`lz4 -b` ends by writing a label over the start of its result, and the rest stays visible.

    The label follows once more by itself, so that a match in it outranks one in the remains.
    """
    earlier, _, last = line.rstrip("\r").rpartition("\r")
    under = earlier.rpartition("\r")[2]
    if with_remains and len(under) > len(last) and not re.search(r"\d", under[: len(last) + 1]):
        return f"{last}{under[len(last) :]}\n{last}"
    return last


def complaint(
    errors: str, is_expected: str = "", only_if_worded: bool = False, mask: Mask = str
) -> str:
    """The gist of an error output, on one line. Lines that read like an error come first."""
    lines = [line.strip() for line in as_shown(errors).split("\n")]
    # `set -x` prints commands with their variables' values, which may be secret.
    lines = [line for line in lines if line and not re.match(r"\++ ", line)]
    lines = [line for line in lines if not (is_expected and re.search(is_expected, line))]
    worded = [line for line in lines if _COMPLAINT.search(line)]
    gist = mask(" / ".join(worded[:3] if worded or only_if_worded else lines[-3:]))
    return gist if len(gist) <= _MOST_COMPLAINT else gist[: _MOST_COMPLAINT - 3] + "..."


def pieces_from_end(descriptor: int) -> Iterator[str]:
    """The end of a file in overlapping pieces, the last first."""
    size = os.fstat(descriptor).st_size
    for end in range(size, max(0, size - KEPT_BYTES), _OVERLAP_BYTES - _CHUNK_BYTES):
        start = max(0, end - _CHUNK_BYTES)
        data = os.pread(descriptor, end - start, start)
        # A piece holds whole lines only, so that no number is cut in two.
        first = data.find(b"\n") + 1 if start else 0
        last = data.rfind(b"\n") + 1 if end < size else 0
        yield data[first : last or None].decode(errors="replace")
