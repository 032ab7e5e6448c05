"""Works out the condition of an #if."""

import operator
import re
from collections.abc import Callable

from harness.platform.source.macros import Macros
from harness.platform.source.text import Directive

_DEFINED = re.compile(rb"\bdefined\s*(?:\(\s*(\w+)\s*\)|(\w+))")
_TOKEN = re.compile(rb"\d\w*|\w+(?:\s*\([^()]*\))?|&&|\|\||<<|>>|[<>=!]=|\S")
_CONSTANT = re.compile(rb"(?:\b\d\w*|\W)*|\s*0\s*&&[^|?]*|\s*1\s*\|\|[^?]*")
# From the loosest binding to the tightest.
_BINARY: list[dict[bytes, Callable[[int, int], int]]] = [
    {b"||": lambda a, b: bool(a or b)},
    {b"&&": lambda a, b: bool(a and b)},
    {b"|": operator.or_},
    {b"^": operator.xor},
    {b"&": operator.and_},
    {b"==": operator.eq, b"!=": operator.ne},
    {b"<": operator.lt, b">": operator.gt, b"<=": operator.le, b">=": operator.ge},
    {b"<<": lambda a, b: a << min(b, 64), b">>": operator.rshift},
    {b"+": operator.add, b"-": operator.sub},
    {b"*": operator.mul, b"/": lambda a, b: b and a // b, b"%": lambda a, b: b and a % b},
]
_LEVELS = {mark: level for level, marks in enumerate(_BINARY) for mark in marks}
_UNARY: dict[bytes, Callable[[int], int]] = {
    b"!": operator.not_,
    b"~": lambda a: -a - 1,
    b"-": operator.neg,
    b"+": operator.pos,
}


def is_constant(directive: Directive) -> bool:
    """Whether no macro could change the answer, as in `#if 0`."""
    return directive.word == b"else" or bool(_CONSTANT.fullmatch(directive.text))


def holds(directive: Directive, macros: Macros, unknown: int) -> bool:
    """A name that is no macro here has the value `unknown`, and counts as defined if that is 1."""

    def is_defined(name: bytes) -> bool:
        return bool(unknown or macros.get(name, directive.start))

    if directive.word == b"else":
        return True
    if directive.word.endswith(b"def"):
        name = b"".join(directive.text.split()[:1])
        return is_defined(name) != directive.word.endswith(b"ndef")
    text = _DEFINED.sub(lambda test: b" %d " % is_defined(test[1] or test[2]), directive.text)
    tokens = _TOKEN.findall(macros.expand(text, directive.start))
    try:
        return bool(_expression([b"", *reversed(tokens)], unknown))
    except (IndexError, ValueError, RecursionError):
        return False


def _expression(tokens: list[bytes], unknown: int, level: int = 0) -> int:
    """Takes tokens from the end of the list."""
    value = _operand(tokens, unknown)
    while (own := _LEVELS.get(tokens[-1], -1)) >= level:
        value = _BINARY[own][tokens.pop()](value, _expression(tokens, unknown, own + 1))
    if level == 0 and tokens[-1] == b"?":
        tokens.pop()
        chosen = _expression(tokens, unknown)
        tokens.pop()
        other = _expression(tokens, unknown)
        return chosen if value else other
    return value


def _operand(tokens: list[bytes], unknown: int) -> int:
    token = tokens.pop()
    if token in _UNARY:
        return _UNARY[token](_operand(tokens, unknown))
    if token == b"(":
        value = _expression(tokens, unknown)
        tokens.pop()
        return value
    if token[:1].isdigit():
        digits = token.rstrip(b"uUlL")
        return int(digits, 8 if digits.isdigit() and digits.startswith(b"0") else 0)
    return {b"true": 1, b"false": 0}.get(token, unknown)
