"""Reads a constraint into a term. Nothing in it is ever run as code."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

from harness.benchmark.terms import NUMBER, Term, combine, value_of
from harness.errors import InputError
from harness.text import closest

_MOST_CHARACTERS = 10_000
_MOST_DEPTH = 30

_TOKEN = re.compile(
    rf"""'[^']*'|"[^"]*"|{NUMBER.pattern}(?![\w.-])|[\w.][\w.-]*|\*\*|//|[<>=!]=|&&|\|\||\S"""
)
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_PRODUCTS = ("*", "/", "//", "%")
_MEANT = {"=": "==", "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "^": "**"}


class Constraint(NamedTuple):
    term: Term
    names: frozenset[str]
    quoted: list[tuple[str, str]]
    """The levels that it names in quotes, each with its option."""
    numeric: list[str]
    """The options that it takes for numbers."""


class _Part(NamedTuple):
    term: Term
    is_condition: bool = False
    option: str | None = None
    """Set if the part is just this option's name."""
    depth: int = 0


def parse_constraint(text: str, options: Mapping[str, Collection[str]]) -> Constraint:
    if len(text) > _MOST_CHARACTERS:
        raise InputError(f"is over {_MOST_CHARACTERS:,} characters long; split it")
    return _Parser(text, options).constraint()


def names_in(text: str) -> set[str]:
    return set(_TOKEN.findall(text))


def with_params(text: str, params: Mapping[str, str]) -> str:
    """Each param's value in place of its name, so that a stored constraint stands alone."""

    def spelled(token: re.Match[str]) -> str:
        if (value := params.get(token[0])) is None:
            return token[0]
        if not isinstance(value_of(value), str):
            return f"({value})"
        if "'" in value and '"' in value:
            raise InputError(f"the param {token[0]} has both kinds of quotes; remove one")
        return f'"{value}"' if "'" in value else f"'{value}'"

    return _TOKEN.sub(spelled, text)


class _Parser:
    """One method for each level of precedence, loosest first."""

    def __init__(self, text: str, options: Mapping[str, Collection[str]]) -> None:
        self._tokens = ["", "", *reversed(_TOKEN.findall(text))]
        self._options = options
        self._names: set[str] = set()
        self._quoted: list[tuple[str, str]] = []
        self._numeric: set[str] = set()
        self._nesting = 0

    def constraint(self) -> Constraint:
        whole = self._either()
        if self._tokens[-1]:
            raise self._unexpected("an operator such as <=, 'and' or 'or'")
        if not self._names:
            raise InputError("names no option; write a condition such as 'a * b <= 64'")
        term = self._condition(whole).term
        return Constraint(term, frozenset(self._names), self._quoted, sorted(self._numeric))

    def _either(self) -> _Part:
        return self._connected("or", lambda: self._connected("and", self._negation))

    def _connected(self, word: str, read: Callable[[], _Part]) -> _Part:
        parts = [read(), *(read() for _ in self._each(word))]
        return _joined(word, *map(self._condition, parts)) if parts[1:] else parts[0]

    def _negation(self) -> _Part:
        following = self._tokens[-2]
        is_name = "not" in self._options and following in (*_COMPARISONS, *_PRODUCTS, "+", "-")
        if is_name or not self._take("not"):
            return self._comparison()
        return _joined("not", self._condition(self._nested(self._negation)))

    def _comparison(self) -> _Part:
        left, links = self._sum(), []
        for sign in self._each(*_COMPARISONS):
            links.append(self._compared(sign, left, right := self._sum()))
            left = right
        return _joined("and", *links) if links else left

    def _sum(self) -> _Part:
        parts = [self._product()]
        for sign in self._each("+", "-"):
            part = self._product()
            parts.append(part if sign == "+" else self._arithmetic("*", _Part(-1), part))
        return self._arithmetic("+", *parts) if parts[1:] else parts[0]

    def _product(self) -> _Part:
        factors = [self._signed()]
        for sign in self._each(*_PRODUCTS):
            if sign == "*":
                factors.append(self._signed())
                continue
            left = self._arithmetic("*", *factors) if factors[1:] else factors[0]
            factors = [self._arithmetic(sign, left, self._signed())]
        return self._arithmetic("*", *factors) if factors[1:] else factors[0]

    def _signed(self) -> _Part:
        if sign := self._take("-", "+"):
            return self._arithmetic("*", _Part(int(f"{sign}1")), self._nested(self._signed))
        base = self._operand()
        return (
            self._arithmetic("**", base, self._nested(self._signed)) if self._take("**") else base
        )

    def _operand(self) -> _Part:
        if self._take("("):
            inner = self._nested(self._either)
            if not self._take(")"):
                raise self._unexpected("a closing )")
            return inner
        token = self._tokens[-1]
        if NUMBER.fullmatch(token):
            return _Part(value_of(self._tokens.pop()))
        if token in self._options:
            self._names.add(self._tokens.pop())
            return _Part(("level", token), option=token)
        if len(token) > 1 and token[0] in "'\"":
            return _Part(self._tokens.pop()[1:-1])
        if not re.match(r"\w", token) or token in ("and", "or", "not"):
            raise self._unexpected("an option, a number or a quoted level")
        raise InputError(f"no option '{token[:60]}'; {self._fix_for(token)}")

    def _fix_for(self, word: str) -> str:
        if any(word in levels for levels in self._options.values()):
            return f"a text level needs quotes, as in == '{word}'"
        for match in re.finditer("-", word):
            if (left := word[: match.start()]) in self._options or NUMBER.fullmatch(left):
                return f"a minus needs spaces, as in {left} - {word[match.end() :] or 1}"
        if self._tokens[-2] == "(":
            return "constraints have no functions"
        return closest(word, self._options)

    def _compared(self, sign: str, left: _Part, right: _Part) -> _Part:
        if sign == "!=":
            return _joined("not", self._compared("==", left, right))
        if sign != "==":
            pair = (left, right) if "<" in sign else (right, left)
            return _joined(sign.replace(">", "<"), *map(self._number, pair))
        for one, other in ((left, right), (right, left)):
            if one.option and isinstance(other.term, str):
                self._quoted.append((one.option, other.term))
                return _Part(("is", one.option, other.term), is_condition=True)
        if (left.option and right.option) or type(left.term) is type(right.term) is str:
            return _joined("==", left, right)
        return _joined("==", self._number(left), self._number(right))

    def _arithmetic(self, sign: str, *parts: _Part) -> _Part:
        return _joined(sign, *map(self._number, parts))._replace(is_condition=False)

    def _number(self, part: _Part) -> _Part:
        if isinstance(part.term, str):
            raise InputError(f"'{part.term[:60]}' is text; compare an option with it by == or !=")
        if switch := self._switch(part):
            return switch
        if part.option:
            self._numeric.add(part.option)
        return part

    def _condition(self, part: _Part) -> _Part:
        if condition := part if part.is_condition else self._switch(part):
            return condition
        what = part.option or "a part of it"
        raise InputError(f"{what} is neither true nor false; compare it, as with <= or ==")

    def _switch(self, part: _Part) -> _Part | None:
        """A switch on its own says whether it is on."""
        if part.option and all(level in ("off", "on") for level in self._options[part.option]):
            return _Part(("is", part.option, "on"), is_condition=True)
        return None

    def _nested(self, read: Callable[[], _Part]) -> _Part:
        self._nesting += 1
        _check_depth(self._nesting)
        part = read()
        self._nesting -= 1
        return part

    def _take(self, *tokens: str) -> str:
        return self._tokens.pop() if self._tokens[-1] in tokens else ""

    def _each(self, *tokens: str) -> Iterator[str]:
        return iter(lambda: self._take(*tokens), "")

    def _unexpected(self, expected: str) -> InputError:
        token = self._tokens[-1]
        if token in ("'", '"'):
            return InputError(f"the quote {token} is never closed; close it")
        if token in _MEANT:
            return InputError(f"{token} is no operator here; write {_MEANT[token]}")
        if token == "{":
            return InputError("an option's name needs no braces here; remove them")
        return InputError(
            f"expected {expected}, " + (f"not '{token[:60]}'" if token else "but it ends")
        )


def _joined(sign: str, *parts: _Part) -> _Part:
    _check_depth(depth := 1 + max(part.depth for part in parts))
    return _Part(combine(sign, [part.term for part in parts]), is_condition=True, depth=depth)


def _check_depth(depth: int) -> None:
    if depth > _MOST_DEPTH:
        raise InputError(f"is nested more than {_MOST_DEPTH} deep; split it into several")
