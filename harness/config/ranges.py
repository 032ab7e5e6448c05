"""The levels of a range, in exact decimals."""

import itertools
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Context, Decimal, localcontext

from harness.config.schema import RangeKeys
from harness.errors import InputError

_MOST_STEPS = 100_000
_EXACT, _READABLE = Context(prec=400), Context(prec=6)


def range_levels(keys: RangeKeys) -> list[str]:
    with localcontext(_EXACT):
        within = itertools.takewhile(lambda value: value <= keys.to, _values(keys))
        values = list(itertools.islice(within, _MOST_STEPS + 2))
        if len(values) > _MOST_STEPS + 1:
            raise InputError(f"has over {_MOST_STEPS:,} steps; take larger ones, as with times: 2")
        if keys.whole:
            values = [value.to_integral_value(ROUND_HALF_UP) for value in values]
        return list(dict.fromkeys(f"{(value + 0).normalize():f}" for value in values))


def _values(keys: RangeKeys) -> Iterator[Decimal]:
    value = keys.start
    while True:
        # The powers of 1.1 gain a digit with each step.
        is_long = keys.times and keys.times % 1 and value not in (keys.start, keys.to)
        yield _rounded(value) if is_long and not keys.whole else value
        value = value * keys.times if keys.times else value + (keys.step or 1)


def _rounded(value: Decimal) -> Decimal:
    return (
        value.to_integral_value() if value.adjusted() >= _READABLE.prec else _READABLE.plus(value)
    )
