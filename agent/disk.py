"""Tells whether a step met a full disk. A program may hide that, or remove what filled it."""

import errno
import os
import re

_LEAST_BYTES = 1 << 16
# What a program can use up in a second, so that the disk is looked at before it is full.
_BYTES_A_SECOND, _FILES_A_SECOND = 2e9, 1e5
_SHORTEST_PAUSE_S = 0.001
_COMPLAINT = re.compile(r"(?im)^.*(no space left on device|disk quota exceeded|disk is full).*$")


class DiskWatch:
    """Room is counted in seconds: how soon a program could use up the bytes or the inodes."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._was_full = False
        self._first_s = self._least_s = float("inf")

    def look(self) -> float:
        """Returns how soon to look again. On a disk with a gigabyte free, that is half a second."""
        disk, room_s = os.statvfs(self._folder), float("inf")
        # Root may also use the reserve. Some filesystems count no blocks, or no inodes.
        is_root = os.getuid() == 0
        if disk.f_blocks:
            free = (
                disk.f_bfree if is_root and not disk.f_bavail else disk.f_bavail
            ) * disk.f_frsize
            self._was_full |= free < _LEAST_BYTES
            room_s = free / _BYTES_A_SECOND
        if disk.f_files:
            self._was_full |= disk.f_favail == 0
            room_s = min(room_s, disk.f_favail / _FILES_A_SECOND)
        if self._first_s == float("inf"):
            self._first_s = room_s
        self._least_s = min(self._least_s, room_s)
        return max(room_s, _SHORTEST_PAUSE_S)

    def check(self, has_failed: bool, errors: str) -> None:
        """Raises the error of a full disk, if the step that has just ended met one."""
        self.look()
        came_close = self._least_s < min(4 * _SHORTEST_PAUSE_S, self._first_s / 2)
        if self._was_full or (has_failed and came_close):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), self._folder)
        # A quota does not show in the free space, and a program may write to another disk.
        said = _COMPLAINT.search(errors)
        if said:
            raise OSError(errno.ENOSPC, f"a step said '{said.group().strip()[:200]}'", self._folder)
