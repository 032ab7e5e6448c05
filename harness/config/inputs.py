"""The files that a benchmark sends to each machine."""

import hashlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from harness.benchmark.digest import digest
from harness.benchmark.workload import Content, InputFile
from harness.config.document import Place
from harness.config.layers import Layers
from harness.errors import InputError

MOST_FILES = 20_000

_SKIPPED_FOLDERS = (".git", "__pycache__")
_ENV_FILE = re.compile(r"(^|/)\.env(rc|\.(?!(example|sample|template|dist)$)[^/]+)?$")
# Some tools compare only seconds. With longer gaps, a file could be too old for zip.
_GAP_NS = 10**9
_OWN_NAME = re.compile(r"(^|/)(harness-\d+/(agents|cache|hosts|stores|trials)/|\.[^/]+\.db\.lock$)")
_OWN_START = {
    ".db-journal": rb"",
    ".db": rb"(?s)\ASQLite format 3\0.{52}LABH",
    ".html": rb'<meta name="generator" content="harness ',
    **dict.fromkeys((".csv", ".jsonl", ".json"), rb"\bexport\.options\b"),
}


class _Listed(NamedTuple):
    place: Place
    name: str  # on the machine
    path: Path
    is_in_folder: bool
    source: str


def read_files(layers: Layers) -> list[InputFile]:
    keys = layers.keys
    given = {"files": keys.files, "source": keys.source}
    listed = [
        _listed(layers, (key, index), text)
        for key, texts in given.items()
        for index, text in enumerate(texts)
    ]
    if keys.input and not keys.inputs:
        listed.append(_listed(layers, ("input",), keys.input, "input"))
    files = _hashed(layers, (each for part in listed for each in part))
    names = {file.name for file in files}
    if keys.inputs and any(name.partition("/")[0] == "input" for name in names):
        raise layers.error(("inputs",), "one of 'files' is also called input; rename it")
    if os.path.normpath(keys.stdout or "") in names | ({"input"} if keys.inputs else set()):
        raise layers.error(("stdout",), "would overwrite an input file; choose another name")
    return files


def read_inputs(layers: Layers) -> dict[str, Content]:
    inputs = {}
    for level, text in layers.keys.inputs.items():
        files = _hashed(layers, _listed(layers, ("inputs", level), text, "input"))
        if not files:
            raise layers.error(("inputs", level), "the folder has no files; name another")
        inputs[level] = Content(digest([(each.name, each.sha256) for each in files]), files.copy)
    return inputs


def is_own_file(layers: Layers, top: Path, name: str) -> bool:
    """What harness writes changes between runs, so a folder with it would never stay current."""
    if os.path.realpath(path := top / name) in layers.own_files or _OWN_NAME.search(name):
        return True
    if path.suffix not in _OWN_START or not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return bool(re.search(_OWN_START[path.suffix], file.read(8192)))


def is_env_file(name: str) -> bool:
    """Such a file often holds secrets, so it is sent only if it is named by itself."""
    return bool(_ENV_FILE.search(name))


def ages_ns(mtimes_ns: list[int], longest_gap_ns: int) -> list[int]:
    """How much older than the newest to date each file, so that their order stays."""
    newest_first = sorted(set(mtimes_ns), reverse=True)
    gaps = (min(newer - older, longest_gap_ns) for newer, older in itertools.pairwise(newest_first))
    ages = dict(zip(newest_first, itertools.accumulate(gaps, initial=0), strict=False))
    return [ages[each] for each in mtimes_ns]


def walk(top: Path) -> Iterator[str]:
    """The files of a folder, also those behind links to folders."""
    real = {str(top): [os.path.realpath(top)]}
    for folder, inner, names in os.walk(top, onerror=_refuse_unreadable, followlinks=True):
        inner[:] = [name for name in inner if name not in _SKIPPED_FOLDERS]
        way = real.pop(folder)
        for path in (os.path.join(folder, name) for name in inner):
            real[path] = [*way, target := os.path.realpath(path)]
            if any(Path(each).is_relative_to(target) for each in way):
                fix = "remove it, or name the folders beside it"
                raise InputError(f"the link {path} leads back to a folder that holds it; {fix}")
        paths = (os.path.join(folder, name) for name in names if not is_env_file(name))
        yield from (os.path.relpath(path, top) for path in paths if os.path.isfile(path))


def _refuse_unreadable(error: OSError) -> None:
    raise InputError(f"{error.filename} cannot be read: {error.strerror}") from error


def _hashed(layers: Layers, listed: Iterable[_Listed]) -> list[InputFile]:
    found: dict[str, _Listed] = {}
    for each in listed:
        first = found.setdefault(each.name, each)
        if first.path != each.path:
            raise layers.error(each.place, f"two files would be called {each.name}; rename one")
        if len(found) > MOST_FILES:
            raise layers.error(each.place, f"over {MOST_FILES:,} files; send an archive instead")
    files, mtimes_ns = [], []
    for _, (place, name, path, is_in_folder, source) in sorted(found.items()):
        try:
            with path.open("rb") as file:
                sha256 = hashlib.file_digest(file, "sha256").hexdigest()
                mtimes_ns.append(os.fstat(file.fileno()).st_mtime_ns)
        except OSError as error:
            raise layers.error(place, f"{path} cannot be read: {error.strerror}") from error
        is_executable = os.access(path, os.X_OK)
        files.append(InputFile(name, path, sha256, is_executable, is_in_folder, source=source))
    ages = ages_ns(mtimes_ns, _GAP_NS)
    return [replace(file, age_ns=age_ns) for file, age_ns in zip(files, ages, strict=True)]


def _listed(layers: Layers, place: Place, text: str, sent_as: str = "") -> Iterator[_Listed]:
    path, name = layers.resolve(str(place[0]), text), Path(sent_as or os.path.normpath(text))
    if not sent_as and (name.is_absolute() or text.startswith("~") or ".." in name.parts):
        name = Path(os.path.basename(os.path.normpath(path)))
    is_source = place[0] == "source"
    if os.path.isfile(path):
        yield _Listed(place, str(name), path, False, str(name) if is_source else "")
    elif os.path.isdir(path):
        try:
            for inner in walk(path):
                if not is_own_file(layers, path, inner):
                    source = str(name) if name.parts else inner.partition("/")[0]
                    yield _Listed(
                        place, str(name / inner), path / inner, True, source if is_source else ""
                    )
        except InputError as error:
            raise layers.error(place, str(error)) from error
    else:
        fix = "paths start at the folder of this file"
        raise layers.error(place, f"there is no file {path}; {fix}")
