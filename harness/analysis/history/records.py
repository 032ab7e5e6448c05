"""The answer of `history`. docs/history.md defines the fields, which are its JSON's keys."""

from dataclasses import dataclass, field

from harness.analysis.compare.records import Change, Why, spelled
from harness.text import brief, counted


@dataclass(frozen=True)
class Revision:
    name: str
    commit: str | None
    subject: str | None
    date: str | None


@dataclass(frozen=True)
class HistoryChange:
    revision: str
    commit: str | None
    subject: str | None
    date: str | None
    after: str
    ratio: float | None
    low: float | None
    high: float | None
    verdict: str
    holds: bool
    machine: str | None
    levels: dict[str, str]
    kind: str
    rows: int
    unmeasured_rows: int
    """How many more have its levels, and no trials that tell."""
    clearest: dict[str, str]
    """The levels and the `machine` of the row that shows it best."""
    among: list[dict[str, str]]
    """The clearest of its rows, if they are only some of those with its levels."""
    until: str | None
    undone_at: str | None
    remaining_ratio: float | None
    remaining_rows: int | None
    """What is left, if later changes took a part back."""
    skipped: int
    """How many revisions lie between `after` and `revision`."""
    within: list[str]
    """If noise leaves its place open, a revision that lacks it and one that has it."""
    may_be_machine: bool
    new_specs: list[str]
    note: str = ""

    def __repr__(self) -> str:
        place = spelled(self.levels | ({"machine": self.machine} if self.machine else {}))
        size = repr(Change(self.ratio, self.low, self.high, self.verdict, 0))
        return "; ".join(
            filter(None, [f"{self.revision}, {place or 'everywhere'}: {size}", self.note])
        )


@dataclass(frozen=True)
class History:
    benchmark: str
    metric: str
    maximize: bool
    threshold: float
    first: str
    newest: str
    revisions: int
    measured_revisions: int
    rows: int
    trials: int
    changes: list[HistoryChange]
    undecided: list[HistoryChange]
    unseen: float | None = None
    """The worst ratio that noise may hide between the ends of a search, in the noisiest row."""
    new_trials: int = 0
    status: int | None = None
    reason: str = ""
    warnings: list[str] = field(default_factory=list)
    why: Why | None = None

    def __repr__(self) -> str:
        title = f"{self.benchmark}, {self.metric}: {counted(len(self.changes), 'change')}"
        return brief(title, [*filter(None, [self.reason]), *self.changes], self.warnings)

    @property
    def regressions(self) -> list[HistoryChange]:
        return [each for each in self.changes if each.verdict == "worse" and each.holds]
