"""The files that a benchmark sends to each machine."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from harness.config.document import Place
from harness.config.layers import Layers
from harness.workload import InputFile

MOST_FILES = 20_000

_SKIPPED_FOLDERS = (".git", "__pycache__")


def read_inputs(layers: Layers) -> list[InputFile]:
    found: dict[str, tuple[Place, Path]] = {}
    for place, name, path in _listed(layers):
        if found.setdefault(name, (place, path))[1] != path:
            raise layers.error(place, f"two files would be called {name}; rename one")
        if len(found) > MOST_FILES:
            raise layers.error(place, f"over {MOST_FILES:,} files; send an archive instead")
    if os.path.normpath(layers.keys.stdout or "") in found:
        raise layers.error(("stdout",), "would overwrite an input file; choose another name")
    files = []
    for name, (place, path) in sorted(found.items()):
        try:
            with path.open("rb") as file:
                sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise layers.error(place, f"{path} cannot be read: {error.strerror}") from error
        files.append(InputFile(name, path, sha256, os.access(path, os.X_OK)))
    return files


def _listed(layers: Layers) -> Iterator[tuple[Place, str, Path]]:
    keys = layers.keys
    given = {
        "files": keys.files,
        "source": keys.source,
        "input": [keys.input] if keys.input else [],
    }
    for key, texts in given.items():
        for index, text in enumerate(texts):
            path = layers.resolve(key, text)
            name = Path(os.path.normpath(text))
            if key == "input":
                name = Path("input")
            elif name.is_absolute() or text.startswith("~") or ".." in name.parts:
                name = Path(os.path.basename(os.path.normpath(path)))
            if os.path.isfile(path):
                yield (key, index), str(name), path
            elif os.path.isdir(path):
                for inner in _walk(path):
                    if os.path.realpath(inner) not in layers.own_files:
                        yield (key, index), str(name / inner.relative_to(path)), inner
            else:
                fix = "paths start at the folder of this file"
                raise layers.error((key, index), f"there is no file {path}; {fix}")


def _walk(top: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(top):
        inner[:] = [name for name in inner if name not in _SKIPPED_FOLDERS]
        yield from filter(Path.is_file, (Path(folder, name) for name in names))
