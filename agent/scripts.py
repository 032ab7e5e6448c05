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
_IS_A_TEST = re.compile(r"^\s*!\s|&&")


@functools.lru_cache(4096)
def reporting_failed_lines(script: str, is_strict: bool = False) -> str:
    """The same script, with the same line numbers. Lines inside `if`, loops and quotes are left.

    A strict one ends at a failed line, also at one with `!` or `&&`, which `set -e` lets pass.
    """
    lines = script.split("\n")
    commands = [number for number, line in enumerate(lines) if not _IS_NO_COMMAND.match(line)]
    changed, then = list(lines), "|| exit" if is_strict else "&& :"
    for number, following in zip(commands, commands[1:]):
        is_excused = not is_strict and _IS_A_TEST.search(lines[number])
        if is_excused or lines[number].endswith("\\") or "$?" in lines[following]:
            continue
        start = "\n".join(lines[: number + 1])
        # An open here-document would take even a stray bracket.
        if _parses(start) and not ("<<" in start and _parses(start + "\n)")):
            changed[number + 1] = f"harness_line {number + 1} {then}; {lines[number + 1]}"
    return script if changed == lines else _REPORTER + "\n".join(changed)


def _parses(script: str) -> bool:
    quiet = subprocess.DEVNULL
    text = script.encode(errors="replace")
    return not subprocess.run(["/bin/sh", "-n"], input=text, stdout=quiet, stderr=quiet).returncode
