"""The configurations that `--set option=level` stands for."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from harness.analysis.results import Results
from harness.benchmark.space import Space
from harness.benchmark.space_frame import configurations_in, space_frame
from harness.config.locate import Data
from harness.errors import InputError
from harness.text import closest, some
from models.arrays import UNKNOWN
from models.conditions import without
from models.errors import ModelError
from models.evaluation.pairs import as_list
from models.levels import Levels


def with_settings(
    data: Data, results: Results, settings: Sequence[str]
) -> tuple[pd.DataFrame, list[str]]:
    """The part of the space with these levels, and warnings. An option set twice has either."""
    size, chosen = results.space_size, results.space
    if settings:
        definition = results.definition
        assert definition is not None
        wanted = _parse(settings, definition.options)
        if definition.space is None:
            return _imported(results.space, wanted)
        # Narrowed before it is sampled, or a large space's sample would rarely hold a match.
        space = definition.space.narrowed(wanted)
        if not space.size:
            raise InputError(f"{results.benchmark} excludes {' with '.join(settings)}")
        seen = configurations_in(results.trials, results.options)
        size, chosen = space.size, space_frame(space, seen)
    sampled = (
        f"there are {size:,} configurations; these are the measured ones and a sample, "
        f"{len(chosen):,} in all. Narrow them with --set"
    )
    return chosen, [sampled] if size > len(chosen) else []


def searched_space(
    results: Results, settings: Sequence[str], metric: str, machine: str | None
) -> tuple[pd.DataFrame | Space, list[str]]:
    """The whole of that part, never a sample, and warnings.

    Unless they are set, it has the newest revision, and each level of the other conditions, that
    has a measurement of the metric.
    """
    assert results.definition is not None
    options, conditions, space = (
        results.definition.options,
        results.conditions,
        results.definition.space,
    )
    wanted, warnings = _parse(settings, options), []
    rows = results.table[results.table[metric].notna()]
    rows = rows if machine is None else rows[rows["machine"] == machine]
    for name in sorted(conditions, key=lambda name: (name not in wanted, name != "revision")):
        levels, seen = wanted.get(name, options[name]), set(rows[name])
        kept = [level for level in levels if level in seen]
        if name == "revision" and name not in wanted and kept:
            levels, kept = levels[levels.index(kept[-1]) :], kept[-1:]
        if lacking := [level for level in levels if level not in kept]:
            place = f" on {machine}" if machine else ""
            cause = f"no successful trial{place} has {metric} with {name}={some(lacking)}"
            if not kept:
                raise InputError(f"{cause}; `harness show` says what was measured")
            warnings.append(f"{cause}, so the answer is for {some(kept, prose=True)}")
        wanted[name], rows = kept, rows[rows[name].isin(kept)]
    if space is None:
        chosen = {name: levels for name, levels in wanted.items() if name not in conditions}
        found, doubts = without(results.space, conditions), list[str]()
        if chosen:
            found, doubts = _imported(found, chosen)
        if conditions:
            found = found.merge(rows[conditions].drop_duplicates(), how="cross")
        return found[results.options], [*warnings, *doubts]
    if not (space := space.narrowed(wanted)).size:
        raise InputError(f"{results.benchmark} excludes {' with '.join(settings)}")
    return space, warnings


def as_settings(results: Results, levels: Mapping[str, object]) -> Iterator[str]:
    """As `option=level` texts. A number or a truth value stands for the level of equal value."""
    options = results.definition.options if results.definition else {}
    for name, given in levels.items():
        if not (values := as_list(given)):
            raise InputError(f"settings: {name} is given no level; name at least one")
        known = Levels(name, options.get(name, []))
        for value in values:
            try:
                code = UNKNOWN if str(value) in known.texts else known.code(value)
            except ModelError as error:
                raise InputError(f"settings: {error}") from None
            yield f"{name}={value if code == UNKNOWN else known.texts[code]}"


def _parse(settings: Sequence[str], options: dict[str, list[str]]) -> dict[str, list[str]]:
    wanted: dict[str, list[str]] = {}
    for setting in dict.fromkeys(settings):
        name, equals, level = setting.partition("=")
        if not equals:
            raise InputError(f"--set {setting}: expected option=level")
        if name not in options:
            raise InputError(f"--set {setting}: no option '{name}'; {closest(name, options)}")
        if level not in options[name]:
            fix = "give one level to each --set" if "," in level else closest(level, options[name])
            raise InputError(f"--set {setting}: {name} has no level '{level}'; {fix}")
        wanted.setdefault(name, []).append(level)
    return wanted


def _imported(seen: pd.DataFrame, wanted: dict[str, list[str]]) -> tuple[pd.DataFrame, list[str]]:
    found = seen[seen[list(wanted)].isin(wanted).all(axis=1)]
    if len(found):
        return found, []
    free = [name for name in seen.columns if name not in wanted]
    found = seen[free].drop_duplicates() if free else pd.DataFrame(index=[0])
    for name, levels in wanted.items():
        found = found.merge(pd.DataFrame({name: levels}), how="cross")
    doubt = "the imported data has no configuration with these levels; it may not be a valid one"
    return found[list(seen.columns)], [doubt]
