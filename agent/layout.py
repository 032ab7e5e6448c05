"""Where the agent keeps what, inside its private folder.

agents/HASH/                    the agent's code
cache/SHA256                    inputs
hosts/HOST/                     the lock that allows one trial at a time
stores/STORE/MACHINE/PLAN/      a plan, its journals and how it ended
trials/STORE/MACHINE/BENCHMARK/ where trials run; this may be under `scratch` instead
"""

import errno
import hashlib
import json
import os
import re
import shutil
from typing import Any, List

from agent.records import WorkerState, decode, encode

_STATE_BYTES = 32768


def slug(name: str) -> str:
    """A file name for any text."""
    readable = re.sub(r"[^A-Za-z0-9]+", "_", name)[:30]
    return readable + "-" + hashlib.sha256(name.encode()).hexdigest()[:8]


def node_name() -> str:
    return os.environ.get("SLURMD_NODENAME") or os.uname().nodename


def read_text(path: str) -> str:
    """A small file's text; empty if it cannot be read."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode(errors="replace").strip()
    except OSError:
        return ""


def list_folder(path: str) -> List[str]:
    try:
        return sorted(os.listdir(path))
    except FileNotFoundError:
        return []


def write_whole(path: str, text: str) -> None:
    """Readers see the old content or the new, never a part."""
    partial = path + "." + os.urandom(4).hex()
    with open(partial, "wb") as file:
        file.write(text.encode())
    os.rename(partial, path)


def remove_tree(path: str) -> None:
    """Also removes the read-only folders that builds leave behind."""
    for folder, names, _ in os.walk(path):
        for inner in (os.path.join(folder, name) for name in names):
            if not os.path.islink(inner) and not os.access(inner, os.R_OK | os.W_OK | os.X_OK):
                os.chmod(inner, 0o700)
    if os.path.isdir(path):
        shutil.rmtree(path)


def is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class PlanFolder:
    def __init__(self, path: str) -> None:
        self.path = path
        self.id = os.path.basename(path)
        self.root = os.path.normpath(os.path.join(path, "../../../.."))
        self.plan = os.path.join(path, "plan.json")
        self.about = os.path.join(path, "about.json")
        self.alive = os.path.join(path, "alive")
        self.stop = os.path.join(path, "stop")

    def worker_file(self, worker: int, kind: str) -> str:
        return os.path.join(self.path, f"worker-{worker}.{kind}")

    def files(self, ending: str) -> List[str]:
        names = list_folder(self.path)
        return [os.path.join(self.path, name) for name in names if name.endswith(ending)]

    def request_stop(self) -> None:
        """Renaming needs no free space, so a plan on a full disk can still be stopped."""
        try:
            os.rename(self.stop + ".unset", self.stop)
        except FileNotFoundError:
            return

    def states(self) -> List[WorkerState]:
        return [decode(WorkerState, read_record(path)) for path in self.files(".state")]

    def write_state(self, worker: int, state: WorkerState) -> None:
        """Always the same size and in place, so that it can still report a full disk."""
        descriptor = os.open(self.worker_file(worker, "state"), os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            os.write(descriptor, json.dumps(encode(state)).encode().ljust(_STATE_BYTES))
        finally:
            os.close(descriptor)


def read_record(path: str) -> Any:
    """The JSON object in a file; an empty one if the file is absent or half written."""
    try:
        record = json.loads(read_text(path))
    except ValueError:
        return {}
    return record if isinstance(record, dict) else {}
