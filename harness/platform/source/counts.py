"""The source metrics of a function: counts, quality notices and complexity."""

import re
from collections import Counter
from dataclasses import dataclass

from tree_sitter import Node

from harness.platform.source.text import Code
from models.platform.metrics import NOTICES

_KEYWORDS = (
    *("break", "case", "const", "default", "do", "else", "enum", "for", "goto", "if"),
    *("return", "switch", "typedef", "union", "while"),
)
_MARKS = {
    "open_brace": b"{",
    "close_brace": b"}",
    "open_bracket": b"[",
    "close_bracket": b"]",
    "open_paren": b"(",
    "close_paren": b")",
    "literal_strings": b'""',
}
_CALLS = {
    "abort": (b"abort",),
    "exit": (b"exit", b"_exit", b"_Exit", b"quick_exit"),
    "memory_alloc": (b"malloc", b"calloc", b"realloc", b"aligned_alloc", b"posix_memalign"),
    "memory_free": (b"free",),
}
_WORD = re.compile(rb"\w+")
_CALL = re.compile(rb"(?<![\w.])(?<!->)(\w++)\s*\(")
_LABEL_ADDRESS = re.compile(rb"[=,({?:]\s*&&")

_LOOPS = {"for_statement", "for_range_loop", "while_statement", "do_statement"}
_BODY_FIELDS = {"if_statement": "consequence", **dict.fromkeys(_LOOPS, "body")}
_VALUE_FIELDS = {"assignment_expression": "right", "init_declarator": "value"}
_REFERENCES = {"reference_declarator", "abstract_reference_declarator"}


@dataclass(frozen=True)
class Body:
    """What a function's body holds. The header is apart because macros often hide it."""

    counts: dict[str, int]
    notices: Counter[int]
    decisions: int


def count_body(code: Code, node: Node, start: int, end: int, cpp: bool) -> Body:
    """Words and marks are counted in the text, so a macro that upsets the parse loses none."""
    text = code.text[start:end]
    words, calls = Counter(_WORD.findall(text)), Counter(_CALL.findall(text))
    counts = {keyword: words[keyword.encode()] for keyword in _KEYWORDS}
    counts |= {name: text.count(mark) for name, mark in _MARKS.items()}
    counts |= {name: sum(calls[callee] for callee in callees) for name, callees in _CALLS.items()}
    counts["macros"] = sum(n for name, n in calls.items() if len(name) > 1 and name.isupper())
    counts["define"] = code.count_directives(b"define", start, end)
    counts["include"] = code.count_directives(b"include", start, end)
    counts["class"] = words[b"class"] if cpp else 0
    notices, references = _notices(node)
    logical = text.count(b"&&") + text.count(b"||") - len(_LABEL_ADDRESS.findall(text)) - references
    if cpp:
        counts["memory_alloc"] += words[b"new"]
        counts["memory_free"] += words[b"delete"]
        logical += words[b"and"] + words[b"or"]
    branches = sum(counts[word] for word in ("if", "while", "for", "case", "goto"))
    return Body(counts, notices, decisions=branches + logical + text.count(b"?"))


def _notices(body: Node) -> tuple[Counter[int], int]:
    """The notices on single statements, and how many && are references and not conditions."""
    notices: Counter[int] = Counter()
    references = 0
    pending = [(body, False)]
    while pending:
        node, in_switch = pending.pop()
        kind, children = node.type, node.named_children
        if kind in _BODY_FIELDS:
            inner = node.child_by_field_name(_BODY_FIELDS[kind])
            notices[22] += inner is not None and inner.type != "compound_statement"
            in_switch = in_switch and kind not in _LOOPS
        elif kind in _VALUE_FIELDS:
            notices[50] += _assigns_number(node)
        elif kind == "else_clause" and children:
            notices[22] += children[-1].type not in ("compound_statement", "if_statement")
        elif kind == "switch_statement":
            in_switch = True
        elif kind == "break_statement":
            notices[44] += not in_switch
        elif kind == "return_statement" and children:
            notices[119] += children[0].type == "parenthesized_expression"
        elif kind in _REFERENCES:
            references += node.children[0].type == "&&"
        pending += [(child, in_switch) for child in children if child.child_count]
    return notices, references


def _assigns_number(node: Node) -> bool:
    operator = node.child_by_field_name("operator")
    value = node.child_by_field_name(_VALUE_FIELDS[node.type])
    plain = operator is None or operator.type == "="
    return plain and value is not None and value.type == "number_literal"


def source_metrics(body: Body, parameters: int, inline: bool) -> dict[str, float]:
    cyclomatic = 1 + body.decisions
    returns = max(1, body.counts["return"])
    notices = body.notices + Counter(
        {27: int(returns + body.counts["goto"] > 1), 28: int(cyclomatic > 10)}
    )
    metrics: dict[str, float] = {f"{name}_count": count for name, count in body.counts.items()}
    metrics["inline_function_count"] = int(inline)
    metrics["notice_all_count"] = total = notices.total()
    for notice in NOTICES:
        metrics[f"notice_{notice}_count"] = notices[notice]
        metrics[f"notice_{notice}_percent"] = 100 * notices[notice] / max(total, 1)
        metrics[f"notice_{notice}_type"] = int(notices[notice] > 0)
    return metrics | {
        "cyclomatic_complexity": cyclomatic,
        "interface_params": parameters,
        "interface_returns": returns,
        "interface_complexity": parameters + returns,
        "total_complexity": cyclomatic + parameters + returns,
    }
