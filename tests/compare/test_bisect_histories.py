"""Random git histories, bisected with made-up trials, against the answer of trying every commit."""

import math
import random
import subprocess

import pytest

from harness.config.commit_range import read_range
from tests.support.comparisons import git, simulated_bisect


class RandomHistory:
    """A commit's files are a set of names. Each is added or removed by one commit at a time."""

    def __init__(self, rng, slow_factor):
        self.rng, self.slow_factor = rng, slow_factor
        self.parents, self.files, self.tips = [[]], [{"wasteful"}], [0]
        for _ in range(rng.randint(1, 3)):
            self.tips.append(self.add([0], "notes"))
        # So the branches above are slow, and none of their commits is to blame.
        self.good = self.tips[0] = self.add([0], "wasteful")
        self.wander()
        if rng.random() < 0.6:
            self.tips[0] = self.add([self.tips[0]], "reverted")
            self.wander()
            self.tips[0] = self.add([self.tips[0]], "reverted")
            self.wander()
        at = rng.randrange(len(self.tips))
        self.tips[at] = self.add([self.tips[at]], "slow")
        self.wander()
        for tip in self.tips[1:]:
            self.merge(0, tip)
        self.add([self.tips[0]], "notes")

    def add(self, parents, name):
        name += str(len(self.files)) if name == "notes" else ""
        self.parents.append(parents)
        self.files.append(self.files[parents[0]] ^ {name})
        return len(self.files) - 1

    def ancestors(self, commit):
        found = {commit}
        for each in range(commit, 0, -1):
            found.update(self.parents[each] if each in found else ())
        return found

    def merge(self, into, tip):
        parents = [self.tips[into], tip]
        if tip in self.ancestors(parents[0]):
            return
        files = set(self.files[0])
        for each in self.ancestors(parents[0]) | self.ancestors(tip):
            if len(self.parents[each]) == 1:
                files ^= self.files[each] ^ self.files[self.parents[each][0]]
        self.parents.append(parents)
        self.files.append(files)
        self.tips[into] = len(self.files) - 1

    def wander(self):
        for _ in range(self.rng.randint(0, 12)):
            at, kind = self.rng.randrange(len(self.tips)), self.rng.random()
            if kind < 0.1:
                self.tips.append(self.add([self.tips[at]], "notes"))
            elif kind < 0.35:
                self.merge(at, self.rng.choice(self.tips))
            else:
                self.tips[at] = self.add([self.tips[at]], "notes")

    def time(self, commit):
        factors = {"wasteful": 1.6, "reverted": 1.5, "slow": self.slow_factor}
        return math.prod(factors.get(name, 1) for name in self.files[commit])

    def culprits(self):
        """Slower than all its parents, by something that the bad end still has."""
        return [
            commit
            for commit, parents in enumerate(self.parents[1:], 1)
            if all(self.time(commit) > self.time(each) for each in parents)
            and (self.files[commit] - self.files[parents[0]]) & self.files[-1]
            and len(parents) == 1
        ]

    def write(self, repo):
        text = ""
        for commit, (parents, files) in enumerate(zip(self.parents, self.files, strict=True)):
            text += f"commit refs/heads/c{commit}\nmark :{commit + 1}\n"
            text += f"committer t <t@example.org> {10**9 + commit} +0000\ndata <<.\n{commit}\n.\n"
            text += "".join(
                f"{k} :{p + 1}\n" for k, p in zip(("from", "merge"), parents, strict=False)
            )
            text += "deleteall\n"
            text += "".join(f"M 644 inline {name}\ndata <<.\n{name}\n.\n" for name in files)
        git(repo, "init", "-q")
        subprocess.run(["git", "fast-import", "--quiet"], cwd=repo, input=text.encode(), check=True)


@pytest.mark.parametrize("seed", range(21))
def test_bisect_agrees_with_trying_every_commit(tmp_path, seed):
    made = RandomHistory(random.Random(seed), math.inf if seed % 3 == 0 else 1.5)
    made.write(tmp_path)
    history = read_range(tmp_path, f"c{made.good}..c{len(made.files) - 1}")
    number = [
        int(history.subjects.get(each, made.good if history.good == 0 else 0))
        for each in history.commits
    ]
    found, _ = simulated_bisect(
        lambda _, commit: made.time(number[commit]), places=1, seed=seed, history=history
    )
    assert (found.outcome, [number[each] for each in found.suspects]) == ("found", made.culprits())
