"""Finds the commands of a script for sh, and where each starts and ends."""

import re
from typing import List, NamedTuple, Optional, Sequence, Tuple

_BLANK = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_OPERATOR = re.compile(r";;&?|;&|&&|\|[|&]|[;&|()\n]")
_REDIRECTION = re.compile(r"\d*(<<<|<<-?|<&|>&|<>|&?>>|>\||&>|[<>](?!\())")
_PLAIN = re.compile(r"""[^ \t\n;&|()<>\\'"`$]+|\\.|'[^']*'|\$(?![({]|'[^']*\\')""", re.DOTALL)
_BACKTICKS = re.compile(r"`(?:\\.|[^`\\])*`", re.DOTALL)
_KEYWORD = re.compile(r"[^ \t\n;&|()<>]*")
_FUNCTION = re.compile(r"function[ \t]+([\w-]+)(?:[ \t]*\([ \t]*\))?|([\w-]+)[ \t]*\([ \t]*\)")
_BASH_TEST = re.compile(r"\[\[\s.*?\s\]\]|\(\((?:[^()]|\([^()]*\))*\)\)", re.DOTALL)
_BASH_TIME = re.compile(r"time(?: -p)? +(?=[({]|for\s|while\s)")
_CLOSERS = ("then", "elif", "else", "fi", "do", "done", "esac", "}")


class Unreadable(Exception):
    """The script has a mistake, or syntax that only some shells know."""


class ShellCommand(NamedTuple):
    """One command of a pipeline."""

    start: int
    end: int
    words: List[str]  # as written, without redirections; none for a compound command
    substitutions: list  # type: ignore[type-arg]  # each $(...), as a Script
    conditions: list  # type: ignore[type-arg]  # the Scripts after `if`, `while` and `until`
    bodies: list  # type: ignore[type-arg]  # the other Scripts inside it
    function: Optional[str] = None  # the one that it defines
    both: Tuple[int, ...] = ()  # where its &> starts, and where the file's name ends


class Pipeline(NamedTuple):
    start: int
    parts: List[ShellCommand]
    is_negated: bool


class Statement(NamedTuple):
    """Pipelines with && or || between them."""

    start: int
    end: int
    pipelines: List[Pipeline]
    operators: List[str]
    is_background: bool


Script = List[Statement]


def parse(text: str, start: int = 0) -> Script:
    """Raises Unreadable."""
    parser = _Parser(text, start)
    try:
        script = parser.script()
    except RecursionError:
        raise Unreadable from None
    if parser.place < len(text):
        raise Unreadable
    return script


class _Parser:
    def __init__(self, text: str, start: int) -> None:
        self._text, self.place = text, start
        self._documents: List[Tuple[str, bool]] = []
        """The last line of each here-document that is due, and whether tabs may indent it."""

    def script(self) -> Script:
        statements: Script = []
        while True:
            self._skip_lines()
            if self._next() in ("", ")", ";;", ";;&", ";&", *_CLOSERS):
                return statements
            pipelines, operators = [self._pipeline()], []
            while self._next() in ("&&", "||"):
                operators.append(self._take())
                self._skip_lines()
                pipelines.append(self._pipeline())
            is_background = self._next() == "&"
            if self._next() in ("&", ";"):
                self._take()
            span = pipelines[0].start, pipelines[-1].parts[-1].end
            statements.append(Statement(*span, pipelines, operators, is_background))

    def _pipeline(self) -> Pipeline:
        is_negated, start = self._next() == "!", self.place
        if is_negated:
            self._take()
        parts = [self._part()]
        while self._next() in ("|", "|&"):
            self._take()
            self._skip_lines()
            parts.append(self._part())
        return Pipeline(start, parts, is_negated)

    def _part(self) -> ShellCommand:
        self._match(_BLANK)
        part = ShellCommand(self.place, self.place, [], [], [], [])
        defined = self._match(_FUNCTION)
        if defined:
            self._skip_lines()
            body = self._part()
            return body._replace(start=part.start, function=defined.group(1) or defined.group(2))
        self._match(_BASH_TIME)
        if self._match(_BASH_TEST):
            part.words.append("[[")
        is_compound, end = not part.words and self._compound(self._next(), part), self.place
        while True:
            self._match(_BLANK)
            redirection = self._match(_REDIRECTION)
            if redirection:
                self._match(_BLANK)
                target = self._word(part.substitutions)
                if redirection.group(1).startswith("&"):
                    part = part._replace(both=(redirection.start(1), self.place))
                if redirection.group(1) in ("<<", "<<-"):
                    last = re.sub(r"""['"\\]""", "", target)
                    self._documents.append((last, redirection.group(1) == "<<-"))
            elif is_compound or not self._next() or _OPERATOR.match(self._text, self.place):
                if end == part.start or self._next() == "(":
                    raise Unreadable
                return part._replace(end=end)
            else:
                part.words.append(self._word(part.substitutions))
            end = self.place

    def _compound(self, first: str, part: ShellCommand) -> bool:
        if first not in ("(", "{", "if", "while", "until", "for", "case"):
            return False
        self._take()
        if first in ("(", "{"):
            self._until(part.bodies, ")" if first == "(" else "}")
        elif first == "if":
            closer = "elif"
            while closer == "elif":
                self._until(part.conditions, "then")
                closer = self._until(part.bodies, "elif", "else", "fi")
            if closer == "else":
                self._until(part.bodies, "fi")
        elif first == "case":
            self._cases(part)
        else:
            if first == "for":
                self._match(_BLANK)
                self._match(_BASH_TEST)
                while self._next() not in (";", "\n", "do"):
                    self._word(part.substitutions)
                if self._next() == ";":
                    self._take()
            self._until(part.conditions, "do")
            self._until(part.bodies, "done")
        return True

    def _cases(self, part: ShellCommand) -> None:
        self._match(_BLANK)
        self._word(part.substitutions)
        self._skip_lines()
        self._expect(["in"])
        self._skip_lines()
        while self._next() != "esac":
            while self._next() != ")":
                if self._next() in ("(", "|"):
                    self._take()
                else:
                    self._word([])
            self._take()
            if self._until(part.bodies, ";;", ";;&", ";&", "esac") == "esac":
                return
            self._skip_lines()
        self._take()

    def _until(self, scripts: List[Script], *closers: str) -> str:
        scripts.append(self.script())
        return self._expect(closers)

    def _expect(self, tokens: Sequence[str]) -> str:
        if self._next() not in tokens:
            raise Unreadable
        return self._take()

    def _word(self, substitutions: List[Script]) -> str:
        start = self.place
        while self._match(_PLAIN) or self._nested(substitutions):
            if self._text.startswith("=(", self.place - 1):  # an array
                self.place += 1
                self._pass_to(")", substitutions, False)
        if self.place == start:
            raise Unreadable
        return self._text[start : self.place]

    def _nested(self, substitutions: List[Script], is_quoted: bool = False) -> bool:
        """Pass over double quotes or an expansion, if one starts here."""
        openers = ["$((", "$(", "${", '"', *([] if is_quoted else ["<(", ">("])]
        opener = next((each for each in openers if self._text.startswith(each, self.place)), "")
        self.place += len(opener)
        if opener in ("$(", "<(", ">("):
            self._until(substitutions, ")")
        elif opener == "$((":
            self._pass_to(")", substitutions, True)
            self._pass_to(")", substitutions, True)
        elif opener:
            self._pass_to("}" if opener == "${" else '"', substitutions, is_quoted or opener == '"')
        ticks = None if opener else self._match(_BACKTICKS)
        if ticks and "\\" not in ticks.group():
            substitutions.append(parse(self._text[: ticks.end() - 1], ticks.start() + 1))
        return bool(opener or ticks)

    def _pass_to(self, closer: str, substitutions: List[Script], is_quoted: bool) -> None:
        while not self._text.startswith(closer, self.place):
            if self.place >= len(self._text):
                raise Unreadable
            character = self._text[self.place]
            if not self._nested(substitutions, is_quoted):
                self.place += 2 if character == "\\" else 1
                if character == "(" and closer == ")":
                    self._pass_to(closer, substitutions, is_quoted)
                elif character == "'" and not is_quoted:
                    self.place = self._text.find("'", self.place) + 1 or len(self._text)
        self.place += 1

    def _next(self) -> str:
        """The operator or the word ahead, as far as it could be a keyword. Empty at the end."""
        self._match(_BLANK)
        found = _OPERATOR.match(self._text, self.place) or _KEYWORD.match(self._text, self.place)
        return (found.group() if found else "") or self._text[self.place : self.place + 1]

    def _take(self) -> str:
        token = self._next()
        self.place += len(token)
        return token

    def _skip_lines(self) -> None:
        while self._next() == "\n":
            self.place += 1
            for last, is_indented in self._documents:
                pattern = "^" + ("\t*" if is_indented else "") + re.escape(last) + r"(\n|\Z)"
                found = re.compile(pattern, re.MULTILINE).search(self._text, self.place)
                if not found:
                    raise Unreadable
                self.place = found.end()
            self._documents = []

    def _match(self, pattern: "re.Pattern[str]") -> "Optional[re.Match[str]]":
        found = pattern.match(self._text, self.place)
        self.place = found.end() if found else self.place
        return found
