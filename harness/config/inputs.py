"""The files that a benchmark sends to each machine."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from harness.config.document import Place
from harness.config.layers import Layers
from harness.workload import InputFile

MOST_FILES = 20_000


def read_inputs(layers: Layers) -> list[InputFile]:
    files: dict[str, InputFile] = {}
    for place, name, path in _listed(layers):
        if name in files and files[name].path != path:
            raise layers.error(place, f"two files would be called {name}; rename one")
        if len(files) >= MOST_FILES:
            raise layers.error(place, f"over {MOST_FILES:,} files; send an archive instead")
        try:
            with path.open("rb") as file:
                sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise layers.error(place, f"{path} cannot be read: {error.strerror}") from error
        files[name] = InputFile(name, path, sha256, os.access(path, os.X_OK))
    return list(files.values())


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
            if path.is_file():
                yield (key, index), str(name), path
            elif path.is_dir():
                for inner in sorted(path.rglob("*")):
                    relative = inner.relative_to(path)
                    if inner.is_file() and not {".git", "__pycache__"} & set(relative.parts):
                        yield (key, index), str(name / relative), inner
            else:
                fix = "paths start at the folder of this file"
                raise layers.error((key, index), f"there is no file {path}; {fix}")
