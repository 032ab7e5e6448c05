"""The shell scripts that lead from a login, or from a batch job, to the agent's Python."""

import shlex
import sys
from collections.abc import Callable

from agent.names import (
    FROM_INIT_VARIABLE,
    FUNCTIONS_VARIABLE,
    INIT_VARIABLE,
    LOCALE_VARIABLE,
    LOGIN_VARIABLE,
)
from agent.scripts import ending_at_a_failed_line
from harness.benchmark.digest import digest
from harness.remote.machine import Machine

MARKER = "harness-agent-says:"
"""Begins the lines that are ours, among whatever the login scripts print."""

_PYTHONS = (
    *("python3", "python", *(f"python3.{minor}" for minor in range(15, 5, -1))),
    *("/usr/bin/python3", "/usr/local/bin/python3", "/opt/homebrew/bin/python3"),
    "/usr/libexec/platform-python",
)
_IS_NEW_ENOUGH = "import sys; sys.exit(sys.version_info < (3, 6))"
# dash drops bash's exported functions, but Linux still shows what the shell was started with.
_SAVE_FUNCTIONS = (
    f"export {FUNCTIONS_VARIABLE}="
    "\"$(exec 2>/dev/null; grep -az ^BASH_FUNC_ /proc/$$/environ | tr '\\0' '\\1')\""
)
# The working folder leaves the path first: a file in the user's home must not pass for a module.
_LOADER = (
    "import sys; sys.path[:] = filter(None, sys.path); import json; "
    f"print('\\n{MARKER}python', flush=True); "
    "request = json.loads(sys.stdin.buffer.readline() or sys.exit()); "
    "exec(request['source']); root, code = boot(request); "
    "from agent.link import serve; serve(root, code, request['store'], request['machine'])"
)


def login_script(machine: Machine) -> str:
    """For the standard input of `sh`. The braces make it read all of it before it runs any."""
    steps = _steps(
        machine,
        quiet=">&2 2>&4 3<&- 4>&-",
        report=lambda step: f"printf '\\n{MARKER}{step}\\n' >&4",
        arguments=f"-c {shlex.quote(_LOADER)} <&3 >&4 3<&- 4>&-",
    )
    login = f"export {LOGIN_VARIABLE}={digest(machine.workdir)}:$$\n" if machine.init else ""
    return (
        f"{{ printf '\\n{MARKER}shell\\n'\n"
        f"export {INIT_VARIABLE}={shlex.quote(ending_at_a_failed_line(machine.init or ''))}\n"
        f"{_SAVE_FUNCTIONS}\n{login}"
        f"exec {_shell(machine)} {shlex.quote(steps)} 3<&0 4>&1 </dev/null >&2; }}\n"
    )


def job_script(machine: Machine) -> str:
    """For sbatch. `init` runs again, since a compute node's modules may not be the login host's."""
    reports = {"errors": ":", "init": ":", "nothing": f"echo {shlex.quote(no_python(machine))} >&2"}
    steps = _steps(machine, quiet="", report=reports.__getitem__, arguments='"$@"')
    return (
        f'#!/bin/sh\nLC_ALL="${LOCALE_VARIABLE}"\n'
        f'exec {_shell(machine)} {shlex.quote(steps)} sh "$@"\n'
    )


def no_python(machine: Machine) -> str:
    if machine.python:
        return f"{machine.python} is missing or older than Python 3.6; correct 'python:'"
    return "no Python 3.6 or newer is on PATH; name one with 'python:', or load one in 'init:'"


def _shell(machine: Machine) -> str:
    return "sh -l -c" if machine.init else "sh -c"


def _steps(machine: Machine, quiet: str, report: Callable[[str], str], arguments: str) -> str:
    return (
        f'harness_init() {{ eval "${INIT_VARIABLE}"; }}\n'
        f"{report('errors')}\n"
        f'export {FROM_INIT_VARIABLE}="${{{LOGIN_VARIABLE}%:*}}"\n'
        # Before `||`, a shell would ignore `set -e` in it.
        f"harness_init {quiet}\n"
        f"{{ harness_status=$?; set +eux; }} 2>/dev/null\n"
        "[ $harness_status = 0 ] || exit $harness_status\n"
        f"unset {FROM_INIT_VARIABLE}\n"
        f"{report('init')}\n"
        f'export {LOCALE_VARIABLE}="${{LC_ALL-}}" LC_ALL=C.UTF-8\n'
        f"for harness_python in {' '.join(_candidates(machine))}; do\n"
        f'  "$harness_python" -S -c {shlex.quote(_IS_NEW_ENOUGH)} 2>/dev/null &&\n'
        f'    exec "$harness_python" {arguments}\n'
        f"done\n{report('nothing')}\nexit 1\n"
    )


def _candidates(machine: Machine) -> list[str]:
    if machine.python and machine.python.startswith("~/"):
        return ['"$HOME"' + shlex.quote(machine.python[1:])]
    if machine.python:
        return [shlex.quote(machine.python)]
    if machine.address.transport == "local":
        return [shlex.quote(sys.executable), *_PYTHONS]
    return list(_PYTHONS)
