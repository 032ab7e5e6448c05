"""Reduces a source file to its code, keeping every byte offset and line number."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass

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
_NEVER = re.compile(rb"#\s*if\s+0\s*(?:/[*/]|$)")
_BLANK = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_STAND_INS = {"string": b'""', "character": b"'x'", "number": b"1"}


@dataclass(frozen=True)
class Code:
    """Source without comments, directives or the contents of literals."""

    text: bytes
    line_starts: list[int]
    directives: dict[bytes, list[int]]

    def line(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def column(self, offset: int) -> int:
        return offset - self.line_starts[self.line(offset) - 1] + 1

    def count_directives(self, word: bytes, start: int, end: int) -> int:
        offsets = self.directives.get(word, [])
        return bisect_left(offsets, end) - bisect_left(offsets, start)


@dataclass
class _Conditional:
    branch_start: int
    dead: bool
    rest_is_dead: bool = False


def strip(source: bytes) -> Code:
    """Both branches of a conditional stay, unless that would unbalance the brackets."""
    source = source.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    text = bytearray(source)
    directives: dict[bytes, list[int]] = {}
    open_conditionals: list[_Conditional] = []
    for match in _NOT_CODE.finditer(source):
        start, end = match.span()
        stand_in = _STAND_INS.get(match.lastgroup or "", b"")
        text[start:end] = stand_in + match[0][len(stand_in) :].translate(_BLANK)
        if match.lastgroup != "directive":
            continue
        word = match["word"]
        directives.setdefault(word, []).append(start)
        if word.startswith(b"if"):
            open_conditionals.append(_Conditional(end, dead=bool(_NEVER.match(match[0]))))
        elif word.startswith((b"el", b"endif")) and open_conditionals:
            _end_branch(text, open_conditionals[-1], start)
            if word == b"endif":
                open_conditionals.pop()
    line_starts = [0, *(match.end() for match in re.finditer(rb"\n", source))]
    return Code(bytes(text).replace(b"\\\n", b" \n"), line_starts, directives)


def _end_branch(text: bytearray, conditional: _Conditional, end: int) -> None:
    branch = text[conditional.branch_start : end]
    if conditional.dead:
        text[conditional.branch_start : end] = branch.translate(_BLANK)
    elif branch.count(b"{") != branch.count(b"}") or branch.count(b"(") != branch.count(b")"):
        conditional.rest_is_dead = True
    conditional.branch_start, conditional.dead = end, conditional.rest_is_dead
