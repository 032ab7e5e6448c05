"""The main thread's part while a lab works: messages, questions, the display and Ctrl-C."""

import contextlib
import getpass
import os
import queue
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator

from harness.campaign.lab import Lab, Note, Work
from harness.campaign.tally import Phase
from harness.cli.display import Display, make_display
from harness.cli.output import say, warn
from harness.config.inventory import Inventory
from harness.config.machine import Machine

_TICK_S = 0.2
_LOGIN_GRACE_S = 3.0
_MOST_ALIKE = 3


class Attendant:
    def __init__(self, inventory: Inventory, store_id: str, accept_new_host_keys: bool) -> None:
        self._questions: queue.SimpleQueue[tuple[str, queue.SimpleQueue[str | None]]]
        self._questions = queue.SimpleQueue()
        self.lab = Lab(inventory, store_id, accept_new_host_keys, self._ask)
        self._said: set[str] = set()
        self._alike: Counter[str] = Counter()

    def attend(
        self,
        work_for: Callable[[Machine], Work],
        is_run: bool = False,
        on_end: Callable[[Machine], None] = lambda machine: None,
    ) -> None:
        """Returns when every machine is done. In a run, Ctrl-C first gives them time to stop."""
        # A shell starts background jobs with this signal ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        states = list(self.lab.states.values())
        with self._closing(make_display(states) if is_run else None) as display:
            try:
                self.lab.start(work_for, is_run, on_end)
                self._wait(display, lambda: False)
            except KeyboardInterrupt:
                if not is_run:
                    raise
                self._wind_down(display)
        if self.lab.failure:
            raise self.lab.failure

    def _wind_down(self, display: Display | None) -> None:
        self.lab.interrupted.set()
        self.lab.tell("", "stopping the machines; Ctrl-C again leaves them as they are")
        deadline_s = time.monotonic() + _LOGIN_GRACE_S
        connected = (Phase.PREPARING, Phase.WAITING, Phase.MEASURING, Phase.STOPPING)

        def is_over() -> bool:
            phases = (state.phase for state in self.lab.states.values())
            return time.monotonic() > deadline_s and not any(each in connected for each in phases)

        with contextlib.suppress(KeyboardInterrupt):
            self._wait(display, is_over)

    @contextlib.contextmanager
    def _closing(self, display: Display | None) -> Iterator[Display | None]:
        try:
            yield display
        finally:
            self._pass_on_notes(display)
            if display:
                display.pause()
            self.lab.close()

    def _wait(self, display: Display | None, is_over: Callable[[], bool]) -> None:
        reported: set[tuple[str, str]] = set()
        while not self.lab.finished.wait(_TICK_S) and not is_over():
            for state in self.lab.states.values() if display else ():
                problems = {"": str(state.error)} if state.error else dict(state.skipped)
                for subject, text in problems.items():
                    if (state.name, subject) not in reported and self._is_measuring():
                        reported.add((state.name, subject))
                        self.lab.tell(state.name, f"{subject} {text}".strip(), is_warning=True)
            self._pass_on_notes(display)
            while not self._questions.empty():
                self._answer(display, *self._questions.get())
            if display:
                display.update()

    def _is_measuring(self) -> bool:
        """If no machine is, the summary will soon name every problem."""
        return any(state.phase == Phase.MEASURING for state in self.lab.states.values())

    def _pass_on_notes(self, display: Display | None) -> None:
        while not self.lab.notes.empty():
            if text := self._worded(note := self.lab.notes.get()):
                if display:
                    display.pause()
                (warn if note.is_warning else say)(text)

    def _worded(self, note: Note) -> str | None:
        """None for what many machines have said already. A trial's error output is shown once."""
        head, _, error = note.text.partition(": ")
        if " failed" in head and error:
            if error in self._said:
                return None
            self._said.add(error)
        # Counts and levels differ from machine to machine, so the start of a note tells its kind.
        kind = note.text[:24]
        self._alike[kind] += (kind + note.machine) not in self._said
        self._said.add(kind + note.machine)
        if len(self.lab.states) > 2 * _MOST_ALIKE and self._alike[kind] > _MOST_ALIKE:
            return None
        return f"{note.machine}: {note.text}" if note.machine else note.text

    def _ask(self, prompt: str) -> str | None:
        """Called by a machine's thread. Only the main thread can be interrupted at a prompt."""
        answer: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._questions.put((prompt, answer))
        return answer.get()

    def _answer(
        self, display: Display | None, prompt: str, answer: queue.SimpleQueue[str | None]
    ) -> None:
        secret = None
        try:
            # Without a terminal getpass would read standard input, and echo it.
            with contextlib.suppress(OSError, EOFError):
                os.close(os.open("/dev/tty", os.O_RDWR))
                if display:
                    display.pause()
                secret = None if self.lab.interrupted.is_set() else getpass.getpass(prompt)
        finally:
            answer.put(secret)
