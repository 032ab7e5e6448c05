"""Makes a script say which of its lines failed. By itself `sh` reports only the last."""

import functools
import re
import subprocess

# It leaves $? as it was. Before `&& :` a status does not trigger `set -e`.
_REPORTER = (
    "harness_line() { set -- $? $1; "
    '[ $1 = 0 ] || echo "line $2 failed with status $1" >&2; return $1; }; '
)
_IS_NO_COMMAND = re.compile(r"\s*(#|$)")
_IS_A_TEST_OR_GOES_ON = re.compile(r"^\s*!\s|&&|\\$")


@functools.lru_cache(4096)
def reporting_failed_lines(script: str) -> str:
    """The same script, with the same line numbers. Lines inside `if`, loops and quotes are left."""
    lines = script.split("\n")
    commands = [number for number, line in enumerate(lines) if not _IS_NO_COMMAND.match(line)]
    changed = list(lines)
    for number, following in zip(commands, commands[1:]):
        if _IS_A_TEST_OR_GOES_ON.search(lines[number]) or "$?" in lines[following]:
            continue
        start = "\n".join(lines[: number + 1])
        # An open here-document would take even a stray bracket.
        if _parses(start) and not ("<<" in start and _parses(start + "\n)")):
            changed[number + 1] = f"harness_line {number + 1} && :; {lines[number + 1]}"
    return script if changed == lines else _REPORTER + "\n".join(changed)


def _parses(script: str) -> bool:
    quiet = subprocess.DEVNULL
    text = script.encode(errors="replace")
    return not subprocess.run(["/bin/sh", "-n"], input=text, stdout=quiet, stderr=quiet).returncode
