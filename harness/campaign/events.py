"""What a campaign tells its caller. It prints nothing itself."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Literal

from agent.records import StepLine, TrialLine
from harness.campaign.tally import MachineState
from harness.errors import InputError


@dataclass(frozen=True)
class Event:
    kind: Literal["trial", "state", "note", "warning", "step"]
    text: str
    """A trial's status, a machine's new state, or the message."""
    machine: str | None = None
    benchmark: str | None = None
    levels: Mapping[str, str] | None = None
    time_s: float | None = None
    line: StepLine | TrialLine | None = field(default=None, repr=False)
    """The journal's own record. Steps are reported only to `harness check --try`."""


OnEvent = Callable[[Event], object] | None


class Observer:
    """Every call comes from the thread that started the campaign."""

    def __init__(self, on_event: OnEvent = None) -> None:
        if on_event is not None and not callable(on_event):
            raise InputError("on_event must be a function, such as events.append")
        self._on_event = on_event

    @staticmethod
    def of(on_event: OnEvent) -> "Observer":
        return on_event if isinstance(on_event, Observer) else Observer(on_event)

    def __call__(self, event: Event) -> None:
        if self._on_event:
            self._on_event(event)

    def tell(self, text: str) -> None:
        self(Event("note", text))

    def warn(self, text: str) -> None:
        self(Event("warning", text))

    def interrupted(self) -> None:
        """Ctrl-C has stopped the machines, and the finished trials are stored."""
        raise KeyboardInterrupt

    def ask(self, prompt: str) -> str | None:
        """A password or a passphrase; None if nobody can be asked."""
        return None

    def watching(
        self, states: Sequence[MachineState], is_run: bool
    ) -> AbstractContextManager[Callable[[], None]]:
        """Surrounds the work on the machines. What it gives is called five times a second."""
        return nullcontext(lambda: None)
