"""Has the kernel say which files were touched, since looking at each of many takes too long."""

import os
import struct
from typing import Dict, Iterable, Set

from agent.layout import read_text
from agent.optional import load_libc
from agent.specs import filesystem

# Closing a watch takes the kernel longer than a look at this many files.
_LEAST_NAMES = 1000
# On any other, another node may write unseen.
_LOCAL = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlay")
_EVENT = struct.Struct("iIII")  # watch, what happened, cookie, length of the name
_OF_A_FILE = 0x2 | 0x4 | 0x8 | 0x400 | 0x800  # written, attributes, closed, deleted, moved
_OF_A_FOLDER = 0x4 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800  # also: an entry came or went
_DONT_FOLLOW, _OVERFLOW, _ENDED = 0x2000000, 0x4000, 0x8000


class Watch:
    """Each file has its own inotify watch, so writing a new file costs a trial nothing."""

    _in_use = 0

    def __init__(self, folder: str) -> None:
        self._folder, self._libc = folder, load_libc()
        self._descriptor, self._most = -1, 0
        self._names: Dict[int, Set[str]] = {}
        self._unwatched: Set[str] = set()

    def add(self, files: Iterable[str], folders: Iterable[str]) -> None:
        """These are as they should be now. What has happened so far is forgotten."""
        masks = {**dict.fromkeys(files, _OF_A_FILE), **dict.fromkeys(folders, _OF_A_FOLDER)}
        self._unwatched.update(masks)
        if self._descriptor < 0 and len(masks) >= _LEAST_NAMES:
            self._open()
        if self._descriptor < 0:
            return
        self._read()
        for name, mask in masks.items():
            if Watch._in_use >= self._most:
                break
            path = os.fsencode(f"{self._folder}/{name}")
            number = self._libc.inotify_add_watch(self._descriptor, path, mask | _DONT_FOLLOW)
            if number >= 0:
                Watch._in_use += number not in self._names
                self._names.setdefault(number, set()).add(name)
                self._unwatched.remove(name)

    def drop(self, names: Iterable[str]) -> None:
        self._unwatched.difference_update(names)

    def suspects(self) -> Set[str]:
        """The names that may have changed since they were added."""
        if self._descriptor >= 0:
            self._unwatched |= self._read()
        return set(self._unwatched)

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
            Watch._in_use -= len(self._names)
        self._descriptor, self._names = -1, {}

    def _open(self) -> None:
        if self._libc and filesystem(self._folder, None) in _LOCAL:
            # The rest of the user's quota is left to other programs.
            self._most = int(read_text("/proc/sys/fs/inotify/max_user_watches") or 0) // 2
            if Watch._in_use < self._most:
                self._descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)

    def _read(self) -> Set[str]:
        touched: Set[str] = set()
        while True:
            try:
                data, place = os.read(self._descriptor, 1 << 16), 0
            except BlockingIOError:
                return touched
            while place < len(data):
                number, mask, _, length = _EVENT.unpack_from(data, place)
                place += _EVENT.size + length
                touched.update(self._names.get(number, ()))
                if mask & _OVERFLOW:
                    touched.update(*self._names.values())
                if mask & _ENDED and self._names.pop(number, None):
                    Watch._in_use -= 1
