"""The configurations that `--set option=level` stands for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from harness.analysis.results import Results
from harness.benchmark.columns import TEST_NAMES
from harness.benchmark.settings import Settings, narrowed
from harness.benchmark.space import Space
from harness.benchmark.space_frame import configurations_in, space_frame
from harness.errors import NotMeasuredError
from harness.text import some
from models.conditions import without


def with_settings(results: Results, wanted: Settings) -> tuple[pd.DataFrame, list[str]]:
    """The part of the space with these levels, and warnings."""
    size, chosen = results.space_size, results.space
    if wanted:
        definition = results.definition
        assert definition is not None
        if definition.space is None:
            return _imported(results.space, wanted)
        # Narrowed before it is sampled, or a large space's sample would rarely hold a match.
        space = narrowed(results.benchmark, definition.space, wanted)
        seen = configurations_in(results.trials, results.options)
        size, chosen = space.size, space_frame(space, seen)
    sampled = (
        f"there are {size:,} configurations; these are the measured ones and a sample, "
        f"{len(chosen):,} in all. Narrow them with --set"
    )
    return chosen, [sampled] if size > len(chosen) else []


def searched_space(
    results: Results,
    settings: Settings,
    metric: str,
    machine: str | None,
    borrowed: Sequence[Mapping[str, str]] = (),
) -> tuple[pd.DataFrame | Space, list[str]]:
    """The whole of that part, never a sample, and warnings.

    Unless they are set, it has the newest revision, and each level of the other conditions, that
    has a measurement of the metric or is among the `borrowed` cases.
    """
    assert results.definition is not None
    options, conditions, space = (
        results.definition.options,
        results.conditions,
        results.definition.space,
    )
    wanted, warnings = dict(settings), []
    rows = results.table[results.table[metric].notna()]
    rows = rows if machine is None else rows[rows["machine"] == machine]
    rows = pd.concat([rows[conditions], pd.DataFrame(borrowed)]) if borrowed else rows
    for name in sorted(conditions, key=lambda name: (name not in wanted, name != "revision")):
        levels, seen = wanted.get(name, options[name]), set(rows[name])
        kept = [level for level in levels if level in seen]
        if name == "revision" and name not in wanted and kept:
            levels, kept = levels[levels.index(kept[-1]) :], kept[-1:]
        if lacking := [level for level in levels if level not in kept]:
            place = f" on {machine}" if machine else ""
            cause = f"no successful trial{place} has {metric} with {name}={some(lacking)}"
            if not kept:
                raise NotMeasuredError(f"{cause}; `harness show` says what was measured")
            warnings.append(f"{cause}, so the answer is for {some(kept, prose=True)}")
        wanted[name], rows = kept, rows[rows[name].isin(kept)]
    if space is None:
        chosen = {name: levels for name, levels in wanted.items() if name not in conditions}
        found, doubts = _choices(results), list[str]()
        if chosen:
            found, doubts = _imported(found, chosen)
        if conditions:
            found = _in_cases(found, rows[conditions])
        return found[results.options], [*warnings, *doubts]
    return narrowed(results.benchmark, space, wanted), warnings


def under_every_condition(results: Results) -> Results:
    """Imported data's space is what it has. A configuration that one input has, all may have."""
    if not results.conditions or (results.definition and results.definition.space):
        return results
    space = _in_cases(results.space[results.conditions], _choices(results))[results.options]
    return replace(results, space=space, space_size=len(space))


def _choices(results: Results) -> pd.DataFrame:
    """The imported configurations. In a suite, each stays with its own test."""
    is_suite = any(each.get("is_suite") for each in results.provenance.get("origins", ()))
    # After an export, only the empty parameters show a suite.
    kept = TEST_NAMES if is_suite or (results.space == "").any(axis=None) else ()
    return without(results.space, [name for name in results.conditions if name not in kept])


def _in_cases(one: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    has_tests = not one.columns.intersection(other.columns).empty
    one, other = one.drop_duplicates(), other.drop_duplicates()
    return one.merge(other, how="inner" if has_tests else "cross")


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
