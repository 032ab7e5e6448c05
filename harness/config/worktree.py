"""The revision `worktree`: a checkout's files as they are now."""

import hashlib
import os
import shlex
import stat
import tarfile
from collections.abc import Iterator
from pathlib import Path

from harness.config.archive import Archive, content_of, mode_of
from harness.config.clone import Clone, git_dir_of, submodule_names
from harness.config.git import git
from harness.config.inputs import ages_ns, is_env_file, is_own_file, walk
from harness.config.layers import Layers
from harness.errors import InputError

# So close together that even the oldest file is newer than what an earlier build made.
_GAP_NS = 1000


class Worktree:
    def __init__(self, layers: Layers, repo: Path) -> None:
        self._repo = repo
        self._checkouts: list[str] = []
        """The prefixes of the repository and of those inside it."""
        self._absent: list[str] = []
        """The submodules that are not checked out."""
        self.names = [name for name in self._present("") if not is_own_file(layers, repo, name)]
        self.digest = self._digest()

    def add_to(self, archive: Archive, scratch: Path) -> None:
        for name in self._absent:
            words = ["git", "-C", str(self._repo), "submodule", "update", "--init", "--recursive"]
            raise InputError(
                f"its submodule {name} is not checked out; fetch it with `{shlex.join(words)}`"
            )
        paths = [self._repo / name for name in self.names]
        ages = ages_ns([path.lstat().st_mtime_ns for path in paths], _GAP_NS)
        changed = {
            prefix + name
            for prefix in self._checkouts
            for name in git(self._repo / prefix, "diff-files", "-z", "--name-only").split("\0")
        }
        for name, path, age_ns in zip(self.names, paths, ages, strict=True):
            archive.add_path(name, path, age_ns, name in changed)
        if self._digest() != self.digest:
            raise InputError("its files changed while they were being read; run again")
        for prefix in self._checkouts:
            checkout = self._repo / prefix
            Clone(
                archive, git_dir_of(checkout), checkout, prefix, scratch
            ).add_checkouts_git_folder()

    def _present(self, prefix: str) -> Iterator[str]:
        """Tracked files as they are now, and the new ones that git does not ignore."""
        self._checkouts.append(prefix)
        top = self._repo / prefix
        tracked, new = (
            set(git(top, "ls-files", "-z", *flags).split("\0")[:-1])
            for flags in (["--cached"], ["--others", "--exclude-standard"])
        )
        submodules = submodule_names(top, "") if (top / ".gitmodules").exists() else {}
        for name in sorted(listed := tracked | new):
            path = top / name
            if is_env_file(name) and (name in new or git(top, "status", "-s", "--", name)):
                continue
            if name in new and path.is_symlink() and _leads_to_other_folder(path, top, listed):
                yield from (f"{prefix}{name}/{inner}" for inner in sorted(walk(path)))
            elif path.is_symlink() or path.is_file():
                yield prefix + name
            elif (path / ".git").exists():
                yield from self._present(os.path.join(prefix, name, ""))
            elif name in submodules:
                self._absent.append(prefix + name)

    def _digest(self) -> str:
        """The SHA-256 of the files as a tar without owners and times. Stores keep it."""
        checksum, size = hashlib.sha256(), 0
        for name in self.names:
            path, info = self._repo / name, tarfile.TarInfo(name)
            mode = mode_of(status := path.lstat())
            if stat.S_ISLNK(mode):
                info.type, info.linkname, info.mode = tarfile.SYMTYPE, os.readlink(path), 0o755
            else:
                info.size, info.mode = status.st_size, stat.S_IMODE(mode)
            checksum.update(header := info.tobuf())
            for chunk in content_of(path, mode) if info.size else ():
                checksum.update(chunk)
            checksum.update(padding := bytes(-info.size % tarfile.BLOCKSIZE))
            size += len(header) + info.size + len(padding)
        end = 2 * tarfile.BLOCKSIZE
        checksum.update(bytes(end + -(size + end) % tarfile.RECORDSIZE))
        return checksum.hexdigest()


def _leads_to_other_folder(link: Path, top: Path, listed: set[str]) -> bool:
    """Whether it would lead nowhere on the machine, since its folder is not among those sent."""
    target = os.path.relpath(os.path.realpath(link), os.path.realpath(top))
    is_sent = target == "." or any(f"{name}/".startswith(f"{target}/") for name in listed)
    return link.is_dir() and not is_sent
