"""The plans of one store for one machine: starts, watches, stops and removes them."""

import contextlib
import fcntl
import json
import os
import subprocess
import sys
import time
from typing import Dict, Iterator, List

from agent import journal, slurm
from agent.launch import ticking
from agent.layout import PlanFolder, list_folder, read_record, read_text, remove_tree, write_whole
from agent.lock import try_lock
from agent.names import ENV_VARIABLE, Record, Wiped

_REPLY_BYTES = 1 << 19


class _TimeIsUp(Exception):
    pass


class Plans:
    def __init__(self, path: str, code: str) -> None:
        self.path = path
        self._code = code
        self._token = os.urandom(8).hex().encode()
        self._watches: Dict[str, slurm.Watch] = {}
        self._children: List["subprocess.Popen[bytes]"] = []

    def folders(self) -> List[PlanFolder]:
        folders = [PlanFolder(os.path.join(self.path, name)) for name in list_folder(self.path)]
        return [
            folder
            for folder in folders
            if os.path.exists(folder.plan) or folder.files(journal.ENDING)
        ]

    def take_over(self) -> None:
        """From now on only this connection may start a plan.

        A request that was held up on a lost link must not start trials that were planned again.
        """
        with self._owner() as descriptor:
            os.pwrite(descriptor, self._token, 0)

    def start(self, plan: Record, env: Record, batch: Record) -> None:
        with self._owner() as descriptor:
            if os.pread(descriptor, len(self._token), 0) != self._token:
                raise Wiped
            self._start(plan, env, batch)

    @contextlib.contextmanager
    def _owner(self) -> Iterator[int]:
        os.makedirs(os.path.join(self.path, "owner"), exist_ok=True)
        descriptor = os.open(
            os.path.join(self.path, "owner", "token"), os.O_RDWR | os.O_CREAT, 0o600
        )
        try:
            if not try_lock(descriptor):
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield descriptor
        finally:
            os.close(descriptor)

    def _start(self, plan: Record, env: Record, batch: Record) -> None:
        folder = PlanFolder(os.path.join(self.path, plan["id"]))
        os.makedirs(os.path.join(folder.path, "claims"))
        runner_env = dict(os.environ, **{ENV_VARIABLE: json.dumps(env)})
        about = {"slurm": plan["slurm"], "scratch": plan["scratch"]}
        about["intents"] = {each["name"]: each["intent"] for each in plan["benchmarks"]}
        # The runner inherits this lock, so the plan counts as alive from before it can be seen.
        with open(folder.alive, "wb") as alive:
            if not batch:
                try_lock(alive.fileno())
            write_whole(folder.stop + ".unset", "")
            write_whole(folder.about, json.dumps(about))
            for worker in range(plan["workers"]):
                folder.write_state(worker, {})
            write_whole(folder.plan, json.dumps(plan))
            if batch:
                batch = dict(batch, code=self._code, home=os.getcwd())
                slurm.submit_all(folder, plan["workers"], batch, runner_env)
                return
            with open(folder.worker_file(0, "log"), "wb") as log:
                child = subprocess.Popen(
                    [sys.executable, self._code, folder.path, "0"],
                    env=runner_env,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=[alive.fileno()],
                    start_new_session=True,
                )
            self._children.append(child)

    def poll(self, positions: Dict[str, int], wait_s: float) -> Record:
        """The plans' states, then their new lines. So an ended plan has no line still to come."""
        if wait_s:
            self._wait(wait_s)
        self._children = [child for child in self._children if child.poll() is None]
        folders = self.folders()
        plans = {folder.id: self._describe(folder) for folder in folders}
        journals, room = {}, _REPLY_BYTES
        for folder in folders:
            for path in folder.files(journal.ENDING):
                name = f"{folder.id}/{os.path.basename(path)}"
                if room > 0:
                    text, position = journal.read_lines(path, positions.get(name, 0), room)
                    journals[name] = {"text": text, "position": position}
                    room -= len(text)
        return {"plans": plans, "journals": journals, "has_more": room <= 0}

    def stop(self, ids: List[str]) -> None:
        folders = [folder for folder in self.folders() if folder.id in ids]
        for folder in folders:
            folder.request_stop()
        for folder in folders:
            if read_record(folder.about).get("slurm"):
                self._watch(folder).cancel()

    def drop(self, plan_id: str, positions: Dict[str, int]) -> None:
        """Remove an ended plan, unless a journal has a line that was not collected."""
        folder = PlanFolder(os.path.join(self.path, plan_id))
        # Changing the folder also makes an NFS client read its listing afresh.
        folder.request_stop()
        for path in folder.files(journal.ENDING):
            position = positions.get(f"{plan_id}/{os.path.basename(path)}", 0)
            if journal.read_lines(path, position, 1)[0]:
                return
        remove_tree(folder.path)

    def _describe(self, folder: PlanFolder) -> Record:
        about = read_record(folder.about)
        jobs = self._watch(folder).jobs() if about.get("slurm") else []
        is_live = bool(jobs) if about.get("slurm") else _is_locked(folder.alive)
        logs = [] if is_live else [read_text(path)[-1000:] for path in folder.files(".log")]
        return {
            "is_live": is_live,
            "is_stopping": os.path.exists(folder.stop),
            "intents": about.get("intents", {}),
            "jobs": jobs,
            "misfits": slurm.misfits(folder),
            "states": [read_record(path) for path in folder.files(".state")],
            "log": "\n".join(filter(None, logs)),
        }

    def _watch(self, folder: PlanFolder) -> slurm.Watch:
        return self._watches.setdefault(folder.id, slurm.Watch(folder))

    def _wait(self, seconds: float) -> None:
        """Sleep, but wake as soon as a runner on this host ends."""
        folders = [f for f in self.folders() if not read_record(f.about).get("slurm")]
        running = [folder.alive for folder in folders if _is_locked(folder.alive)]
        if not running:
            time.sleep(0.0 if folders else seconds)
            return

        def interrupt() -> None:
            raise _TimeIsUp

        with contextlib.suppress(_TimeIsUp), open(running[0], "rb") as file, ticking(
            interrupt, seconds
        ):
            fcntl.flock(file, fcntl.LOCK_SH)


def _is_locked(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return not try_lock(file.fileno(), fcntl.LOCK_SH)
    except FileNotFoundError:
        return False
