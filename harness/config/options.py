"""A benchmark's options and exclusions, checked and turned into its space."""

import re
import shlex
from collections import Counter
from typing import Any

from harness.columns import RESERVED
from harness.config.document import Place, closest, is_absent
from harness.config.layers import Layers
from harness.errors import InputError
from harness.space import Space

MOST_OPTIONS = 200

Vocabulary = dict[str, dict[str, list[str]]]


def check_names(layers: Layers) -> None:
    seen: dict[str, str] = {}
    for key in ("options", "params", "metrics"):
        for name in getattr(layers.keys, key):
            if not re.fullmatch(r"[^\W\d][\w-]*", name):
                problem = "a name starts with a letter and has only letters, digits, _ and -"
            elif name == "python" or (name in RESERVED and key != "params"):
                problem = "the name is reserved"
            elif name in seen:
                problem = f"the name is also in {seen[name]}"
            else:
                seen[name] = key
                continue
            raise layers.error((key, name), f"{problem}; rename it")


def read_space(layers: Layers) -> tuple[Space, Vocabulary]:
    if len(layers.keys.options) > MOST_OPTIONS:
        raise layers.error(("options",), f"the limit is {MOST_OPTIONS} options; remove some")
    for name in layers.keys.default_levels.keys() - layers.keys.options.keys():
        fix = closest(name, layers.keys.options)
        raise layers.error(("default_levels", name), f"no such option; {fix}")
    options: dict[str, list[str]] = {}
    vocabulary: Vocabulary = {}
    for name, given in layers.keys.options.items():
        place: Place = ("options", name)
        declared = given if isinstance(given, dict) else layers.base.options.get(name)
        if isinstance(declared, dict):
            vocabulary[name] = {
                level: _words(layers, (*place, level), words) for level, words in declared.items()
            }
        if name in layers.keys.default_levels and name not in layers.entry.options:
            place, given = ("default_levels", name), layers.keys.default_levels[name]
        options[name] = _levels(layers, place, given)
        for level in options[name]:
            if name in vocabulary and level not in vocabulary[name]:
                fix = closest(level, vocabulary[name])
                raise layers.error(place, f"'{level}' is not one of its levels; {fix}")
    _check_exclusions(layers, options, vocabulary)
    try:
        space = Space(options, layers.keys.exclude)
    except InputError as error:
        raise layers.error(("exclude",), str(error)) from error
    if not space.size:
        raise layers.error(("exclude",), "no configuration is left; remove a rule or add a level")
    return space, vocabulary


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


def _check_exclusions(layers: Layers, options: dict[str, list[str]], words: Vocabulary) -> None:
    known = {}
    for name in options:
        # A rule of the file stays valid when the inventory narrows the option.
        declared = layers.base.options.get(name) or []
        declared = [declared] if isinstance(declared, str) else declared
        known[name] = dict.fromkeys([*options[name], *words.get(name, ()), *map(str, declared)])
    for index, rule in enumerate(layers.keys.exclude):
        if not rule:
            raise layers.error(("exclude", index), "an empty rule excludes everything; remove it")
        for name, levels in rule.items():
            place = ("exclude", index, name)
            if name not in options:
                raise layers.error(place, f"no such option; {closest(name, options)}")
            for level in levels:
                if level not in known[name]:
                    raise layers.error(place, f"no level '{level}'; {closest(level, known[name])}")
