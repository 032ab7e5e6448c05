"""Drives the real `harness` command."""

import os
import subprocess
import sys

COMMAND = [sys.executable, "-m", "harness"]


def harness(*arguments, cwd=None, expect=0, env=None):
    """Run the command to its end. `expect=None` accepts any exit status."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        start_new_session=True,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert expect in (None, done.returncode), f"{done.returncode}\n{done.stdout}\n{done.stderr}"
    return done
