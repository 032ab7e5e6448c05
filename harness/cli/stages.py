"""Progress for work that is often quick. Nothing is shown for its first two seconds."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from harness.cli.output import printable, say

_TICK_S = 0.2
_BETWEEN_LINES_S = 2.0


@contextmanager
def stages(after_s: float = 2.0) -> Iterator[Callable[[str, int, int], None]]:
    """Yield `report(stage, done, total)`. A thread shows the latest, so a long step is seen too."""
    latest, ended = "working", threading.Event()

    def report(stage: str, done: int, total: int) -> None:
        nonlocal latest
        latest = f"{stage}: {done / total:.0%}" if total > 1 else stage

    def show() -> None:
        started, shown, wait_s = time.monotonic(), "", after_s
        is_terminal = sys.stderr.isatty()
        while not ended.wait(wait_s):
            if is_terminal:
                _overwrite(f"{printable(latest)} ({time.monotonic() - started:.0f} s)")
            elif latest != shown:
                say(latest)
            shown, wait_s = latest, _TICK_S if is_terminal else _BETWEEN_LINES_S
        if shown and is_terminal:
            _overwrite("")

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield report
    finally:
        ended.set()
        thread.join()


def _overwrite(line: str) -> None:
    sys.stderr.write(f"\r\x1b[K{line}")
    sys.stderr.flush()
