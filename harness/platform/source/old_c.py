"""Reads the headers that the grammar loses behind macros and K&R declarations."""

import re
from dataclasses import dataclass

_OLD_STYLE = re.compile(rb"\b(\w+)\s*\(\s*(\w+(?:\s*,\s*\w+)*)\s*\)[\s)(]*(?=[A-Za-z_])")
_LAST_NAMES = re.compile(rb"(?:\b(\w+)\s+)?\b(\w+)\s*\Z")
_NOT_NAMES = (b"__attribute__", b"__declspec", b"__asm__", b"asm")
_LONGEST_NAMES = 300


@dataclass(frozen=True)
class Header:
    name: str
    start: int
    name_start: int
    parameters: int


def read_header(text: bytes, start: int, end: int) -> Header | None:
    """The function header that ends at `end`, or None if the braces there are not a function's."""
    end = start + len(text[start:end].rstrip())
    if text.endswith(b";", start, end):
        matches = list(_OLD_STYLE.finditer(text, start, end))
        if not matches:
            return None
        last = matches[-1]
        start = max(start, text.rfind(b";", start, last.start()) + 1)
        return _header(text, last, 1, start, last[2])
    start = max(start, text.rfind(b";", start, end) + 1)
    if not text.endswith(b")", start, end) or b"=" in text[start:end]:
        return None
    for opening, closing in reversed(outer_parentheses(text, start, end)):
        names = _LAST_NAMES.search(text, max(start, opening - _LONGEST_NAMES), opening)
        if names is None or names[2] in _NOT_NAMES:
            continue
        parameters = text[opening + 1 : closing].strip()
        if parameters.startswith(b"(") and names[1]:  # name PROTOTYPE((a, b))
            inner = outer_parentheses(parameters, 0, len(parameters))[0]
            return _header(text, names, 1, start, parameters[1 : inner[1]])
        return _header(text, names, 2, start, parameters)
    return None


def count_parameters(listed: bytes) -> int:
    commas = listed.count(b",")
    for opening, closing in outer_parentheses(listed, 0, len(listed)):
        commas -= listed.count(b",", opening, closing)
    unnamed = sum(each.strip() == b"..." for each in listed.split(b","))
    return 0 if listed.strip() in (b"", b"void") else commas + 1 - unnamed


def _header(text: bytes, match: re.Match[bytes], name: int, start: int, listed: bytes) -> Header:
    name_start = match.start(name)
    start = name_start - len(text[start:name_start].lstrip())
    return Header(match[name].decode(), start, name_start, count_parameters(listed))


def outer_parentheses(text: bytes, start: int, end: int) -> list[tuple[int, int]]:
    pairs, opened = [], []
    for mark in re.compile(rb"[()]").finditer(text, start, end):
        if mark[0] == b"(":
            opened.append(mark.start())
        elif opened:
            opening = opened.pop()
            if not opened:
                pairs.append((opening, mark.start()))
    return pairs
