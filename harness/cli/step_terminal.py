"""The observer of commands that measure in many steps."""

from harness.campaign.events import Event
from harness.cli.terminal import Terminal


class StepTerminal(Terminal):
    """Says each thing once, and does not count the trials of every step."""

    def __init__(self, tells_failures: bool = True) -> None:
        super().__init__()
        self._tells_failures = tells_failures
        self._seen: set[tuple[str | None, str]] = set()

    def __call__(self, event: Event) -> None:
        if event.kind == "warning":
            # Figures, such as the load, differ from step to step.
            key = event.machine, "".join(filter(str.isalpha, event.text))
            is_failure = " failed" in event.text.partition(": ")[0]
            if key in self._seen or (is_failure and not self._tells_failures):
                return
            self._seen.add(key)
        if event.machine or not event.text.startswith("added "):
            super().__call__(event)
