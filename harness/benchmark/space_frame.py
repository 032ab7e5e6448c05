"""A space as the DataFrame that models take. Importing this imports pandas."""

from collections.abc import Collection, Iterable

import pandas as pd

from harness.benchmark.space import LISTABLE, Configuration, Space


def space_frame(space: Space, measured: Iterable[Configuration], seed: int = 0) -> pd.DataFrame:
    """A row per configuration; for a space too large to list, the measured ones and a sample."""
    if space.size <= LISTABLE:
        return configuration_frame(list(space), list(space.options))
    known = dict.fromkeys(each for each in measured if each in space)
    unknown = [each for each in space.sample(LISTABLE, seed) if each not in known]
    rows = [*known, *unknown[: max(LISTABLE - len(known), LISTABLE // 10)]]
    return configuration_frame(rows, list(space.options))


def configuration_frame(configurations: list[Configuration], options: list[str]) -> pd.DataFrame:
    index = pd.RangeIndex(len(configurations))
    return pd.DataFrame(configurations if options else None, index=index, columns=options)


def configurations_in(trials: pd.DataFrame, options: Collection[str]) -> list[Configuration]:
    """Each one once, in the order of the trials. Without options there is just one."""
    if not options:
        return [()]
    return list(trials[list(options)].drop_duplicates().itertuples(index=False, name=None))
