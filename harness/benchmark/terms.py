"""The exact arithmetic of constraints, while only some options have their level.

A term is a number, a text, or a tuple of an operator and its operands. True is 1 and false is 0.
Terms are kept simple, so that two partial configurations with the same future get equal ones.
"""

import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any

Number = int | Fraction
Term = Any
Bounds = tuple[Number, Number] | None
"""None if they are unknown, or if the term may have no value."""

NUMBER = re.compile(r"(?:[0-9]{1,40}(?:\.[0-9]{0,40})?|\.[0-9]{1,40})(?:[eE][-+]?[0-9]{1,2})?")

ZERO_DIVISION = ("undefined", "divides by zero")
NOT_A_NUMBER = ("undefined", "takes text for a number")
BAD_POWER = ("undefined", "has a power that is too large or not whole")

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
}
_DIVISIONS: dict[str, Callable[[Any, Any], Any]] = {
    "/": Fraction,
    "//": operator.floordiv,
    "%": operator.mod,
}
_MOST_BITS = 1024


def value_of(level: str) -> Number | str:
    """The number that a level spells, or else the level."""
    if not NUMBER.fullmatch(level[1:] if level[:1] in ("-", "+") else level):
        return level
    return int(level) if level.isdecimal() else _plain(Fraction(level))


def is_undefined(term: Term) -> bool:
    return type(term) is tuple and term[0] == "undefined"


def combine(sign: str, parts: Sequence[Term]) -> Term:
    """The operator applied to its operands, worked out as far as they allow."""
    if sign in ("and", "or"):
        return _connect(sign, parts)
    known, unknown = [], []
    for part in parts:
        if type(part) is not tuple:
            if type(part) is str and sign != "==":
                return NOT_A_NUMBER
            known.append(part)
        elif part[0] == "undefined":
            return part
        else:
            unknown.append(part)
    if sign in ("+", "*"):
        return _gather(sign, known, unknown)
    if unknown:
        return (sign, *parts)
    if sign == "not":
        return int(not known[0])
    if sign in COMPARISONS:
        return int(COMPARISONS[sign](*known))
    if sign == "**":
        return _power(*known)
    return _plain(_DIVISIONS[sign](*known)) if known[1] else ZERO_DIVISION


def substitute(term: Term, name: str, level: str, value: Number | str) -> Term:
    """What is left of the term once one option has its level."""
    if type(term) is not tuple or (sign := term[0]) == "undefined":
        return term
    if sign == "level":
        return value if term[1] == name else term
    if sign == "is":
        return int(term[2] == level) if term[1] == name else term
    return combine(sign, [substitute(part, name, level, value) for part in term[1:]])


def length(term: Term) -> int:
    if type(term) is not tuple or term[0] in ("level", "is"):
        return 1
    return sum(map(length, term))


def bounds(term: Term, spans: Mapping[str, Bounds]) -> Bounds:
    """Two numbers that the term lies between, while each option stays within its span."""
    if type(term) is not tuple:
        return None if type(term) is str else (term, term)
    if (sign := term[0]) == "level":
        return spans[term[1]]
    if sign in ("is", "undefined"):
        return (0, 1) if sign == "is" else None
    parts: list[Any] = [bounds(part, spans) for part in term[1:]]
    if sign in ("and", "or") and (decided := (int(sign == "or"),) * 2) in parts:
        return decided[0], decided[1]
    if None in parts:
        return None
    lows, highs = zip(*parts, strict=True)
    if sign in ("+", "and", "or"):
        join: Any = {"+": sum, "and": min, "or": max}[sign]
        return join(lows), join(highs)
    if sign == "not":
        return 1 - highs[0], 1 - lows[0]
    if sign == "==":
        return int(min(lows) == max(highs)), int(max(lows) <= min(highs))
    if compare := COMPARISONS.get(sign):
        return int(compare(highs[0], lows[1])), int(compare(lows[0], highs[1]))
    if sign == "**" or (sign != "*" and lows[1] <= 0 <= highs[1]):
        return None
    if sign == "%":
        return min(lows[1], 0), max(highs[1], 0)
    span, apply = parts[0], _DIVISIONS.get(sign, operator.mul)
    for part in parts[1:]:
        corners = [apply(left, right) for left in span for right in part]
        span = min(corners), max(corners)
    return span[0], span[1]


def _connect(sign: str, parts: Sequence[Term]) -> Term:
    """One part that decides is enough, so `b == 0 or a % b == 0` always has a value."""
    if (deciding := int(sign == "or")) in parts:
        return deciding
    left = list(dict.fromkeys(part for part in parts if type(part) is tuple))
    if not left:
        return 1 - deciding
    return left[0] if len(left) == 1 or all(map(is_undefined, left)) else (sign, *left)


def _gather(sign: str, known: list[Number], unknown: list[Term]) -> Term:
    """A sum or a product, with all its numbers joined into the first operand."""
    rest: list[Term] = []
    for part in unknown:
        if part[0] == sign:
            known.append(part[1])
        rest += part[2:] if part[0] == sign else [part]
    total = _plain(sum(known) if sign == "+" else math.prod(known))
    return (sign, total, *rest) if rest else total


def _power(base: Number, exponent: Number) -> Term:
    bits = max(base.numerator.bit_length(), base.denominator.bit_length()) - 1
    if exponent.denominator != 1 or max(bits, 1) * abs(int(exponent)) > _MOST_BITS:
        return BAD_POWER
    return _plain(Fraction(base) ** int(exponent)) if base or exponent >= 0 else ZERO_DIVISION


def _plain(number: Number) -> Number:
    """Whole numbers are much faster than fractions."""
    return number.numerator if number.denominator == 1 else number
