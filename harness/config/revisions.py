"""The trees of a git repository's revisions. Nothing here writes to the repository."""

import functools
import os
import subprocess
import tarfile
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from harness.benchmark.workload import Content, InputFile
from harness.config.inputs import hashed_file, is_own_file
from harness.config.layers import Layers
from harness.errors import InputError

WORKTREE = "worktree"

_SUBMODULE = "160000"

Members = Iterator[tuple[str, Path]]
"""Each file's name in the tree, and its path."""


def git(repo: Path, *words: str, index: Path | None = None) -> str:
    # A git hook that calls harness has these set for its own repository.
    env = {
        k: v
        for k, v in os.environ.items()
        if k not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    }
    env |= {"GIT_OPTIONAL_LOCKS": "0", **({"GIT_INDEX_FILE": str(index)} if index else {})}
    try:
        done = subprocess.run(
            ["git", "-C", repo, *words], env=env, stdin=subprocess.DEVNULL, capture_output=True
        )
    except FileNotFoundError as error:
        raise InputError(
            "there is no git on PATH; install it here. The machines need none"
        ) from error
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise InputError(f"git cannot read {repo}: {reason.removeprefix('fatal: ')}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def repository_of(layers: Layers) -> Path | None:
    """The top of the repository that `revisions` names."""
    if not (keys := layers.keys.revisions):
        return None
    path = layers.resolve("revisions", keys.repo)
    try:
        is_bare = git(path, "rev-parse", "--is-bare-repository") == "true"
        return path if is_bare else Path(git(path, "rev-parse", "--show-toplevel"))
    except InputError as error:
        raise layers.error(("revisions", "repo"), str(error)) from error


def read_revisions(layers: Layers, repo: Path) -> dict[str, Content]:
    contents = {}
    for index, name in enumerate(layers.keys.revisions.names if layers.keys.revisions else ()):
        try:
            contents[name] = _worktree(layers, repo) if name == WORKTREE else revision(repo, name)
        except InputError as error:
            raise layers.error(("revisions", "list", index), str(error)) from error
    return contents


def revision(repo: Path, name: str) -> Content:
    try:
        if name.startswith("-"):
            raise InputError(name)
        commit = git(
            repo, "rev-parse", "--verify", git(repo, "rev-parse", "--verify", name) + "^{commit}"
        )
    except InputError as error:
        fix = f"name a commit, a tag, a branch or {WORKTREE}. A shallow clone may need `git fetch`"
        raise InputError(f"{repo} has no revision '{name}'; {fix}") from error
    tree = git(repo, "rev-parse", f"{commit}^{{tree}}")
    return Content(tree, _Archive(functools.partial(_checked_out, repo, commit)), commit)


def _worktree(layers: Layers, repo: Path) -> Content:
    members = [(name, path) for name, path in _present(repo) if not is_own_file(layers, repo, name)]
    archive = _Archive(lambda _: iter(members))
    # It is packed now, since the user may edit on while the machines are reached.
    return Content(archive()[0].sha256, archive)


def _present(repo: Path) -> Members:
    """Tracked files as they are now, and the new ones that git does not ignore."""
    listing = git(repo, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in sorted(set(listing.split("\0")[:-1])):
        if (path := repo / name).is_symlink() or path.is_file():
            yield name, path
        elif (path / ".git").exists():
            yield from ((os.path.join(name, inner), each) for inner, each in _present(path))


def _checked_out(repo: Path, commit: str, scratch: Path) -> Members:
    """Unlike `git archive`, this has submodules and what is marked export-ignore."""
    top = Path(tempfile.mkdtemp(dir=scratch))
    index, own = (
        top.with_suffix(".index"),
        ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"),
    )
    git(repo, *own, "read-tree", commit, index=index)
    git(repo, *own, f"--work-tree={top}", "checkout-index", "--all", index=index)
    for entry in git(repo, "ls-tree", "-rz", commit).split("\0")[:-1]:
        about, _, name = entry.partition("\t")
        mode, _, inner = about.split()
        if mode != _SUBMODULE:
            yield name, top / name
        elif (repo / name / ".git").exists():
            members = _checked_out(repo / name, inner, scratch)
            yield from ((f"{name}/{each}", path) for each, path in members)


class _Archive:
    """Packs a tree once. Equal trees give equal bytes, so a machine is sent each only once."""

    def __init__(self, members: Callable[[Path], Members]) -> None:
        self._members, self._lock = members, threading.Lock()
        self._files: list[InputFile] = []

    def __call__(self) -> list[InputFile]:
        with self._lock:
            if not self._files:
                self._file = tempfile.NamedTemporaryFile(prefix="harness-revision-")  # noqa: SIM115
                with (
                    tempfile.TemporaryDirectory() as scratch,
                    tarfile.open(self._file.name, "w") as tar,
                ):
                    for name, path in self._members(Path(scratch)):
                        tar.add(path, name, recursive=False, filter=_anonymous)
                self._files = [hashed_file("the revision's tree", Path(self._file.name))]
            return self._files


def _anonymous(info: tarfile.TarInfo) -> tarfile.TarInfo:
    info.uid = info.gid = info.mtime = 0
    info.uname = info.gname = ""
    info.mode = 0o755 if info.mode & 0o100 else 0o644
    return info
