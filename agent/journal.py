"""Results on the machine's own disk, a JSON line each, which ends with its checksum.

Every start of a runner opens a new file, so nothing is ever written after a line that a crash cut.
"""

import json
import os
import re
import time
import zlib
from typing import Any, Callable, Iterator, Optional, Tuple, Union

from agent.layout import PlanFolder
from agent.names import Json
from agent.records import ContextLine, StepLine, StudyLine, TrialLine, decode, encode

ENDING = ".jsonl"

Line = Union[ContextLine, StepLine, StudyLine, TrialLine]

_KINDS = {"context": ContextLine, "step": StepLine, "study": StudyLine, "trial": TrialLine}
_SUMMED = re.compile(r'(.*),"sum":"([0-9a-f]{8})"\}')
_as_json = json.JSONEncoder(separators=(",", ":")).encode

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

    def append(self, record: Line) -> None:
        start = _as_json(encode(record))[:-1].encode()
        line = b'%s,"sum":"%08x"}\n' % (start, zlib.crc32(start))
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


def parse(text: str, on_damage: Callable[[], None] = lambda: None) -> Iterator[Json]:
    """A damaged line is passed over, and its trial is planned again."""
    for line in text.split("\n")[:-1]:
        # A journal that was cut while it was open has a hole before its next line.
        line = line.rpartition("\0")[2]
        summed = _SUMMED.fullmatch(line)
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        is_whole = not summed or zlib.crc32(summed.group(1).encode()) == int(summed.group(2), 16)
        if (
            is_whole
            and isinstance(record, dict)
            and "kind" in record
            and (summed or "sum" not in record)
        ):
            record.pop("sum", None)
            yield record
        else:
            on_damage()


def records(text: str, on_damage: Callable[[], None] = lambda: None) -> Iterator[Line]:
    for record in parse(text, on_damage):
        line = _decoded(record)
        if line:
            yield line
        else:
            on_damage()


def _decoded(record: Json) -> Optional[Line]:
    """Format 1's lines have no checksum, so what can be told from their keys must do."""
    try:
        kind: Any = _KINDS[record["kind"]]
        line: Line = decode(kind, record)
        is_known = record.keys() <= {name.rstrip("_") for name in kind._fields}
        if isinstance(line, TrialLine):
            is_timed = line.status == "ok" and line.time_s is not None and line.time_s > 0
            is_known &= is_timed or line.status in ("failed", "timeout")
        elif isinstance(line, ContextLine):
            is_known &= "definition" in line.provenance
    except (KeyError, TypeError):
        return None
    return line if is_known else None
