"""A benchmark's folder on a machine, and one trial in it."""

import contextlib
import errno
import json
import os
import time
from typing import Dict, List, Optional, Set, Tuple

from agent import processes
from agent.disturbance import Monitor
from agent.launch import Command, Launcher, Outcome
from agent.layout import read_record, remove_tree, write_whole
from agent.names import Record, Wiped
from agent.output import Capture, last_match, to_number
from agent.tools import place_files, with_python

_SETUP_TIMEOUT_S = 3600
_LEAST_FREE_BYTES = 1 << 16
_NOEXEC = getattr(os, "ST_NOEXEC", 0)


class Bench:
    def __init__(
        self, benchmark: Record, folder: str, env: Dict[str, str], launcher: Launcher
    ) -> None:
        self._benchmark = benchmark
        self.folder = folder
        self._ready = folder + ".ready"
        self._env = env
        self._launcher = launcher
        os.makedirs(os.path.dirname(folder), exist_ok=True)
        self._stdout = Capture(os.path.dirname(folder))
        self._stderr = Capture(os.path.dirname(folder))
        self._nowhere = os.open(os.devnull, os.O_WRONLY)
        self._permanent: Set[str] = set()

    def close(self) -> None:
        self._stdout.close()
        self._stderr.close()
        os.close(self._nowhere)

    def trim_output(self) -> None:
        self._stdout.trim()
        self._stderr.trim()

    def set_up(self, root: str, version: Optional[str]) -> Optional[str]:
        """Make the folder unless it is ready. Returns why that failed."""
        # A power cut can empty files that were never synced, so a new boot sets up again.
        key = [self._benchmark["setup_key"], version, processes.boot_id()]
        ready = read_record(self._ready)
        if ready.get("key") != key or not self._holds(ready["files"]):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(self._ready)
            remove_tree(self.folder)
            os.makedirs(self.folder)
            place_files(self._benchmark["files"], root, self.folder)
            timeout_s = max(_SETUP_TIMEOUT_S, self._benchmark["timeout_s"])
            failure = self._script("setup", self._benchmark["setup"], self._env, timeout_s)
            if failure:
                return str(failure["error"])
            ready = {"key": key, "files": os.listdir(self.folder)}
            write_whole(self._ready, json.dumps(ready))
        self._permanent = set(ready["files"])
        return None

    def run(self, configuration: Record, task: Record, monitor: Optional[Monitor]) -> Record:
        """One trial's result. Without a monitor it is a warm-up."""
        env = dict(self._env, **{k: with_python(v) for k, v in configuration["env"].items()})
        # What an earlier trial wrote must not pass for this one's output.
        for name in [configuration["stdout"], *configuration["file_metrics"].values()]:
            if name and self._is_output(name):
                with contextlib.suppress(OSError):
                    os.unlink(os.path.join(self.folder, name))
        timeout_s = self._benchmark["timeout_s"]
        result = self._script("prepare", configuration["prepare"], env, timeout_s)
        if "environment_size" in task:
            env["HARNESS_PADDING"] = "x" * task["environment_size"]
        result = result or self._timed(configuration, env, task.get("aslr"), monitor)
        if not os.path.exists(self._ready):
            raise Wiped
        return result

    def _timed(
        self,
        configuration: Record,
        env: Dict[str, str],
        aslr: Optional[bool],
        monitor: Optional[Monitor],
    ) -> Record:
        words = [with_python(word) for word in configuration["command"]]
        stdout = self._stdout.descriptor if self._benchmark["regex_metrics"] else self._nowhere
        with contextlib.ExitStack() as stack:
            if configuration["stdout"]:
                path = os.path.join(self.folder, configuration["stdout"])
                os.makedirs(os.path.dirname(path), exist_ok=True)
                stdout = stack.enter_context(open(path, "w+b", buffering=0)).fileno()
            randomised = stack.enter_context(self._launcher.layout_randomised(aslr))
            if monitor:
                monitor.begin()
            outcome = self._launch(words, env, stdout, self._benchmark["timeout_s"])
            self._launcher.end_group()
            processes.end_children()
            disturbances = monitor.end() if monitor else None
            result = self._failure("", outcome, self._benchmark["timeout_s"]) or {
                "status": "ok",
                "exit_code": 0,
            }
            if result["status"] == "ok":
                result["metrics"], problems = self._metrics(configuration, stdout)
                result["error"] = "; ".join(problems) or None
        result.update(
            started_at=_timestamp(outcome.started_at),
            time_s=outcome.time_s,
            user_s=outcome.user_s,
            system_s=outcome.system_s,
            max_rss_bytes=outcome.max_rss_bytes,
            disturbance=None if disturbances is None else ",".join(disturbances),
            aslr=None if randomised is None else "on" if randomised else "off",
        )
        return result

    def _script(
        self, step: str, script: Optional[str], env: Dict[str, str], timeout_s: float
    ) -> Optional[Record]:
        if not script:
            return None
        outcome = self._launch(["/bin/sh", "-c", script], env, self._stderr.descriptor, timeout_s)
        return self._failure(step, outcome, timeout_s)

    def _launch(
        self, words: List[str], env: Dict[str, str], stdout: int, limit_s: float
    ) -> Outcome:
        self._stdout.clear()
        self._stderr.clear()
        stderr = self._stderr.descriptor
        return self._launcher.run(Command(words, self.folder, env, stdout, stderr, limit_s))

    def _failure(self, step: str, outcome: Outcome, limit_s: float) -> Optional[Record]:
        if not outcome.exit_code and not outcome.timed_out:
            return None
        disk = os.statvfs(self.folder)
        if disk.f_blocks and disk.f_bavail * disk.f_frsize < _LEAST_FREE_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), self.folder)
        error = self._stderr.tail()
        if outcome.timed_out:
            cause = f"timed out after {limit_s:g} s"
        elif outcome.exit_code < 0:
            cause = f"was ended by signal {-outcome.exit_code}"
        else:
            cause = f"exited with status {outcome.exit_code}"
        if outcome.exit_code == 126 and disk.f_flag & _NOEXEC:
            error += f"\n{self.folder} is mounted noexec; set 'scratch:' to a folder that is not"
        if step or outcome.timed_out or not error:
            error = f"{step or 'the command'} {cause}" + (f": {error}" if error else "")
        return {
            "status": "timeout" if outcome.timed_out else "failed",
            "exit_code": outcome.exit_code,
            "error": error,
            "started_at": _timestamp(outcome.started_at),
        }

    def _metrics(self, configuration: Record, stdout: int) -> Tuple[Record, List[str]]:
        values: Record = {}
        problems = []
        for name, path in configuration["file_metrics"].items():
            if os.path.isfile(os.path.join(self.folder, path)):
                values[name] = os.path.getsize(os.path.join(self.folder, path))
            else:
                problems.append(f"metric {name}: there is no file {path}")
        for name, pattern in self._benchmark["regex_metrics"].items():
            text = last_match(stdout, pattern)
            text = last_match(self._stderr.descriptor, pattern) if text is None else text
            if text is None:
                problems.append(f"metric {name}: its regex matches nothing in the output")
            elif to_number(text) is None:
                problems.append(f"metric {name}: {text[:40]!r} is not a number")
            else:
                values[name] = to_number(text)
        return values, problems

    def _holds(self, names: List[str]) -> bool:
        return os.path.isdir(self.folder) and set(names) <= set(os.listdir(self.folder))

    def _is_output(self, name: str) -> bool:
        """Whether the file lies in the folder, and neither the inputs nor `setup` put it there."""
        top = os.path.normpath(name).split("/")[0]
        return top not in ("", "..") and top not in self._permanent


def _timestamp(seconds: float) -> str:
    whole = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
    return f"{whole}.{int(seconds % 1 * 1e6):06d}Z"
