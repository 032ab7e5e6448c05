"""Dense linear algebra on covariance matrices, without the checks that dominate small calls."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from scipy.linalg import lapack

from models.arrays import Floats

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_MOST_THREADS = 8
_FEW = 16


def whitener(covariance: Floats) -> Floats:
    """The lower triangular W for which W'W is the inverse of a covariance."""
    if len(covariance) == 0:
        return covariance
    # The transpose is the same matrix, already in the order that LAPACK wants.
    factor, failed = lapack.dpotrf(covariance.T, lower=True, clean=True)
    # Rounding can leave a nearly singular covariance just short of positive.
    for jitter in (1e-12, 1e-9, 1e-6, 1e-3):
        if failed:
            ridge = jitter * covariance.diagonal().max() * np.eye(len(covariance))
            factor, failed = lapack.dpotrf(covariance + ridge, lower=True, clean=True)
    if failed:
        raise np.linalg.LinAlgError("a covariance is not positive definite")
    return _lower_inverse(factor)


def _lower_inverse(lower: Floats) -> Floats:
    """By halves, since matrix products run faster than LAPACK's own inverse."""
    if len(lower) <= 96:
        return np.asarray(lapack.dtrtri(lower, lower=True)[0])
    half, inverse = len(lower) // 2, np.zeros(lower.shape)
    first = inverse[:half, :half] = _lower_inverse(lower[:half, :half])
    second = inverse[half:, half:] = _lower_inverse(lower[half:, half:])
    inverse[half:, :half] = -(second @ (lower[half:, :half] @ first))
    return inverse


def squares(matrix: Floats) -> Floats:
    """The sum of squares of each row."""
    sums: Floats = np.einsum("ij,ij->i", matrix, matrix)
    return sums


def add_diagonal(matrix: Floats, values: Floats | float) -> Floats:
    """Add to the diagonal in place."""
    np.einsum("ii->i", matrix)[:] += values
    return matrix


def lower_product(matrix: Floats, lower: Floats) -> Floats:
    """`matrix @ lower.T`, passing over most of the zeros of the lower triangular one."""
    product = np.empty((len(matrix), len(lower)))
    for start in range(0, len(lower), 128):
        end = start + 128
        np.matmul(matrix[:, :end], lower[start:end, :end].T, out=product[:, start:end])
    return product


def in_parallel(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> Iterator[_Result]:
    """The results in order, so that sums over them do not depend on the core count."""
    if len(items) <= _FEW:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        # Results are large, so only a few wait at a time.
        for start in range(0, len(items), _FEW):
            yield from pool.map(work, items[start : start + _FEW])
