"""Writes the archives of revisions, which agent/trees.py unpacks."""

import hashlib
import json
import os
import stat
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from agent.trees import FOOTER_BYTES, Member
from harness.benchmark.workload import CHUNK_BYTES, InputFile

FILE, PROGRAM = stat.S_IFREG | 0o644, stat.S_IFREG | 0o755


class Spool:
    """One file for all archives. It has no name, so it cannot outlive the command."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)


@dataclass(frozen=True, kw_only=True)
class _Spooled(InputFile):
    spool: Spool
    start: int
    end: int

    def size(self) -> int:
        return self.end - self.start

    def chunks(self) -> Iterator[bytes]:
        for at in range(self.start, self.end, CHUNK_BYTES):
            yield os.pread(self.spool.file.fileno(), min(CHUNK_BYTES, self.end - at), at)


class Archive:
    def __init__(self, spool: Spool) -> None:
        self._spool, self._start = spool, spool.file.tell()
        self._checksum, self._size = hashlib.sha256(), 0
        self.members: list[Member] = []

    def add(
        self,
        name: str,
        mode: int,
        chunks: Iterable[bytes] = (),
        age_ns: int = 0,
        is_changed: bool = False,
    ) -> None:
        offset = self._size
        for chunk in chunks:
            self._write(chunk)
        self.members.append(Member(name, mode, offset, self._size - offset, age_ns, is_changed))

    def add_path(self, name: str, path: Path, age_ns: int = 0, is_changed: bool = False) -> None:
        mode = mode_of(path.lstat())
        self.add(name, mode, content_of(path, mode), age_ns, is_changed)

    def sha256_of(self, member: Member) -> str:
        self._spool.file.flush()
        checksum = hashlib.sha256()
        for chunk in self._part(member.offset, member.size).chunks():
            checksum.update(chunk)
        return checksum.hexdigest()

    def finish(self) -> InputFile:
        offset = self._size
        self._write(json.dumps(self.members).encode() + offset.to_bytes(FOOTER_BYTES))
        self._spool.file.flush()
        return self._part(0, self._size)

    def _part(self, offset: int, size: int) -> InputFile:
        start = self._start + offset
        about = "the revision's tree", Path(), self._checksum.hexdigest(), False
        return _Spooled(*about, spool=self._spool, start=start, end=start + size)

    def _write(self, chunk: bytes) -> None:
        self._spool.file.write(chunk)
        self._checksum.update(chunk)
        self._size += len(chunk)


def mode_of(status: os.stat_result) -> int:
    """As git keeps it."""
    if stat.S_ISLNK(status.st_mode):
        return stat.S_IFLNK
    return PROGRAM if status.st_mode & stat.S_IXUSR else FILE


def content_of(path: Path, mode: int) -> Iterator[bytes]:
    if stat.S_ISLNK(mode):
        yield os.fsencode(os.readlink(path))
    else:
        with path.open("rb") as file:
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")


def next_bytes(stream: IO[bytes], size: int) -> Iterator[bytes]:
    return (stream.read(min(CHUNK_BYTES, size - at)) for at in range(0, size, CHUNK_BYTES))
