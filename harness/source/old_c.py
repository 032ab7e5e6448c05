"""Finds the C functions that the grammar loses behind macros and K&R headers, by their braces."""

import re
from collections.abc import Iterator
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


def outer_blocks(text: bytes) -> Iterator[tuple[int, int, int]]:
    """For each outermost pair of braces: the end of the one before it, its start and its end."""
    depth = before = start = 0
    for brace in re.finditer(rb"[{}]", text):
        if brace[0] == b"{":
            if depth == 0:
                if text[before : brace.start()].rstrip().endswith(b'"'):  # extern "C"
                    before = brace.end()
                    continue
                start = brace.start()
            depth += 1
        elif depth <= 1:
            if depth:
                yield before, start, brace.end()
            depth, before = 0, brace.end()
        else:
            depth -= 1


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
    for opening, closing in reversed(_outer_parentheses(text, start, end)):
        names = _LAST_NAMES.search(text, max(start, opening - _LONGEST_NAMES), opening)
        if names is None or names[2] in _NOT_NAMES:
            continue
        parameters = text[opening + 1 : closing].strip()
        if parameters.startswith(b"(") and names[1]:  # name PROTOTYPE((a, b))
            inner = _outer_parentheses(parameters, 0, len(parameters))[0]
            return _header(text, names, 1, start, parameters[1 : inner[1]])
        return _header(text, names, 2, start, parameters)
    return None


def _header(text: bytes, match: re.Match[bytes], name: int, start: int, listed: bytes) -> Header:
    commas = listed.count(b",")
    for opening, closing in _outer_parentheses(listed, 0, len(listed)):
        commas -= listed.count(b",", opening, closing)
    count = 0 if listed.strip() in (b"", b"void") else commas + 1 - listed.count(b"...")
    name_start = match.start(name)
    start = name_start - len(text[start:name_start].lstrip())
    return Header(match[name].decode(), start, name_start, count)


def _outer_parentheses(text: bytes, start: int, end: int) -> list[tuple[int, int]]:
    pairs, opened = [], []
    for mark in re.compile(rb"[()]").finditer(text, start, end):
        if mark[0] == b"(":
            opened.append(mark.start())
        elif opened:
            opening = opened.pop()
            if not opened:
                pairs.append((opening, mark.start()))
    return pairs
