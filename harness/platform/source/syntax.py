"""Finds the function definitions of a file with tree-sitter."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import tree_sitter_c
import tree_sitter_cpp
from tree_sitter import Language, Node, Parser

from harness.platform.source import cpp_header, doubts, old_c
from harness.platform.source.counts import Body, count_body
from harness.platform.source.outline import OuterBlock, without_templates
from harness.platform.source.preprocessing import preprocess
from harness.platform.source.text import Code

_KEYWORDS = {"if", "for", "while", "switch", "catch", "return", "sizeof", "void", "int"}
_NAMES = {
    *("identifier", "field_identifier", "qualified_identifier", "destructor_name"),
    *("operator_name", "operator_cast", "template_function", "template_method"),
}
_INLINE = re.compile(rb"\b_{0,2}inline_{0,2}\b")
_NO_NAME = re.compile(rb"[<>]|(?:\w~*)\s+\w")
_MACRO = rb"[A-Z_][A-Z0-9_]{2,}+"
_CALLED = rb"%b(?:\([^(){};]*\))?" % _MACRO
# Macros that stand for attributes. The grammar reads `class EXPORT Name {` as a function.
_DECORATIONS = [
    re.compile(pattern)
    for pattern in (
        rb"\b(?:class|struct)\s+((?:%b\s+){1,4})(?:\[\[|(?!final\b)\w++\s*(?:final\s*)?[{:<])"
        % _CALLED,
        rb"\bnamespace\s+\w+\s+(%b)\s*\{" % _CALLED,
        rb"\*\s*+(%b)\s++\w++\s*+[,)]" % _MACRO,
        rb"[;{}:]\s*+(%b)[ \t]*+\n\s*+~?\w" % _MACRO,
    )
]


@dataclass(frozen=True)
class Function:
    name: str
    line: int
    column: int
    header_lines: range
    parameters: int
    inline: bool
    body: Body
    expanded: bool = False
    """Whether its counts include text that a macro wrote."""
    doubt: str = ""
    """Why its name or its counts may be wrong."""


@dataclass(frozen=True)
class ParsedFile:
    functions: list[Function]
    unread: list[int]
    """The lines where code was seen that belongs to no function found."""
    has_chosen: bool

    @property
    def needs_headers(self) -> bool:
        """Whether the macros of the file's headers could change it."""
        return self.has_chosen or bool(self.unread) or any(each.doubt for each in self.functions)


@cache
def _parser(cpp: bool) -> Parser:
    return Parser(Language((tree_sitter_cpp if cpp else tree_sitter_c).language()))


def find_functions(source: bytes, cpp: bool) -> list[Function]:
    return read_source(source, cpp).functions


def read_source(source: bytes, cpp: bool, definitions: tuple[bytes, ...] = ()) -> ParsedFile:
    """Every definition, in order. Lambdas and local classes count as part of their function."""
    prepared = preprocess(source, cpp, definitions)
    code, outline = prepared.code, prepared.outline
    text = _undecorated(code.text) if cpp else code.text
    parsed = dict(_definitions(_parser(cpp).parse(text).root_node))
    functions, unread = [], list(outline.loose)
    # The braces confirm the parse, and give the functions that it lost.
    for block in outline.blocks:
        node = parsed.get(block.start)
        is_whole = node and not block.is_damaged and _first_block(node).end_byte == block.end
        function = _function(code, node, block, cpp) if node and is_whole else None
        function = function or _recover(code, block, cpp)
        if function:
            doubt = doubts.about(code.text, block, function.name, cpp) or function.doubt
            functions.append(replace(function, doubt=doubt))
        elif block.is_damaged or doubts.may_hold_a_function(code.text[block.head : block.start]):
            unread.append(block.start)
    return ParsedFile(functions, sorted(set(map(code.line, unread))), prepared.has_chosen)


def _undecorated(text: bytes) -> bytes:
    plain = bytearray(text)
    for pattern in _DECORATIONS:
        for match in pattern.finditer(text):
            plain[match.start(1) : match.end(1)] = b" " * len(match[1])
    return bytes(plain)


def _definitions(root: Node) -> Iterator[tuple[int, Node]]:
    """Each by the offset of its opening brace."""
    pending = [root]
    while pending:
        node = pending.pop()
        if node.type == "function_definition" and _body(node):
            yield _first_block(node).start_byte, node
        elif node.type != "initializer_list":
            pending += node.named_children


def _first_block(definition: Node) -> Node:
    body = definition.named_children[-1]
    return (body.type == "try_statement" and body.child_by_field_name("body")) or body


def _closed(body: bytes) -> bytes:
    return body + b"}" * (body.count(b"{") - body.count(b"}"))


def _body(definition: Node) -> Node | None:
    last = definition.named_children[-1]
    return last if last.type in ("compound_statement", "try_statement") else None


def _function(code: Code, definition: Node, block: OuterBlock, cpp: bool) -> Function | None:
    name, parameters = _declared(definition)
    if name is None or parameters is None:
        return None
    body = definition.named_children[-1]
    # A constructor's work begins with its initialisers.
    first = next((p for p in definition.children if p.type == "field_initializer_list"), body)
    start, name_start = definition.start_byte, name.start_byte
    end = max(block.end, body.end_byte) if body.type == "try_statement" else block.end
    text = _text(name)
    if "operator" in text and name.end_byte > parameters.start_byte:
        text = text[: text.rindex("(")].strip()
    is_lost = any(part.has_error for part in definition.children if part not in (first, body))
    # What the grammar left out may be the real header, and this only its last initialiser.
    is_lost |= cpp and b"(" in code.text[block.head : start]
    is_lost |= "operator" not in text and bool(_NO_NAME.search(without_templates(text.encode())))
    if is_lost or text in _KEYWORDS or start < block.before:
        return None
    return Function(
        name=block.scope + text,
        line=code.line(name_start),
        column=code.column(name_start),
        header_lines=range(code.line(start), code.line(body.start_byte) + 1),
        parameters=sum(_text(each) not in ("void", "...") for each in parameters.named_children),
        inline=block.in_class or bool(_INLINE.search(code.text, start, block.start)),
        body=count_body(code, body, first.start_byte, end, cpp),
        expanded=code.is_edited(block.start, end),
    )


def _declared(definition: Node) -> tuple[Node | None, Node | None]:
    """The name, and the parameter list nearest to it: `int (*f(a))(b)` takes a."""
    name = parameters = None
    node = definition.child_by_field_name("declarator")
    while node is not None:
        if name is None and node.type in _NAMES:
            name = node
            if parameters is not None:
                break
        parameters = node.child_by_field_name("parameters") or parameters
        inner = node.child_by_field_name("declarator") or node.child_by_field_name("name")
        if inner is None and node.type.endswith("_declarator") and node.named_children:
            attributed = node.type == "attributed_declarator"
            inner = node.named_children[0 if attributed else -1]
        node = inner
    return name, parameters


def _recover(code: Code, block: OuterBlock, cpp: bool) -> Function | None:
    start, end = block.start, block.end
    modern = cpp_header.read_header(code.text, block.head, start) if cpp else None
    header = modern if cpp else old_c.read_header(code.text, block.before, start)
    if header is None or header.name in _KEYWORDS:
        return None
    if cpp and not doubts.may_hold_a_function(code.text[block.head : start]):
        return None
    tree = _parser(cpp).parse(b"void f(void)" + _closed(code.text[start:end]))
    return Function(
        name=block.scope + header.name,
        line=code.line(header.name_start),
        column=code.column(header.name_start),
        header_lines=range(code.line(header.start), code.line(start) + 1),
        parameters=header.parameters,
        inline=block.in_class or bool(_INLINE.search(code.text, header.start, start)),
        body=count_body(code, tree.root_node, modern.work_start if modern else start, end, cpp),
        expanded=code.is_edited(start, end),
        doubt=doubts.HEADER if modern and not modern.is_certain else "",
    )


def _text(node: Node) -> str:
    return " ".join((node.text or b"").decode(errors="replace").split())
