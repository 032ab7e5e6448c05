"""Runs gcc on one file, in a folder of its own, for its graphs or its expanded macros."""

import os
import re
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from harness.platform.source.dumps import Graph, read_graphs
from harness.platform.source.flags import Flags
from harness.platform.source.text import strip

TIMEOUT_S = 600

# Old code is welcome. Fortified wrappers would make the graphs depend on the distribution.
_READ = ("-O1", "-fno-inline", "-w", "-Wfatal-errors", "-fpermissive", "-U_FORTIFY_SOURCE")
_DUMP = (
    *("-fkeep-static-functions", "-fkeep-inline-functions", "-fcallgraph-info"),
    "-fdump-tree-profile_estimate-blocks-details-asmname=blocks",
    *("-dumpbase", "unit", "-S", "-o", "unit.s"),
)
_TOO_SLOW = f"gcc took over {TIMEOUT_S} s"
_ERROR = re.compile(r"error: (.*)")
_MACRO_LINE = re.compile(
    rb'^#(?: \d+ "(?P<file>.*)"(?: (?P<step>[12]))?'
    rb"|(?:(?P<define>define)|undef) (?P<name>\w+)(?P<rest>.*))",
    re.MULTILINE,
)
_MISSING_HEADER = re.compile(r"(.+): No such file or directory")


class CompileError(Exception):
    """gcc refused a file. The message is its first error."""

    @property
    def missing_header(self) -> str | None:
        match = _MISSING_HEADER.fullmatch(str(self))
        return match[1] if match else None

    @property
    def in_source(self) -> bool:
        """Whether another dialect of the language might help."""
        return not self.missing_header and not str(self).startswith((_TOO_SLOW, "#error"))


@dataclass(frozen=True)
class Gcc:
    program: str
    system_folders: tuple[str, ...] = ()

    def graphs(self, file: Path, cpp: bool, flags: Flags) -> list[Graph]:
        with tempfile.TemporaryDirectory(prefix="harness-gcc-") as folder:
            self._run(folder, *_arguments(file, cpp, flags), *_DUMP)
            calls, blocks = Path(folder, "unit.ci"), Path(folder, "blocks")
            if not (calls.exists() and blocks.exists()):
                return []
            with blocks.open(errors="replace") as dump:
                return read_graphs(os.fsdecode(calls.read_bytes()), dump)

    def expand(self, file: Path, cpp: bool, flags: Flags) -> bytes:
        with tempfile.TemporaryDirectory(prefix="harness-gcc-") as folder:
            return self._run(folder, *_arguments(file, cpp, flags), "-E")[0]

    def definitions(self, file: Path, cpp: bool, flags: Flags) -> tuple[bytes, ...]:
        """The macros that the file gets from gcc, the flags and its headers."""
        with tempfile.TemporaryDirectory(prefix="harness-gcc-") as folder:
            output = self._run(folder, *_arguments(file, cpp, flags), "-E", "-dD")[0]
        found, depth, is_given = {}, 0, False
        for line in _MACRO_LINE.finditer(output):
            depth += {b"1": 1, b"2": -1}.get(line["step"], 0)
            if line["file"]:
                is_given = depth > 0 or line["file"].startswith(b"<")
            elif is_given:
                found[line["name"]] = line["name"] + line["rest"] if line["define"] else b""
        header = b"".join(b"#define %b\n" % text for text in found.values() if text)
        return tuple(directive.text for directive in strip(header)[1])

    def is_system(self, file: str, flags: Flags) -> bool:
        folders = (*self.system_folders, *flags.values("-isystem"))
        return file.startswith(("<", *(os.path.join(folder, "") for folder in folders)))

    def _run(self, folder: str, *arguments: str) -> tuple[bytes, str]:
        with subprocess.Popen(
            [self.program, *arguments],
            cwd=folder,
            env={**os.environ, "LC_ALL": "C", "TMPDIR": folder, "GCC_COLORS": ""},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as process:
            try:
                output, errors = process.communicate(timeout=TIMEOUT_S)
            except subprocess.TimeoutExpired:
                driver = psutil.Process(process.pid)
                for stuck in [*driver.children(recursive=True), driver]:
                    with suppress(psutil.NoSuchProcess):
                        stuck.kill()
                raise CompileError(_TOO_SLOW) from None
        messages = os.fsdecode(errors)
        if process.returncode:
            first = _ERROR.search(messages)
            raise CompileError(first[1] if first else f"exit status {process.returncode}")
        return output, messages


def _arguments(file: Path, cpp: bool, flags: Flags) -> list[str]:
    return [*_READ, *flags.words, "-x", "c++" if cpp else "c", str(file)]


def find_gcc(program: str) -> Gcc:
    """Prove that the program gives graphs, as gcc 10 and newer do and clang does not."""
    program = os.path.abspath(program) if os.sep in program else program
    gcc = Gcc(program)
    with tempfile.TemporaryDirectory(prefix="harness-gcc-") as folder:
        probe = Path(folder, "probe.c")
        probe.write_text("int probe(void) { return 0; }\n")
        try:
            graphs = gcc.graphs(probe, False, Flags())
        except OSError as error:
            raise CompileError(f"{program} cannot be run ({error.strerror})") from None
        except CompileError as error:
            raise CompileError(f"{program} is not gcc 10 or newer ({error})") from None
        if not graphs:
            raise CompileError(f"{program} is not gcc 10 or newer (it wrote no graph)")
        folders = set()
        for language in ("c", "c++"):
            with suppress(CompileError):
                listing = gcc._run(folder, "-x", language, "-E", "-v", os.devnull)[1]
                searched = listing.partition("<...> search starts here:")[2].partition("End of")[0]
                folders |= {
                    os.path.normpath(line.strip()) for line in searched.splitlines() if line
                }
    # The user's own folders in these variables are on gcc's list too.
    own = {os.path.normpath(path) for path in os.environ.get("CPATH", "").split(os.pathsep)}
    return Gcc(program, tuple(sorted(folders - own)))
