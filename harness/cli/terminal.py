"""A campaign's observer on a terminal: messages, passwords and the display."""

import contextlib
import getpass
import os
import signal
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from harness.campaign.events import Event, Observer
from harness.campaign.tally import MachineState
from harness.cli.display import Display, make_display
from harness.cli.output import say, warn

_MOST_ALIKE = 3


class Terminal(Observer):
    def __init__(self) -> None:
        # A shell starts background jobs with this signal ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        self._display: Display | None = None
        self._machines = 0
        self._said: set[str] = set()
        self._alike: Counter[str] = Counter()

    def __call__(self, event: Event) -> None:
        if event.kind not in ("note", "warning") or self._is_said(event):
            return
        self._pause()
        text = f"{event.machine}: {event.text}" if event.machine else event.text
        (warn if event.kind == "warning" else say)(text)

    def interrupted(self) -> None:
        """The command goes on, to say where each machine stands."""

    def ask(self, prompt: str) -> str | None:
        # Without a terminal getpass would read standard input, and echo it.
        with contextlib.suppress(OSError, EOFError):
            os.close(os.open("/dev/tty", os.O_RDWR))
            self._pause()
            return getpass.getpass(prompt)
        return None

    @contextlib.contextmanager
    def watching(
        self, states: Sequence[MachineState], is_run: bool
    ) -> Iterator[Callable[[], None]]:
        self._machines, self._display = len(states), make_display(states) if is_run else None
        try:
            yield self._display.update if self._display else lambda: None
        finally:
            self._pause()

    def _pause(self) -> None:
        if self._display:
            self._display.pause()

    def _is_said(self, event: Event) -> bool:
        """Whether many machines have said it already. A trial's error output is shown once."""
        if not event.machine:
            return False
        head, _, error = event.text.partition(": ")
        if " failed" in head and error:
            if error in self._said:
                return True
            self._said.add(error)
        # Counts and levels differ from machine to machine, so the start of a note tells its kind.
        kind = event.text[:24]
        self._alike[kind] += (kind + event.machine) not in self._said
        self._said.add(kind + event.machine)
        return self._machines > 2 * _MOST_ALIKE and self._alike[kind] > _MOST_ALIKE
