"""How many trials `compare --measure` and `time` add next, and the risk of each look at them.

It needs only the standard library.
"""

import math
from collections.abc import Callable, Sequence

FINAL_RISK = 0.04
"""For the verdict that is reported."""
EARLY_RISK = 0.01
"""For all the looks that decide whether to stop."""


def risk_of_look(number: int, total: float = EARLY_RISK) -> float:
    """For look 1, 2, 3 and so on. However many there are, they add up to under the total."""
    return total / (number * (number + 1))


FIRST_REPEATS = 3
FIRST_RUNS = 5
_ENOUGH_RUNS, _MANY_RUNS, _MOST_RUNS = 10, 200, 1000
_LEAST_S, _MOST_S = 1.0, 10.0
_PRECISION = 0.01
_FEWEST_REPEATS = 2


def share_out(wishes: Sequence[int], budget: int) -> list[int]:
    """Repeats for each side of each pair, within a budget of trials. The first pairs come first.

    If the wishes are too many, all are cut alike. No pair gets a second while another has none.
    """
    pairs = budget // 2
    spare = max(pairs - len(wishes), 0)
    scale = min(spare / max(sum(wishes) - len(wishes), 1), 1)
    return [1 + int((wish - 1) * scale) if at < pairs else 0 for at, wish in enumerate(wishes)]


def more_runs(times: Sequence[Sequence[float]], is_clear: Callable[[], bool]) -> int:
    """How many more runs each command gets, from the times of each so far."""
    runs = len(times[0])
    spent_s = max(sum(map(sum, times)) / len(times), 1e-9)
    if spent_s < _LEAST_S and runs < _MANY_RUNS:
        return max(min(math.ceil(1.1 * runs * _LEAST_S / spent_s), _MANY_RUNS) - runs, FIRST_RUNS)
    if runs < _ENOUGH_RUNS:
        return 0 if spent_s >= _MOST_S and is_clear() else _ENOUGH_RUNS - runs
    if spent_s >= _MOST_S or runs >= _MOST_RUNS or is_clear():
        return 0
    affordable = math.ceil(1.05 * runs * _MOST_S / spent_s) - runs
    return min(runs, _MOST_RUNS - runs, max(affordable, _FEWEST_REPEATS))


def is_precise(times: Sequence[float]) -> bool:
    """Whether the mean is known to about 1%."""
    mean = sum(times) / len(times)
    variance = sum((each - mean) ** 2 for each in times) / (len(times) - 1)
    return 2 * math.sqrt(variance / len(times)) <= _PRECISION * mean
