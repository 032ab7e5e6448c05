"""Puts levels into commands, so that each stays one literal word."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence

from agent.names import PYTHON_MARK, PYTHON_VARIABLE

Words = Mapping[str, Sequence[str]]
"""What each placeholder stands for."""

_PLACEHOLDER = re.compile(r"\{([\w-]+)\}")
_SHELL_TOKEN = re.compile(r"\\.|\$\(|<<|(?<![^\s;])#|['\"()`\n]", re.DOTALL)


class Template:
    """Text with `{name}` placeholders. Braces around anything undeclared stay as they are."""

    def __init__(self, text: str, declared: Collection[str]) -> None:
        self.text = text
        found = [match for match in _PLACEHOLDER.finditer(text) if match[1] in declared]
        self.names = [match[1] for match in found]
        edges = [0, *(edge for match in found for edge in match.span()), len(text)]
        self._literals = [
            text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)
        ]
        self.quotes = [_open_quote(text[: match.start()]) for match in found]
        """For each placeholder, the shell's quote around it: ', ", << (a here-document) or none."""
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
        text = self._literals[0]
        for name, quote, literal in zip(self.names, self.quotes, self._literals[1:], strict=True):
            if not values[name] and not quote and literal[:1] in ("", " ", "\n"):
                # A level without words must leave the command as it was without the option.
                text = text.removesuffix(" ")
            text += _quoted(values[name], quote) + literal
        return text


def _quoted(words: Sequence[str], quote: str) -> str:
    if PYTHON_MARK in words:
        variable = "${" + PYTHON_VARIABLE + "}"
        return variable if quote in ('"', "<<") else f'{quote}"{variable}"{quote}'
    text = " ".join(words)
    if not quote:
        return shlex.join(words)
    if quote == "'":
        return text.replace("'", "'\\''")
    return re.sub(r'([\\$`"])' if quote == '"' else r"([\\$`])", r"\\\1", text)


def _open_quote(script: str) -> str:
    """The quote that is open at the end of the start of a shell script."""
    stack = [""]
    for token in _SHELL_TOKEN.findall(script):
        inside = stack[-1]
        if inside in ("'", "#"):
            if token == ("'" if inside == "'" else "\n"):
                stack.pop()
        elif token == inside != "(" or (token, inside) == (")", "("):
            stack.pop()
        elif token in ("$(", "`") or (inside != '"' and token in ("'", '"', "(", "#")):
            stack.append(token[-1])
        elif token == "<<" and inside == "":
            opening = re.search(
                r"<<-?\s*\\?['\"]?(\w+)['\"]?[^\n]*\n(?!.*^\s*\1$)", script, re.S | re.M
            )
            if opening:
                return "<<"
    return stack[-1] if stack[-1] in ("'", '"') else ""
