"""Puts into an archive what a fresh clone of a commit holds: its files, submodules and `.git`.

That `.git` has the commit's own objects, and the commits and tags before it. It is made anew,
so it has nothing of the checkout's settings, remotes or hooks.
"""

import os
import shlex
import stat
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.config.archive import FILE, PROGRAM, Archive, next_bytes
from harness.config.git import LINK, SUBMODULE, TreeEntry, git, git_output, list_tree, look_up
from harness.errors import InputError

_CONVERSIONS = ("filter", "ident", "eol", "working-tree-encoding")
_PLAIN_INDEX = (
    *("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"),
    *("-c", "core.fsmonitor=", "-c", "index.skipHash=false"),
)


class Clone:
    """One repository's part of an archive. A submodule is another."""

    def __init__(
        self, archive: Archive, git_dir: Path, checkout: Path, prefix: str, scratch: Path
    ) -> None:
        """`checkout` is where the user has its files, or would have them."""
        self._archive, self._git_dir = archive, git_dir
        self._checkout, self._prefix = checkout, prefix
        self._scratch = Path(tempfile.mkdtemp(dir=scratch))
        self._files = self._scratch / "files"
        self._files.mkdir()
        # The folder that a removed submodule's settings name is gone, so git is given another.
        self._env = {
            "GIT_DIR": str(git_dir),
            "GIT_WORK_TREE": str(self._files),
            "GIT_INDEX_FILE": str(self._scratch / "index"),
            "GIT_INDEX_VERSION": "2",
            "GIT_NO_REPLACE_OBJECTS": "1",
        }

    def add_commit(self, commit: str, fetch_all: str) -> None:
        """`fetch_all` is the command that fetches the submodules that were never cloned."""
        entries = list_tree(self._files, "-t", commit, env=self._env)
        with ThreadPoolExecutor(1) as thread:
            history = thread.submit(self._history, commit, entries)
            self._git(*_PLAIN_INDEX, "read-tree", commit)
            self._add_files([e for e in entries if stat.S_ISREG(e.mode) or e.mode == LINK])
            self._add_git_folder(history.result())
        links = [each for each in entries if each.mode == SUBMODULE]
        is_declared = any(each.name == ".gitmodules" for each in entries)
        names = submodule_names(self._files, commit, self._env) if is_declared else {}
        for link in links:
            self._archive.add(self._prefix + link.name, stat.S_IFDIR)
            self._add_submodule(link, names.get(link.name), fetch_all)

    def add_checkouts_git_folder(self) -> None:
        """With the user's index, so that `git ls-files` knows what is added but not committed."""
        staged = git(self._checkout, "ls-files", "-sz")
        self._git(*_PLAIN_INDEX, "update-index", "-z", "--index-info", given=staged)
        (head,) = look_up(self._checkout, ["HEAD"])
        entries = list_tree(self._checkout, "-t", head.id) if head else []
        lines = (line.split() for line in staged.split("\0")[:-1])
        entries += [TreeEntry("", int(mode, 8), key) for mode, key, *_ in lines]
        self._add_git_folder(self._history(head and head.id, entries))

    def _git(self, *words: str, given: str = "", **env: str) -> str:
        return git(self._files, *words, given=given, env=self._env | env)

    def _add_files(self, entries: list[TreeEntry]) -> None:
        """Straight from git's objects, except those that a checkout converts, as for Git LFS."""
        converted = self._converted(entries)
        plain = [each for each in entries if each.name not in converted]
        words, given = ("cat-file", "--batch", "--buffer"), "".join(f"{e.id}\n" for e in plain)
        with git_output(self._files, *words, given=given, env=self._env) as blobs:
            for name, mode, _ in plain:
                if not (size := blobs.readline().rpartition(b" ")[2].strip()).isdigit():
                    fix = "`git fetch --refetch` gets it again"
                    raise InputError(f"{self._git_dir} lacks the content of {name}; {fix}")
                kept = stat.S_IFLNK if mode == LINK else PROGRAM if mode & stat.S_IXUSR else FILE
                self._archive.add(self._prefix + name, kept, next_bytes(blobs, int(size)))
                blobs.read(1)
        if converted:
            self._git("checkout-index", "-z", "--stdin", given="\0".join(converted))
        for name in sorted(converted):
            self._archive.add_path(self._prefix + name, self._files / name)

    def _converted(self, entries: list[TreeEntry]) -> set[str]:
        if not any(each.name.endswith(".gitattributes") for each in entries):
            return set()
        names = "\0".join(each.name for each in entries)
        said = self._git("check-attr", "--cached", "-z", "--stdin", "--all", given=names).split(
            "\0"
        )
        return {
            name
            for name, key, value in zip(said[::3], said[1::3], said[2::3], strict=False)
            if key in _CONVERSIONS and value not in ("unset", "lf")
        }

    def _history(self, commit: str | None, entries: list[TreeEntry]) -> dict[str, str]:
        """Packs the objects, and returns the texts of the other files of `.git`."""
        kind = self._git("rev-parse", "--show-object-format")
        settings = "[submodule]\nactive = .\n[core]\n"
        if kind == "sha256":
            settings = (
                f"[extensions]\nobjectFormat = {kind}\n{settings}repositoryFormatVersion = 1\n"
            )
        texts = {"HEAD": "ref: refs/heads/main\n", "config": settings}
        objects = [each.id for each in entries if each.mode != SUBMODULE]
        common = self._files / self._git("rev-parse", "--git-common-dir")
        if commit:
            commits = self._git("rev-list", commit).split()
            tree, short = self._git(
                "log", "-1", "--no-show-signature", "--format=%T %h", commit
            ).split()
            objects += [*commits, tree]
            tags = ("--format=%(objectname) %(refname)", f"--merged={commit}", "refs/tags")
            texts["HEAD"] = f"{commit}\n"
            # git shortens a hash by the number of objects, and the whole repository has more.
            texts["config"] += f"abbrev = {len(short)}\n"
            if refs := self._git("for-each-ref", *tags):
                texts["packed-refs"] = f"{refs}\n"
            if (common / "shallow").exists():
                ends = set((common / "shallow").read_text().split()).intersection(commits)
                texts |= {"shallow": "".join(f"{end}\n" for end in sorted(ends))} if ends else {}
        # git writes a pack among its objects first, so those must not be the user's.
        own = self._scratch / "objects"
        (own / "info").mkdir(parents=True)
        (own / "info/alternates").write_bytes(os.fsencode(common / "objects"))
        self._git(
            *("pack-objects", "-q", "--include-tag", "--window=0", "--compression=1"),
            str(self._scratch / "pack"),
            given="".join(f"{each}\n" for each in objects),
            GIT_OBJECT_DIRECTORY=str(own),
        )
        return texts

    def _add_git_folder(self, texts: dict[str, str]) -> None:
        folder = f"{self._prefix}.git"
        self._archive.add(f"{folder}/refs", stat.S_IFDIR)
        for name, text in texts.items():
            self._archive.add(f"{folder}/{name}", FILE, [os.fsencode(text)])
        for path in self._scratch.glob("index"):
            self._archive.add_path(f"{folder}/index", path)
        for path in sorted(self._scratch.glob("pack-*")):
            self._archive.add_path(f"{folder}/objects/pack/{path.name}", path)

    def _add_submodule(self, link: TreeEntry, name: str | None, fetch_all: str) -> None:
        """`name` is None for one that a clone would leave empty."""
        checkout, prefix = self._checkout / link.name, f"{self._prefix}{link.name}/"
        places = list(self._git_dirs(checkout, name))
        for git_dir in places:
            if look_up(self._files, [link.id], self._env | {"GIT_DIR": str(git_dir)})[0]:
                inner = Clone(self._archive, git_dir, checkout, prefix, self._scratch)
                return inner.add_commit(link.id, fetch_all)
        if name is None:
            return None
        fetch = fetch_all
        if places:
            place = ["--git-dir", str(places[0]), "--work-tree", "."]
            place = ["-C", str(checkout)] if (checkout / ".git").exists() else place
            fetch = shlex.join(["git", *place, "fetch", "origin", link.id])
        raise InputError(
            f"its submodule {prefix[:-1]} is at {link.id[:10]}, which is not in your checkout; "
            f"fetch it with `{fetch}`"
        )

    def _git_dirs(self, checkout: Path, name: str | None) -> Iterator[Path]:
        """git keeps a submodule under its name, also after it is moved or removed."""
        if (checkout / ".git").exists():
            yield git_dir_of(checkout)
        common = self._files / self._git("rev-parse", "--git-common-dir")
        for top in dict.fromkeys([self._git_dir, common]) if name else ():
            if (top / f"modules/{name}/HEAD").exists():
                yield top / f"modules/{name}"


def git_dir_of(repo: Path) -> Path:
    return Path(git(repo, "rev-parse", "--absolute-git-dir"))


def submodule_names(repo: Path, commit: str, env: dict[str, str] | None = None) -> dict[str, str]:
    """By path, those that a clone fetches. An empty `commit` stands for the checkout."""
    source = ["--blob", f"{commit}:.gitmodules"] if commit else ["--file", ".gitmodules"]
    lines = git(repo, "config", "-z", *source, "--list", env=env)
    settings = dict(line.partition("\n")[::2] for line in lines.split("\0"))
    keys = (key.removesuffix(".path") for key in settings if key.endswith(".path"))
    return {
        settings[f"{key}.path"]: key.removeprefix("submodule.")
        for key in keys
        if settings.get(f"{key}.update") != "none"
    }
