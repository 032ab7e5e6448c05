"""Reduces a source file to its code, in which every place can be traced back to the file."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

_COMMENT = rb"/\*.*?(?:\*/|\Z)|//(?:\\\n|[^\n])*"
_STRING = rb'"(?:\\.|[^"\\\n])*+"'
_CHARACTER = rb"'(?:\\.|[^'\\\n])++'"
_NOT_CODE = re.compile(
    rb"(?P<comment>%b)" % _COMMENT
    + rb"|(?P<directive>\#[ \t]*(?P<word>\w*)(?:\\\n|%b|%b|%b|[^\n])*+)"
    % (_COMMENT, _STRING, _CHARACTER)
    + rb'|(?P<string>R"(?P<tag>[^\s()\\"]{0,16})\(.*?\)(?P=tag)"|%b)' % _STRING
    # A quote after a digit separates thousands, unless the digit is that of u8'x'.
    + rb"|(?P<number>\b\d\w*+(?:'\w+)+)|(?P<character>%b)" % _CHARACTER,
    re.DOTALL,
)
_LITERAL = re.compile(rb"(%b|\\\n)|(%b)|%b" % (_COMMENT, _STRING, _CHARACTER), re.DOTALL)
_BLANK = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_STAND_INS = {"string": b'""', "character": b"'x'", "number": b"1"}


@dataclass(frozen=True)
class Directive:
    word: bytes
    start: int
    end: int
    written: bytes
    """What follows the word."""

    @cached_property
    def text(self) -> bytes:
        """The same without comments or the contents of literals."""
        return _LITERAL.sub(lambda m: b" " if m[1] else b'""' if m[2] else b"'x'", self.written)


class Edit(NamedTuple):
    start: int
    end: int
    text: bytes


class Code:
    """Source without comments, directives or the contents of literals."""

    def __init__(self, text: bytes, directives: list[Directive]) -> None:
        self.text = text
        self._line_starts = [0, *(match.end() for match in re.finditer(rb"\n", text))]
        self._directives: dict[bytes, list[int]] = {}
        for directive in directives:
            self._directives.setdefault(directive.word, []).append(directive.start)
        # For each round of edits: where each one is in the new text, and was in the old.
        self._rounds: list[list[tuple[int, int, int, int]]] = []

    def edit(self, edits: Iterable[Edit]) -> None:
        """The edits are in order, and do not overlap."""
        pieces, moves, copied, shift = [], [], 0, 0
        for start, end, text in edits:
            pieces += [self.text[copied:start], text]
            moves.append((start + shift, start + shift + len(text), start, end))
            copied, shift = end, shift + len(text) - (end - start)
        if moves:
            self.text = b"".join([*pieces, self.text[copied:]])
            self._rounds.append(moves)

    def origin(self, offset: int) -> int:
        """The offset in the file. Text that an edit wrote is at the start of what it replaced."""
        for moves in reversed(self._rounds):
            if after := bisect_left(moves, (offset + 1,)):
                _, new_end, start, end = moves[after - 1]
                offset = start if offset < new_end else end + offset - new_end
        return offset

    def is_edited(self, start: int, end: int) -> bool:
        for moves in reversed(self._rounds):
            if after := bisect_left(moves, (end,)):
                _, new_end, _, old_end = moves[after - 1]
                if new_end > start:
                    return True
                start, end = start + old_end - new_end, end + old_end - new_end
        return False

    def line(self, offset: int) -> int:
        return bisect_right(self._line_starts, self.origin(offset))

    def column(self, offset: int) -> int:
        return self.origin(offset) - self._line_starts[self.line(offset) - 1] + 1

    def count_directives(self, word: bytes, start: int, end: int) -> int:
        offsets = self._directives.get(word, [])
        return bisect_left(offsets, self.origin(end)) - bisect_left(offsets, self.origin(start))


def blank(text: bytes | bytearray) -> bytes:
    return bytes(text).translate(_BLANK)


def strip(source: bytes) -> tuple[bytes, list[Directive]]:
    """The code, with every byte in its place, and the directives that were taken out of it."""
    source = source.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    text = bytearray(source)
    directives = []
    for match in _NOT_CODE.finditer(source):
        start, end = match.span()
        stand_in = _STAND_INS.get(match.lastgroup or "", b"")
        text[start:end] = stand_in + blank(match[0][len(stand_in) :])
        if match.lastgroup == "directive":
            directives.append(Directive(match["word"], start, end, source[match.end("word") : end]))
    return bytes(text).replace(b"\\\n", b" \n"), directives
