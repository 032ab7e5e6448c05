"""Linux's perf, attached to processes that run already. So a command starts as in a trial."""

import bisect
import collections
import contextlib
import glob
import os
import re
import shutil
import subprocess
from typing import Counter, Dict, Iterable, Iterator, List, Sequence, Tuple

from agent import processes
from agent.layout import read_text

Span = Tuple[float, float]

COUNTERS = ["instructions", "cycles", "branch-misses", "cache-misses"]

_HEAD = re.compile(r"\s*(.*?)\s+(\d+)\s+([A-Za-z]*)\s*(\d+\.\d+):")
_FRAME = re.compile(r"\s*[0-9a-f]+ (.*?) \(([/\[].*?)(?: \(deleted\))?\)$")
_PATIENCE_S = 60


class PerfFailed(Exception):
    """With what perf said."""


class Samples:
    def __init__(self) -> None:
        self.stacks: Counter[str] = collections.Counter()
        self.in_kernel = 0
        """How many of them. A user gets none."""


class Perf:
    def __init__(self, folder: str, env: Dict[str, str]) -> None:
        # With a debuginfod server set, perf would download symbols.
        self._env = dict(env, LC_ALL="C", DEBUGINFOD_URLS="")
        self._data, self._counts, self._log = (
            os.path.join(folder, name) for name in ("perf.data", "counts", "log")
        )
        self.is_installed = bool(shutil.which("perf", path=env.get("PATH")))

    def recording(self, period_s: float) -> "contextlib.AbstractContextManager[None]":
        """Sample all that the agent starts. One recording serves many runs, as it starts slowly."""
        # Some kernels refuse the kernel's part of a stack to a user, even for user-only samples.
        return self._attached(
            *("record", "-o", self._data, "-e", "cpu-clock", "-c", str(round(period_s * 1e9))),
            *("-g", "--user-callchains", "-k", "monotonic", "-p", str(os.getpid())),
            *("--no-buildid", "--no-buildid-cache", "--no-bpf-event"),
        )

    @property
    def recorded_bytes(self) -> int:
        return os.path.getsize(self._data) if os.path.exists(self._data) else 0

    def samples(self, spans: Sequence[Span]) -> List[Samples]:
        """Those of each span. The programs must be at the paths where they ran."""
        words = ["script", "-i", self._data, "--no-inline", "-F", "comm,pid,misc,time,ip,sym,dso"]
        with self._start([*words, "--kallsyms", os.devnull]) as script:
            assert script.stdout
            lines = (line.decode(errors="replace") for line in script.stdout)
            found = fold(lines, spans, os.getpid())
        if script.returncode:
            raise PerfFailed(read_text(self._log))
        return found

    def has_counters(self) -> bool:
        counts: Dict[str, float] = {}
        if self.is_installed and glob.glob("/sys/bus/event_source/devices/*/events/*cycles*"):
            with contextlib.suppress(PerfFailed), self.counting([os.getpid()], counts):
                pass
        return bool(counts)

    @contextlib.contextmanager
    def counting(self, pids: List[int], counts: Dict[str, float]) -> Iterator[None]:
        """Adds the counters that the machine has to `counts`."""
        flags = "-x", ",", "-o", self._counts, "-e", ",".join(COUNTERS)
        with self._attached("stat", *flags, "-p", ",".join(map(str, pids))):
            yield
        counts.update(read_counts(read_text(self._counts)))

    @contextlib.contextmanager
    def _attached(self, *words: str) -> Iterator[None]:
        # perf starts its own command once it is attached, and ends when that does.
        perf = self._start([*words, "--", "sh", "-c", "echo; read harness_end; :"])
        assert perf.stdin and perf.stdout
        processes.PROFILERS.add(perf.pid)
        try:
            if not perf.stdout.readline():
                raise PerfFailed(read_text(self._log))
            yield
        finally:
            try:
                perf.communicate(timeout=_PATIENCE_S)
            except subprocess.TimeoutExpired:
                processes.kill(-perf.pid)
            processes.PROFILERS.discard(perf.pid)

    def _start(self, words: List[str]) -> "subprocess.Popen[bytes]":
        with open(self._log, "wb") as log:
            return subprocess.Popen(
                ["perf", *words],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=self._env,
                start_new_session=True,
            )


def fold(lines: Iterable[str], spans: Sequence[Span], left_out: int) -> List[Samples]:
    """From `perf script`. Code without a symbol is named after its file, in brackets."""
    found = [Samples() for _ in spans]
    starts = [start for start, _ in spans]
    frames: List[str] = []
    names: Dict[str, str] = {}
    at = -1
    for line in lines:
        if line.startswith("\t"):
            if at >= 0:
                frames.append(names.get(line) or names.setdefault(line, _name(line)))
        elif line.strip():
            head = _HEAD.match(line)
            if head and int(head.group(2)) != left_out:
                program, time_s = head.group(1).replace(";", ":"), float(head.group(4))
                at = bisect.bisect(starts, time_s) - 1
                at = at if at >= 0 and time_s <= spans[at][1] else -1
                if at >= 0:
                    found[at].in_kernel += "K" in head.group(3)
        elif at >= 0:
            # Without frame pointers, the walk up a stack goes astray.
            callers = [name for name in frames[:0:-1] if name != "[unknown]"]
            found[at].stacks[";".join([program, *callers, *(frames[:1] or ["[unknown]"])])] += 1
            frames, at = [], -1
    return found


def _name(line: str) -> str:
    frame = _FRAME.match(line)
    symbol, path = frame.groups() if frame else ("[unknown]", "unknown")
    name = f"[{os.path.basename(path).strip('[]')}]" if symbol == "[unknown]" else symbol
    return name.replace(";", ":")


def read_counts(text: str) -> Dict[str, float]:
    """From `perf stat -x,`. A CPU with two kinds of core has a line for each."""
    counts: Dict[str, float] = {}
    for count, event in re.findall(r"(?m)^(\d+),[^,]*,(?:\w+/)?([\w-]+)", text):
        name = event.replace("-", "_")
        counts[name] = counts.get(name, 0) + int(count)
    return counts
