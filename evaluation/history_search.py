"""How often a simulated `history --measure` finds three planted changes, one of them undone.

    python -m evaluation.history_search [--histories 100] [--budget 288]

There are 120 commits and 8 configurations, so a full sweep with three repeats takes 2,880 trials.
Then it searches 21 commits on noisy machines, with one change and with none.
"""

import argparse

import numpy as np

from tests.support.histories import (
    Nights,
    factorial,
    jumpy,
    one_change,
    spiky,
    steady,
    three_changes,
)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--histories", type=int, default=100)
    parser.add_argument("--budget", type=int, default=288)
    asked, factors, scores = parser.parse_args(), factorial(3), []
    for seed in range(asked.histories):
        rng = np.random.default_rng([1, seed])
        logs, planted = three_changes(rng, factors)
        nights = Nights(rng, logs, factors)
        found, trials = nights.search(120, asked.budget)
        is_ahead = min(at for _, at, _, _ in nights.search(125, asked.budget)[1]) == 119
        told = {(each.revision, each.rule) for each in found.changes}
        commits = {revision for revision, _ in told} == {each.revision for each in planted}
        scores.append((commits, told == {each[:2] for each in planted}, len(trials), is_ahead))
    commits, levels, trials, ahead = np.sum(scores, axis=0)
    print(f"of {asked.histories}: exactly the commits in {commits}, also their levels in {levels}")
    print(f"{trials / asked.histories:.0f} trials on average")
    print(f"the next night measures no older commit in {ahead}")
    for name, noise in {"jumps": jumpy, "spikes": spiky, "20% of noise": steady(0.155)}.items():
        exact = silent = false = 0
        for seed in range(asked.histories):
            at, found = one_change(seed, noise, 1.5, 300)
            exact += [each.revision for each in found.changes] == [at]
            is_doubted = any(len(each.suspects) for each in found.ends)
            silent += not (found.changes or found.undecided or is_doubted)
            false += bool(one_change(seed, noise, 1, 300)[1].changes)
        print(
            f"{name}: 50% slower is named exactly in {exact}, and passes unseen in {silent}; ",
            end="",
        )
        print(f"without a change, one is listed in {false}")


if __name__ == "__main__":
    main()
