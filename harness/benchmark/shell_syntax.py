"""Reads just enough of a POSIX shell script to know what quoting holds at a position."""

import re
from dataclasses import dataclass
from enum import Enum

_TOKEN = re.compile(
    r"""\\.|\$\(\(|\$[({']|<<<|(?<![^\s;&|(])(?:\#|case(?=\s))|['"`()}\n]"""
    r"""|<<(?P<indented>-?)[ \t]*(?P<end>(?:\\.|'[^']*'|"[^"]*"|[^\s;&|<>()'"\\])+)""",
    re.DOTALL,
)
_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""", re.DOTALL)
_OPERATOR = re.compile(r"&&|\|\|?|>>?|<|;|\$\(|&(?!\S)")
_FLAG_WITH_VALUE = re.compile(r"(?<!\S)-[^\s=|<>;&]*=[^\s&]*[^\s|<>;&](?!\S)")


def unquoted(text: str) -> str:
    """With _ in place of all that is quoted."""
    return _QUOTED.sub("_", text.replace("\\\n", ""))


def bare_operator(command: str) -> str | None:
    """The first one that is meant for a shell. Inside `--flag=a>b`, it is a part of the value."""
    found = _OPERATOR.search(_FLAG_WITH_VALUE.sub("_", unquoted(command)))
    return found[0] if found else None


class Quoting(Enum):
    NONE = "no quotes"
    SINGLE = "single quotes"
    DOUBLE = "double quotes"
    COMMENT = "a comment"
    DOCUMENT = "a here-document"
    QUOTED_DOCUMENT = "a quoted here-document"
    # Shells disagree about quotes inside the rest, or the end of it is hard to find.
    BACKTICKS = "backticks"
    ARITHMETIC = "$((...))"
    EXPANSION = "${...}"
    ESCAPES = "$'...'"
    CASE = "a 'case' in $(...)"


@dataclass(frozen=True)
class Context:
    quoting: Quoting
    doubt: Quoting | None
    """The construct around it, if any, in which only plain text is sure to stay as it is."""
    document_ends: tuple[str, ...]
    """The lines that would end the here-documents around it."""


@dataclass
class _Frame:
    quoting: Quoting
    end: str
    is_indented: bool = False


_OPENERS = {
    "'": (Quoting.SINGLE, "'"),
    '"': (Quoting.DOUBLE, '"'),
    "#": (Quoting.COMMENT, "\n"),
    "(": (Quoting.NONE, ")"),
    "$(": (Quoting.NONE, ")"),
    "`": (Quoting.BACKTICKS, "`"),
    "$((": (Quoting.ARITHMETIC, ")"),
    "${": (Quoting.EXPANSION, "}"),
    "$'": (Quoting.ESCAPES, "'"),
}
_SUBSTITUTIONS = ("$(", "$((", "${", "`")
_OPENS_INSIDE = {
    Quoting.NONE: tuple(_OPENERS),
    Quoting.DOUBLE: _SUBSTITUTIONS,
    Quoting.DOCUMENT: _SUBSTITUTIONS,
    Quoting.ARITHMETIC: (*_SUBSTITUTIONS, "("),
    Quoting.EXPANSION: (*_SUBSTITUTIONS, '"', "'"),
    Quoting.BACKTICKS: ('"', "'"),
}
_DOCUMENTS = (Quoting.DOCUMENT, Quoting.QUOTED_DOCUMENT)
_LITERAL = (Quoting.SINGLE, Quoting.COMMENT, Quoting.QUOTED_DOCUMENT)
_DOUBTFUL = (Quoting.BACKTICKS, Quoting.ARITHMETIC, Quoting.EXPANSION, Quoting.ESCAPES)


class Reader:
    """Moves forward through one script."""

    def __init__(self, script: str) -> None:
        self._script = script
        self._position = 0
        self._frames = [_Frame(Quoting.NONE, "")]
        self._announced: list[_Frame] = []
        self._is_lost = False

    def context_at(self, position: int) -> Context:
        while (token := _TOKEN.search(self._script, self._position)) and token.start() < position:
            self._position = token.end()
            self._take(token)
        doubts = [frame.quoting for frame in self._frames if frame.quoting in _DOUBTFUL]
        return Context(
            self._frames[-1].quoting,
            Quoting.CASE if self._is_lost else next(iter(doubts), None),
            tuple(frame.end for frame in self._frames if frame.quoting in _DOCUMENTS),
        )

    def _take(self, token: re.Match[str]) -> None:
        text, frame = token[0], self._frames[-1]
        if frame.quoting in _DOCUMENTS and text == "\n":
            self._start_line()
        elif text == frame.end and frame.quoting not in _DOCUMENTS:
            self._frames.pop()
            if frame.quoting is Quoting.COMMENT:
                self._position = token.start()
        elif text in _OPENS_INSIDE.get(frame.quoting, ()):
            quoting, end = _OPENERS[text]
            is_arithmetic = text == "(" and frame.quoting is Quoting.ARITHMETIC
            for _ in range(2 if text == "$((" else 1):
                self._frames.append(_Frame(frame.quoting if is_arithmetic else quoting, end))
        elif frame.quoting is Quoting.NONE:
            self._take_unquoted(token)
        elif frame.quoting in _LITERAL or not text.startswith("\\"):
            # It means nothing here, but its later characters may.
            self._position = token.start() + 1

    def _take_unquoted(self, token: re.Match[str]) -> None:
        if token["end"]:
            end = re.sub(r"""['"\\]""", "", token["end"])
            quoting = Quoting.DOCUMENT if end == token["end"] else Quoting.QUOTED_DOCUMENT
            self._announced.append(_Frame(quoting, end, bool(token["indented"])))
        elif token[0] == "\n" and self._announced:
            self._frames += reversed(self._announced)
            self._announced = []
            self._start_line()
        elif token[0] == "case" and any(f.quoting is not Quoting.NONE for f in self._frames):
            # The ) of a pattern cannot be told from the one that leads back into the quotes.
            self._is_lost = True

    def _start_line(self) -> None:
        while (frame := self._frames[-1]).quoting in _DOCUMENTS:
            indent = "\t*" if frame.is_indented else ""
            last_line = re.compile(rf"{indent}{re.escape(frame.end)}(\n|\Z)")
            if not (found := last_line.match(self._script, self._position)):
                return
            self._frames.pop()
            self._position = found.end()
