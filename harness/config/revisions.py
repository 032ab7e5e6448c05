"""The revisions of a git repository. Only those that a machine needs are ever packed."""

import functools
import json
import os
import re
import shlex
import stat
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from harness.benchmark.digest import digest
from harness.benchmark.workload import Content, InputFile
from harness.config.archive import Archive, Spool
from harness.config.clone import Clone, git_dir_of
from harness.config.git import LINK, GitObject, git, list_tree, look_up
from harness.config.layers import Layers
from harness.config.worktree import Worktree
from harness.errors import InputError

WORKTREE = "worktree"

_LONGEST_RANGE = 20_000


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


def revision_names(layers: Layers) -> list[str]:
    """The list, in which `A..B` stands for A and each later commit along B's first parents."""
    listed = layers.keys.revisions.names if layers.keys.revisions else []
    if not any(".." in name for name in listed) or not (repo := repository_of(layers)):
        return listed
    names: dict[str, str] = {}
    for index, name in enumerate(listed):
        try:
            if ".." in name:
                found = _along_first_parents(repo, name)
            else:
                found = {name if name == WORKTREE else commit_of(repo, name): name}
        except InputError as error:
            raise layers.error(("revisions", "list", index), str(error)) from error
        names |= {commit: each for commit, each in found.items() if commit not in names}
    return list(names.values())


def _along_first_parents(repo: Path, span: str) -> dict[str, str]:
    """The name of each commit. It is its hash, which never moves, unless a tag starts the range."""
    first, last = ends_of(repo, span)
    listing = ("rev-list", "--first-parent", f"--max-count={_LONGEST_RANGE + 1}")
    later = git(repo, *listing, f"{first}..{last}").split()
    if len(later) > _LONGEST_RANGE:
        raise InputError(f"{span} has over {_LONGEST_RANGE:,} commits; start it later")
    start = span.partition("..")[0]
    is_tag = re.fullmatch(r"[^~^@]+", start) and look_up(repo, [f"refs/tags/{start}"])[0]
    return {first: start if is_tag else first} | {commit: commit for commit in reversed(later)}


def ends_of(repo: Path, span: str) -> tuple[str, str]:
    """The commits of `OLD..NEW`."""
    first, dots, last = span.partition("..")
    if not first or not dots or last.startswith("."):
        raise InputError(f"{span}: expected GOOD..BAD, such as v1.0..HEAD")
    last = last or "HEAD"
    old, new = commit_of(repo, first), commit_of(repo, last)
    if git(repo, "rev-list", "-1", f"{new}..{old}"):
        fix = f"name the older commit first, or start from `git merge-base {first} {last}`"
        raise InputError(f"{span}: {first} is not an ancestor of {last}; {fix}")
    return old, new


def described(repo: Path | None, contents: Mapping[str, Content]) -> dict[str, dict[str, str]]:
    """The `commit`, `date` and `subject` of each revision that is a commit."""
    commits = {name: each.commit for name, each in contents.items() if each.commit}
    if not repo or not commits:
        return {}
    listing = ("rev-list", "--no-walk", "--stdin", "--format=%H%x00%cI%x00%s")
    text = git(repo, *listing, given="".join(f"{each}\n" for each in commits.values()))
    lines = os.fsencode(text).decode(errors="replace").split("\n")[1::2]
    notes = (
        dict(zip(("commit", "date", "subject"), each.split("\0"), strict=False)) for each in lines
    )
    by_commit = {note["commit"]: note for note in notes}
    return {name: by_commit[commit] for name, commit in commits.items()}


def commit_of(repo: Path, name: str) -> str:
    if not (commit := _commits_of(repo, [name])[0]):
        raise InputError(_no_revision(repo, name))
    return commit


def descendants(repo: Path, commit: str, tips: Sequence[str]) -> set[str]:
    """The later commits that have this one, up to the tips."""
    return set(git(repo, "rev-list", "--ancestry-path", f"^{commit}", *tips).split())


def _commits_of(repo: Path, names: Sequence[str]) -> list[str | None]:
    tagged = (f"{each.id}^{{commit}}" if each else "" for each in look_up(repo, names))
    return [each and each.id for each in look_up(repo, tagged)]


def _no_revision(repo: Path, name: str) -> str:
    fix = f"name a commit, a tag, a branch or {WORKTREE}. A shallow clone may need `git fetch`"
    return f"{repo} has no revision '{name}'; {fix}"


class Revisions:
    """A benchmark's revisions. However many are listed, a few git commands read them all."""

    def __init__(self, layers: Layers, repo: Path, files: list[InputFile]) -> None:
        self._layers, self._repo = layers, repo
        self._laid_over = [file for file in files if file.is_in_folder or file.source]
        self._lock = threading.Lock()
        self._commits: dict[str, Content | None] = {}
        self._clashes: dict[tuple[str, str], bool] = {}

    def listed(self, names: Sequence[str]) -> dict[str, Content]:
        place = ("revisions", "list")
        try:
            commits = dict(zip(names, _commits_of(self._repo, names), strict=True))
            self._read(list(filter(None, commits.values())))
            worktree = self._worktree() if WORKTREE in names else None
        except InputError as error:
            raise self._layers.error(place, str(error)) from error
        contents = {}
        for index, (name, commit) in enumerate(commits.items()):
            if not (content := worktree if name == WORKTREE else commit and self.find(commit)):
                raise self._layers.error((*place, index), _no_revision(self._repo, name))
            contents[name] = content
        return contents

    def find(self, commit: str) -> Content | None:
        """By its full hash."""
        if commit not in self._commits:
            self._read([commit])
        return self._commits[commit]

    def _read(self, commits: list[str]) -> None:
        ends = ["^{tree}", ":.gitmodules", *(f":{top}" for top in self._tops)]
        found = look_up(self._repo, (commit + end for commit in commits for end in ends))
        for at, commit in zip(range(0, len(found), len(ends)), commits, strict=True):
            tree, submodules, *tops = found[at : at + len(ends)]
            marks = ["submodules"] if submodules and submodules.size else []
            pairs = zip(self._tops, tops, strict=True)
            marks += [top for top, held in pairs if held and self._clashes_with(top, held)]
            add = functools.partial(self._add_commit, commit)
            self._commits[commit] = tree and self._content(tree.id, commit, marks, add)

    def _worktree(self) -> Content:
        worktree = Worktree(self._layers, self._repo)
        names = set(worktree.names)
        others = (f for f in self._laid_over if f.name in names)
        marks = [f.name for f in others if f.path.resolve() != (self._repo / f.name).resolve()]
        return self._content(worktree.digest, None, marks, worktree.add_to)

    def _content(
        self, tree: str, commit: str | None, marks: list[str], add: Callable[[Archive, Path], None]
    ) -> Content:
        """`marks` name what the tree alone does not settle, and so set its trials apart."""
        packed = functools.cache(lambda: self._pack(commit[:10] if commit else WORKTREE, add))

        def files() -> list[InputFile]:
            with self._lock:
                return [packed()]

        return Content(digest([tree, marks]) if marks else tree, files, commit, bool(marks))

    @functools.cached_property
    def _spool(self) -> Spool:
        return Spool()

    def _pack(self, label: str, add: Callable[[Archive, Path], None]) -> InputFile:
        archive = Archive(self._spool)
        try:
            with tempfile.TemporaryDirectory(prefix="harness-") as scratch:
                add(archive, Path(scratch))
        except (InputError, OSError) as error:
            raise self._layers.error(("revisions",), f"revision {label}: {error}") from error
        in_folders = {f.name: f.sha256 for f in self._laid_over if not f.source}
        for member in archive.members:
            own = in_folders.get(member.name)
            if own and stat.S_ISREG(member.mode) and own != archive.sha256_of(member):
                raise self._layers.error(
                    ("files",),
                    f"a folder would replace {member.name} of revision {label}; remove the "
                    "folder, and name by itself each file that every revision should get",
                )
        return archive.finish()

    def _add_commit(self, commit: str, archive: Archive, scratch: Path) -> None:
        there = shlex.join(["git", "-C", str(self._repo)])
        fetch = f"{there} submodule update --init --recursive"
        head, own = look_up(self._repo, ["HEAD:.gitmodules", f"{commit}:.gitmodules"])
        if head != own:
            back = f"{there} checkout --recurse-submodules -"
            fetch = f"{there} checkout --detach {commit[:10]} && {fetch} && {back}"
        Clone(archive, git_dir_of(self._repo), self._repo, "", scratch).add_commit(commit, fetch)

    @functools.cached_property
    def _tops(self) -> dict[str, list[InputFile]]:
        """The files that a revision may also have, by the file or folder to look for there."""
        tops: dict[str, list[InputFile]] = {}
        for file in self._laid_over:
            tops.setdefault(file.source or file.name.partition("/")[0], []).append(file)
        return tops

    @functools.cached_property
    def _blob_ids(self) -> dict[str, str]:
        paths = (os.path.abspath(file.path) for file in self._laid_over)
        given = "".join(json.dumps(path, ensure_ascii=False) + "\n" for path in paths)
        ids = git(self._repo, "hash-object", "--stdin-paths", given=given).split()
        return dict(zip((file.name for file in self._laid_over), ids, strict=True))

    def _clashes_with(self, top: str, held: GitObject) -> bool:
        """Whether laying the files over what a revision holds there would change it."""
        if (top, held.id) not in self._clashes:
            ids: dict[str, str | None] = {top: held.id}
            if held.kind == "tree":
                entries = list_tree(self._repo, held.id)
                ids = {f"{top}/{e.name}": None if e.mode == LINK else e.id for e in entries}
            self._clashes[top, held.id] = any(
                ids[file.name] not in (None, self._blob_ids[file.name])
                if file.name in ids
                else bool(file.source)
                for file in self._tops[top]
            )
        return self._clashes[top, held.id]
