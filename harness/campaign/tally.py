"""How far a machine has come. Its thread writes these records, and the display reads them."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from agent.records import StudyLine, TrialLine
from harness.errors import MachineError
from harness.store.measured import Attempt

_OVERHEAD_S = 0.002


@dataclass
class Tally:
    """The planned trials of one benchmark on one machine."""

    planned: int = 0
    ok: int = 0
    failed: int = 0
    cut_short: int = 0
    """Ended early by a search, for being slow. They are no failures."""
    disturbed: int = 0
    seconds: float = 0.0
    disturbances: Counter[str] = field(default_factory=Counter)
    unbuilt: set[object] = field(default_factory=set)
    """The builds that the missing trials still need."""
    build_s: float = 0.0
    """How long one takes, if that is known."""

    @property
    def done(self) -> int:
        return self.ok + self.failed + self.cut_short

    @property
    def missing(self) -> int:
        return max(0, self.planned - self.done)

    @property
    def builds_left_s(self) -> float:
        return len(self.unbuilt) * self.build_s if self.missing else 0.0

    def add(self, trial: Attempt | TrialLine) -> None:
        self.ok += trial.status == "ok"
        self.cut_short += bool(trial.is_cut_short)
        self.failed += trial.status != "ok" and not trial.is_cut_short
        self.seconds += trial.time_s or 0.0
        if trial.disturbance:
            self.disturbed += 1
            self.disturbances.update(trial.disturbance.split(","))


class Phase(StrEnum):
    CONNECTING = "connecting"
    PREPARING = "preparing"
    WAITING = "waiting"
    MEASURING = "measuring"
    RECONNECTING = "reconnecting"
    STOPPING = "stopping"
    # The phases in which a command leaves a machine.
    DONE = "done"
    STARTED = "started"
    STOPPED = "stopped"
    INCOMPLETE = "incomplete"
    UNREACHABLE = "unreachable"
    FAILED = "failed"


@dataclass
class MachineState:
    name: str
    phase: Phase = Phase.CONNECTING
    detail: str = ""
    tallies: dict[str, Tally] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    """Why a benchmark was left unfinished."""
    outcomes: dict[str, str] = field(default_factory=dict)
    """How a design that goes in rounds ended, or what it still needs."""
    found: dict[str, Any] = field(default_factory=dict)
    """Each design's own record."""
    studies: dict[str, StudyLine] = field(default_factory=dict)
    """By their ids."""
    rounds_follow: bool = False
    new_trials: int = 0
    workers: int = 1
    error: MachineError | None = None

    @property
    def total(self) -> Tally:
        tallies = list(self.tallies.values())
        return Tally(
            planned=sum(max(each.planned, each.done) for each in tallies),
            ok=sum(each.ok for each in tallies),
            failed=sum(each.failed for each in tallies),
            cut_short=sum(each.cut_short for each in tallies),
            disturbed=sum(each.disturbed for each in tallies),
            seconds=sum(each.seconds for each in tallies),
        )

    @property
    def seconds_left(self) -> float | None:
        """None until a trial is done. A benchmark with none is taken to be like the others."""
        total = self.total
        if not total.done:
            return None
        left_s = 0.0
        for name, tally in list(self.tallies.items()):
            like = tally if tally.done else total
            if name not in self.skipped:
                left_s += tally.missing * (like.seconds / like.done + _OVERHEAD_S) / self.workers
                left_s += tally.builds_left_s
        return left_s

    @property
    def exit_status(self) -> int:
        if self.error:
            return self.error.exit_status
        return int(bool(self.skipped or self.total.failed))
