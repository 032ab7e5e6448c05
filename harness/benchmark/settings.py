"""Reads `option=level`, as `--set`, `--base` and `--new` take it."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence

from harness.benchmark.space import Space
from harness.errors import InputError
from harness.text import closest, some

Settings = dict[str, list[str]]
"""An option that is named twice has either level."""

_SHORT_HASH = re.compile(r"[0-9a-fA-F]{4,64}")


def parse_settings(
    texts: Iterable[str],
    known: Mapping[str, Sequence[str]],
    flag: str = "--set",
    commits: Callable[[], Mapping[str, str]] = dict,
) -> Settings:
    """A revision may be named by the start of its hash. `commits` gives the level of each hash."""
    wanted: Settings = {}
    for text in dict.fromkeys(texts):
        name, equals, level = text.partition("=")
        if not equals:
            owners = [each for each in known if text in known[each]]
            example = f", such as {shlex.quote(f'{owners[0]}={text}')}" if owners else ""
            raise InputError(f"{flag} {text}: expected option=level{example}")
        if name not in known:
            raise InputError(f"{flag} {text}: no option '{name}'; {closest(name, known)}")
        if name == "revision" and level not in known[name] and _SHORT_HASH.fullmatch(level):
            level = _level_of(level, commits(), known[name], flag)
        if level not in known[name]:
            fix = f"give one level to each {flag}" if "," in level else closest(level, known[name])
            if name == "revision":
                fix += ". Another must be listed under `revisions`, or imported"
            raise InputError(f"{flag} {text}: {name} has no level '{level}'; {fix}")
        wanted.setdefault(name, []).append(level)
    return wanted


def _level_of(start: str, commits: Mapping[str, str], levels: Sequence[str], flag: str) -> str:
    named = {**commits, **{level: level for level in levels if _SHORT_HASH.fullmatch(level)}}
    found = {commit: level for commit, level in named.items() if commit.startswith(start.lower())}
    if len(set(found.values())) > 1:
        raise InputError(f"{flag} revision={start} fits {some(found, prose=True)}; give more of it")
    return next(iter(found.values()), start)


def narrowed(benchmark: str, space: Space, wanted: Settings) -> Space:
    """The part of the space with these levels, which must not be empty."""
    if not (space := space.narrowed(wanted)).size:
        texts = (f"{name}={level}" for name, levels in wanted.items() for level in levels)
        raise InputError(f"{benchmark} excludes {' with '.join(texts)}")
    return space
