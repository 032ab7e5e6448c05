"""Runs git on the controller. Nothing here writes to a repository."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, NamedTuple

from harness.errors import InputError

LINK, SUBMODULE = 0o120000, 0o160000

# A git hook that calls harness has these set for its own repository.
_OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class GitObject(NamedTuple):
    id: str
    kind: str
    size: int


class TreeEntry(NamedTuple):
    name: str
    mode: int
    id: str


@contextlib.contextmanager
def git_output(
    repo: Path, *words: str, given: str = "", env: Mapping[str, str] | None = None
) -> Iterator[IO[bytes]]:
    """The standard output, while git runs. `given` is its standard input."""
    login = {name: value for name, value in os.environ.items() if name not in _OF_A_HOOK}
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stderr:
        stdin.write(os.fsencode(given))
        stdin.seek(0)
        try:
            process = subprocess.Popen(
                ["git", "-C", repo, *words],
                env={**login, "GIT_OPTIONAL_LOCKS": "0", **(env or {})},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=stderr,
                # Ctrl-C is for the controller. A git that died of it would look like a fault.
                start_new_session=True,
            )
        except FileNotFoundError as error:
            raise InputError(
                "there is no git on PATH; install it here. The machines need none"
            ) from error
        with process:
            assert process.stdout
            yield process.stdout
        if process.returncode:
            stderr.seek(0)
            reason = stderr.read().decode(errors="replace").strip().partition("\n")[0]
            raise InputError(f"git cannot read {repo}: {reason.removeprefix('fatal: ')}")


def git(repo: Path, *words: str, given: str = "", env: Mapping[str, str] | None = None) -> str:
    with git_output(repo, *words, given=given, env=env) as output:
        return os.fsdecode(output.read()).removesuffix("\n")


def look_up(
    repo: Path, names: Iterable[str], env: Mapping[str, str] | None = None
) -> list[GitObject | None]:
    """What each name stands for, if anything. One process answers for all."""
    given = "".join(name.replace("\n", " ") + "\n" for name in names)
    lines = git(repo, "cat-file", "--batch-check", given=given, env=env) if given else ""
    found = (line.split(" ") for line in lines.split("\n") if line)
    return [
        GitObject(each[0], each[1], int(each[2])) if each[-1].isdecimal() else None
        for each in found
    ]


def list_tree(repo: Path, *words: str, env: Mapping[str, str] | None = None) -> list[TreeEntry]:
    lines = git(repo, "ls-tree", "-rz", "--full-tree", *words, env=env).split("\0")[:-1]
    parts = (line.split("\t", 1) for line in lines)
    return [TreeEntry(name, int(about[:6], 8), about.rpartition(" ")[2]) for about, name in parts]
