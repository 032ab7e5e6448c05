"""Preprocesses a file only as far as finding its functions needs.

Every branch of a conditional stays if it is whole code by itself. Otherwise only the branch that
a compiler would take stays. Macros are expanded where they hold a bracket of the code around them,
and outside of functions.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from harness.platform.source import conditions
from harness.platform.source.macros import NAME, Macro, Macros, read_definition
from harness.platform.source.outline import Outline, read_outline
from harness.platform.source.text import Code, Directive, blank, strip

_USUAL = (b"__STDC__ 1", b"__GNUC__ 12", b"__linux__ 1", b"__unix__ 1")
_OF_LANGUAGE = {False: b"__STDC_VERSION__ 201710L", True: b"__cplusplus 201703L"}
_DECLARATION = re.compile(rb"\w[\s*&]+\w")
_OF_A_BODY = re.compile(rb"[{?\"]|\s&&\s|\|\||\b(?:if|else|for|while|do|case|return)\b")
_DEFINED_HERE = re.compile(rb"\s*\((?:[^()]|\([^()]*\))*\)\s*[{\w]")
_HEADER = re.compile(rb"(?!(?:else|return|do)\b)\w[\w\s*&:<>,]*[\s*&:~]\w+\s*\([^;{}]*\)")


@dataclass(frozen=True)
class Preprocessed:
    code: Code
    outline: Outline
    has_chosen: bool
    """Whether a branch was chosen by macros that a header might set otherwise."""


def preprocess(source: bytes, cpp: bool, definitions: Sequence[bytes]) -> Preprocessed:
    """`definitions` are those from outside of the file, each as the text after #define."""
    text, directives = strip(source)
    given = dict(map(read_definition, (*_USUAL, _OF_LANGUAGE[cpp], *definitions)))
    readings = []
    for unknown in (0, 1):
        branches = _Branches(text, directives, Macros(given, directives), unknown)
        code = Code(bytes(branches.text), directives)
        code.edit(branches.macros.structural_edits(code.text))
        readings.append((abs(_excess(code.text)[0]), unknown, branches, code))
        # Some files make sense only with a macro from their build.
        if not (readings[-1][0] and branches.has_chosen):
            break
    *_, branches, code = min(readings)
    outline = read_outline(code.text, cpp)
    uses = _outside_of_functions(code, outline, branches.inactive)
    if edits := list(branches.macros.edits(code.text, uses, code.origin)):
        code.edit(edits)
        outline = read_outline(code.text, cpp)
    return Preprocessed(code, outline, branches.has_chosen)


def _outside_of_functions(
    code: Code, outline: Outline, inactive: list[int]
) -> Iterator[re.Match[bytes]]:
    starts = [0, *(block.end for block in outline.blocks)]
    ends = [*(block.start for block in outline.blocks), len(code.text)]
    for start, end in zip(starts, ends, strict=True):
        for use in NAME.finditer(code.text, start, end):
            # An inactive branch may define the very function that a macro otherwise stands in for.
            is_defined = not use[0].isupper() and _DEFINED_HERE.match(code.text, use.end())
            if not (is_defined and _is_in(inactive, code.origin(use.start()))):
                yield use


def _is_in(bounds: list[int], offset: int) -> bool:
    return bisect_left(bounds, offset) % 2 == 1


@dataclass
class _Branch:
    start: int
    is_taken: bool
    is_dead: bool
    end: int = 0
    is_error: bool = False
    replaced: dict[bytes, Macro | None] = field(default_factory=dict)
    """What its macros were before it."""
    defined: dict[bytes, Macro | None] = field(default_factory=dict)


@dataclass
class _Conditional:
    branches: list[_Branch] = field(default_factory=list)
    is_settled: bool = False
    """Whether a branch so far holds whatever the macros are."""


class _Branches:
    """Blanks the branches that cannot stay, and records the macros on the way."""

    def __init__(
        self, text: bytes, directives: list[Directive], macros: Macros, unknown: int
    ) -> None:
        self.text = bytearray(text)
        self.macros = macros
        self.has_chosen = False
        self.inactive: list[int] = []
        """The starts and ends of the branches that stay although a compiler would skip them."""
        self._unknown = unknown
        self._open: list[_Conditional] = []
        for directive in directives:
            self._follow(directive)

    def _follow(self, directive: Directive) -> None:
        word = directive.word
        if word == b"define":
            self._set(*self.macros.definitions[directive.start], directive.start)
        elif word == b"undef":
            self._set(directive.text.strip(), None, directive.start)
        elif word in (b"if", b"ifdef", b"ifndef"):
            self._open.append(_Conditional())
            self._begin(directive)
        elif self._open and word == b"error":
            self._open[-1].branches[-1].is_error = True
        elif self._open and word in (b"else", b"elif", b"elifdef", b"elifndef"):
            self._end(directive.start)
            self._begin(directive)
        elif self._open and word == b"endif":
            self._end(directive.start)
            self._choose(self._open.pop().branches, directive.start)

    def _set(self, name: bytes, macro: Macro | None, offset: int) -> None:
        if self._open:
            branch = self._open[-1].branches[-1]
            branch.replaced.setdefault(name, self.macros.get(name, offset))
            branch.defined[name] = macro
        self.macros.set(name, offset, macro)

    def _begin(self, directive: Directive) -> None:
        conditional = self._open[-1]
        holds = conditions.holds(directive, self.macros, self._unknown)
        is_constant = conditions.is_constant(directive)
        is_taken = holds and not any(each.is_taken for each in conditional.branches)
        is_dead = conditional.is_settled or (is_constant and not holds)
        conditional.branches.append(_Branch(directive.end, is_taken, is_dead))
        conditional.is_settled |= is_constant and holds

    def _end(self, offset: int) -> None:
        branch = self._open[-1].branches[-1]
        branch.end = offset
        for name, macro in branch.replaced.items():
            self.macros.set(name, offset, macro)

    def _choose(self, branches: list[_Branch], offset: int) -> None:
        live = [each for each in branches if not each.is_dead]
        taken = next((each for each in branches if each.is_taken), None)
        if taken and taken.is_error:
            taken = next((each for each in live if not each.is_error), None)
        texts = [bytes(self.text[each.start : each.end]) for each in live]
        code = [text.strip() for text in texts if text.strip()]
        are_alternatives = (
            _are_fragments(code)
            or self._are_bodies(code, branches[0].start)
            or any(
                self._excess(text, each.start) != (0, 0)
                for each, text in zip(live, texts, strict=True)
            )
        )
        if are_alternatives:
            self.has_chosen = True
            # Such branches are there for a reason, so a build takes one of them.
            taken = taken or (live[0] if len(live) > 1 else None)
        for branch in branches:
            if branch is taken:
                continue
            if branch.is_dead or are_alternatives:
                self.text[branch.start : branch.end] = blank(self.text[branch.start : branch.end])
            else:
                self._note_inactive(branch)
        for name, macro in taken.defined.items() if taken else ():
            self._set(name, macro, offset)

    def _are_bodies(self, texts: list[bytes], start: int) -> bool:
        """Whether each is the block that the header before them needs."""
        if len(texts) < 2 or not all(text.startswith(b"{") for text in texts):
            return False
        return not self.text[:start].rstrip().endswith((b";", b"{", b"}", b":"))

    def _note_inactive(self, branch: _Branch) -> None:
        first, last = (bisect_left(self.inactive, at) for at in (branch.start, branch.end))
        self.inactive[first:last] = [branch.start, branch.end]

    def _excess(self, text: bytes, start: int) -> tuple[int, int]:
        for edit in reversed(list(self.macros.structural_edits(text, start))):
            text = text[: edit.start] + edit.text + text[edit.end :]
        return _excess(text)


def _excess(text: bytes) -> tuple[int, int]:
    return text.count(b"{") - text.count(b"}"), text.count(b"(") - text.count(b")")


def _are_fragments(texts: list[bytes]) -> bool:
    """Whether they are parts of one header, which makes no sense with all of them."""
    if len(texts) == 1:
        return bool(_HEADER.fullmatch(texts[0]))
    is_open = any(not text.endswith((b";", b"}", b":")) for text in texts)
    declares = any(_DECLARATION.search(text) for text in texts)
    return is_open and declares and not any(_OF_A_BODY.search(text) for text in texts)
