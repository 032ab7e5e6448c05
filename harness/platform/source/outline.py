"""Divides a file by its braces into scopes and outermost blocks, and notices where they are off.

A macro from a header can hold a brace. The layout then shows where a function really ends.
"""

import re
from dataclasses import dataclass, field

_BRACE = re.compile(rb"[{}]")
_NEXT = re.compile(rb"\s*(\S?)")
_STATEMENT = re.compile(rb"\b(?:return|if|else|for|while|do|switch|goto|break|continue)\b")
_NOT_A_NAME = rb"(?!(?:if|else|for|while|do|switch|case|return|catch|new|throw)\b)"
_HEADER = (
    rb"%b\w[\w\s*&<>,]{0,200}?(?:[\s*&]|::~?)(?:\w+::~?)*%b\w+\s*\((?:[^(){};]|\([^(){};]*\))*\)"
    % (_NOT_A_NAME, _NOT_A_NAME)
)
_DEFINITION = re.compile(
    rb"%b\s*(?:%b\w[\w\s]*|(?:%b\w[\w\s*,\[\]]*+;\s*)+)?\{" % (_HEADER, _NOT_A_NAME, _NOT_A_NAME)
)
_ANY_HEADER = re.compile(rb"^%b(?!\s*[;,=])" % _HEADER, re.MULTILINE)
_ATTRIBUTE = re.compile(
    rb"\[\[.*?\]\]|\b(?:[A-Z_][A-Z0-9_]+|alignas|decltype|__\w+)\s*\((?:[^()]|\([^()]*\))*\)",
    re.DOTALL,
)
_ANGLES = re.compile(rb"<[^<>]*>")
_SCOPE = re.compile(rb"\b(enum\s+)?(namespace|class|struct|union)\b([^()=]*)\Z")
_BASES = re.compile(rb"\bfinal\b|(?<!:):(?!:)")
_BRACES_IN_HEADER = re.compile(rb"[:=]|\brequires\b")
_LABEL = re.compile(rb"\b(?:public|protected|private|signals|slots|Q_\w+)\s*:(?!:)")
_LAST_NAME = re.compile(rb"(?:(?:\w+~*\s*::\s*)*\w+\s*~*)?\s*\Z")


@dataclass
class OuterBlock:
    """A function's body, an initialiser or an enumeration. In C also a structure."""

    before: int
    """The end of the block or the brace of a scope before it."""
    head: int
    """Where its declaration begins. In K&R C, that is after those of the parameters."""
    start: int
    end: int
    scope: str
    in_class: bool
    is_damaged: bool = False


@dataclass
class Outline:
    blocks: list[OuterBlock] = field(default_factory=list)
    loose: list[int] = field(default_factory=list)
    """The offsets of statements that are in no block."""


def read_outline(text: bytes, cpp: bool) -> Outline:
    outline = Outline()
    scopes = [("", False)]
    before = position = head_start = 0
    while True:
        brace = _BRACE.search(text, position)
        at = brace.start() if brace else len(text)
        last = outline.blocks[-1] if outline.blocks and outline.blocks[-1].end == before else None
        statement = _STATEMENT.search(text, position, at)
        if statement and (not last or _ANY_HEADER.search(text, before, statement.start())):
            outline.loose.append(statement.start())
        elif brace and last and (statement or _has_ended_early(text, last, at, len(scopes))):
            last.end, last.is_damaged = _close(text, before, _indent(text, last))[0], True
            before = position = last.end
            continue
        if not brace:
            return outline
        head_start = max(head_start, before, text.rfind(b";", position, at) + 1)
        for label in _LABEL.finditer(text, head_start, at) if cpp else ():
            head_start = label.end()
        head = text[head_start:at]
        if brace[0] == b"}":
            scopes = scopes[:-1] or scopes
            before = position = at + 1
        elif (scope := _scope(head, cpp)) is not None:
            scopes.append((scopes[-1][0] + scope[0], scope[1]))
            before = position = at + 1
        else:
            block = OuterBlock(before, head_start, at, at, *scopes[-1])
            block.end, block.is_damaged = _close(text, at + 1, _indent(text, block))
            position = block.end
            # Braces within a header: a default argument, or a member's initialiser.
            goes_on = _next_mark(text, position) in (b",", b"{", b")")
            is_in_parentheses = head.count(b"(") > head.count(b")")
            if not (cpp and (is_in_parentheses or (goes_on and _BRACES_IN_HEADER.search(head)))):
                outline.blocks.append(block)
                before = position


def without_templates(head: bytes) -> bytes:
    """The same length, with a ~ for each byte of the lists in angle brackets."""
    while (simpler := _ANGLES.sub(lambda match: b"~" * len(match[0]), head)) != head:
        head = simpler
    return head


def _scope(head: bytes, cpp: bool) -> tuple[str, bool] | None:
    """The prefix that a scope with this head gives to names, and whether it is a class."""
    if head.rstrip().endswith(b'""'):  # extern "C"
        return "", False
    if not cpp or not re.search(rb"\b(?:namespace|class|struct|union)\b", head):
        return None
    plain = without_templates(_ATTRIBUTE.sub(lambda match: b" " * len(match[0]), head))
    scope = _SCOPE.search(plain)
    if not scope or scope[1] or plain[: scope.start()].rstrip().endswith(b"->"):
        return None
    bases = _BASES.search(plain, scope.start(3))
    if scope[2] != b"namespace" and not bases and head.rstrip().endswith(b")"):
        return None
    name = _LAST_NAME.search(plain, scope.start(3), bases.start() if bases else len(plain))
    written = b" ".join(head[name.start() :][: len(name[0].rstrip())].split()) if name else b""
    return written.decode(errors="replace") + "::" if written else "", scope[2] != b"namespace"


def _close(text: bytes, start: int, indent: int) -> tuple[int, bool]:
    """The end of the block that is open at `start`, and whether its closing brace is missing."""
    depth, end = 1, len(text)
    for brace in _BRACE.finditer(text, start):
        depth += 1 if brace[0] == b"{" else -1
        if depth == 0:
            end = brace.end()
            break
    # A definition that is indented no further than this one is its neighbour, not a part of it.
    for line in re.compile(rb"\n[ \t]{0,%d}(?=\w)" % indent).finditer(text, start, end):
        if _DEFINITION.match(text, line.end(), end):
            return line.start(), True
    return end, depth > 0


def _has_ended_early(text: bytes, last: OuterBlock, brace: int, scopes: int) -> bool:
    """Whether the brace closes the block before it, which a macro has left a level too deep."""
    if text[brace] != ord("}") or _next_mark(text, last.end) == b";":
        return False
    if scopes == 1:
        return True
    return _indent_at(text, brace) == _indent(text, last) < _indent_at(text, last.end - 1) and (
        text[text.rfind(b"\n", 0, last.end) + 1 : last.end].strip() == b"}"
        and _indent_at(text, last.start) < _indent_at(text, last.end - 1)
    )


def _next_mark(text: bytes, offset: int) -> bytes:
    match = _NEXT.match(text, offset)
    return match[1] if match else b""


def _indent(text: bytes, block: OuterBlock) -> int:
    """The least among the lines of its head."""
    words = re.compile(rb"\S[^\n]*").finditer(text, block.head, block.start + 1)
    return min(_indent_at(text, word.start()) for word in words)


def _indent_at(text: bytes, offset: int) -> int:
    start = text.rfind(b"\n", 0, offset) + 1
    line = text[start : min(offset, start + 200)]
    return len(line) - len(line.lstrip())
