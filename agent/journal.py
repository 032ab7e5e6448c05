"""Results on the machine's own disk, a JSON line each.

Every start of a runner opens a new file, so nothing is ever written after a line that a crash cut.
"""

import json
import os
import time
from typing import Iterator, Tuple

from agent.layout import PlanFolder
from agent.names import Record

ENDING = ".jsonl"

# A sync can cost more than a short trial, so trials shorter than this share one.
_SYNC_EVERY_S = 0.1


class Journal:
    def __init__(self, folder: PlanFolder) -> None:
        self.name = "journal-" + os.urandom(6).hex() + ENDING
        self.path = os.path.join(folder.path, self.name)
        self._file = open(self.path, "xb", buffering=0)  # noqa: SIM115
        self._synced_at = 0.0
        self._is_synced = True
        descriptor = os.open(folder.path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)

    def append(self, record: Record) -> None:
        line = (json.dumps(record, separators=(",", ":")) + "\n").encode()
        while line:
            line = line[self._file.write(line) :]
        self._is_synced = False
        if time.monotonic() - self._synced_at >= _SYNC_EVERY_S:
            self.sync()

    def sync(self) -> None:
        if not self._is_synced:
            os.fsync(self._file.fileno())
            self._synced_at, self._is_synced = time.monotonic(), True

    def close(self) -> None:
        with self._file:
            self.sync()


def read_lines(path: str, position: int, about_bytes: int) -> Tuple[str, int]:
    """Whole lines from `position` on, and the position after them."""
    with open(path, "rb") as file:
        file.seek(position)
        data = file.read(about_bytes) + file.readline()
    data = data[: data.rfind(b"\n") + 1]
    return data.decode("ascii", "replace"), position + len(data)


def parse(text: str) -> Iterator[Record]:
    """A line that a crash garbled is passed over, and its trial is planned again."""
    for line in text.split("\n")[:-1]:
        try:
            record = json.loads(line)
        except ValueError:
            continue
        if isinstance(record, dict) and "kind" in record:
            yield record
