"""One machine's trials by configuration, for the designs that add repeats until they know."""

from collections import defaultdict
from typing import NamedTuple

from harness.benchmark.space import Configuration
from harness.store.view import View


class Repeat(NamedTuple):
    id: int
    repeat: int
    run: int
    status: str
    time_s: float | None
    user_s: float | None
    system_s: float | None
    max_rss_bytes: int | None
    error: str | None
    disturbance: str | None = None


def read_repeats(view: View) -> dict[Configuration, list[Repeat]]:
    """The current trials of a view of one machine. Other configurations give an empty list."""
    found = defaultdict(list)
    fields = ["origin" if name == "run" else name for name in Repeat._fields[1:]]
    for _, batch in view.scan(*fields):
        for key, configuration, *rest in zip(*batch.values(), strict=True):
            found[view.configurations[configuration]].append(Repeat(key, *rest))
    return found
