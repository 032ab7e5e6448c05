"""Reads source code for the `platform` commands."""

import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from harness.errors import InputError
from harness.platform.listings import read_sources
from harness.platform.observer import PlatformObserver
from harness.platform.source import units
from harness.platform.source.flags import allowed
from harness.platform.source.gcc import CompileError, find_gcc
from harness.platform.source.survey import Survey, survey
from harness.platform.source.units import Program
from harness.text import some


class SourceReader:
    """The options that say how source is read."""

    def __init__(
        self,
        cflags: str,
        database: Path | None,
        gcc: str | None,
        jobs: int | None,
        observer: PlatformObserver,
    ):
        self.observer = observer
        try:
            self._flags = allowed(shlex.split(cflags), Path.cwd())
        except ValueError as error:
            raise InputError(f"--cflags: {error}") from None
        if self._flags.refused:
            self.observer.warn(f"--cflags: not passed to gcc: {shlex.join(self._flags.refused)}")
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

    def read(self, programs: Sequence[Program], with_graphs: bool = True) -> Survey:
        gcc = None
        if self._gcc is None or not with_graphs:
            self.observer.note("gcc is not used: source metrics only, no graph metrics")
        else:
            try:
                gcc = find_gcc(self._gcc)
            except CompileError as error:
                self.observer.warn(
                    f"{error}: source metrics only, no graph metrics; --gcc names another gcc"
                )
        with self.observer.progress("reading files") as report:
            result = survey(programs, gcc, self._jobs, report)
        self.observer.surveyed(result)
        if not result.rows:
            raise InputError("no function definitions were found in these files")
        if empty := {p.name for p in programs} - {row["program"] for row in result.rows}:
            self.observer.warn(f"no functions in {some(sorted(empty), 5)}")
        return result


def _program_name(path: Path) -> str:
    if units.is_database(path):
        folder = units.absolute(path).parent
        return (folder.parent if "build" in folder.name.lower() else folder).name
    return units.absolute(path).name if path.is_dir() else path.stem


def refuse_overwriting(output: Path, inputs: Iterable[Path | None]) -> None:
    if output.suffix in units.SUFFIXES or units.absolute(output) in {
        units.absolute(path) for path in inputs if path
    }:
        raise InputError(f"-o {output} is an input or source code; name another file")
