"""Measure a program's options on every machine of a lab."""

from typing import TYPE_CHECKING, Any

from harness.errors import HarnessError

if TYPE_CHECKING:
    from harness.results import Results, load

__all__ = ["HarnessError", "Results", "load"]


def __getattr__(name: str) -> Any:
    # pandas takes longer to import than a short run takes to finish.
    if name in ("Results", "load"):
        from harness import results

        return getattr(results, name)
    raise AttributeError(f"module 'harness' has no attribute {name!r}")
