"""Results go to standard output, messages to standard error. Users' text stays text in both."""

import json
import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

from harness.errors import HarnessError

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_NUMBER = re.compile(r"[-+±]?[\d.,]+(e[-+]?\d+)? ?(%|x|[mµn]?s|[KMGT]?i?B)?|[\d,]+/[\d,]+|-?")


def printable(text: str) -> str:
    """The text without the control characters that would steer a terminal."""
    return _CONTROL.sub("?", text)


def say(*messages: str) -> None:
    sys.stderr.write("".join(printable(message) + "\n" for message in messages))
    sys.stderr.flush()


def warn(*messages: str) -> None:
    say(*(f"warning: {message}" for message in messages))


def print_text(text: str = "") -> None:
    print(printable(text))


def replace_closed_streams() -> None:
    """Else the next file that is opened would take their place, and get what is printed."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            number = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(number, True)
            setattr(sys, name, os.fdopen(number, "r" if name == "stdin" else "w"))


def data_output() -> IO[bytes]:
    """Standard output, for a command whose only result goes there."""
    if sys.__stdout__ is None:
        raise HarnessError("standard output is closed; name a file with -o")
    return sys.stdout.buffer


def print_json(value: Any) -> None:
    print(json_text(value))


def json_text(value: Any) -> str:
    """Strict JSON: NaN becomes null, and numpy's scalars become plain ones."""
    return json.dumps(_plain(value), indent=2, allow_nan=False)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "item"):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    """Print aligned columns, numbers to the right. No cell is ever cut or wrapped."""
    lines = [list(header), *(["" if cell is None else str(cell) for cell in row] for row in rows)]
    columns = []
    for column in zip(*lines, strict=True):
        width = max(map(len, column))
        numeric = all(_NUMBER.fullmatch(cell) for cell in column[1:])
        columns.append([cell.rjust(width) if numeric else cell.ljust(width) for cell in column])
    if title:
        print_text(title)
    print_text("\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True)))


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield `report(done, total)`: a bar on a terminal, else a line for each quarter."""
    if not sys.stderr.isatty():
        shown = 0

        def report(done: int, total: int) -> None:
            nonlocal shown
            if (quarter := 4 * done // max(total, 1)) > shown:
                shown = quarter
                say(f"{description}: {done:,}/{total:,}")

        yield report
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(printable(description)), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
