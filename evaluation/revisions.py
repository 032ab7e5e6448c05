"""What a revision of many files costs to set up, beside `git clone`.

python -m evaluation.revisions [FILES [ROUNDS]]
"""

import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from evaluation.costs import cost, harness_cost
from tests.support.lab import Lab
from tests.support.repos import Repo


def project(folder, count):
    """Files of about 4 kB in folders of 50, packed as after a clone."""
    generator, repo = random.Random(0), Repo(folder, "--initial-branch=main")
    lines = [f"int value_{generator.getrandbits(64)} = {n};\n" for n in range(5000)]
    stream = ["commit refs/heads/main\ncommitter t <t@localhost> 0 +0000\ndata 0\n"]
    for n in range(count):
        text = "".join(generator.choices(lines, k=110))
        stream.append(f"M 644 inline src/{n // 50}/{n}.c\ndata {len(text)}\n{text}\n")
    command = ["git", "fast-import", "--quiet", "--depth=0"]
    subprocess.run(command, input="".join(stream), text=True, cwd=folder, check=True)
    return repo.folder


def first_run_s(folder, repo):
    """One trial of `true`, on a machine that has nothing yet."""
    folder.mkdir()
    with Lab(folder) as lab:
        revisions = {"repo": str(repo), "list": ["HEAD"]}
        lab.write({"name": "w", "revisions": revisions, "command": "true"}, repeats=1)
        return harness_cost("run", lab.inventory).wall_s


def main(count=20_000, rounds=3):
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        large, small = project(top / "large", count), project(top / "small", 1)
        ours, linked, copied = [], [], []
        for n in range(rounds):
            ours.append(first_run_s(top / f"a{n}", large) - first_run_s(top / f"b{n}", small))
            linked.append(cost(["git", "clone", "-q", large, top / f"c{n}"]).wall_s)
            copied.append(cost(["git", "clone", "-q", large.as_uri(), top / f"d{n}"]).wall_s)
    ours_s = statistics.median(ours)
    print(f"{count:,} files add {ours_s:.2f} s to a first run")
    for kind, times in {"by a file URL": copied, "by a path, with hard links": linked}.items():
        clone_s = statistics.median(times)
        print(f"  git clone {kind}: {clone_s:.2f} s, ratio {ours_s / clone_s:.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
