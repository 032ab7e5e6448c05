"""Reads CSV and TSV as people save it, a row at a time."""

import csv
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from harness.errors import InputError
from harness.formats.cells import unprotect
from harness.formats.numbers import marks_shown, readings
from harness.text import counted

_DELIMITERS = ",;\t|"
_HEADER_LINES = 100
_SAMPLE_LINES = 2000

TextRow = tuple[int, list[str]]
"""The line on which a row starts, and a cell for each column of the header."""


def _folded(name: str) -> str:
    return re.sub(r"[\s_]+", "_", name.strip().casefold())


class TextTable:
    """Named columns of text cells. Its rows can be read once."""

    def __init__(self, path: Path, header: list[str], rows: Iterable[TextRow] = ()) -> None:
        self.path = path
        self.header = header
        self.verbatim = False
        """Set it to keep the spaces around cells."""
        self.least_cells = len(header)
        """Lower it to let rows leave out their last cells."""
        self.notes: list[str] = []
        """Warnings about how the file was read."""
        self._rows = iter(rows)
        self._found: dict[str, int] = {}

    def __iter__(self) -> Iterator[TextRow]:
        return itertools.chain(self._head, self._rows)

    def sample(self, column: int) -> list[str]:
        """The column's first cells, also while the rows are being read."""
        return [cells[column] for _, cells in self._head]

    @cached_property
    def _head(self) -> list[TextRow]:
        return list(itertools.islice(self._rows, _SAMPLE_LINES))

    def find(self, name: str) -> int | None:
        """The column of exactly that name, else the one that has it in another letter case."""
        if name in self._found:
            return self._found[name]
        found = [index for index, each in enumerate(self.header) if each == name] or [
            index for index, each in enumerate(self.header) if _folded(each) == _folded(name)
        ]
        if len(found) > 1:
            places = " and ".join(str(index + 1) for index in found)
            raise InputError(f"{self.path}: columns {places} are both named '{name}'; rename one")
        return self._found.setdefault(name, found[0]) if found else None

    def column(self, name: str, fix: str = "") -> int:
        if (index := self.find(name)) is None:
            raise InputError(
                f"{self.path} has no column '{name}'; it has {', '.join(self.header)[:1000]}"
                + (f". {fix}" if fix else "")
            )
        return index

    def place(self, line: int) -> str:
        return f"{self.path}, row {line}"

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.place(line)}: {problem}")

    def decimal_mark(self, column: int) -> str | None:
        """'.' or ',', or None if the file does not settle it."""
        return "."

    def has_lists(self, column: int) -> bool:
        """Whether a look ahead shows a comma that is in no number, as in 0,1,2."""
        return False

    def number(self, text: str, line: int, column: int) -> float:
        """A cell's finite value. A text that could mean two values is refused."""
        mark = self.decimal_mark(column)
        if mark and "_" not in text and (mark == "." or "." not in text):
            try:
                if math.isfinite(value := float(text.replace(mark, "."))):
                    return value
            except ValueError:
                pass
        found = readings(text.strip())
        if mark in found:
            return found[mark]
        cell = f"{self.header[column]} is " + (f"'{text[:60]}'" if text else "empty")
        if not found:
            raise self.error(line, f"{cell}; expected a number")
        if mark:
            raise self.error(line, f"{cell}, but this column's decimal mark is '{mark}'; use one")
        if len(values := sorted(set(found.values()))) > 1:
            raise self.error(
                line,
                f"{cell}, which could mean {values[0]:g} or {values[1]:g}; "
                "save the file with commas between cells and points in numbers",
            )
        return values[0]


class DelimitedTable(TextTable):
    def __init__(
        self, path: Path, lines: Iterator[str], expected: Sequence[str], decimal: str | None
    ) -> None:
        head = list(itertools.islice(lines, _SAMPLE_LINES))
        if any("\0" in line for line in head[:2]):
            raise UnicodeError
        self._delimiter, self._start, header = _find_header(head[:_HEADER_LINES], expected)
        while header and not header[-1]:
            header.pop()
        if not header:
            raise InputError(f"{path} is empty; expected a header and rows")
        super().__init__(path, [unprotect(name) for name in header])
        self._lines = itertools.chain(head[self._start :], lines)
        self._last_line = ""
        self._sample = [row for _, row in _loose_rows(head[self._start :], self._delimiter)]
        self._marks: dict[int, str | None] = (
            dict.fromkeys(range(len(header)), decimal) if decimal else {}
        )

    def __iter__(self) -> Iterator[TextRow]:
        reader = csv.reader(
            self._remembered(),
            delimiter=self._delimiter,
            skipinitialspace=not self.verbatim,
            strict=True,
        )
        width, line = len(self.header), self._start + 1
        try:
            for cells in reader:
                first, line = line, self._start + reader.line_num + 1
                joined = "".join(cells)
                # A row of quoted empty cells is a configuration of empty levels.
                if not joined.strip() and '"' not in self._last_line:
                    continue
                if not self.verbatim:
                    cells = list(map(str.strip, cells))
                if "'" in joined:
                    cells = list(map(unprotect, cells))
                if len(cells) != width:
                    if cells[0].startswith("#") and len(cells) < width:
                        continue
                    cells = self._fitted(first, cells)
                if width == 1 or not self._repeats_header(cells):
                    yield first, cells
        except csv.Error as error:
            raise self.error(line, f"{error}; check its quotes") from error

    def place(self, line: int) -> str:
        return f"{self.path}, line {line}"

    def decimal_mark(self, column: int) -> str | None:
        if column not in self._marks:
            self._marks[column] = self._sampled_mark(column)
        return self._marks[column]

    def sample(self, column: int) -> list[str]:
        rows = (row for row in self._sample if len(row) > column and any(row))
        return [row[column] for row in rows if row[column] != self.header[column]]

    def _sampled_mark(self, column: int) -> str | None:
        cells = self.sample(column)
        if shown := marks_shown(cells):
            return shown.pop() if len(shown) == 1 else None
        has_commas = any("," in cell for cell in cells)
        if self._delimiter != ";" and not has_commas:
            return "."
        if len(shown := marks_shown(itertools.chain.from_iterable(self._sample))) == 1:
            return shown.pop()
        if self._delimiter != ";" or shown or not has_commas:
            return None
        # Beside 987, 1,234 is as likely to have a thousands mark.
        return None if any(len(cell) == 3 and cell.isdecimal() for cell in cells) else ","

    def has_lists(self, column: int) -> bool:
        return any("," in cell and not readings(cell) for cell in self.sample(column))

    def _remembered(self) -> Iterator[str]:
        for line in self._lines:
            self._last_line = line
            yield line

    def _repeats_header(self, cells: list[str]) -> bool:
        """Files joined end to end repeat it, perhaps after a byte-order mark."""
        return cells[1] == self.header[1] and (
            [cells[0].lstrip("\ufeff").strip('"'), *cells[1:]] == self.header
        )

    def _fitted(self, line: int, cells: list[str]) -> list[str]:
        width = len(self.header)
        counts = f"has {counted(len(cells), 'cell')}, but the header has {width}"
        if any(cells[width:]):
            raise self.error(line, f"{counts}; put quotes around a cell with {self._delimiter!r}")
        if len(cells) < self.least_cells and any(cells):
            raise self.error(line, f"{counts}; complete the row or remove it")
        return cells[:width] + [""] * (width - len(cells))


@contextmanager
def open_table(
    path: Path,
    expected: Sequence[str] = (),
    encoding: str = "utf-8-sig",
    decimal: str | None = None,
) -> Iterator[TextTable]:
    """The header is the row with the most `expected` names; what stands above it is skipped."""
    with path.open(encoding=encoding, newline="") as file:
        try:
            yield DelimitedTable(path, file, expected, decimal)
        except UnicodeError as error:
            name = encoding.upper().removesuffix("-SIG")
            raise InputError(f"{path} is not {name} text; save it as CSV in UTF-8") from error


def _loose_rows(lines: list[str], delimiter: str) -> list[TextRow]:
    """Rows with the line on which they end, for looking ahead only."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = []
    try:
        for row in reader:
            rows.append((reader.line_num, [cell.strip() for cell in row]))
    except csv.Error:
        pass  # Reading the rows in earnest reports it, with its line.
    return rows


def _find_header(lines: list[str], expected: Sequence[str]) -> tuple[str, int, list[str]]:
    """The delimiter, the header's last line, and its cells."""
    wanted = set(map(_folded, expected))
    best: tuple[tuple[int, ...], str, int, list[str]] = ((), ",", 0, [])
    for delimiter in _DELIMITERS:
        rows = [(line, row) for line, row in _loose_rows(lines, delimiter) if any(row)]
        widths = Counter(len(row) for _, row in rows)
        usual = max(widths, key=lambda width: (widths[width], width), default=0)
        for line, row in rows:
            named = len(wanted & {_folded(unprotect(cell)) for cell in row})
            # A title fills one cell, even where a spreadsheet has padded it to the full width.
            is_full = len(row) == usual and sum(map(bool, row)) > 1
            score = named, is_full, usual if is_full else 0
            if score > best[0]:
                best = score, delimiter, line, row
    return best[1:]
