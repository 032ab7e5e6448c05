"""The parameters of `harness time`, which are given and filled in as hyperfine's are."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal, InvalidOperation

from harness.errors import InputError

MOST_COMMANDS = 1000
_ITEM = re.compile(r"((?:\\.|[^,])*),", re.DOTALL)


def listed(text: str) -> list[str]:
    r"""Commas part the values. `\,` is a comma, and `\\` a backslash."""
    items = _ITEM.findall(f"{text},")
    return [re.sub(r"\\([,\\])", r"\1", item) for item in items]


def scanned(name: str, first: str, last: str, step: str | None) -> list[str]:
    flag = f"-P {name} {first} {last}"
    try:
        start, end, size = numbers = [Decimal(each) for each in (first, last, step or "1")]
    except InvalidOperation:
        numbers = [Decimal("nan")]
    if not all(each.is_finite() and abs(each.adjusted()) < 20 for each in numbers):
        raise InputError(f"{flag}: the ends and the step are numbers, as in -P n 1 8 -D 2")
    if step is None and any(each != int(each) for each in numbers):
        raise InputError(f"{flag}: a range of fractions needs a step; add one, such as -D 0.5")
    if size <= 0 or end < start:
        raise InputError(f"{flag}: the range is empty; put the lower end first, with a step over 0")
    _check_count(count := math.floor((end - start) / size) + 1)
    return [f"{start + at * size if at else start:f}" for at in range(count)]


def combinations(
    parameters: Sequence[tuple[str, Sequence[str]]], commands: int
) -> list[dict[str, str]]:
    """The first parameter changes fastest."""
    names = [name for name, _ in parameters]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"the parameter {name} is given twice; keep one")
    _check_count(commands * math.prod(len(values) for _, values in parameters))
    every = itertools.product(*(values for _, values in reversed(parameters)))
    return [dict(zip(names, reversed(values), strict=True)) for values in every]


def filled_in(text: str, values: Mapping[str, str]) -> str:
    """Other braces stay, and so do those in a value."""
    if not values:
        return text
    pattern = "|".join(re.escape(f"{{{name}}}") for name in values)
    return re.sub(pattern, lambda found: values[found[0][1:-1]], text)


def _check_count(count: int) -> None:
    if count > MOST_COMMANDS:
        raise InputError(f"that makes {count:,} commands; time at most {MOST_COMMANDS:,} at once")
