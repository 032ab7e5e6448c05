"""The commits that GOOD..BAD stands for."""

from dataclasses import dataclass
from pathlib import Path

from harness.config.git import git
from harness.config.revisions import commit_of
from harness.errors import InputError

_MOST_COMMITS = 8000


@dataclass(frozen=True)
class CommitRange:
    commits: list[str]
    """Full hashes: GOOD, then each after its parents, and BAD last."""
    parents: list[list[int]]
    """Positions in `commits`."""
    subjects: dict[str, str]
    warnings: list[str]


def read_range(repo: Path, span: str) -> CommitRange:
    first, dots, last = span.partition("..")
    if not first or not dots or last.startswith("."):
        raise InputError(f"{span}: expected GOOD..BAD, such as v1.0..HEAD")
    last = last or "HEAD"
    good, bad = (commit_of(repo, name) for name in (first, last))
    if good == bad:
        raise InputError(f"{span}: both ends are the same commit; name an older one first")
    if git(repo, "rev-list", "-1", f"{bad}..{good}"):
        fix = f"name the older commit first, or start from `git merge-base {first} {last}`"
        raise InputError(f"{span}: {first} is not an ancestor of {last}; {fix}")

    def listed(*flags: str) -> list[str]:
        order = ("--topo-order", "--reverse", "--format=%P%x00%s")
        return git(repo, "rev-list", *order, *flags, f"{good}..{bad}").split("\n")

    # Each commit has a line with its hash, and one in that format.
    lines, warnings = listed(), []
    if len(lines) > 2 * _MOST_COMMITS:
        lines = listed("--first-parent")
        warnings.append("the range is long, so each merge was taken as one commit")
    if len(lines) > 2 * _MOST_COMMITS:
        raise InputError(
            f"{span} has over {_MOST_COMMITS:,} commits; compare releases to narrow it"
        )
    commits = [good, *(line.removeprefix("commit ") for line in lines[::2])]
    position = {commit: index for index, commit in enumerate(commits)}
    about = [line.partition("\0") for line in lines[1::2]]
    parents = [[position[each] for each in own.split() if each in position] for own, _, _ in about]
    subjects = dict(zip(commits[1:], (subject for _, _, subject in about), strict=True))
    return CommitRange(commits, [[], *parents], subjects, warnings)
