"""Reads the C++ function headers that the grammar loses behind macros, by their parentheses."""

import re
from dataclasses import dataclass

from harness.platform.source.old_c import Header, count_parameters, outer_parentheses
from harness.platform.source.outline import without_templates

_OPERATOR = re.compile(rb"\boperator\b\s*(?:\(\s*\)|[^(]*)")
_NAME = re.compile(rb"(?:\w+~*\s*::\s*)*(?:~\s*)?\b\w+~*\s*\Z")
_INITIALISERS = re.compile(rb"(?<!:):(?!:)")
_NOT_NAMES = re.compile(
    rb"(?:noexcept|throw|decltype|requires|explicit|alignas|sizeof|__attribute__|__declspec)\b"
)
_LONGEST_NAME = 400


@dataclass(frozen=True)
class CppHeader(Header):
    work_start: int
    """Where its initialisers begin, or else its body."""
    is_certain: bool


def read_header(text: bytes, start: int, end: int) -> CppHeader | None:
    """The header between these offsets, or None if it is not a function's."""
    head = text[start:end]
    plain = without_templates(_OPERATOR.sub(lambda match: b"o" * len(match[0]), head))
    calls: list[tuple[re.Match[bytes], int]] = []
    work_start, after = end, 0
    for opening, closing in [*outer_parentheses(plain, 0, len(plain)), (len(plain), 0)]:
        if b"=" in plain[after:opening]:
            return None
        if calls and (colon := _INITIALISERS.search(plain, after, opening)):
            work_start = start + colon.start()
            break
        name = _NAME.search(plain, max(after, opening - _LONGEST_NAME), opening)
        if name and closing and not _NOT_NAMES.match(name[0]):
            calls.append((name, closing))
        after = closing + 1
    # Names in capitals are macros, if there is any other name.
    calls = [call for call in calls if not call[0][0].isupper()] or calls
    if not calls:
        return None
    name, closing = calls[-1]
    return CppHeader(
        name=b" ".join(head[name.start() : name.end()].split()).decode(errors="replace"),
        start=end - len(head.lstrip()),
        name_start=start + name.start(),
        parameters=count_parameters(re.sub(rb"\{[^{}]*\}", b"", plain[name.end() + 1 : closing])),
        work_start=work_start,
        is_certain=len(calls) == 1,
    )
