"""The macros of one file, as they stand at each place in it, and their expansion."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from harness.platform.source.text import Directive, Edit

NAME = re.compile(rb"\b[A-Za-z_]\w*")
_DEFINITION = re.compile(rb"\s*(\w+)(?:\(([^)]*)\))?(.*)", re.DOTALL)
_CALL = re.compile(rb"\s*\(")
_LAST_NAME = re.compile(rb"\b(\w+)\s*\Z")
_ARGUMENT_MARK = re.compile(rb"[(),]")
_USE = re.compile(rb"(##\s*|#\s*)?\b(\w+)(?=(\s*##)?)")
_PASTE = re.compile(rb"\s*##\s*")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"(){}"))
# Macros can double their text at each level.
_MOST_STEPS = 20_000
_MOST_BYTES = 1 << 20


@dataclass(frozen=True)
class Macro:
    parameters: tuple[bytes, ...] | None
    is_variadic: bool
    body: bytes


class _TooLargeError(Exception):
    pass


def read_definition(text: bytes) -> tuple[bytes, Macro]:
    """From what follows #define."""
    match = _DEFINITION.match(text)
    if match is None:
        return b"", Macro(None, False, b"")
    name, listed, body = match.groups()
    if listed is None:
        return name, Macro(None, False, body.strip())
    names = (each.replace(b"...", b"").strip() or b"__VA_ARGS__" for each in listed.split(b","))
    return name, Macro(tuple(names), b"..." in listed, body.strip())


def is_balanced(text: bytes) -> bool:
    brackets = text.translate(None, _NOT_BRACKETS)
    while (shorter := brackets.replace(b"()", b"").replace(b"{}", b"")) != brackets:
        brackets = shorter
    return not brackets


class Macros:
    def __init__(self, given: dict[bytes, Macro], directives: Iterable[Directive]) -> None:
        self._given = given
        self._changes: dict[bytes, list[tuple[int, Macro | None]]] = {}
        self._steps = 0
        self.definitions = {
            each.start: read_definition(each.text) for each in directives if each.word == b"define"
        }
        self.structural = _structural([*given.items(), *self.definitions.values()])
        """The names of those that open or close a bracket of the code around them."""

    def get(self, name: bytes, offset: int) -> Macro | None:
        changes = self._changes.get(name)
        after = changes and bisect_left(changes, offset + 1, key=lambda change: change[0])
        return changes[after - 1][1] if changes and after else self._given.get(name)

    def set(self, name: bytes, offset: int, macro: Macro | None) -> None:
        """Offsets must not fall from one call to the next."""
        self._changes.setdefault(name, []).append((offset, macro))

    def edits(
        self, text: bytes, uses: Iterable[re.Match[bytes]], origin: Callable[[int], int]
    ) -> Iterator[Edit]:
        """The expansions of those names in the text that are macros at their origin."""
        done = 0
        for use in uses:
            if use.start() >= done and (use[0] in self._changes or use[0] in self._given):
                self._steps = 0
                try:
                    edit = self._replace(text, use, origin(use.start()), frozenset())
                except (_TooLargeError, RecursionError):
                    continue
                if edit:
                    done = edit.end
                    yield edit._replace(text=b" %b " % edit.text.replace(b"\n", b" "))

    def structural_edits(self, text: bytes, start: int = 0) -> Iterator[Edit]:
        """`text` is the part of the file from `start`."""
        names = NAME.finditer(text) if self.structural else ()
        uses = (use for use in names if use[0] in self.structural)
        return self.edits(text, uses, lambda offset: start + offset)

    def expand(self, text: bytes, offset: int) -> bytes:
        return _apply(text, self.edits(text, NAME.finditer(text), lambda _: offset))

    def _expand(self, text: bytes, offset: int, active: frozenset[bytes]) -> bytes:
        edits: list[Edit] = []
        for use in NAME.finditer(text):
            is_free = not edits or use.start() >= edits[-1].end
            if is_free and (edit := self._replace(text, use, offset, active)):
                edits.append(edit)
        return _apply(text, edits)

    def _replace(
        self, text: bytes, use: re.Match[bytes], offset: int, active: frozenset[bytes]
    ) -> Edit | None:
        macro = None if use[0] in active else self.get(use[0], offset)
        if macro is None:
            return None
        body, end = macro.body, use.end()
        if macro.parameters is not None:
            arguments, end = _arguments(text, end)
            count = len(macro.parameters)
            if macro.is_variadic and arguments:
                arguments[count - 1 :] = [b",".join(arguments[count - 1 :])]
            if len(arguments) != count:
                return None
            values = dict(zip(macro.parameters, arguments, strict=True))
            body = _substitute(body, values, lambda each: self._expand(each, offset, active))
        body = self._expand(_PASTE.sub(b"", body), offset, active | {use[0]})
        self._steps += 1
        if self._steps > _MOST_STEPS or len(body) > _MOST_BYTES:
            raise _TooLargeError
        # An expansion may end with a macro whose arguments follow it in the text.
        if _CALL.match(text, end) and (last := _LAST_NAME.search(body)):
            joined = body + text[end : _arguments(text, end)[1]]
            name = NAME.match(joined, last.start())
            if name and (more := self._replace(joined, name, offset, active | {use[0]})):
                end, body = end + more.end - len(body), body[: more.start] + more.text
        return Edit(use.start(), end, body)


def _structural(macros: list[tuple[bytes, Macro]]) -> set[bytes]:
    found = new = {name for name, macro in macros if not is_balanced(macro.body)}
    uses = [(name, NAME.findall(macro.body)) for name, macro in macros] if found else []
    while new:
        new = {name for name, used in uses if not new.isdisjoint(used)} - found
        found = found | new
    return found


def _arguments(text: bytes, start: int) -> tuple[list[bytes], int]:
    """Those of a call that starts here, and its end. There are none if it is no call."""
    if opening := _CALL.match(text, start):
        arguments, depth, begin = [], 0, opening.end()
        for mark in _ARGUMENT_MARK.finditer(text, begin):
            if depth == 0 and mark[0] != b"(":
                arguments.append(text[begin : mark.start()].strip())
                begin = mark.end()
                if mark[0] == b")":
                    return arguments, begin
            depth += (mark[0] == b"(") - (mark[0] == b")")
    return [], start


def _substitute(body: bytes, values: dict[bytes, bytes], expand: Callable[[bytes], bytes]) -> bytes:
    def value(use: re.Match[bytes]) -> bytes:
        before, name, pasted = use.groups(b"")
        if name not in values:
            return use[0]
        if before.strip() == b"#":
            return b'""'
        return before + values[name] if before or pasted else expand(values[name])

    return _USE.sub(value, body)


def _apply(text: bytes, edits: Iterable[Edit]) -> bytes:
    pieces, copied = [], 0
    for start, end, replacement in edits:
        pieces += [text[copied:start], replacement]
        copied = end
    return b"".join([*pieces, text[copied:]])
