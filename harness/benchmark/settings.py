"""Reads `option=level`, as `--set`, `--base` and `--new` take it."""

import shlex
from collections.abc import Iterable, Mapping, Sequence

from harness.benchmark.space import Space
from harness.errors import InputError
from harness.text import closest

Settings = dict[str, list[str]]
"""An option that is named twice has either level."""


def parse_settings(
    texts: Iterable[str], known: Mapping[str, Sequence[str]], flag: str = "--set"
) -> Settings:
    wanted: Settings = {}
    for text in dict.fromkeys(texts):
        name, equals, level = text.partition("=")
        if not equals:
            owners = [each for each in known if text in known[each]]
            example = f", such as {shlex.quote(f'{owners[0]}={text}')}" if owners else ""
            raise InputError(f"{flag} {text}: expected option=level{example}")
        if name not in known:
            raise InputError(f"{flag} {text}: no option '{name}'; {closest(name, known)}")
        if level not in known[name]:
            fix = f"give one level to each {flag}" if "," in level else closest(level, known[name])
            if name == "revision":
                fix += ". Another must be listed under `revisions`, or imported"
            raise InputError(f"{flag} {text}: {name} has no level '{level}'; {fix}")
        wanted.setdefault(name, []).append(level)
    return wanted


def narrowed(benchmark: str, space: Space, wanted: Settings) -> Space:
    """The part of the space with these levels, which must not be empty."""
    if not (space := space.narrowed(wanted)).size:
        texts = (f"{name}={level}" for name, levels in wanted.items() for level in levels)
        raise InputError(f"{benchmark} excludes {' with '.join(texts)}")
    return space
