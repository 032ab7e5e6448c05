"""Tells whether something else used the machine during a trial, from the kernel's counters."""

import collections
import glob
import os
import re
import resource
import time
from typing import Any, Deque, List, NamedTuple, Optional, Sequence

from agent.layout import read_text
from agent.processes import descendants

# The kernel counts CPU time in steps of 10 ms, so a short trial is judged with the time before it.
WINDOW_S = 0.15
_STEP_S = 0.01
_SWAPPED_PAGES = 64


class Counters(NamedTuple):
    clock_s: float
    asleep_s: float
    cpus: int
    busy_s: float
    not_ours_s: float  # idle, waiting for I/O, serving interrupts, or stolen
    steal_s: float
    own_s: float
    swapped_pages: int
    throttles: int


def reasons(before: Counters, after: Counters) -> List[str]:
    window_s = after.clock_s - before.clock_s
    # Busy time is sampled and idle time is measured; only load that both show is believed.
    busy_s = min(
        after.busy_s - before.busy_s, window_s * after.cpus - (after.not_ours_s - before.not_ours_s)
    )
    others_s = busy_s - (after.own_s - before.own_s)
    found = {
        "load": others_s > min(0.3 * window_s, 0.1 * window_s + 0.5) + _STEP_S,
        "steal": after.steal_s - before.steal_s > 0.05 * window_s * after.cpus + _STEP_S,
        "swap": after.swapped_pages - before.swapped_pages > _SWAPPED_PAGES,
        "throttling": after.throttles > before.throttles,
        "suspend": after.asleep_s - before.asleep_s > 1,
    }
    return [name for name, seen in found.items() if seen]


class Monitor:
    def __init__(self, psutil: Any, pinned: Sequence[int] = (), root: str = "/") -> None:
        self._psutil = psutil
        self._stat = _open(root + "proc/stat")
        self._vmstat = _open(root + "proc/vmstat")
        cpu = root + "sys/devices/system/cpu/cpu{}/thermal_throttle/*_throttle_count"
        paths = [path for number in pinned[:4] or [0] for path in glob.glob(cpu.format(number))]
        self._thermal = [_open(path) for path in paths]
        self._quotas = [_open(path) for path in _quota_files(root)]
        self._history: Deque[Counters] = collections.deque()
        self.restart()

    def restart(self) -> None:
        """Forget the past, in which the machine was somebody else's."""
        self._history.clear()
        self._judged_s = -_STEP_S
        self._remember()

    def begin(self) -> None:
        if not self._history:
            return
        # Even a sleep of no length costs as much as a tenth of the shortest trial.
        wait_s = self._history[0].clock_s + WINDOW_S - time.monotonic()
        if wait_s > 0:
            time.sleep(wait_s)
        if time.monotonic() - self._history[-1].clock_s > WINDOW_S / 5:
            self._remember()
        self._began_s = time.monotonic()

    def end(self) -> Optional[List[str]]:
        """What disturbed the time since `begin`; None on a machine that does not tell."""
        # Trials that end within one step of the counters share a reading.
        if time.monotonic() - self._judged_s >= _STEP_S:
            self._judged_s = time.monotonic()
            self._remember()
        if not self._history:
            return None
        latest_start_s = min(self._began_s, self._history[-1].clock_s - WINDOW_S)
        while self._history[1].clock_s <= latest_start_s:
            self._history.popleft()
        return reasons(self._history[0], self._history[-1])

    def _remember(self) -> None:
        stat = _read(self._stat)
        if stat:
            ticks = os.sysconf("SC_CLK_TCK")
            times = [int(field) / ticks for field in stat.split(None, 9)[1:9]]
            cpus = stat.count(b"\ncpu")
        elif self._psutil:
            sample = self._psutil.cpu_times()
            times = [sample.user, sample.nice, sample.system, sample.idle, 0.0, 0.0, 0.0, 0.0]
            cpus = self._psutil.cpu_count()
        else:
            return
        # A service, or what `prepare` started, is part of the trial.
        running_s = sum(each.cpu_ticks for each in descendants()) / os.sysconf("SC_CLK_TCK")
        own = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
        vmstat, now_s = _read(self._vmstat), time.monotonic()
        self._history.append(
            Counters(
                clock_s=now_s,
                asleep_s=time.clock_gettime(7) - now_s if stat else 0.0,  # 7 is CLOCK_BOOTTIME
                cpus=cpus,
                busy_s=sum(times[:3]),
                not_ours_s=sum(times[3:]),
                steal_s=times[7],
                own_s=running_s + sum(usage.ru_utime + usage.ru_stime for usage in own),
                swapped_pages=_counter(vmstat, b"\npswpin ") + _counter(vmstat, b"\npswpout "),
                throttles=sum(_counter(_read(file), b"\nnr_throttled ") for file in self._quotas)
                + sum(int(_read(file) or 0) for file in self._thermal),
            )
        )


def _quota_files(root: str) -> List[str]:
    """Of the agent's CPU cgroup and all above it, since a quota on any of them throttles it."""
    found = set()
    for controllers, group in re.findall(
        r"^\d+:([^:]*):(.*)", read_text(root + "proc/self/cgroup"), re.M
    ):
        # Version 1 mounts each set of controllers by itself; version 2 names none.
        if controllers and "cpu" not in controllers.split(","):
            continue
        parts = group.split("/")
        for mount in (controllers, "cpu") if controllers else ("", "unified"):
            # A container sees its own group at the top, whatever the path says.
            for depth in range(len(parts) + 1):
                found.add(
                    os.path.realpath(
                        os.path.join(root, "sys/fs/cgroup", mount, *parts[:depth], "cpu.stat")
                    )
                )
    return [path for path in sorted(found) if "nr_throttled" in read_text(path)]


def _open(path: str) -> Any:
    try:
        return open(path, "rb", buffering=0)
    except OSError:
        return None


def _read(file: Any) -> bytes:
    try:
        return os.pread(file.fileno(), 65536, 0) if file else b""
    except OSError:
        return b""


def _counter(text: bytes, label: bytes) -> int:
    return int(text.partition(label)[2].partition(b"\n")[0] or 0)
