"""Puts levels into commands, so that each stays one literal word."""

import re
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

from agent.names import PYTHON_MARK, PYTHON_VARIABLE
from harness.benchmark.shell_syntax import Context, Quoting, Reader

Words = Mapping[str, Sequence[str]]
"""What each placeholder stands for."""

_PLACEHOLDER = re.compile(r"\{([\w-]+)\}")
_PLAIN = re.compile(r"[\w.,:/+@%-]+")
_SYNTAX = re.compile(
    r"\w+\+?=.*|case|do|done|elif|else|esac|fi|for|function|if|in|select|then|time|until|while"
)
"""Words that need no quotes as arguments, but that sh acts on at the start of a command."""
_UNFINISHED = re.compile(r"(?<!\\)(?:\\\\)*(\\|\$(?:[A-Za-z_]\w*)?)\Z")
_ESCAPED = {Quoting.DOUBLE: r'[\\$`"]', Quoting.DOCUMENT: r"[\\$`]"}


class Template:
    """Text with `{name}` placeholders. Braces around anything undeclared stay as they are."""

    def __init__(self, text: str, declared: Collection[str]) -> None:
        self.text = text
        found = [match for match in _PLACEHOLDER.finditer(text) if match[1] in declared]
        self.names = [match[1] for match in found]
        self._starts = [match.start() for match in found]
        edges = [0, *(edge for match in found for edge in match.span()), len(text)]
        self._literals = [
            text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)
        ]
        self.is_whole = len(found) == 1 and found[0][0] == text

    def words(self, values: Words) -> Sequence[str]:
        """One word of a command. A placeholder on its own may stand for any number."""
        return values[self.names[0]] if self.is_whole else (self.plain(values),)

    def plain(self, values: Words) -> str:
        text = self._literals[0]
        for name, literal in zip(self.names, self._literals[1:], strict=True):
            text += " ".join(values[name]) + literal
        return text

    def shell(self, values: Words) -> str:
        """A script for sh. `shell_problem` must have passed these values."""
        text = self._literals[0]
        places = zip(self.names, self._contexts, self._literals[1:], strict=True)
        for number, (name, context, literal) in enumerate(places, 1):
            if not values[name] and context.quoting is Quoting.NONE:
                # A level without words must leave the command as it was without the option.
                if literal[:1].isspace() or (not literal and number == len(self.names)):
                    text = text.removesuffix(" ")
                elif literal.startswith("#"):
                    text += "''"
            text += _quoted(values[name], context, literal) + literal
        return text

    def shell_problem(self, choices: Mapping[str, Iterable[Sequence[str]]]) -> str | None:
        """Why one of the placeholders' possible values would not stay literal in a script."""
        for name, context, before in zip(self.names, self._contexts, self._literals, strict=False):
            is_literal = context.quoting in (
                Quoting.SINGLE,
                Quoting.QUOTED_DOCUMENT,
                Quoting.COMMENT,
            )
            if not is_literal and (start := _UNFINISHED.search(before)):
                return _unfinished(start[1], name)
            for words in choices[name]:
                if problem := _misfit(words, context):
                    return f"{{{name}}} {problem}"
        return None

    @cached_property
    def _contexts(self) -> list[Context]:
        # Blanked, so that a placeholder's brace does not pass for the end of ${...}.
        blanks = ["_" * (len(name) + 2) for name in self.names]
        reader = Reader("".join(map(str.__add__, self._literals, [*blanks, ""])))
        return [reader.context_at(start) for start in self._starts]


def _unfinished(start: str, name: str) -> str:
    if start == "\\":
        fix = "remove the backslash"
    elif start == "$":
        fix = f"write {{{name}}} for its value, or ${name} for the shell's variable"
    else:
        fix = f"write ${{{start[1:]}}}{{{name}}}"
    return f"{start}{{{name}}} is ambiguous; {fix}"


def _misfit(words: Sequence[str], context: Context) -> str | None:
    text, fix = " ".join(words), "set a shell variable to it first, and use that"
    if text == PYTHON_MARK:
        is_inert = context.quoting in (Quoting.QUOTED_DOCUMENT, Quoting.ESCAPES)
        return f"is not known inside {context.quoting.value}; {fix}" if is_inert else None
    if context.doubt and not all(map(_PLAIN.fullmatch, words)):
        return f"can be {text!r}, which would not stay literal inside {context.doubt.value}; {fix}"
    if context.document_ends and ("\n" in text or text.lstrip("\t") in context.document_ends):
        return f"can be {text!r}, which could end the here-document; {fix}"
    return None


def _quoted(words: Sequence[str], context: Context, following: str) -> str:
    quoting, text = context.quoting, " ".join(words)
    if text == PYTHON_MARK:
        variable = "${" + PYTHON_VARIABLE + "}"
        edge = "'" if quoting is Quoting.SINGLE else ""
        return variable if quoting in _ESCAPED else f'{edge}"{variable}"{edge}'
    if quoting is Quoting.NONE:
        # Bare digits before < or > would name a file descriptor.
        is_descriptor = following.startswith(("<", ">"))
        return " ".join(_word(word, is_descriptor and word.isdigit()) for word in words)
    if quoting is Quoting.SINGLE:
        return text.replace("'", "'\\''")
    if quoting is Quoting.COMMENT:
        return text.replace("\n", " ")
    return re.sub(_ESCAPED[quoting], r"\\\g<0>", text) if quoting in _ESCAPED else text


def _word(word: str, needs_quotes: bool) -> str:
    quoted = shlex.quote(word)
    return f"'{word}'" if quoted == word and (needs_quotes or _SYNTAX.fullmatch(word)) else quoted
