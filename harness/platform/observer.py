"""How the caller hears of the work. Nothing in this folder prints."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from harness.platform.source.survey import Survey

Advance = Callable[[int, int], None]


@dataclass(frozen=True)
class PlatformObserver:
    note: Callable[[str], None] = lambda text: None
    warn: Callable[[str], None] = lambda text: None
    surveyed: Callable[[Survey], None] = lambda survey: None
    progress: Callable[[str], AbstractContextManager[Advance]] = lambda step: nullcontext(
        lambda done, total: None
    )
