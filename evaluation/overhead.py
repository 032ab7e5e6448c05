"""What the harness adds to its trials over SSH, beside hyperfine on the same machine.

python -m evaluation.overhead
"""

import statistics
import tempfile

from evaluation.costs import cost, harness_cost, trial_seconds
from tests.support.lab import Lab

FEW, MANY, ROUNDS = 200, 3200, 3


def sweep(benchmark, repeats):
    """Wall time and trial time of a first run: nothing is on the machine yet."""
    with tempfile.TemporaryDirectory() as folder, Lab(folder) as lab:
        lab.server("a")
        lab.write(benchmark, repeats=repeats)
        return harness_cost("run", lab.inventory).wall_s, trial_seconds(lab)


def marginal_ms(wall_s):
    return 1000 * (wall_s(MANY) - wall_s(FEW)) / (MANY - FEW)


def main():
    ours, theirs = [], []
    for _ in range(ROUNDS):
        ours.append(marginal_ms(lambda n: sweep({"name": "true", "command": "true"}, n)[0]))
        theirs.append(marginal_ms(lambda n: cost(["hyperfine", "-N", "-r", str(n), "true"]).wall_s))
    ours, theirs = statistics.median(ours), statistics.median(theirs)
    print(f"one more `true`: {ours:.2f} ms over SSH, {theirs:.2f} ms in hyperfine -N")
    print(f"  ratio {ours / theirs:.2f}")

    wall_s, trials_s = sweep({"use": "xz", "design": {"random": 100}}, 3)
    print(f"300 xz trials: {wall_s:.2f} s in all, {trials_s:.2f} s in trials")
    print(f"  ratio {wall_s / trials_s:.3f}")

    help_s = statistics.median(harness_cost("--help").wall_s for _ in range(11))
    print(f"harness --help: {help_s:.3f} s")


if __name__ == "__main__":
    main()
