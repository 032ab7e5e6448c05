"""Which parts of the time, and which other resources, clearly changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats
from models.why.differences import LEAST_SHARE, RISK, differences, usual_rounds

Runs = Sequence[Mapping[str, float]]

PARTS = ("user_s", "system_s", "waiting_s")

_INNER = ("time_s", "queued_s", "watched_s", "threads")
_LEAST_OF_PART, _LEAST_OF_OTHER = 0.02, 0.1
_LEAST_AMOUNTS = {"rss_bytes": 1 << 19, "_bytes": 4096, "faults": 50, "_s": 0.0, "": 10}
"""By the end of a name. Two starts of one program differ by less."""
_TICK_S = 0.004
_DOUBT_OF_ONE, _DOUBT_OF_MANY = 0.03, 0.15
"""The share of the queue that may pass for waiting. Of many threads, some end between looks."""


@dataclass(frozen=True)
class ResourceChange:
    name: str
    base: float
    new: float


class Usage:
    """The runs of two sides. Each has `time_s`, `user_s` and `system_s`.

    `queued_s` is for how long its threads were ready but had no CPU, as far as they were watched,
    `watched_s` is their CPU time, and `threads` their number.
    """

    def __init__(self, base: Runs, new: Runs, is_interleaved: bool) -> None:
        rounds = min(len(base), len(new))
        self._runs, self._is_interleaved = (base[:rounds], new[:rounds]), is_interleaved
        self.cpu_s = self._column("user_s") + self._column("system_s")
        """Like all its arrays, it has a row for each side and a column for each round."""
        time_s, queued_s, watched_s, self._threads = map(self._column, _INNER)
        load = queued_s.sum(axis=1) / np.maximum(
            watched_s.sum(axis=1), self.cpu_s.sum(axis=1) / 2 + 1e-9
        )
        unwatched_s = np.maximum(self.cpu_s - watched_s, 0)
        self._guessed_s = unwatched_s.mean(axis=1) * queued_s.sum() / (watched_s.sum() + 1e-3)
        """The queue of what was not watched, if it fared like the rest."""
        queued_s += load[:, None] * unwatched_s
        # A parallel program waits whenever it keeps fewer CPUs busy than the wider side does.
        width = max(np.median((self.cpu_s + queued_s) / time_s, axis=1).max(), 1)
        self._queued_s = queued_s / width
        self.waiting_s = time_s - (self.cpu_s + queued_s) / width
        self.queued_share: Floats = self._queued_s.sum(axis=1) / time_s.sum(axis=1)
        self.time_s = self.cpu_s + np.maximum(self.waiting_s, 0)
        """Without the queue."""
        self._kept = usual_rounds(*self.time_s)

    def changes(self, functions_s: float = 0) -> list[ResourceChange]:
        """The parts of the time, and then the others. `functions_s` is their clear change."""
        return [*self._parts(functions_s), *self._others()]

    def _parts(self, functions_s: float) -> list[ResourceChange]:
        columns = [self._column("user_s"), self._column("system_s"), self.waiting_s, self.cpu_s]
        whole_s, queued_s = self.time_s.mean(), self._queued_s.mean(axis=1)
        # Kernels split CPU time by their ticks, so the sum is known far better than its parts.
        user_s, system_s = columns[0].mean(), columns[1].mean()
        split = 2 * _TICK_S * user_s * system_s / (user_s + system_s + 1e-30)
        threads = np.median(self._threads, axis=1)
        doubt = _DOUBT_OF_MANY if threads.max() > 1 else _DOUBT_OF_ONE
        queue = (doubt * queued_s.mean() + LEAST_SHARE * whole_s) ** 2
        variances = np.array([split, split, 0, 0]), np.array([0, 0, queue, 0])
        found = differences(*self._table(columns), self._is_interleaved, *variances)
        least = np.maximum(LEAST_SHARE * whole_s, _LEAST_OF_PART * found.base)
        least[2] += doubt * (np.ptp(queued_s) if threads[0] == threads[1] else queued_s.max())
        least[2] += np.ptp(self._guessed_s)
        is_clear, change = found.is_clear(RISK / 4 / len(columns), least), found.change
        if is_clear[3] or functions_s * change[3] > 0:
            is_clear[np.argmax(change[:2] * np.sign(change[3]))] = True
        return [
            ResourceChange(PARTS[at], max(float(found.base[at]), 0), max(float(found.new[at]), 0))
            for at in np.argsort(-abs(change[:3]))
            if is_clear[at] and max(found.base[at], found.new[at]) > 0
        ]

    def _others(self) -> list[ResourceChange]:
        runs = [run for side in self._runs for run in side]
        names = [n for n in runs[0] if n not in (*PARTS, *_INNER) and all(n in r for r in runs)]
        if not names:
            return []
        found = differences(*self._table(list(map(self._column, names))), self._is_interleaved)
        amounts = [next(v for k, v in _LEAST_AMOUNTS.items() if n.endswith(k)) for n in names]
        least = np.maximum(_LEAST_OF_OTHER * np.minimum(found.base, found.new), amounts)
        is_clear = found.is_clear(RISK / 4 / len(names), least)
        size = abs(found.change) / (found.base + found.new + 1e-30)
        return [
            ResourceChange(names[at], float(found.base[at]), float(found.new[at]))
            for at in np.argsort(-size, kind="stable")
            if is_clear[at]
        ]

    def _column(self, name: str) -> Floats:
        return np.array([[run.get(name, 0) for run in side] for side in self._runs], dtype=float)

    def _table(self, columns: list[Floats]) -> tuple[Floats, Floats]:
        base, new = np.stack(columns, axis=2)[:, self._kept]
        return base, new
