"""What the commands that visit machines return, and print with `--json`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from harness.campaign.tally import MachineState, Tally
from harness.text import brief

Row = TypeVar("Row")


class Outcome(list[Row]):
    """A list of records, with what the command line adds to them."""

    def __init__(
        self,
        rows: Iterable[Row],
        states: Sequence[MachineState],
        exit_status: int = 0,
        next_step: str = "",
    ) -> None:
        super().__init__(rows)
        self.states, self.exit_status, self.next_step = states, exit_status, next_step

    def __repr__(self) -> str:
        return brief(f"exit status {self.exit_status}", self)


@dataclass(frozen=True)
class BenchmarkStatus:
    planned: int
    ok: int
    failed: int
    missing: int
    disturbed: int
    skipped: str | None
    design: str | None
    search: Any = None
    """The design's own record of what it has found. Only the optimize design has one."""


@dataclass(frozen=True)
class MachineStatus:
    machine: str
    state: str
    detail: str | None
    new: int
    planned: int
    ok: int
    failed: int
    missing: int
    disturbed: int
    left_s: float | None
    benchmarks: dict[str, BenchmarkStatus]

    def __repr__(self) -> str:
        counts = (
            f"{self.ok:,} of {self.planned:,} trials ok, {self.failed:,} failed, {self.new:,} new"
        )
        return f"{self.machine}: {self.state}, {counts}" + (
            f"; {self.detail}" if self.detail else ""
        )


def status_of(state: MachineState) -> MachineStatus:
    def counts(tally: Tally) -> tuple[int, int, int, int, int]:
        return tally.planned, tally.ok, tally.failed, tally.missing, tally.disturbed

    benchmarks = {
        name: BenchmarkStatus(
            *counts(tally),
            state.skipped.get(name),
            state.outcomes.get(name) or None,
            state.found.get(name),
        )
        for name, tally in state.tallies.items()
    }
    head = state.name, state.phase.value, state.detail or None, state.new_trials
    return MachineStatus(*head, *counts(state.total), state.seconds_left, benchmarks)
