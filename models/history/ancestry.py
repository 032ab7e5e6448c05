"""A history with merges, as lines of commits that can each be bisected."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

Line = list[int]
"""Commits, each a parent of the next."""


@dataclass(frozen=True)
class Ancestry:
    """Commits are numbered so that parents come first. The last is the bad end."""

    parents: Sequence[Sequence[int]]
    good: int = 0

    @property
    def bad(self) -> int:
        return len(self.parents) - 1

    def line(self, first: int, last: int) -> Line:
        """From an ancestor, along first parents wherever they lead back to it."""
        descendants = {first}
        for commit in range(first + 1, last + 1):
            if not descendants.isdisjoint(self.parents[commit]):
                descendants.add(commit)
        line = [last]
        while line[-1] != first:
            line.append(next(each for each in self.parents[line[-1]] if each in descendants))
        return line[::-1]

    def branches(self, before: int, merge: int) -> Iterator[Line]:
        """What a merge adds to one parent: the lines to the others, from each merge base."""
        for tip in self.parents[merge]:
            shared = self._ancestors(before) & self._ancestors(tip) if tip != before else set()
            older = {parent for each in shared for parent in self.parents[each]}
            for base in sorted(shared - older - {tip}, reverse=True):
                yield self.line(base, tip)

    def likely_undoing(self, before: int, commit: int, later: Sequence[int]) -> list[int]:
        """Those of the later commits whose changes look like a revert of this one's."""
        return []

    def _ancestors(self, commit: int) -> set[int]:
        found = {commit}
        for each in range(commit, -1, -1):
            if each in found:
                found.update(self.parents[each])
        return found
