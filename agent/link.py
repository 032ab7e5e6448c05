"""Answers the controller over one connection: a JSON line in, a JSON line out.

It lives only as long as the connection. An empty line is a heartbeat.
"""

import contextlib
import hashlib
import json
import os
import signal
import sys
import threading
import time
from typing import Dict, List, Optional

from agent import slurm, tools
from agent.boot import private_folder
from agent.child import in_child
from agent.disturbance import Monitor
from agent.launch import check_pinning
from agent.layout import is_disk_full, list_folder, remove_tree, slug
from agent.lock import TrialLock
from agent.names import AgentError, Json, Wiped
from agent.optional import load_psutil
from agent.plans import Plans
from agent.processes import end_left_by_init
from agent.records import Tools, decode
from agent.settings import read_settings
from agent.specs import read_specs

_HEARTBEAT_S = 4


class Requests:
    """Each public method is a request that the controller can make."""

    def __init__(self, root: str, code: str, store: str, machine: str) -> None:
        self._root = root
        self._own = (store, slug(machine))
        self._plans = Plans(os.path.join(root, "stores", *self._own), code)
        self.take_over = self._plans.take_over
        self.start, self.poll = self._plans.start, self._plans.poll
        self.stop, self.drop = self._plans.stop, self._plans.drop

    def survey(
        self, benchmarks: Json, env: Json, scratch: Optional[str], cpus: List[int], listen: bool
    ) -> Json:
        check_pinning(cpus)
        psutil = load_psutil()
        folder = private_folder(scratch) if scratch else self._root

        def inspect() -> Json:
            layers = {name: (env["machine"], own) for name, own in env["benchmarks"].items()}
            return {
                name: tools.inspect(
                    decode(Tools, needs),
                    tools.environment(*layers[name]),
                    self._root,
                    tools.mask_of(*layers[name]),
                )
                for name, needs in benchmarks.items()
            }

        # A child can end all that a `version` script leaves, and spare the runners.
        found = in_child(inspect)
        noise = read_settings()
        if os.statvfs(folder).f_flag & getattr(os, "ST_NOEXEC", 0):
            noise["noexec"] = folder
        if listen:
            monitor = Monitor(psutil, cpus)
            monitor.begin()
            time.sleep(0.8)
            noise.update(dict.fromkeys(monitor.end() or (), ""))
        return {"specs": read_specs(folder, psutil), "tools": found, "noise": noise}

    def try_job(self, request: Json) -> None:
        slurm.try_job(request)

    def list_nodes(self) -> str:
        return slurm.call(["sinfo", "--noheader", "--Node", "--format=%N|%P|%a|%c|%m|%f|%G"])

    def lacking(self, sizes: Dict[str, int]) -> List[str]:
        paths = {name: os.path.join(self._root, "cache", name) for name in sizes}
        return [
            n for n, p in paths.items() if not os.path.exists(p) or os.path.getsize(p) != sizes[n]
        ]

    def put(self, sha256: str, size: int, name: str) -> None:
        """The file's bytes follow the request. All are read, even if they cannot be kept."""
        path = os.path.join(self._root, "cache", sha256)
        partial = path + "." + os.urandom(4).hex()
        chunks = (sys.stdin.buffer.read(min(65536, size - at)) for at in range(0, size, 65536))
        checksum = hashlib.sha256()
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(partial, "wb") as file:
                for chunk in chunks:
                    checksum.update(chunk)
                    file.write(chunk)
                file.flush()
                os.fsync(file.fileno())
            if checksum.hexdigest() != sha256:
                raise AgentError(f"{name} changed while it was being sent; run again")
            os.chmod(partial, 0o700)
            os.rename(partial, path)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(partial)
            for _ in chunks:
                pass

    def leave(self) -> None:
        end_left_by_init()

    def sweep(self) -> None:
        with contextlib.closing(TrialLock(self._root)) as lock:
            lock.sweep_if_free()

    def clean(self, scratch: Optional[str]) -> Json:
        """Remove this store's files, and the shared ones if no plan of any store needs them."""
        if self._plans.folders():
            raise AgentError("it has results that are not collected yet; run `harness stop` first")
        self.sweep()
        roots = {self._root, private_folder(scratch) if scratch else self._root}
        for root in roots:
            for kind in ("stores", "trials"):
                remove_tree(os.path.join(root, kind, *self._own))
                _remove_if_empty(os.path.join(root, kind, self._own[0]), os.path.join(root, kind))
        is_shared = any(list_folder(os.path.join(self._root, k)) for k in ("stores", "trials"))
        if not is_shared:
            remove_tree(self._root)
        _remove_if_empty(*roots)
        return {"folder": self._root, "is_shared": is_shared}


def _remove_if_empty(*folders: str) -> None:
    for folder in folders:
        with contextlib.suppress(OSError):
            os.rmdir(folder)


def serve(root: str, code: str, store: str, machine: str) -> None:
    requests = Requests(root, code, store, machine)
    writing = threading.Lock()

    def send(line: str) -> None:
        with writing:
            data = (line + "\n").encode()
            while data:
                data = data[os.write(1, data) :]

    def beat() -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
        with contextlib.suppress(OSError):
            while True:
                time.sleep(_HEARTBEAT_S)
                send("")

    threading.Thread(target=beat, daemon=True).start()
    with contextlib.suppress(BrokenPipeError):
        send(json.dumps({"ready": True}))
        for line in iter(sys.stdin.buffer.readline, b""):
            if line.endswith(b"\n"):
                send(json.dumps(_answer(requests, json.loads(line), root, code)))


def _answer(requests: Requests, request: Json, root: str, code: str) -> Json:
    try:
        reply = {"result": getattr(requests, request["call"])(**request["arguments"])}
        if request["call"] != "clean" and not os.path.exists(os.path.join(code, "__main__.py")):
            raise Wiped
        return reply
    except (Wiped, FileNotFoundError):
        return {"error": f"files were removed from {root}", "kind": "wiped"}
    except AgentError as error:
        return {"error": str(error), "kind": "machine"}
    except OSError as error:
        kind = "full" if is_disk_full(error) else "machine"
        return {"error": f"{error.filename or root}: {error.strerror}", "kind": kind}
