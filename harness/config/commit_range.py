"""The commits that GOOD..BAD stands for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.config.git import git
from harness.config.revisions import ends_of
from harness.errors import InputError
from models.history.ancestry import Ancestry

_MOST_COMMITS = 200_000
_MOST_FILES, _MOST_REVERTS = 100, 6
_PATCH = ("-p", "-U0", "--no-renames", "--no-color", "--no-ext-diff", "--no-textconv")


@dataclass(frozen=True, kw_only=True)
class CommitRange(Ancestry):
    """It reaches back beyond GOOD, to where the oldest merged branch forks."""

    repo: Path
    commits: list[str]
    """Full hashes."""
    subjects: dict[str, str]
    _undoing: dict[tuple[int, int], Counter[str]] = field(default_factory=dict)

    def likely_undoing(self, before: int, commit: int, later: Sequence[int]) -> list[int]:
        if later and (before, commit) not in self._undoing:
            self._undoing[before, commit] = self._lines_undone(before, commit)
        scores = {each: self._undoing[before, commit][self.commits[each]] for each in later}
        return sorted(filter(scores.get, later), key=lambda each: -scores[each])[:_MOST_REVERTS]

    def _lines_undone(self, before: int, commit: int) -> Counter[str]:
        """For each later commit, how many of the change's lines it changes back."""
        old, new = self.commits[before], self.commits[commit]
        names = git(self.repo, "diff-tree", "-r", "-z", "--name-only", old, new).split("\0")[:-1]
        paths = ["--", *(f":(literal){name}" for name in names[:_MOST_FILES])]
        reverted = _changed_lines(git(self.repo, "diff-tree", *_PATCH, new, old, *paths))
        listing = ("log", "-m", "--full-history", "--format=%x00%H", f"{new}..{self.commits[-1]}")
        patches = f"\n{git(self.repo, *listing, *_PATCH, *paths)}" if reverted else ""
        scores = Counter[str]()
        for name, _, patch in (each.partition("\n") for each in patches.split("\n\0")[1:]):
            scores[name] = max(scores[name], len(reverted & _changed_lines(patch)))
        return scores


def _changed_lines(patch: str) -> set[str]:
    lines = (line for line in patch.split("\n") if line.startswith(("+", "-")))
    return {line for line in lines if line[1:].strip() and not line.startswith(("+++ ", "--- "))}


def read_range(repo: Path, span: str) -> CommitRange:
    good, bad = ends_of(repo, span)
    if good == bad:
        raise InputError(f"{span}: both ends are the same commit; name an older one first")

    span_of = f"{good}..{bad}"
    if int(git(repo, "rev-list", "--count", span_of)) > _MOST_COMMITS:
        raise InputError(
            f"{span} has over {_MOST_COMMITS:,} commits; compare releases to narrow it"
        )
    edges = git(repo, "rev-list", "--boundary", span_of).split()
    forks = [each[1:] for each in edges if each.startswith("-")]
    try:
        floor = git(repo, "merge-base", "--octopus", good, *forks)
    except InputError:
        floor = good  # unrelated histories, or a shallow clone

    # Each commit has a line with its hash, and one in this format.
    order = ("--topo-order", "--reverse", "--format=%P%x00%s")
    lines = git(repo, "rev-list", *order, f"{floor}..{bad}").split("\n")
    commits = [floor, *(line.removeprefix("commit ") for line in lines[::2])]
    position = {commit: index for index, commit in enumerate(commits)}
    about = [line.partition("\0") for line in lines[1::2]]
    parents = [[position[each] for each in own.split() if each in position] for own, _, _ in about]
    subjects = dict(zip(commits[1:], (subject for _, _, subject in about), strict=True))
    return CommitRange(
        [[], *parents], position[good], repo=repo, commits=commits, subjects=subjects
    )
