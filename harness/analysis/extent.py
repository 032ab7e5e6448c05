"""The size of a benchmark's space, as configurations by cases."""

from collections.abc import Collection
from dataclasses import dataclass

from harness.benchmark.space import Configuration
from harness.store.definitions import IMPORTED, Definition
from harness.text import counted


@dataclass(frozen=True)
class Extent:
    given: list[str]
    """The conditions that make up a case. A suite's others tell its tests apart."""
    chosen: list[str]
    """The other options."""
    configurations: int
    cases: int
    combinations: int
    """Of a configuration and a case: what one machine can measure."""
    noun: str

    @property
    def case_noun(self) -> str:
        return self.given[0] if self.given in (["input"], ["revision"]) else "case"

    def __str__(self) -> str:
        text = counted(self.configurations, self.noun)
        return f"{text} in {counted(self.cases, self.case_noun)}" if self.cases > 1 else text


def is_suite(definition: Definition) -> bool:
    """Whether its options tell tests apart, so that there is nothing to choose."""
    return definition.digest == IMPORTED and "name" in definition.conditions


def extent_of(definition: Definition, seen: Collection[Configuration]) -> Extent:
    """`seen` has what was tried, each once. Imported data has no other space."""
    options, space, has_tests = list(definition.options), definition.space, is_suite(definition)

    def distinct(names: list[str]) -> int:
        places = list(map(options.index, names))
        return len({tuple(each[at] for at in places) for each in seen})

    given = [
        name
        for name in definition.conditions
        if (name == "revision" or not has_tests)
        and (distinct([name]) > 1 or (space and len(space.options[name]) > 1))
    ]
    chosen = [name for name in options if name not in given]
    if space:
        sizes = space.without(given).size, space.without(chosen).size, space.size
    else:
        count, cases = (distinct(chosen), distinct(given)) if given else (len(seen), 1)
        # A configuration that one input has, all may have. A test may come or go.
        sizes = count, cases, len(seen) if has_tests else count * cases
    return Extent(given, chosen, *sizes, "test" if has_tests else "configuration")
