"""Gets a file through gcc without its build: finds its headers and its dialect."""

import os
from collections import defaultdict
from functools import cache
from pathlib import Path

from harness.platform.source.dumps import Graph
from harness.platform.source.flags import Flags
from harness.platform.source.gcc import CompileError, Gcc
from harness.platform.source.units import HEADERS, SourceFile, files_under

# Named, because gcc's default moves: C23 has no K&R definitions.
_DIALECTS = {False: ("gnu17", "gnu89", "gnu2x"), True: ("gnu++17", "gnu++2a", "gnu++98")}


def compile_unit(gcc: Gcc, unit: SourceFile, root: Path) -> tuple[list[Graph], Flags]:
    """The graphs, and the flags that gave them. Raises the error of the usual dialect."""
    # One --cflags serves both languages, so the other's -std may be among the words.
    words = tuple(
        word
        for word in unit.flags.words
        if not word.startswith("-std=") or ("++" in word) == unit.cpp
    )
    named = any(word.startswith(("-std=", "-ansi")) for word in words)
    dialects = [()] if named else [(f"-std={name}",) for name in _DIALECTS[unit.cpp]]
    errors = []
    while dialects:
        flags = Flags(dialects[0] + words)
        try:
            return gcc.graphs(unit.path, unit.cpp, flags), flags
        except CompileError as error:
            folder = error.missing_header and _folder_of(error.missing_header, unit.path, root)
            if folder and folder not in flags.values("-idirafter"):
                words += ("-idirafter", folder)
                continue
            errors.append(error)
            dialects = dialects[1:] if error.in_source else []
    raise errors[0]


def _folder_of(header: str, file: Path, root: Path) -> str | None:
    """The folder under the root that holds the header, nearest to the file that wants it."""
    ending = os.sep + os.path.normpath(header)
    folders = [
        path.removesuffix(ending) or os.sep
        for path in _headers(root).get(os.path.basename(header), [])
        if path.endswith(ending)
    ]
    return min(
        folders,
        key=lambda folder: (-len(os.path.commonpath([folder, file])), folder.count(os.sep)),
        default=None,
    )


@cache
def _headers(root: Path) -> dict[str, list[str]]:
    by_name = defaultdict(list)
    for path in files_under(root):
        if path.suffix in HEADERS:
            by_name[path.name].append(str(path))
    return by_name
