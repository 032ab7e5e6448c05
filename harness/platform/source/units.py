"""Turns paths and compilation databases into the files of programs."""

import json
import os
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from harness.errors import InputError
from harness.platform.source.flags import Flags, allowed

_CPP = {".cc", ".cpp", ".cxx", ".c++", ".cp", ".C", ".CPP"}
_CPP_HEADERS = {".hh", ".hpp", ".hxx", ".h++", ".H", ".tcc", ".ipp"}
HEADERS = {".h", *_CPP_HEADERS}
SUFFIXES = {".c", *_CPP, *HEADERS}


@dataclass(frozen=True)
class SourceFile:
    """One file, and how to read it."""

    path: Path
    cpp: bool
    flags: Flags
    compiled: bool


@dataclass(frozen=True)
class Program:
    """Files are named relative to `root`, and headers that gcc misses are looked for under it."""

    name: str
    units: tuple[SourceFile, ...]
    root: Path
    group: str = ""


class _Command(BaseModel):
    directory: str
    file: str
    arguments: list[str] | None = None
    command: str = ""


def absolute(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def is_database(path: Path) -> bool:
    return path.suffix == ".json" and not path.is_dir()


def read_database(path: Path) -> dict[Path, Flags]:
    """The allowed flags of each C and C++ file. The first entry of a file counts."""
    try:
        commands = TypeAdapter(list[_Command]).validate_python(json.loads(path.read_bytes()))
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(
            f"entry {part + 1}: " if isinstance(part, int) else f"{part}: "
            for part in problem["loc"]
        )
        raise InputError(f"{path} is not a compilation database: {place}{problem['msg']}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}") from None
    files: dict[Path, Flags] = {}
    for number, entry in enumerate(commands, 1):
        try:
            folder = absolute(path.parent / entry.directory)
            file = absolute(folder / entry.file)
            words = entry.arguments or shlex.split(entry.command)
        except ValueError as error:
            raise InputError(f"{path}: entry {number}: {error}") from None
        # g++ reads a .c file as C++.
        cpp = any("++" in Path(word).name for word in words[:2] if not word.startswith("-"))
        flags = Flags(cpp=cpp or None) + allowed(words[1:], folder)
        if file.suffix in SUFFIXES:
            files.setdefault(file, flags)
    return files


def files_under(folder: Path) -> Iterator[Path]:
    """The C and C++ files below a folder, but for those in hidden folders and CMake's own."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "CMakeFiles")
        for name in sorted(names):
            path = Path(parent, name)
            if path.suffix in SUFFIXES and name[0] != "." and path.is_file():
                yield path


def gather(
    name: str,
    paths: Sequence[Path],
    flags: Flags,
    database: Mapping[Path, Flags] | None = None,
    root: Path | None = None,
    group: str = "",
) -> Program:
    """One program from files, folders and compilation databases."""
    files: dict[Path, Flags] = {}
    folders = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if is_database(path):
            files |= read_database(path)
            continue
        if path.is_dir():
            folders.append(absolute(path))
        elif path.suffix not in SUFFIXES:
            raise InputError(f"{path} is not a C or C++ file ({' '.join(sorted(SUFFIXES))})")
        for file in map(absolute, files_under(path) if path.is_dir() else [path]):
            files.setdefault(file, (database or {}).get(file, Flags()))
    if not files:
        raise InputError(f"no C or C++ files in {', '.join(map(str, paths))}")
    root = root or Path(os.path.commonpath([*folders, *(file.parent for file in files)]))
    units = _units({file: own + flags for file, own in files.items()})
    return Program(name, tuple(units), absolute(root), group)


def _units(files: Mapping[Path, Flags]) -> Iterable[SourceFile]:
    any_cpp = any(file.suffix in _CPP | _CPP_HEADERS or own.cpp for file, own in files.items())
    only_headers = all(file.suffix in HEADERS for file in files)
    for file, flags in files.items():
        header = file.suffix in HEADERS
        by_suffix = any_cpp if header else file.suffix in _CPP
        cpp = by_suffix if flags.cpp is None else flags.cpp
        yield SourceFile(file, cpp, flags, compiled=only_headers or not header)
