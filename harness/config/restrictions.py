"""A benchmark's exclusions and constraints, checked against its options."""

from collections.abc import Mapping, Sequence

from harness.benchmark.constraint import parse_constraint, with_params
from harness.benchmark.diagram import Undefined
from harness.benchmark.space import Space
from harness.benchmark.terms import NOT_A_NUMBER, ZERO_DIVISION, value_of
from harness.config.layers import Layers
from harness.errors import InputError
from harness.text import closest, some

Levels = Mapping[str, Sequence[str]]


def restricted_space(layers: Layers, options: Levels, known: Levels) -> Space:
    """`known` also has the levels that an inventory has left out."""
    keys = layers.keys
    _check_exclusions(layers, known)
    constraints = []
    for index, text in enumerate(keys.constraints):
        try:
            constraints.append(with_params(text, keys.params))
            _check_constraint(constraints[-1], options, known)
        except InputError as error:
            raise layers.error(("constraints", index), str(error)) from error
    place = ("constraints" if keys.constraints else "exclude",)
    try:
        space = Space(options, keys.exclude, constraints)
    except InputError as error:
        raise layers.error(place, str(error)) from error
    for case in space.undefined:
        if case.reason != ZERO_DIVISION[1] or not space.size:
            raise layers.error(("constraints", case.constraint), _explain(case))
    if not space.size:
        raise layers.error(place, "no configuration is left; remove a rule or add a level")
    return space


def in_words(case: Undefined) -> str:
    return f"with {some(f'{name}={level}' for name, level in case.levels.items())} it {case.reason}"


def _explain(case: Undefined) -> str:
    texts = [(name, lv) for name, lv in case.levels.items() if isinstance(value_of(lv), str)]
    if case.reason == NOT_A_NUMBER[1] and texts:
        return f"{in_words(case)}; allow for it, as in {texts[0][0]} == '{texts[0][1]}' or ..."
    return f"{in_words(case)}; change the constraint or the levels"


def _check_constraint(text: str, options: Levels, known: Levels) -> None:
    constraint = parse_constraint(text, options)
    for name, level in constraint.quoted:
        if level not in known[name]:
            fix = closest(level, dict.fromkeys(known[name]))
            raise InputError(f"{name} has no level '{level}'; {fix}")
    for name in constraint.numeric:
        if all(isinstance(value_of(level), str) for level in known[name]):
            example = f"{name} == '{known[name][0]}'"
            raise InputError(f"the levels of {name} are not numbers; compare it as in {example}")


def _check_exclusions(layers: Layers, known: Levels) -> None:
    unique = {name: dict.fromkeys(levels) for name, levels in known.items()}
    for index, rule in enumerate(layers.keys.exclude):
        if not rule:
            raise layers.error(("exclude", index), "an empty rule excludes everything; remove it")
        for name, levels in rule.items():
            place = ("exclude", index, name)
            if name not in known:
                raise layers.error(place, f"no such option; {closest(name, known)}")
            for level in levels:
                if level not in unique[name]:
                    raise layers.error(place, f"no level '{level}'; {closest(level, unique[name])}")
