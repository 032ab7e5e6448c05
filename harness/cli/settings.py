"""The configurations that `--set option=level` stands for."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from harness.cli.output import warn
from harness.config.document import closest
from harness.errors import InputError
from harness.results import Results, space_frame
from harness.space import Space
from harness.store.database import Store
from harness.store.definitions import read_definitions
from harness.store.locate import store_path


def with_settings(data: Path, results: Results, settings: Sequence[str]) -> pd.DataFrame:
    """The part of the space with these levels. An option that is set twice may have either."""
    size, chosen = results.space_size, results.space
    if settings:
        with Store(store_path(data)) as store:
            definition = read_definitions(store)[results.benchmark]
        wanted = _parse(settings, definition.options)
        if definition.space is None:
            chosen = _imported(results.space, wanted)
            size = len(chosen)
        else:
            # Narrowed before it is sampled, or a large space's sample would rarely hold a match.
            space = Space({**definition.options, **wanted}, definition.exclude)
            if not space.size:
                raise InputError(f"{results.benchmark} excludes {' with '.join(settings)}")
            seen = results.trials[results.options].drop_duplicates()
            size, chosen = space.size, space_frame(space, seen.itertuples(index=False, name=None))
    if size > len(chosen):
        warn(
            f"there are {size:,} configurations; these are the measured ones and a sample, "
            f"{len(chosen):,} in all. Narrow them with --set"
        )
    return chosen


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


def _imported(seen: pd.DataFrame, wanted: dict[str, list[str]]) -> pd.DataFrame:
    found = seen[seen[list(wanted)].isin(wanted).all(axis=1)]
    if len(found):
        return found
    warn("the imported data has no configuration with these levels; it may not be a valid one")
    free = [name for name in seen.columns if name not in wanted]
    found = seen[free].drop_duplicates() if free else pd.DataFrame(index=[0])
    for name, levels in wanted.items():
        found = found.merge(pd.DataFrame({name: levels}), how="cross")
    return found[list(seen.columns)]
