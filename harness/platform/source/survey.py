"""Analyses the files of programs in parallel, into one table and an account of its gaps."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from harness.platform.source.calls import Symbol, call_edges, call_frequencies, symbol_of
from harness.platform.source.counts import source_metrics
from harness.platform.source.gcc import Gcc
from harness.platform.source.joining import FileAnalysis, Found, analyse
from harness.platform.source.units import HEADERS, Program, SourceFile
from models.platform import metrics

Row = dict[str, str | float]

LABELS = ("program", "group", "file", "function", "line", "expanded", "doubtful")
COLUMNS = (*LABELS, *metrics.ALL, metrics.CALL_FREQUENCY)

_NOT_COMPILED = "not compiled: an inactive #if branch, or an unused template or header"
# The files that repay starting one more process.
_COMPILED_PER_WORKER = 4
_PARSED_PER_WORKER = 200


@dataclass
class Gap:
    """Functions that have no graph metrics, for one reason."""

    functions: int = 0
    files: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class SourceDoubt:
    """A function whose name or source metrics may be wrong."""

    file: str
    line: int
    function: str
    reason: str


@dataclass
class Survey:
    rows: list[Row] = field(default_factory=list)
    files: int = 0
    failed_files: int = 0
    gaps: defaultdict[str, Gap] = field(default_factory=lambda: defaultdict(Gap))
    lost: set[str] = field(default_factory=set)
    """Functions that gcc compiled, but that were not found in the text."""
    doubts: list[SourceDoubt] = field(default_factory=list)
    unread: set[str] = field(default_factory=set)
    """Places of code that seems to belong to a function, but to none that was found."""
    guessed_folders: set[str] = field(default_factory=set)
    """Where headers were found that no flag led to."""

    @property
    def with_graph_metrics(self) -> int:
        return sum("nodes" in row for row in self.rows)

    @property
    def expanded(self) -> int:
        return sum(row["expanded"] == 1 for row in self.rows)

    @property
    def largest_gaps(self) -> list[tuple[str, Gap]]:
        return sorted(self.gaps.items(), key=lambda item: (-item[1].functions, item[0]))


def survey(
    programs: Sequence[Program],
    gcc: Gcc | None,
    jobs: int | None = None,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Survey:
    tasks = [(unit, program.root) for program in programs for unit in program.units]

    def analyses() -> Iterator[FileAnalysis]:
        for done, analysis in enumerate(_analyse_all(tasks, gcc, jobs), 1):
            report(done, len(tasks))
            yield analysis

    result = Survey(files=len(tasks))
    stream = analyses()
    for program in programs:
        _add(result, program, list(islice(stream, len(program.units))), gcc is not None)
    next(stream, None)
    return result


def _analyse_all(
    tasks: list[tuple[SourceFile, Path]], gcc: Gcc | None, jobs: int | None
) -> Iterator[FileAnalysis]:
    worthwhile = 1 + len(tasks) // (_COMPILED_PER_WORKER if gcc else _PARSED_PER_WORKER)
    if 1 in (jobs, worthwhile):
        yield from (analyse(*task, gcc) for task in tasks)
        return
    # Importing it takes as long as parsing 20,000 lines.
    from joblib import Parallel, cpu_count, delayed

    run = Parallel(min(jobs or cpu_count(), worthwhile), return_as="generator")
    yield from run(delayed(analyse)(*task, gcc) for task in tasks)


def _add(result: Survey, program: Program, analyses: list[FileAnalysis], with_gcc: bool) -> None:
    def named(file: Path | str) -> str:
        return os.path.relpath(file, program.root) if os.path.isabs(file) else str(file)

    listed = {str(unit.path) for unit in program.units}
    errors = {str(analysis.unit.path): analysis.error for analysis in analyses if analysis.error}
    result.failed_files += len(errors)
    for file, error in errors.items():
        result.gaps[error].files.add(named(file))
    for analysis in analyses:
        result.lost |= {f"{named(lost.file)}:{lost.line}: {lost.name}" for lost in analysis.lost}
        result.unread |= {f"{named(analysis.unit.path)}:{line}" for line in analysis.unread}
        result.guessed_folders |= set(map(named, analysis.guessed_folders))

    functions = _merge(analyses)
    # An inline function of a header that was merely included counts only if something calls it.
    entries = [
        symbol
        for found, symbols in functions
        if found.file in listed
        or not found.function.inline
        or Path(found.file).suffix not in HEADERS
        for symbol in symbols
    ]
    calls = call_frequencies(call_edges([analysis.graphs for analysis in analyses]), entries)
    for found, symbols in functions:
        if symbols and not any(symbol in calls for symbol in symbols):
            continue
        function = found.function
        labels = (program.name, program.group, named(found.file), function.name, function.line)
        marks = (int(function.expanded), int(bool(function.doubt)))
        row: Row = dict(zip(LABELS, (*labels, *marks), strict=True))
        if function.doubt:
            result.doubts.append(
                SourceDoubt(named(found.file), function.line, function.name, function.doubt)
            )
        row |= source_metrics(function.body, function.parameters, function.inline)
        if found.graphs:
            # Of a template's instances, the largest; of a destructor's, not the one that deletes.
            graph = max(found.graphs, key=lambda g: ("D0Ev" not in g.symbol, g.metrics["nodes"]))
            row |= graph.metrics
            row[metrics.CALL_FREQUENCY] = sum(calls.get(symbol, 0.0) for symbol in set(symbols))
        elif with_gcc:
            gap = result.gaps[errors.get(found.file, _NOT_COMPILED)]
            gap.functions += 1
            gap.files.add(named(found.file))
        result.rows.append(row)


def _merge(analyses: list[FileAnalysis]) -> list[tuple[Found, list[Symbol]]]:
    """Each function once, however many files include it, with all of its symbols."""
    merged: dict[tuple[str, int, int, str], tuple[Found, list[Symbol]]] = {}
    for number, analysis in enumerate(analyses):
        for found in analysis.found:
            function = found.function
            # A macro can write several functions at one place.
            name = function.name if function.expanded else ""
            key = (found.file, function.line, function.column, name)
            first, symbols = merged.get(key, (found, []))
            symbols += [symbol_of(number, graph) for graph in found.graphs]
            merged[key] = (first if first.graphs else found, symbols)
    return [merged[key] for key in sorted(merged)]
