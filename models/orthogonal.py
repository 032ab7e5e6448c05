"""Regular fractional factorials for options with any numbers of levels.

An option is split into factors with prime numbers of levels: ten levels are 2 x 5. The factors of
one prime p are columns over GF(p), chosen so that those of any `resolution - 1` options are
independent. The fractions of the different primes are then crossed, which keeps that property.
"""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from models.errors import ModelError

MAX_RUNS = 100_000
_FAR = 100  # further than any resolution that fits in MAX_RUNS


def orthogonal_array(level_counts: list[int], resolution: int) -> NDArray[np.int64]:
    """A row per run and a column per option, holding level numbers."""
    factors = [_prime_factors(count) for count in level_counts]
    design = np.zeros((1, len(level_counts)), dtype=np.int64)
    for prime in sorted({prime for found in factors for prime in found}):
        powers = np.array([found[prime] for found in factors])
        used = np.flatnonzero(powers)
        part = _fraction(prime, powers[used].tolist(), resolution, MAX_RUNS // len(design))
        crossed = np.repeat(design, len(part), axis=0) * prime**powers
        crossed[:, used] += np.tile(part, (len(design), 1))
        design = crossed
    return design


def _prime_factors(number: int) -> Counter[int]:
    found: Counter[int] = Counter()
    divisor = 2
    while number > 1:
        if number % divisor:
            divisor += 1
        else:
            found[divisor] += 1
            number //= divisor
    return found


def _fraction(prime: int, powers: list[int], resolution: int, most: int) -> NDArray[np.int64]:
    """The design for options that have prime**power levels."""
    order = sorted(range(len(powers)), key=lambda option: -powers[option])
    columns, rank = _greedy_columns(prime, [powers[option] for option in order], resolution, most)
    # pyDOE finds the smallest two-level designs. Past these sizes its search takes many seconds.
    if prime == 2 and set(powers) == {1} and resolution <= 6 and resolution <= len(powers) <= 24:
        from pydoe import fracfact_by_res

        return np.asarray(fracfact_by_res(len(powers), resolution) > 0, dtype=np.int64)
    places = prime ** np.arange(rank)
    runs = np.arange(prime**rank)[:, None] // places % prime
    design = np.zeros((len(runs), len(powers)), dtype=np.int64)
    for option, vectors in zip(order, columns, strict=True):
        for vector in vectors:
            digit = runs @ (vector // places % prime) % prime
            design[:, option] = design[:, option] * prime + digit
    return design


def _greedy_columns(
    prime: int, powers: list[int], resolution: int, most: int
) -> tuple[list[list[int]], int]:
    """Each option's columns, as numbers in base `prime`, and how many digits they have."""
    # For each vector, the fewest options so far whose columns combine to it.
    distance = np.zeros(1, dtype=np.int8)
    columns: list[list[int]] = []
    rank = 0
    for power in powers:
        columns.append([])
        with_own = distance  # the same, when this option's columns are free to use
        for _ in range(power):
            free = np.flatnonzero(with_own >= min(resolution - 1, _FAR))
            if len(free):
                vector = int(free[0])
                shifted = with_own
                for _ in range(prime - 1):
                    shifted = _shift(shifted, vector, prime, rank)
                    with_own = np.minimum(with_own, shifted)
            else:
                vector, rank = len(distance), rank + 1
                if prime**rank > most:
                    raise ModelError(
                        f"a design of resolution {resolution} for these options needs more than "
                        f"{MAX_RUNS:,} configurations; lower the resolution, or use a random design"
                    )
                distance = np.pad(distance, (0, vector * (prime - 1)), constant_values=_FAR)
                with_own = np.tile(with_own, prime)
            columns[-1].append(vector)
        distance = np.minimum(distance, with_own + 1)
    return columns, rank


def _shift(values: NDArray[np.int8], vector: int, prime: int, rank: int) -> NDArray[np.int8]:
    """Move each value to the place of its vector plus this one."""
    for place in (prime**digit for digit in range(rank)):
        if step := vector // place % prime:
            values = np.roll(values.reshape(-1, prime, place), step, axis=1).ravel()
    return values
