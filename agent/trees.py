"""Unpacks a revision, and dates its files.

An archive holds the members' contents, a JSON list of the members, and last that list's offset.
Unlike a tar, it is quick to read in Python, and a changed file is put back straight from it.
"""

import hashlib
import json
import os
import re
import stat
import struct
from typing import Dict, List, NamedTuple, Tuple

from agent import manifest
from agent.manifest import Entry, Manifest
from agent.records import PlannedBuild, SentFile
from agent.steps import StepFailed

FOOTER_BYTES = 8
_RULE_FILES = ("makefile", "gnumakefile", "build.ninja")


class Member(NamedTuple):
    name: str
    mode: int
    offset: int
    size: int
    age_ns: int
    """How much older it is than the newest."""
    is_changed: bool = False
    """Whether it may differ from what git's index has."""


def check_out(
    build: PlannedBuild,
    folder: str,
    root: str,
    base: Manifest,
    sent: List[SentFile],
) -> Tuple[Manifest, Manifest]:
    """Returns the revision's files, and those of `base` that go on top of them."""
    if not build.tree:
        return {}, dict(base)
    archive = os.path.join(root, "cache", build.tree.sha256)
    manifest.verify(archive)
    date_ns = manifest.now_ns(folder)
    # Some filesystems keep only seconds.
    scale = 1 if date_ns % 10**9 else 10**6
    tree = _unpack(archive, folder, date_ns - 1000 * scale, scale)
    held = manifest.parents(tree).union(tree)
    # `setup` may have changed or removed a sent file.
    as_sent = [f for f in sent if f.name in base and base[f.name].source.endswith(f.sha256)]
    left_out = {f.name for f in as_sent if f.source in held or (f.is_in_folder and f.name in tree)}
    left_out |= manifest.parents(left_out) - manifest.parents(base.keys() - left_out)
    on_top = {}
    for name, entry in base.items():
        # The links that give `files` a short name never win over the tree.
        is_dangling = entry.source in left_out and entry.source not in tree
        if name not in left_out and not (
            stat.S_ISLNK(entry.mode) and (name in held or is_dangling)
        ):
            is_edit = stat.S_ISREG(entry.mode) and name in tree
            on_top[name] = entry._replace(mtime_ns=date_ns) if is_edit else entry
    return {name: entry for name, entry in tree.items() if name not in on_top}, on_top


def _unpack(archive: str, folder: str, date_ns: int, scale: int) -> Manifest:
    tree, unchanged = {}, {}
    with open(archive, "rb", buffering=1 << 20) as source:
        end = source.seek(-FOOTER_BYTES, os.SEEK_END)
        start = source.seek(int.from_bytes(source.read(), "big"))
        members = [Member(*each) for each in json.loads(source.read(end - start))]
        for name in sorted(manifest.parents(each.name for each in members)):
            os.mkdir(f"{folder}/{name}")
        for name, mode, offset, size, age_ns, is_changed in members:
            path = f"{folder}/{name}"
            source.seek(offset)
            if stat.S_ISREG(mode):
                mtime_ns = date_ns - age_ns * scale
                target = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode & 0o777)
                try:
                    manifest.copy_bytes(source, target, size)
                    os.utime(target, ns=(mtime_ns, mtime_ns))
                    status = os.fstat(target)
                finally:
                    os.close(target)
                tree[name] = Entry(status.st_mode, size, status.st_mtime_ns, archive, offset)
            elif stat.S_ISLNK(mode):
                tree[name] = Entry(mode, source=os.fsdecode(source.read(size)))
                os.symlink(tree[name].source, path)
                status = os.lstat(path)
            else:
                os.makedirs(path, exist_ok=True)
                tree[name] = Entry(mode)
                continue
            if not is_changed:
                unchanged[name] = status
    for name in [name for name in tree if ("/" + name).endswith("/.git/index")]:
        _refresh_index(f"{folder}/{name}", name[: -len(".git/index")], unchanged)
        del tree[name]
    return tree


def _refresh_index(path: str, prefix: str, unchanged: Dict[str, os.stat_result]) -> None:
    """Until the index has the files' times, `git diff-index` takes them all for changed.

    git would read every file to put them there. This is version 2 of gitformat-index(5).
    """
    with open(path, "rb") as file:
        index = bytearray(file.read())
    hasher = hashlib.sha1 if hashlib.sha1(index[:-20]).digest() == index[-20:] else hashlib.sha256
    hash_bytes, at = hasher().digest_size, 12
    for _ in range(int.from_bytes(index[8:12], "big")):
        start = at + 42 + hash_bytes
        end = index.index(0, start)
        status = unchanged.get(prefix + os.fsdecode(bytes(index[start:end])))
        if status:
            times = (*divmod(status.st_ctime_ns, 10**9), *divmod(status.st_mtime_ns, 10**9))
            struct.pack_into(">6I", index, at, *times, status.st_dev % 2**32, status.st_ino % 2**32)
            struct.pack_into(
                ">3I", index, at + 28, status.st_uid, status.st_gid, status.st_size % 2**32
            )
        at += (end - at + 8) // 8 * 8
    index[-hash_bytes:] = hasher(index[:-hash_bytes]).digest()
    with open(path, "wb") as file:
        file.write(index)


def check_rebuilt(build: PlannedBuild, before: Manifest, after: Manifest) -> None:
    """make looks at times and not at flags, so it would keep one old program for every level."""
    if not (build.is_varied and re.search(r"\b(g?make|ninja)\b", build.script or "")):
        return
    files = {name for name, entry in after.items() if stat.S_ISREG(entry.mode)}
    kept = {name for name in files if name in before and before[name][:3] == after[name][:3]}
    sources = {os.path.splitext(name)[0] for name in kept if not name.endswith(".o")}
    old = sorted(name for name in kept if name.endswith(".o") and name[:-2] in sources)
    has_rules = any(os.path.basename(name).lower() in _RULE_FILES for name in kept)
    if old or (has_rules and all("/.git/" in f"/{name}" for name in files - kept)):
        problem = f"did not remake {old[0]}" if old else "made no file in its folder"
        fix = "send no built files, or start with `make clean`"
        error = f"build {problem}, so its options changed nothing; {fix}"
        raise StepFailed("build", error, None, False)
