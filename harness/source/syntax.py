"""Finds the function definitions of a file with tree-sitter."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import tree_sitter_c
import tree_sitter_cpp
from tree_sitter import Language, Node, Parser

from harness.source import old_c
from harness.source.counts import Body, count_body
from harness.source.text import Code, strip

_KEYWORDS = {"if", "for", "while", "switch", "catch", "return", "sizeof", "void", "int"}
_SCOPES = {"namespace_definition", "class_specifier", "struct_specifier", "union_specifier"}
_NAMES = {
    *("identifier", "field_identifier", "qualified_identifier", "destructor_name"),
    *("operator_name", "operator_cast", "template_function", "template_method"),
}
_INLINE = re.compile(rb"\b_{0,2}inline_{0,2}\b")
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


@cache
def _parser(cpp: bool) -> Parser:
    return Parser(Language((tree_sitter_cpp if cpp else tree_sitter_c).language()))


def find_functions(source: bytes, cpp: bool) -> list[Function]:
    """Every definition, in order. Lambdas and local classes count as part of their function."""
    code = strip(source)
    text = _undecorated(code.text) if cpp else code.text
    parsed = _definitions(code, _parser(cpp).parse(text).root_node, cpp)
    if cpp:
        return [function for _, function in parsed]
    # In C every outermost block is a function, a type or an initialiser, so the braces can
    # confirm the parse, and give the functions that it lost.
    by_range = dict(parsed)
    found = (
        by_range.get((start, end)) or _recover(code, before, start, end)
        for before, start, end in old_c.outer_blocks(code.text)
    )
    recovered = [function for function in found if function]
    # A macro that holds a brace hides the rest of the file from the count of braces.
    last = max((function.line for function in recovered), default=0)
    return recovered + [function for function in by_range.values() if function.line > last]


def _undecorated(text: bytes) -> bytes:
    plain = bytearray(text)
    for pattern in _DECORATIONS:
        for match in pattern.finditer(text):
            plain[match.start(1) : match.end(1)] = b" " * len(match[1])
    return bytes(plain)


def _definitions(code: Code, root: Node, cpp: bool) -> Iterator[tuple[tuple[int, int], Function]]:
    pending = [(root, "", False)]
    while pending:
        node, scope, in_class = pending.pop()
        if node.type == "function_definition":
            body = _body(node)
            if body and (function := _function(code, node, body, scope, in_class, cpp)):
                yield body.byte_range, function
                continue
        elif node.type in _SCOPES:
            in_class = node.type != "namespace_definition"
            if name := node.child_by_field_name("name"):
                scope += _text(code, name) + "::"
        elif node.type == "initializer_list":
            continue
        pending.extend((child, scope, in_class) for child in reversed(node.named_children))


def _body(definition: Node) -> Node | None:
    last = definition.named_children[-1]
    return last if last.type in ("compound_statement", "try_statement") else None


def _function(
    code: Code, definition: Node, body: Node, scope: str, in_class: bool, cpp: bool
) -> Function | None:
    name, parameters = _declared(definition)
    if name is None or parameters is None:
        return None
    header = code.text[definition.start_byte : body.start_byte]
    lost = not cpp and any(part.has_error for part in definition.children if part != body)
    text = _text(code, name)
    if "operator" in text and name.end_byte > parameters.start_byte:
        text = text[: text.rindex("(")].strip()
    if lost or text in _KEYWORDS or header.startswith(b"namespace "):
        return None
    # A constructor's work begins with its initialisers.
    first = next((p for p in definition.children if p.type == "field_initializer_list"), body)
    return Function(
        name=scope + text,
        line=code.line(name.start_byte),
        column=code.column(name.start_byte),
        header_lines=range(code.line(definition.start_byte), code.line(body.start_byte) + 1),
        parameters=sum(
            _text(code, parameter) not in ("void", "...") for parameter in parameters.named_children
        ),
        inline=in_class or bool(_INLINE.search(header)),
        body=count_body(code, body, first.start_byte, body.end_byte, cpp),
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


def _recover(code: Code, before: int, start: int, end: int) -> Function | None:
    header = old_c.read_header(code.text, before, start)
    if header is None or header.name in _KEYWORDS:
        return None
    tree = _parser(False).parse(b"void f(void)" + code.text[start:end])
    return Function(
        name=header.name,
        line=code.line(header.name_start),
        column=code.column(header.name_start),
        header_lines=range(code.line(header.start), code.line(start) + 1),
        parameters=header.parameters,
        inline=bool(_INLINE.search(code.text, header.start, start)),
        body=count_body(code, tree.root_node, start, end, cpp=False),
    )


def _text(code: Code, node: Node) -> str:
    return " ".join(code.text[node.start_byte : node.end_byte].decode(errors="replace").split())
