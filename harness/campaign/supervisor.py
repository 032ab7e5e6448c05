"""The calling thread's part while a lab works: it passes on events and questions, and Ctrl-C."""

import contextlib
import time
from collections.abc import Callable

from harness.campaign.events import Event, Observer
from harness.campaign.lab import Lab, Work
from harness.campaign.tally import Phase
from harness.remote.machine import Machine

_TICK_S = 0.2
_LOGIN_GRACE_S = 3.0
_CONNECTED = (Phase.PREPARING, Phase.WAITING, Phase.MEASURING, Phase.STOPPING)


def supervise(
    lab: Lab,
    observer: Observer,
    work_for: Callable[[Machine], Work],
    is_run: bool = False,
    on_end: Callable[[Machine], None] = lambda machine: None,
) -> None:
    """Returns when every machine is done. In a run, Ctrl-C first gives them time to stop."""
    states, phases = list(lab.states.values()), dict[str, Phase]()
    reported: set[tuple[str, str]] = set()

    def report_problems() -> None:
        for state in states:
            problems = {"": str(state.error)} if state.error else dict(state.skipped)
            for subject, text in problems.items():
                # If no machine is measuring, the outcome will soon name every problem.
                if (state.name, subject) not in reported and lab.is_measuring:
                    reported.add((state.name, subject))
                    lab.tell(state.name, f"{subject} {text}".strip(), is_warning=True)

    def pass_on() -> None:
        while not lab.events.empty():
            observer(lab.events.get())
        for state in states if is_run else ():
            if phases.get(state.name) != (phase := state.phase):
                phases[state.name] = phase
                observer(Event("state", phase.value, state.name))

    def wait(is_over: Callable[[], bool]) -> None:
        while not lab.finished.wait(_TICK_S) and not is_over():
            if is_run:
                report_problems()
            pass_on()
            _answer(lab, observer)
            tick()

    with observer.watching(states, is_run) as tick, contextlib.closing(lab):
        try:
            lab.start(work_for, is_run, on_end)
            wait(lambda: False)
        except KeyboardInterrupt:
            if not is_run:
                raise
            lab.interrupted.set()
            lab.tell(None, "stopping the machines; Ctrl-C again leaves them as they are")
            due_s = time.monotonic() + _LOGIN_GRACE_S
            with contextlib.suppress(KeyboardInterrupt):
                wait(
                    lambda: (
                        time.monotonic() > due_s and all(s.phase not in _CONNECTED for s in states)
                    )
                )
        pass_on()
    if lab.failure:
        raise lab.failure


def _answer(lab: Lab, observer: Observer) -> None:
    while not lab.questions.empty():
        (prompt, answer), secret = lab.questions.get(), None
        try:
            secret = None if lab.interrupted.is_set() else observer.ask(prompt)
        finally:
            answer.set_result(secret)
