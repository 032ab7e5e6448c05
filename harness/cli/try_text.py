"""What `harness check --try` prints."""

import shlex
from collections.abc import Iterable
from textwrap import indent
from typing import Any

from harness.campaign.trying import Tryout
from harness.cli.output import print_text
from harness.text import number, timing

_MOST_LINES = 12


def print_tried(rows: Iterable[Tryout]) -> None:
    for row in rows:
        levels = " ".join(f"{name}={level}" for name, level in row.levels.items())
        print_text(f"{row.benchmark} on {row.machine}{levels and ', with ' + levels}")
        for step in row.steps:
            _print_step(step)
        values = [
            f"{name} {value if isinstance(value, int) else number(value or 0, 4)}"
            for name, value in row.metrics.items()
        ]
        print_text(f"\n{row.status}{': ' + ', '.join(values) if row.status == 'ok' else ''}")
        for text in [*filter(None, [row.error]), *(f"warning: {each}" for each in row.warnings)]:
            print_text(indent(text, "  "))
        print_text()


def _print_step(step: dict[str, Any]) -> None:
    words, code = step["command"], step["exit_code"]
    ending = "running" if code is None else f"exit status {code}"
    print_text(f"\n{step['step']}: {ending} after {timing(step['time_s'])}")
    is_script = step["step"] in ("setup", "build", "prepare", "check", "stop")
    print_text(indent(words[0].strip() if is_script else shlex.join(words), "  $ "))
    for name, mark in ("stdout", "  | "), ("stderr", "  ! "):
        lines = step[name].splitlines()
        is_cut = not code and len(lines) > _MOST_LINES
        for line in ["...", *lines[-_MOST_LINES:]] if is_cut else lines:
            print_text(mark + line)
