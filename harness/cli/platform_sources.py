"""Reads source code for the `platform` commands, and reports what was covered."""

import shlex
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from harness.cli.files import replacing
from harness.cli.output import print_json, progress, say, warn
from harness.errors import InputError
from harness.platforms.listings import read_sources
from harness.platforms.metrics_file import metrics_bytes
from harness.source import units
from harness.source.flags import allowed
from harness.source.gcc import CompileError, find_gcc
from harness.source.survey import COLUMNS, Gap, Survey, survey
from harness.source.units import Program

_REASONS_SHOWN = 8
_NAMES_SHOWN = 5


class Reader:
    """The options that say how source is read."""

    def __init__(self, cflags: str, database: Path | None, gcc: str | None, jobs: int | None):
        try:
            self._flags = allowed(shlex.split(cflags), Path.cwd())
        except ValueError as error:
            raise InputError(f"--cflags: {error}") from None
        if self._flags.refused:
            warn(f"--cflags: not passed to gcc: {shlex.join(self._flags.refused)}")
        self._database_path = database
        self._database = units.read_database(database) if database else None
        self._gcc = gcc
        self._jobs = jobs

    def program(
        self, name: str, paths: Sequence[Path], root: Path | None = None, group: str = ""
    ) -> Program:
        return units.gather(name, paths, self._flags, self._database, root, group)

    def programs(
        self, paths: Sequence[Path], listing: Path | None, root: Path | None, name: str | None
    ) -> list[Program]:
        if root and not root.is_dir():
            raise InputError(f"--root {root}: no such folder")
        if listing:
            if paths or name:
                raise InputError("--sources names the programs; give no paths or --program with it")
            root = root or listing.parent
            return [
                self.program(listed.name, listed.paths, root, listed.group)
                for listed in read_sources(listing, root)
            ]
        if not paths and self._database_path:
            paths = [self._database_path]
        if not paths:
            raise InputError("name the C or C++ files, folders or compile_commands.json to read")
        if name:
            return [self.program(name, paths, root)]
        names = {path: _program_name(path) for path in paths}
        taken = Counter(names.values())
        return [
            self.program(short if taken[short] == 1 else str(path), [path], root)
            for path, short in names.items()
        ]

    def read(self, programs: Sequence[Program]) -> Survey:
        gcc = None
        if self._gcc is None:
            say("gcc is not used: source metrics only, no graph metrics")
        else:
            try:
                gcc = find_gcc(self._gcc)
            except CompileError as error:
                warn(f"{error}: source metrics only, no graph metrics; --gcc names another gcc")
        with progress("reading files") as report:
            result = survey(programs, gcc, self._jobs, report)
        _say_coverage(result)
        if not result.rows:
            raise InputError("no function definitions were found in these files")
        if empty := {p.name for p in programs} - {row["program"] for row in result.rows}:
            warn(f"no functions in {first_few(empty)}")
        return result


def _program_name(path: Path) -> str:
    if units.is_database(path):
        folder = units.absolute(path).parent
        return (folder.parent if "build" in folder.name.lower() else folder).name
    return units.absolute(path).name if path.is_dir() else path.stem


def _gaps(result: Survey) -> list[tuple[str, Gap]]:
    return sorted(result.gaps.items(), key=lambda item: (-item[1].functions, item[0]))


def _coverage(result: Survey) -> dict[str, Any]:
    return {
        "files": result.files,
        "failed_files": result.failed_files,
        "functions": len(result.rows),
        "with_graph_metrics": sum("nodes" in row for row in result.rows),
        "expanded": sum(row["expanded"] == 1 for row in result.rows),
        "not_found": sorted(result.lost),
        "guessed_include_folders": sorted(result.guessed_folders),
        "gaps": [
            {"reason": reason, "functions": gap.functions, "files": sorted(gap.files)}
            for reason, gap in _gaps(result)
        ],
    }


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_few(names: Iterable[str]) -> str:
    listed = sorted(names)
    more = f" and {len(listed) - _NAMES_SHOWN} more" if len(listed) > _NAMES_SHOWN else ""
    return ", ".join(listed[:_NAMES_SHOWN]) + more


def _say_coverage(result: Survey) -> None:
    counts = _coverage(result)
    share = counts["with_graph_metrics"] / max(len(result.rows), 1)
    line = (
        f"{_counted(len(result.rows), 'function')} in {_counted(result.files, 'file')}; "
        f"{counts['with_graph_metrics']:,} ({share:.0%}) have graph metrics"
    )
    if counts["expanded"]:
        line += f"; {counts['expanded']:,} were counted after expanding macros"
    say(line)
    gaps = _gaps(result)
    for reason, gap in gaps[:_REASONS_SHOWN]:
        more = f" and {len(gap.files) - 1} more" if len(gap.files) > 1 else ""
        say(f"  {_counted(gap.functions, 'function')} in {min(gap.files)}{more}: {reason}")
    if len(gaps) > _REASONS_SHOWN:
        say(f"  and {len(gaps) - _REASONS_SHOWN} more, which `platform metrics --json` lists")
    if result.guessed_folders:
        say(f"headers that no flag led to were taken from {first_few(result.guessed_folders)}")
    if result.failed_files:
        say(
            f"{_counted(result.failed_files, 'file')} could not be read or compiled; "
            "--cflags can name include folders and macros"
        )
    if result.lost:
        warn(
            f"no source was found for {_counted(len(result.lost), 'function')} that gcc "
            f"compiled, such as {min(result.lost)}"
        )


def refuse_overwriting(output: Path, inputs: Iterable[Path | None]) -> None:
    if output.suffix in units.SUFFIXES or units.absolute(output) in {
        units.absolute(path) for path in inputs if path
    }:
        raise InputError(f"-o {output} is an input or source code; name another file")


def write_metrics(
    reader: Reader,
    programs: Sequence[Program],
    output: Path | None,
    inputs: Iterable[Path | None],
    as_json: bool,
) -> None:
    if output:
        refuse_overwriting(output, inputs)
        with replacing(output) as file:
            result = reader.read(programs)
            file.write(metrics_bytes(result.rows))
        say(f"wrote {output}")
        if as_json:
            print_json(_coverage(result))
        return
    result = reader.read(programs)
    if as_json:
        rows = [{column: row.get(column) for column in COLUMNS} for row in result.rows]
        print_json(_coverage(result) | {"rows": rows})
    else:
        sys.stdout.buffer.write(metrics_bytes(result.rows))
        sys.stdout.buffer.flush()
