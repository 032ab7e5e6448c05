"""Keeps linear algebra on one thread."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController


def one_thread() -> AbstractContextManager[Any]:
    """Threads slow small matrices down, and make the last digits depend on the core count."""
    limit: AbstractContextManager[Any] = _pools().limit(limits=1, user_api="blas")
    return limit


@cache
def _pools() -> Any:
    # glibc hands freed memory back to the kernel until it has seen one large block freed. Without
    # this, the page faults of short-lived matrices take as long as the arithmetic.
    np.empty(30 * 2**20, dtype=np.uint8)
    return ThreadpoolController()
