"""The files that a benchmark sends to each machine."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness.benchmark.digest import digest
from harness.benchmark.workload import Content, InputFile
from harness.config.document import Place
from harness.config.layers import Layers

MOST_FILES = 20_000

_SKIPPED_FOLDERS = (".git", "__pycache__")
_OWN_NAME = re.compile(r"(^|/)(harness-\d+/(agents|cache|hosts|stores|trials)/|\.[^/]+\.db\.lock$)")
_OWN_START = {
    ".db-journal": rb"",
    ".db": rb"(?s)\ASQLite format 3\0.{52}LABH",
    ".html": rb'<meta name="generator" content="harness ',
    **dict.fromkeys((".csv", ".jsonl", ".json"), rb"\bexport\.options\b"),
}

Listed = tuple[Place, str, Path, bool]
"""Where it is named, its name on the machine, its path, and whether it is a part of a folder."""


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


def hashed_file(name: str, path: Path, is_in_folder: bool = False) -> InputFile:
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return InputFile(name, path, sha256, os.access(path, os.X_OK), is_in_folder)


def _hashed(layers: Layers, listed: Iterable[Listed]) -> list[InputFile]:
    found: dict[str, Listed] = {}
    for each in listed:
        place, name, path, _ = each
        if found.setdefault(name, each)[2] != path:
            raise layers.error(place, f"two files would be called {name}; rename one")
        if len(found) > MOST_FILES:
            raise layers.error(place, f"over {MOST_FILES:,} files; send an archive instead")
    files = []
    for _, (place, name, path, is_in_folder) in sorted(found.items()):
        try:
            files.append(hashed_file(name, path, is_in_folder))
        except OSError as error:
            raise layers.error(place, f"{path} cannot be read: {error.strerror}") from error
    return files


def _listed(layers: Layers, place: Place, text: str, sent_as: str = "") -> Iterator[Listed]:
    path, name = layers.resolve(str(place[0]), text), Path(sent_as or os.path.normpath(text))
    if not sent_as and (name.is_absolute() or text.startswith("~") or ".." in name.parts):
        name = Path(os.path.basename(os.path.normpath(path)))
    if os.path.isfile(path):
        yield place, str(name), path, False
    elif os.path.isdir(path):
        for inner in _walk(path):
            if not is_own_file(layers, path, inner):
                yield place, str(name / inner), path / inner, True
    else:
        fix = "paths start at the folder of this file"
        raise layers.error(place, f"there is no file {path}; {fix}")


def _walk(top: Path) -> Iterator[str]:
    for folder, inner, names in os.walk(top):
        inner[:] = [name for name in inner if name not in _SKIPPED_FOLDERS]
        paths = (os.path.join(folder, name) for name in names)
        yield from (os.path.relpath(path, top) for path in paths if os.path.isfile(path))
