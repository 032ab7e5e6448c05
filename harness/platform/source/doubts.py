"""The signs that a macro from elsewhere has damaged the reading of a function."""

import re

from harness.platform.source.outline import OuterBlock, without_templates

BRACKETS = "its brackets do not match, so a macro or an #if hides where it ends"
HEADER = "a macro from another file hides its name or its parameters"

_PARENTHESES = re.compile(rb"\([^()]*\)")
_CPP_SCOPE = re.compile(rb"(?<!enum )\b(?:class|namespace)\s+\w[\w\s:,]*\Z")
_BARE_NAMES = rb"\(\s*(?!void\s*\))\w+\s*(?:,\s*\w+\s*)*\)"
_C_TYPES = re.compile(rb"\b(?:int|char|long|short|unsigned|float|double|bool|void)\b")
# As in `int name PROTOTYPE()`, where the last word is not the function's name.
_TYPE_AND_NAME = re.compile(
    rb"\b(?!(?:static|extern|inline|const|struct|enum|union)\b)\w+[\s*&]+"
    rb"(?!%b|const\b)[a-z_]\w*\s+\Z" % _C_TYPES.pattern
)
_NO_FUNCTION = re.compile(rb"=|\b(?:catch|enum|struct|union|class)\b[\s\w]*(?:\$\s*)?\Z")


def may_hold_a_function(head: bytes) -> bool:
    if _CPP_SCOPE.search(head):  # in a file that is read as C
        return True
    if b"(" not in head:
        return False
    if re.search(rb"\boperator\b", head):
        return True
    head = without_templates(head)
    while (simpler := _PARENTHESES.sub(b"$", head)) != head:
        head = simpler
    return not _NO_FUNCTION.search(head)


def about(text: bytes, block: OuterBlock, name: str, cpp: bool) -> str:
    start, end = block.start, block.end
    if block.is_damaged or text.count(b"(", start, end) != text.count(b")", start, end):
        return BRACKETS
    *scopes, last = re.sub("<.*>", "", name).split("::")
    if not last.isidentifier() or scopes[-1:] == [last] or "operator" in name:
        return ""
    head = text[block.head : start]
    # The header of a K&R definition ends with a semicolon, so it is not seen here.
    call = re.search(rb"\b%b\s*(\((?:[^()]|\([^()]*\))*\))\s*(\(?)" % last.encode(), head)
    if call is None:
        return ""
    has_type = bool(re.search(rb"[\w>*&:\]]", _blanked_calls(head[: call.start()])))
    is_untyped = bool(re.fullmatch(_BARE_NAMES, call[1])) and not _C_TYPES.search(call[1])
    is_a_call = bool(call[2]) or (is_untyped and (last.isupper() or not cpp))
    is_a_call |= last.isupper() and bool(_TYPE_AND_NAME.search(head, 0, call.start()))
    return HEADER if is_a_call or (not has_type and (cpp or last.isupper())) else ""


def _blanked_calls(head: bytes) -> bytes:
    """Without the macros that are declarations of their own."""
    return re.sub(rb"\w+\s*\([^()]*\)[ \t]*\n\s*\n", b"", head)
