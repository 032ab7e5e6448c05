"""What a benchmark's trials have to say: their errors by step, and their warnings by kind."""

from collections import Counter
from typing import NamedTuple


class Failure(NamedTuple):
    step: str | None
    error: str
    trials: int


class TrialWarning(NamedTuple):
    warning: str
    """The first of its kind."""
    trials: int


class Remarks:
    def __init__(self) -> None:
        self._errors: Counter[tuple[str | None, str]] = Counter()
        self._warned: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add_failure(self, step: str | None, error: str) -> None:
        self._errors[step, error] += 1

    def add_warnings(self, text: str) -> None:
        """A trial has a line for each. The first two words tell its kind."""
        kinds = {" ".join(line.split()[:2]): line for line in text.splitlines() if line.strip()}
        self._warned.update(kinds.keys())
        self._examples = kinds | self._examples

    @property
    def failures(self) -> list[Failure]:
        """The commonest first."""
        return [Failure(step, error, count) for (step, error), count in self._errors.most_common()]

    @property
    def warnings(self) -> list[TrialWarning]:
        return [TrialWarning(self._examples[kind], n) for kind, n in self._warned.most_common()]
