"""What a folder must hold when a trial starts, and how to put that back."""

import contextlib
import hashlib
import os
import shutil
import stat
import subprocess
import time
from typing import IO, AbstractSet, Dict, Iterable, Iterator, List, NamedTuple, Optional, Set, Tuple

from agent.layout import remove_tree
from agent.names import Wiped
from agent.records import SentFile

LARGE_BYTES = 1 << 20

_KINDS = (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK, stat.S_IFIFO)


class Entry(NamedTuple):
    mode: int
    size: int = 0
    mtime_ns: int = 0
    source: str = ""
    """A file's untouched copy, if there was room for one, or a link's target."""
    offset: Optional[int] = None
    """Where the copy starts, if `source` is the archive of a revision."""


Manifest = Dict[str, Entry]
"""By path in the folder."""

Stamp = Tuple[int, ...]
"""It starts with the mode."""


def now_ns(folder: str) -> int:
    """By the filesystem's clock, and later than any file that it has dated so far."""
    times: Set[int] = set()
    while len(times) < 2:
        time.sleep(0.001 if times else 0)
        os.utime(folder)
        times.add(os.stat(folder).st_mtime_ns)
    return max(times)


def of_sent(files: List[SentFile], root: str, date_ns: int = 0) -> Manifest:
    """The newest is dated `date_ns`, or else when the last of them arrived."""
    manifest = {}
    sources = [os.path.join(root, "cache", file.sha256) for file in files]
    statuses = list(map(os.stat, sources))
    date_ns = date_ns or max((status.st_mtime_ns for status in statuses), default=0)
    for file, source, status in zip(files, sources, statuses):
        mode = stat.S_IFREG | (0o755 if file.executable else 0o644)
        manifest[file.name] = Entry(mode, status.st_size, date_ns - file.age_ns, source)
    folders = {name.partition("/")[0] for name in manifest}
    for file in files:
        short = os.path.basename(file.name)
        if file.by_base_name and short not in folders:
            manifest[short] = Entry(stat.S_IFLNK, source=file.name)
    return manifest


def verify(path: str) -> None:
    """A damaged file of the cache is removed, so that the controller sends it again."""
    checksum = hashlib.sha256()
    with open(path, "rb") as content:
        for chunk in iter(lambda: content.read(1 << 20), b""):
            checksum.update(chunk)
    if checksum.hexdigest() != os.path.basename(path):
        os.unlink(path)
        raise Wiped


def changed(folder: str, manifest: Manifest) -> List[str]:
    """Folders come before what they hold."""
    return sorted(name for name, entry in manifest.items() if not _is_as(f"{folder}/{name}", entry))


def stamp(path: str) -> Optional[Stamp]:
    """Unlike a size and a time, it changes whatever is done to a file. None if there is none."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    if stat.S_ISDIR(status.st_mode):
        return status.st_mode, status.st_ino
    return status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def stamps(folder: str, names: Iterable[str]) -> Dict[str, Stamp]:
    found = ((name, stamp(f"{folder}/{name}")) for name in names)
    return {name: each for name, each in found if each is not None}


def parents(names: Iterable[str]) -> Set[str]:
    """Every folder on the way to these names."""
    found = set(map(os.path.dirname, names)) - {""}
    return found | parents(found) if found else found


def added(folder: str, inner: Iterable[str], known: AbstractSet[str]) -> List[str]:
    """What these inner folders hold beyond the known names."""
    starts = (each + "/" if each else "" for each in inner)
    names = (start + name for start in starts for name in _list(f"{folder}/{start}"))
    return sorted(name for name in names if name not in known)


def _list(folder: str) -> List[str]:
    try:
        return [] if os.path.islink(folder.rstrip("/")) else os.listdir(folder)
    except OSError:
        return []


def restore(folder: str, manifest: Manifest, spare: str) -> List[str]:
    """Returns the files that it has no copy of. One that `park` put aside is moved back."""
    lost = []
    for name in changed(folder, manifest):
        entry, path = manifest[name], os.path.join(folder, name)
        has_no_copy = stat.S_ISREG(entry.mode) and not entry.source
        if has_no_copy and not _is_as(_parked(spare, name, entry), entry):
            lost.append(name)
            continue
        _make_room(folder, name)
        if stat.S_ISDIR(entry.mode):
            os.mkdir(path)
        elif stat.S_ISLNK(entry.mode):
            os.symlink(entry.source, path)
        elif stat.S_ISFIFO(entry.mode):
            os.mkfifo(path)
        elif _is_as(_parked(spare, name, entry), entry):
            os.rename(_parked(spare, name, entry), path)
        else:
            _copy_back(entry, path)
            os.chmod(path, stat.S_IMODE(entry.mode))
            os.utime(path, ns=(entry.mtime_ns, entry.mtime_ns))
            # Some filesystems do not keep the mode or the time that they are given.
            manifest[name] = _entry(path)._replace(source=entry.source, offset=entry.offset)
    return lost


def park(folder: str, manifest: Manifest, spare: str) -> None:
    """Move these files aside, so that another folder can have them without a copy.

    Links would be simpler, but gzip, xz and zstd refuse to work on one.
    """
    os.makedirs(spare, exist_ok=True)
    for name, entry in manifest.items():
        path = os.path.join(folder, name)
        if stat.S_ISREG(entry.mode) and _is_as(path, entry):
            os.rename(path, _parked(spare, name, entry))


def keep(folder: str, found: Manifest, known: Manifest, copies: str) -> Manifest:
    """What was `found` in the folder. Files that are not the `known` ones get a copy."""
    manifest: Manifest = {}
    os.makedirs(copies, exist_ok=True)
    for name, entry in found.items():
        path = f"{folder}/{name}"
        if name in known and _matches(entry, known[name]):
            entry = known[name]
        elif stat.S_ISREG(entry.mode) and _can_be_copied(path, entry):
            entry = entry._replace(source=os.path.join(copies, str(len(manifest))))
            _copy(path, entry.source)
        manifest[name] = entry
    return manifest


def _can_be_copied(path: str, entry: Entry) -> bool:
    """A copy must leave the trials most of the free space."""
    if entry.size >= LARGE_BYTES:
        disk = os.statvfs(path)
        if os.stat(path).st_blocks * 512 > disk.f_bavail * disk.f_frsize / 3:
            return False
    return os.access(path, os.R_OK)


def walk(folder: str) -> Iterator[Tuple[str, Entry]]:
    for parent, folders, files in os.walk(folder):
        for path in (os.path.join(parent, name) for name in (*folders, *files)):
            entry = _entry(path)
            if stat.S_IFMT(entry.mode) in _KINDS:
                yield path[len(folder) + 1 :], entry


def walk_from(folder: str, top: str) -> Iterator[Tuple[str, Entry]]:
    """One name of the folder, and all that is below it."""
    entry = _entry(f"{folder}/{top}")
    if stat.S_IFMT(entry.mode) in _KINDS:
        yield top, entry
    if stat.S_ISDIR(entry.mode):
        yield from ((f"{top}/{name}", each) for name, each in walk(f"{folder}/{top}"))


def _entry(path: str) -> Entry:
    status = os.lstat(path)
    if stat.S_ISREG(status.st_mode):
        return Entry(status.st_mode, status.st_size, status.st_mtime_ns)
    target = os.readlink(path) if stat.S_ISLNK(status.st_mode) else ""
    return Entry(stat.S_IFMT(status.st_mode), source=target)


def _is_as(path: str, entry: Entry) -> bool:
    try:
        return _matches(_entry(path), entry)
    except OSError:
        return False


def _matches(now: Entry, entry: Entry) -> bool:
    return now[:3] == entry[:3] and now.source in ("", entry.source)


def _parked(spare: str, name: str, entry: Entry) -> str:
    key = os.fsencode(f"{name}\0{entry.source}")
    return os.path.join(spare, hashlib.sha256(key).hexdigest()[:24])


def _make_room(folder: str, name: str) -> None:
    """Whatever stands in the way goes, also a link that would lead out of the folder."""
    path = folder
    for part in name.split("/")[:-1]:
        path = os.path.join(path, part)
        if os.path.islink(path) or not os.path.isdir(path):
            remove(path)
            os.mkdir(path)
        elif not os.access(path, os.W_OK | os.X_OK):
            os.chmod(path, 0o700)
    remove(os.path.join(folder, name))


def discard(folder: str, name: str) -> None:
    """Remove it, unless a link now stands on the way there and would lead out of the folder."""
    path = os.path.join(folder, name)
    if os.path.realpath(os.path.dirname(path)) == os.path.join(
        os.path.realpath(folder), os.path.dirname(name)
    ).rstrip("/"):
        with contextlib.suppress(NotADirectoryError, PermissionError):
            remove(path)


def remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        remove_tree(path)
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def _copy_back(entry: Entry, path: str) -> None:
    if entry.offset is not None:
        with open(entry.source, "rb") as archive, open(path, "wb") as file:
            archive.seek(entry.offset)
            copy_bytes(archive, file.fileno(), entry.size)
        return
    if os.path.basename(os.path.dirname(entry.source)) == "cache":
        verify(entry.source)
    _copy(entry.source, path)


def copy_bytes(source: IO[bytes], target: int, size: int) -> None:
    for at in range(0, size, LARGE_BYTES):
        chunk = source.read(min(LARGE_BYTES, size - at))
        while chunk:
            chunk = chunk[os.write(target, chunk) :]


def _copy(source: str, target: str) -> None:
    status = os.stat(source)
    # cp keeps a sparse file sparse.
    has_holes = status.st_size - status.st_blocks * 512 > LARGE_BYTES
    if not has_holes or subprocess.call(["cp", source, target], stderr=subprocess.DEVNULL):
        shutil.copyfile(source, target)
