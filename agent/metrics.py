"""Reads a trial's metrics from its output."""

import contextlib
import json
import os
import re
import time
from typing import Any, Callable, Iterator, List, NamedTuple, Optional, Sequence, TypeVar

from agent.child import in_child
from agent.launch import TICK_S, ticking
from agent.output import KEPT_BYTES, as_shown, pieces_from_end
from agent.quantities import scale_of, value_of

# Python's regexes heed a signal only now and then, so a long output is searched in a child.
_SEARCHED_IN_PLACE_BYTES = 4096
_MATCHES_CODES = re.compile(r"\\(x1[bB]|033|u001[bB])|\x1b|(?<!\[\^)\\r(?![?*\]]|\\n\])")
_NUMBER_GOES_ON = re.compile("[.,:_'\u2019\u00a0\u202f]?\\d|[eE][-+]?\\d|[kKMG]\\b")
_NUMBER_BEGAN = re.compile(r"(\d[.,:_'\u2019\u00a0\u202f]?|\d[eE][-+]?|(?<![\w-])[-.])\Z")
_ENDS_A_NUMBER = re.compile(r"[^-+.,:'\u2019\u00a0\u202f\w]")
_WORD = re.compile(r"[ \t]*([^\W\d_]+(?:/(?:s|sec|op|iter)\b)?)")
_IN_DOUBT = re.compile(r"m|[kKMGT]i?b|[kmgt]b(?:ps|/s)?")

Result = TypeVar("Result")


class Reading(NamedTuple):
    value: Optional[float]
    problem: str = ""
    """Why there is no value."""
    source: int = 0
    """Which of the outputs held it."""
    unit: str = ""
    """The unit that follows it, outside the pattern's group."""
    is_wrong: bool = False
    """Whether the program printed it, and the pattern misread it."""


class TooSlow(Exception):
    pass


def within(
    limit_s: float, outputs: Sequence[int], tick: Callable[[], None], search: Callable[[], Result]
) -> Result:
    """Raises TooSlow at the limit. `tick` is called meanwhile, and may raise too."""
    deadline_s = time.monotonic() + limit_s

    def check() -> float:
        tick()
        if time.monotonic() >= deadline_s:
            raise TooSlow
        return min(TICK_S, deadline_s - time.monotonic())

    is_short = all(os.fstat(each).st_size <= _SEARCHED_IN_PLACE_BYTES for each in outputs)
    with ticking(check, min(TICK_S, limit_s)):
        return search() if is_short else in_child(search)


def by_regex(pattern: str, outputs: Sequence[int]) -> Reading:
    """The group of the last match, in the first output that has one."""
    for source, descriptor in enumerate(outputs):
        for piece in pieces_from_end(descriptor):
            text = piece if _MATCHES_CODES.search(pattern) else as_shown(piece, with_remains=True)
            matches = list(re.finditer(pattern, text, re.MULTILINE))
            if matches:
                return _captured(text, matches[-1])._replace(source=source)
    return Reading(None, "its regex matches nothing in the output")


def _captured(text: str, match: Any) -> Reading:
    reading, (start, end) = _number(match.group(1) or ""), match.span(1)
    before, after = text[max(0, start - 20) : start], text[end : end + 20]
    if reading.value is None:
        return reading
    # Text that the pattern itself spells out next to the group is meant to be there.
    goes_on = end == match.end() and _NUMBER_GOES_ON.match(after)
    goes_on = goes_on or (text[end - 1].isdigit() and after[:1].isdigit())
    began = _NUMBER_BEGAN.search(before) and (start == match.start() or before[-1].isdigit())
    taken, word = text[start:end], _WORD.match(after)
    if goes_on or began or (word and taken[-1].isalpha() and after[0].isalpha()):
        whole = _ENDS_A_NUMBER.split(before)[-1] + taken + _ENDS_A_NUMBER.split(after)[0]
        fix = "let the group take all of it, as (\\S+) does"
        return Reading(None, f"its regex took only {taken} of {whole}; {fix}", is_wrong=True)
    unit = word.group(1) if word and not taken.rstrip()[-1].isalpha() else ""
    return reading._replace(unit=unit if _IN_DOUBT.fullmatch(unit) or scale_of(unit) else "")


def by_json(path: str, stdout: int) -> Reading:
    """The value at a path such as `runs.0.rps`, in the last JSON document that has it."""
    start = max(0, os.fstat(stdout).st_size - KEPT_BYTES)
    text = as_shown(os.pread(stdout, KEPT_BYTES, start).decode("utf-8-sig", "replace"))
    documents = list(_documents(text))
    for document in reversed(documents):
        for value in _at(document, path.split(".")):
            return _number(value if isinstance(value, str) else json.dumps(value))
    return Reading(None, f"the JSON has no {path}" if documents else "standard output has no JSON")


def _documents(text: str) -> Iterator[Any]:
    """Those that start a line, among whatever else is printed."""
    end, decoder = 0, json.JSONDecoder()
    for start in re.finditer(r"^[ \t]*(?=[{\[])", text, re.MULTILINE):
        # An indented value in a document that is cut short must not pass for the whole.
        if start.end() >= end and (start.end() == start.start() or not start.start()):
            with contextlib.suppress(ValueError, RecursionError):
                document, end = decoder.raw_decode(text, start.end())
                yield document


def _at(value: Any, keys: List[str]) -> Iterator[Any]:
    if not keys:
        yield value
    elif isinstance(value, list):
        with contextlib.suppress(ValueError, IndexError):
            yield from _at(value[int(keys[0])], keys[1:])
    elif isinstance(value, dict):
        # A key may itself hold a dot, as `99.9` does.
        for length in range(1, len(keys) + 1):
            if ".".join(keys[:length]) in value:
                yield from _at(value[".".join(keys[:length])], keys[length:])


def _number(text: str) -> Reading:
    value = value_of(text)
    return Reading(
        value, "" if value is not None else f"'{text}' is not a number with a known unit"
    )
