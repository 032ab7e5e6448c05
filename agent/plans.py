"""The plans of one store for one machine: starts, watches, stops and removes them."""

import contextlib
import fcntl
import json
import os
import time
from typing import Dict, Iterator, List

from agent import journal, slurm
from agent.launch import ticking
from agent.layout import PlanFolder, list_folder, read_record, read_text, remove_tree, write_whole
from agent.lock import is_locked, try_lock
from agent.names import ENV_VARIABLE, Json, Wiped
from agent.records import Plan, PlanStatus, WorkerState, decode, encode
from agent.tools import mask_of
from agent.workers import Workers

_REPLY_BYTES = 1 << 19


class _TimeIsUp(Exception):
    pass


class Plans:
    def __init__(self, path: str, code: str) -> None:
        self.path = path
        self._code = code
        self._token = os.urandom(8).hex().encode()
        self._known: Dict[str, Workers] = {}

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

    def start(self, plan: Json, env: Json, batch: Json) -> None:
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

    def _start(self, encoded: Json, env: Json, batch: Json) -> None:
        plan = decode(Plan, encoded)
        folder = PlanFolder(os.path.join(self.path, plan.id))
        os.makedirs(os.path.join(folder.path, "claims"))
        intents = {each.name: each.intent for each in plan.benchmarks}
        write_whole(folder.about, json.dumps({"slurm": plan.is_batch, "intents": intents}))
        workers = self._workers(folder)
        with open(folder.alive, "wb") as alive:
            workers.reserve(alive)
            write_whole(folder.stop + ".unset", "")
            for worker in range(plan.workers):
                folder.write_state(worker, WorkerState())
            write_whole(folder.plan, json.dumps(encoded))
            runner_env = dict(os.environ, **{ENV_VARIABLE: json.dumps(env)})
            workers.start(self._code, runner_env, alive, batch)

    def poll(self, positions: Dict[str, int], wait_s: float) -> Json:
        """The plans' states, then their new lines. So an ended plan has no line still to come."""
        if wait_s:
            self._wait(wait_s)
        folders = self.folders()
        plans = {folder.id: encode(self._status(folder)) for folder in folders}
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
            self._workers(folder).cancel()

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

    def _status(self, folder: PlanFolder) -> PlanStatus:
        is_live, jobs = self._workers(folder).look()
        logs = [] if is_live else [mask_of()(read_text(p))[-1000:] for p in folder.files(".log")]
        return PlanStatus(
            is_live=is_live,
            is_stopping=os.path.exists(folder.stop),
            intents=read_record(folder.about).get("intents", {}),
            jobs=jobs,
            misfits=slurm.misfits(folder),
            states=folder.states(),
            log="\n".join(filter(None, logs)),
        )

    def _workers(self, folder: PlanFolder) -> Workers:
        if folder.id not in self._known:
            kind = slurm.BatchWorkers if read_record(folder.about).get("slurm") else Workers
            self._known[folder.id] = kind(folder)
        return self._known[folder.id]

    def _wait(self, seconds: float) -> None:
        """Sleep, but wake as soon as a runner on this host ends."""
        folders = [f for f in self.folders() if self._workers(f).is_local]
        running = [folder.alive for folder in folders if is_locked(folder.alive)]
        if not running:
            time.sleep(0.0 if folders else seconds)
            return

        def interrupt() -> None:
            raise _TimeIsUp

        with contextlib.suppress(_TimeIsUp), open(running[0], "rb") as file, ticking(
            interrupt, seconds
        ):
            fcntl.flock(file, fcntl.LOCK_SH)
