"""Rows of codes, and values in groups. It needs no pandas, so that `time` starts quickly."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.intp]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Keys = NDArray[np.uint64]

UNKNOWN = -1


def stacked(columns: Sequence[Codes], length: int) -> Codes:
    return np.column_stack(columns) if len(columns) else np.zeros((length, 0), dtype=np.intp)


def row_ids(codes: Codes) -> Codes:
    """A number for each row, equal for equal rows and in their sorted order."""
    ids = np.zeros(len(codes), dtype=np.intp)
    bound = 1
    for column in codes.T:
        size = int(column.max(initial=0)) + 2
        if bound * size >= 2**62:
            ids, bound = np.unique(ids, return_inverse=True)[1], len(codes)
        ids, bound = ids * size + column + 1, bound * size
    return ids


def match_rows(wanted: Codes, known: Codes) -> Codes:
    """For each wanted row, the position of the first equal known row, or UNKNOWN."""
    _, ids = np.unique(row_ids(np.concatenate([known, wanted])), return_inverse=True)
    position = np.full(len(ids), UNKNOWN, dtype=np.intp)
    position[ids[: len(known)][::-1]] = np.arange(len(known))[::-1]
    return position[ids[len(known) :]]


def medians(group: Codes, values: Floats, size: int) -> Floats:
    """NaN for a group without values."""
    count = np.bincount(group, minlength=size)
    # Two plain sorts take a third of the time of np.lexsort.
    order = np.argsort(values)
    ranks = np.sort(group[order] * len(order) + np.arange(len(order))) % max(len(order), 1)
    ordered = np.append(values[order[ranks]], np.nan)
    start = np.cumsum(count) - count
    middle = (ordered[start + (count - 1) // 2] + ordered[start + count // 2]) / 2
    return np.where(count > 0, middle, np.nan)


def blocks(group: Codes, run: Codes) -> tuple[Codes, Codes]:
    """Numbers each run of each group. Returns the trials' numbers, and each number's group."""
    runs = int(run.max(initial=0)) + 1
    keys, block = np.unique(group * runs + run, return_inverse=True)
    return block, keys // runs


def as_list(values: object) -> list[object]:
    """Let one value stand for a list of one."""
    return (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )


def groups(codes: Codes) -> Iterator[tuple[Codes, Codes]]:
    """Each different row, with the positions at which it occurs."""
    ids = row_ids(codes)
    order = np.argsort(ids, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(ids[order])) + 1) if len(ids) else ():
        yield codes[rows[0]], rows
