"""The processes that work through one plan. `slurm.BatchWorkers` is the other way to start them."""

import subprocess
import sys
from typing import IO, Dict, List, Optional, Tuple

from agent.layout import PlanFolder
from agent.lock import is_locked, try_lock
from agent.names import Json
from agent.records import QueuedJob


class Workers:
    """One runner on this host, detached from the login."""

    is_local = True

    def __init__(self, folder: PlanFolder) -> None:
        self._folder = folder
        self._child: Optional["subprocess.Popen[bytes]"] = None

    def reserve(self, alive: IO[bytes]) -> None:
        """The runner inherits this lock, so the plan counts as alive from before it can be seen."""
        try_lock(alive.fileno())

    def start(self, code: str, env: Dict[str, str], alive: IO[bytes], batch: Json) -> None:
        with open(self._folder.worker_file(0, "log"), "wb") as log:
            self._child = subprocess.Popen(
                [sys.executable, code, self._folder.path, "0"],
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[alive.fileno()],
                start_new_session=True,
            )

    def look(self) -> Tuple[bool, List[QueuedJob]]:
        """Whether any may still measure, and their jobs."""
        if self._child:
            self._child.poll()
        return is_locked(self._folder.alive), []

    def cancel(self) -> None:
        """A runner sees the plan's stop file by itself."""
