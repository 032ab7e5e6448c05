"""What a command costs, for the benchmarks beside this file."""

import compileall
import functools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tests.support.cli import COMMAND


class Cost(NamedTuple):
    wall_s: float
    peak_mb: float
    cpu_s: float


def cost(command, cwd=None):
    """Run a command, which must succeed. Its peak memory is never read as less than ours."""
    with tempfile.TemporaryFile("w+") as errors:
        started_s = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=cwd, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - started_s
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            sys.exit(f"{command} failed:\n{errors.read()}")
    return Cost(wall_s, usage.ru_maxrss * 1024 / 1e6, usage.ru_utime + usage.ru_stime)


@functools.cache
def compile_source():
    """As pip does when it installs. A checkout may have no bytecode."""
    for folder in ("agent", "harness", "models"):
        compileall.compile_dir(Path(__file__).parent.parent / folder, quiet=1)


def harness_cost(*arguments):
    compile_source()
    return cost([*COMMAND, *arguments])


def trial_seconds(lab):
    return sum(float(row["time_s"]) for row in lab.rows())
