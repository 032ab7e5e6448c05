"""Writes the files that commands produce."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from harness.errors import InputError


def check_replaceable(path: Path) -> None:
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")
    if path.is_file():
        with path.open("rb") as old:
            if old.read(16) == b"SQLite format 3\0" or path.suffix in (".yaml", ".yml"):
                raise InputError(f"{path} is a store or an inventory; write to another file")


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole. It never replaces a store."""
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
        return
    check_replaceable(path)
    path = path.resolve()
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with partial.open("wb") as file:
            if path.exists():
                shutil.copymode(path, partial)
            yield file
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)
