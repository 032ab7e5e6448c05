"""Which configurations to measure, decided before any model exists.

Planning a run imports this module, so each function imports the libraries that it needs.
"""

import math
import re
from collections.abc import Callable, Iterable

from models.errors import ModelError


def feature_count(level_counts: Iterable[int]) -> int:
    """The paper's N_f: 1 for an option with two levels, and L for one with L > 2."""
    return sum(count if count > 2 else count - 1 for count in level_counts if count > 0)


def sample_size(value: object) -> str:
    """A sample size in its plain spelling: `30`, or `1.5N` for `1.5 N_f`."""
    text = re.sub(r"[\s*]|_?F$", "", str(value).upper())
    is_size = re.fullmatch(r"\d{1,31}|(\d{0,9}\.?\d{1,30})?N", text, re.ASCII)
    if not is_size or re.fullmatch(r"[0.]+N?", text):
        raise ModelError("expected a count such as 30, or a multiple of N_f such as 3N")
    return text


def sample_count(text: object, level_counts: Iterable[int]) -> int:
    """How many configurations a sample size stands for, given each option's number of levels."""
    size = sample_size(text)
    if not size.endswith("N"):
        return int(size)
    return max(1, math.ceil(float(size[:-1] or 1) * feature_count(level_counts)))


def sobol_ranks(size: int, count: int, seed: int) -> list[int]:
    """`count` different ranks below `size` (all, if there are fewer), spread evenly.

    Raising `count` keeps the earlier picks.
    """
    if min(size, count) <= 0:
        return []
    from scipy.stats.qmc import Sobol

    # 2**m points put one in every interval of width 2**-m, so these reach every rank.
    points = Sobol(1, rng=seed).random_base2((2 * size).bit_length())[:, 0]
    return list(dict.fromkeys((points * size).astype(int).tolist()))[:count]


def fractional(
    options: dict[str, list[str]],
    resolution: int,
    allowed: Callable[[dict[str, str]], bool] = lambda configuration: True,
) -> list[dict[str, str]]:
    """A fraction of the space in which any `resolution - 1` options form a full factorial.

    A run that is not allowed moves to an allowed one that differs in a single option, or is
    dropped if there is none; the balance is then only approximate.
    """
    if resolution < 3:
        raise ModelError(f"a fractional design needs a resolution of 3 or more, not {resolution}")
    from models.orthogonal import orthogonal_array

    array = orthogonal_array([len(levels) for levels in options.values()], resolution)
    runs = [
        {name: levels[code] for (name, levels), code in zip(options.items(), row, strict=True)}
        for row in array.tolist()
    ]
    design = _without_exclusions(runs, options, allowed)
    if not design:
        raise ModelError(
            f"the exclusions rule out every run of the resolution {resolution} design; "
            "use a random design"
        )
    return design


def _without_exclusions(
    runs: list[dict[str, str]],
    options: dict[str, list[str]],
    allowed: Callable[[dict[str, str]], bool],
) -> list[dict[str, str]]:
    design: dict[tuple[str, ...], dict[str, str]] = {}
    excluded = []
    for run in runs:
        if allowed(run):
            design[tuple(run.values())] = run
        else:
            excluded.append(run)
    # A change that was just used goes to the back, so that no level takes all the moved runs.
    changes = [(name, level) for name, levels in options.items() for level in levels]
    for run in excluded:
        for name, level in changes:
            if level == run[name]:
                continue
            moved = {**run, name: level}
            if (key := tuple(moved.values())) not in design and allowed(moved):
                design[key] = moved
                changes.remove((name, level))
                changes.append((name, level))
                break
    return list(design.values())
