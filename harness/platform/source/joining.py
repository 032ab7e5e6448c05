"""Joins the functions in a file's text with those that gcc compiled from it."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from pathlib import Path

from harness.platform.source import doubts
from harness.platform.source.compiling import compile_unit
from harness.platform.source.dumps import Graph
from harness.platform.source.flags import Flags
from harness.platform.source.gcc import CompileError, Gcc
from harness.platform.source.syntax import Function, ParsedFile, find_functions, read_source
from harness.platform.source.units import SourceFile

_MARKER = re.compile(rb'# (\d+) "(.*)"')
_GENERATED = re.compile(r"<lambda|^_GLOBAL__|^__static_init|^__tcf_|^\(static |\._omp_|TLS ")


@dataclass
class Found:
    """A function, with a graph for each instance that gcc made of it."""

    file: str
    function: Function
    graphs: list[Graph] = field(default_factory=list)


@dataclass
class FileAnalysis:
    unit: SourceFile
    found: list[Found] = field(default_factory=list)
    graphs: list[Graph] = field(default_factory=list)
    lost: list[Graph] = field(default_factory=list)
    error: str = ""
    unread: list[int] = field(default_factory=list)
    guessed_folders: list[str] = field(default_factory=list)


def analyse(unit: SourceFile, root: Path, gcc: Gcc | None) -> FileAnalysis:
    try:
        source = unit.path.read_bytes()
    except OSError as error:
        return FileAnalysis(unit, error=f"cannot be read: {error.strerror}")
    reading = read_source(source, unit.cpp, unit.flags.definitions())
    if gcc is None or not unit.compiled:
        return _as_read(unit, reading)
    try:
        graphs, flags = compile_unit(gcc, unit, root)
        if reading.needs_headers:
            reading = read_source(source, unit.cpp, gcc.definitions(unit.path, unit.cpp, flags))
        joiner = _Joiner(unit, gcc, flags, _as_read(unit, reading).found)
        lost = [graph for graph in graphs if not joiner.place(graph)]
    except CompileError as error:
        missing = error.missing_header
        return _as_read(unit, reading, f"no header {missing}" if missing else str(error))
    guessed = flags.values("-idirafter")[len(unit.flags.values("-idirafter")) :]
    return FileAnalysis(unit, joiner.found(), graphs, lost, "", reading.unread, guessed)


def _as_read(unit: SourceFile, reading: ParsedFile, error: str = "") -> FileAnalysis:
    found = [Found(str(unit.path), function) for function in reading.functions]
    return FileAnalysis(unit, found, error=error, unread=reading.unread)


class _Joiner:
    def __init__(self, unit: SourceFile, gcc: Gcc, flags: Flags, own: list[Found]) -> None:
        self._unit, self._gcc, self._flags = unit, gcc, flags
        self._files = {str(unit.path): own}
        self._is_system = cache(lambda file: gcc.is_system(os.path.normpath(file), flags))

    def found(self) -> list[Found]:
        """All of the file's own functions, and the compiled ones of the files it includes."""
        own = str(self._unit.path)
        return [
            found
            for file, functions in self._files.items()
            for found in functions
            if found.graphs or file == own
        ]

    def place(self, graph: Graph) -> bool:
        """Give the graph to its function. False if the user wrote one and it was not found."""
        graph = self._at_definition(graph)
        file = _real(graph.file)
        if file != str(self._unit.path) and self._is_system(graph.file):
            return True
        if _GENERATED.search(graph.name) or graph.symbol.startswith(("_ZZ", "_ZTh", "_ZTv")):
            return True
        if file not in self._files:
            self._files[file] = [Found(file, function) for function in _read(file, self._unit)]
        name = _last_name(graph.name)
        there = [found for found in self._files[file] if graph.line in found.function.header_lines]
        match = _nearest(there, name, graph) or self._behind_macro(file, name, graph, there)
        if match:
            match.graphs.append(graph)
            self._settle_doubt(match, name, graph)
        return bool(match) or _may_be_implicit(graph)

    def _settle_doubt(self, found: Found, name: str, graph: Graph) -> None:
        """gcc has confirmed the name, and its preprocessor can give the rest."""
        written = found.function
        if not written.doubt:
            return
        expanded = _nearest(self._expanded.get((found.file, graph.line), []), name, graph)
        if expanded is None:
            return
        true = expanded.function
        if written.doubt == doubts.HEADER:
            found.function = replace(written, name=true.name, parameters=true.parameters, doubt="")
        else:
            found.function = replace(true, line=written.line, column=written.column)

    def _at_definition(self, graph: Graph) -> Graph:
        """gcc places a C function at its prototype, if that is in a system or guessed folder."""
        if self._unit.cpp:
            return graph
        guessed = any(map(Path(graph.file).is_relative_to, self._flags.values("-idirafter")))
        if not (guessed or (self._is_system(graph.file) and not graph.local)):
            return graph
        if _real(graph.file) == str(self._unit.path) or graph.name not in self._defined:
            return graph
        found = self._defined[graph.name]
        return replace(graph, file=found.file, line=found.function.line)

    @cached_property
    def _defined(self) -> dict[str, Found]:
        return {found.function.name: found for there in self._expanded.values() for found in there}

    def _behind_macro(self, file: str, name: str, graph: Graph, there: list[Found]) -> Found | None:
        expanded = _nearest(self._expanded.get((file, graph.line), []), name, graph)
        if expanded is None:
            return None
        # After a #line directive the function is in the file, though gcc says it is elsewhere.
        own = self._files[str(self._unit.path)]
        moved = [found for found in own if found.function.name == expanded.function.name]
        if len(moved) == 1 and not moved[0].graphs and not self._unit.cpp and not there:
            return moved[0]
        headed = [found for found in there if found.function.line <= graph.line]
        if len(headed) == len(self._expanded[file, graph.line]) == 1 and not headed[0].graphs:
            # Only the header is a macro, so the body is counted as it was written.
            written, true = headed[0].function, expanded.function
            headed[0].function = replace(written, name=true.name, parameters=true.parameters)
            return headed[0]
        if not expanded.graphs:
            self._files[file].append(expanded)
        return expanded

    @cached_property
    def _expanded(self) -> dict[tuple[str, int], list[Found]]:
        """The functions after preprocessing, by the file and lines that their headers came from."""
        kept, origins = [], []
        file, line = "", 0
        for text in self._gcc.expand(self._unit.path, self._unit.cpp, self._flags).split(b"\n"):
            if marker := _MARKER.match(text):
                file = os.fsdecode(re.sub(rb"\\(.)", rb"\1", marker[2]))
                line = int(marker[1])
                continue
            if not self._is_system(file):
                kept.append(text)
                origins.append((_real(file), line))
            line += 1
        functions = defaultdict(list)
        for function in find_functions(b"\n".join(kept), self._unit.cpp):
            file, line = origins[function.line - 1]
            moved = replace(function, line=line, header_lines=range(line, line + 1), expanded=True)
            found = Found(file, moved)
            for origin in {origins[at - 1] for at in function.header_lines}:
                functions[origin].append(found)
        return functions


@lru_cache(maxsize=4096)
def _real(file: str) -> str:
    return os.path.realpath(file) if os.path.isabs(file) else file


def _read(file: str, unit: SourceFile) -> list[Function]:
    # A #line directive can name anything, such as a grammar that is not here.
    if not (os.path.isabs(file) and os.path.isfile(file) and os.access(file, os.R_OK)):
        return []
    return _parse(Path(file).read_bytes(), unit.cpp, unit.flags.definitions()).functions


_parse = lru_cache(maxsize=256)(read_source)


def _nearest(candidates: Iterable[Found], name: str, graph: Graph) -> Found | None:
    return min(
        (found for found in candidates if _last_name(found.function.name) == name),
        key=lambda found: (
            abs(found.function.line - graph.line),
            abs(found.function.column - graph.column),
        ),
        default=None,
    )


def _last_name(name: str) -> str:
    """The name without scopes and template arguments, which gcc and the source spell apart."""
    if re.search(r"\boperator\b", name):
        return "operator"
    while (shorter := re.sub(r"<[^<>]*>|\[abi:\w+\]", "", name)) != name:
        name = shorter
    return name.rpartition("::")[2].replace(" ", "")


def _may_be_implicit(graph: Graph) -> bool:
    """Whether this is a member that C++ writes by itself: constructor, destructor or = and ==."""
    scope, _, member = graph.name.rpartition("::")
    if not scope:
        return False
    special = re.search(r"[CD][0-4](?:B\w+)?[EI]|CI[12]", graph.symbol) is not None
    return special or member in ("operator=", "operator==", "operator<=>")
