"""A benchmark's options, ranges and switches, checked and turned into its space."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from harness.benchmark.columns import RESERVED
from harness.benchmark.space import Space
from harness.benchmark.terms import NUMBER
from harness.config.conditions import added_options
from harness.config.document import Place, is_absent
from harness.config.layers import Layers
from harness.config.ranges import range_levels
from harness.config.restrictions import restricted_space
from harness.config.schema import BenchmarkKeys
from harness.errors import InputError
from harness.text import closest

MOST_OPTIONS = 200
_STATES = ("off", "on")

Vocabulary = dict[str, dict[str, list[str]]]

Groups = dict[str, list[str]]
"""Placeholders that stand for the words of several options."""


class _Declared(NamedTuple):
    """An option as one file gives it."""

    place: Place
    levels: Any
    """A level, a list of them, or a mapping from each to its words."""


def check_names(layers: Layers) -> None:
    named = [(name, each.place) for name, each in _options(layers).items()]
    for key in ("switches", "params", "metrics"):
        named += [(name, (key, name)) for name in getattr(layers.keys, key)]
    seen: dict[str, Place] = {}
    switches = {name for each in layers.keys.switches.values() for name in each.names or ()}
    for name, place in named:
        # Compilers have switches such as sse4.2, and those need no placeholder of their own.
        is_word = re.fullmatch(r"\w[\w.-]*" if name in switches else r"\w[\w-]*", name)
        if not is_word or NUMBER.fullmatch(name) or not name.strip("0123456789-."):
            problem = "must have a letter, and otherwise only digits, _ and - (not in front)"
        elif name == "python" or (name in RESERVED and place[0] != "params"):
            problem = "is reserved"
        elif name in seen:
            problem = f"is also in {seen[name][0]}"
        else:
            seen[name] = place
            continue
        label = f"the name '{name}'" if place[2:] else "the name"
        raise layers.error(place, f"{label} {problem}; rename it")


def read_space(layers: Layers) -> tuple[Space, Vocabulary, Groups]:
    keys, final, original = layers.keys, _options(layers), _of_file(layers)
    if len(final) > MOST_OPTIONS:
        key = list(final.values())[MOST_OPTIONS].place[0]
        raise layers.error((key,), f"the limit is {MOST_OPTIONS} options; remove some")
    for name in keys.default_levels.keys() - final.keys():
        raise layers.error(("default_levels", name), f"no such option; {closest(name, final)}")
    options: dict[str, list[str]] = {}
    known: dict[str, list[str]] = {}
    vocabulary: Vocabulary = {}
    for name, (place, given) in final.items():
        declared = original[name].levels if name in original else None
        if isinstance(spelled := given if isinstance(given, dict) else declared, dict):
            vocabulary[name] = {
                level: _words(layers, (*place, level), words) for level, words in spelled.items()
            }
        is_narrowed = name in layers.entry.options or name in layers.entry.ranges
        if name in keys.default_levels and not is_narrowed:
            place, given = ("default_levels", name), keys.default_levels[name]
        options[name] = _levels(layers, place, given)
        for level in options[name]:
            if name in vocabulary and level not in vocabulary[name]:
                fix = closest(level, vocabulary[name])
                raise layers.error(place, f"'{level}' is not one of its levels; {fix}")
        # A rule of the file stays valid when the inventory narrows the option.
        declared = [declared] if isinstance(declared, str) else declared or []
        known[name] = [*options[name], *vocabulary.get(name, ()), *map(str, declared)]
    added = added_options(layers)
    for name in added.keys() & {*options, *keys.switches}:
        raise layers.error((f"{name}s",), f"the name '{name}' is in use; rename the other one")
    groups = {group: list(each.names or ()) for group, each in keys.switches.items()}
    return restricted_space(layers, options | added, known | added), vocabulary, groups


def _options(layers: Layers) -> dict[str, _Declared]:
    """The inventory's word on an option replaces the file's, under whichever key."""
    return _of_file(layers) | _declared(layers, layers.entry, with_switches=not layers.entry.use)


def _of_file(layers: Layers) -> dict[str, _Declared]:
    """With the switches as the inventory leaves them, so that its `options` can narrow one."""
    return _declared(layers, layers.base, with_switches=bool(layers.entry.use))


def _declared(layers: Layers, keys: BenchmarkKeys, with_switches: bool) -> dict[str, _Declared]:
    found = [(name, _Declared(("options", name), given)) for name, given in keys.options.items()]
    for name, ends in keys.ranges.items():
        try:
            found.append((name, _Declared(("ranges", name), range_levels(ends))))
        except InputError as error:
            raise layers.error(("ranges", name), str(error)) from error
    declared: dict[str, _Declared] = {}
    for name, each in [*found, *(_switches(layers) if with_switches else ())]:
        if (first := declared.setdefault(name, each)) is not each:
            raise layers.error(each.place, f"'{name}' is also in {first.place[0]}; keep one")
    return declared


def _switches(layers: Layers) -> Iterator[tuple[str, _Declared]]:
    for group, keys in layers.keys.switches.items():
        place = ("switches", group)
        if not keys.names:
            raise layers.error((*place, "names"), "has none; list some, as in names: [a, b]")
        words = {level: _words(layers, (*place, level), getattr(keys, level)) for level in _STATES}
        if words["on"] == words["off"]:
            problem = "on and off stand for the same words; tell them apart, as with on: '-f{name}'"
            raise layers.error(place, problem)
        if keys.names[1:] and not any("{name}" in word for own in words.values() for word in own):
            problem = "every switch stands for the same words; use {name}, as in on: '-f{name}'"
            raise layers.error(place, problem)
        for index, name in enumerate(keys.names):
            levels = {lv: [word.replace("{name}", name) for word in words[lv]] for lv in _STATES}
            yield name, _Declared((*place, "names", index), levels)


def _words(layers: Layers, place: Place, given: Any) -> list[str]:
    if isinstance(given, list) and all(isinstance(word, str) for word in given):
        return list(map(str, given))
    if isinstance(given, list | dict):
        raise layers.error(place, "expected the words that the level stands for, as in [-x, 2]")
    try:
        return [] if is_absent(given) else shlex.split(given)
    except ValueError as error:
        raise layers.error(place, f"{error}; write the words as a list") from error


def _levels(layers: Layers, place: Place, given: Any) -> list[str]:
    levels = [given] if isinstance(given, str) else list(given or [])
    if not levels:
        raise layers.error(place, "has no levels, so the space is empty; list some, as in [1, 2]")
    if not all(isinstance(level, str) for level in levels):
        raise layers.error(place, "each level must be text; put quotes around it")
    level, count = Counter(levels).most_common(1)[0]
    if count > 1:
        raise layers.error(place, f"level '{level}' is repeated; keep one")
    return list(map(str, levels))
