"""Shows a lab at work: a live table on a terminal, and plain lines anywhere else."""

import sys
import time
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from harness.campaign.tally import MachineState, Phase
from harness.cli.output import printable, say
from harness.text import duration

if TYPE_CHECKING:
    from rich.console import RenderableType

_FIRST_LINE_S = 5.0
_RAREST_LINE_S = 300.0
_MOST_LINES = 8
_BAR_CELLS = 16
_STYLES = {
    Phase.RECONNECTING: "yellow",
    Phase.WAITING: "yellow",
    Phase.INCOMPLETE: "yellow",
    Phase.UNREACHABLE: "red",
    Phase.FAILED: "red",
    Phase.DONE: "green",
}


class Display(Protocol):
    def update(self) -> None: ...

    def pause(self) -> None:
        """Leave the terminal to others until the next update."""


def make_display(states: Sequence[MachineState]) -> Display:
    return LiveTable(states) if sys.stderr.isatty() else PlainLines(states)


def overview(states: Sequence[MachineState]) -> str:
    totals = [state.total for state in states]
    done, planned = sum(each.done for each in totals), sum(each.planned for each in totals)
    phases = Counter(state.phase for state in states)
    parts = [f"{done:,}/{planned:,} trials"]
    if failed := sum(each.failed for each in totals):
        parts.append(f"{failed:,} failed")
    if known := [left for left in map(_seconds_left, states) if left is not None]:
        parts.append(f"{duration(max(known))} left")
    if len(states) > 1:
        parts.append("machines: " + ", ".join(f"{n} {phase}" for phase, n in phases.items()))
    return "; ".join(parts)


def _rounds(state: MachineState) -> list[str]:
    """How far a design that goes in rounds has come, such as the best so far of a search."""
    outcomes = list(state.outcomes.values()) if state.phase == Phase.MEASURING else []
    return [text.partition("\n")[0] for text in outcomes if text]


def _seconds_left(state: MachineState) -> float | None:
    return state.seconds_left if state.phase in (Phase.MEASURING, Phase.RECONNECTING) else None


def _by_urgency(states: Sequence[MachineState]) -> list[MachineState]:
    """Trouble first, then the machines with most left to do."""

    def urgency(state: MachineState) -> tuple[bool, bool, int]:
        is_troubled = _STYLES.get(state.phase, "green") != "green" or state.total.failed > 0
        return not is_troubled, state.phase == Phase.DONE, -state.total.missing

    return sorted(states, key=urgency)


class PlainLines:
    """Lines come ever more rarely, so that a week's log stays short."""

    def __init__(self, states: Sequence[MachineState]) -> None:
        self._states = states
        self._pause_s = _FIRST_LINE_S
        self._due_s = time.monotonic() + self._pause_s
        self._waits: dict[str, str] = {}

    def update(self) -> None:
        is_small = len(self._states) <= _MOST_LINES
        for state in self._states if is_small else ():
            if state.phase == Phase.WAITING and self._waits.get(state.name) != state.detail:
                self._waits[state.name] = state.detail
                say(f"{state.name}: waiting; {state.detail}")
        if time.monotonic() < self._due_s:
            return
        self._pause_s = min(1.5 * self._pause_s, _RAREST_LINE_S)
        self._due_s = time.monotonic() + self._pause_s
        for state in self._states if is_small else ():
            is_study = state.phase == Phase.MEASURING and not state.total.planned
            if state.phase not in (Phase.DONE, Phase.FAILED, Phase.UNREACHABLE) and not is_study:
                say("; ".join([f"{state.name}: {state.phase}", overview([state]), *_rounds(state)]))
        if not is_small:
            say(overview(self._states))

    def pause(self) -> None:
        pass


class LiveTable:
    def __init__(self, states: Sequence[MachineState]) -> None:
        from rich.console import Console
        from rich.live import Live

        self._states = states
        self._console = Console(stderr=True)
        self._live: Live | None = None
        self._due_s = 0.0

    def update(self) -> None:
        from rich.live import Live

        if self._live is None:
            self._live = Live(
                console=self._console,
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start()
        elif time.monotonic() < self._due_s:
            return
        # Drawing is load too, and the controller may be a measured machine.
        self._due_s = time.monotonic() + 1.0
        self._live.update(self._draw(), refresh=True)

    def pause(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    def _draw(self) -> "RenderableType":
        from rich.console import Group
        from rich.progress_bar import ProgressBar
        from rich.table import Column, Table
        from rich.text import Text

        room = max(3, self._console.height - 5)
        states = self._states if len(self._states) <= room else _by_urgency(self._states)[:room]
        numbers = (
            Column(name, justify="right") for name in ("trials", "failed", "disturbed", "left")
        )
        last = Column("", ratio=1, overflow="ellipsis")
        table = Table("machine", "state", "", *numbers, last, box=None, pad_edge=False, expand=True)
        for column in table.columns:
            column.no_wrap = True
        for state in states:
            total = state.total
            table.add_row(
                Text(printable(state.name)[: self._console.width // 6]),
                Text(state.phase, _STYLES.get(state.phase, "")),
                ProgressBar(
                    max(total.planned, 1), total.done, min(_BAR_CELLS, self._console.width // 10)
                ),
                f"{total.done:,}/{total.planned:,}",
                Text(f"{total.failed:,}", "red" if total.failed else ""),
                f"{total.disturbed:,}",
                duration(_seconds_left(state)),
                Text(printable(" ".join("; ".join([state.detail, *_rounds(state)]).split()))),
            )
        hidden = len(self._states) - len(states)
        more = [Text(f"… and {hidden:,} more machines", "dim")] if hidden else []
        return Group(table, *more, Text(overview(self._states), "bold"))
