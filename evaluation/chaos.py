"""Deals faults at random during a campaign, then audits the store. It needs root, to fill disks.

unshare --mount python -m evaluation.chaos [--trials 6000] [--machines 5] [--faults 1000] [--seed 0]
"""

import argparse
import sys
import tempfile

from tests.support.chaos import Chaos
from tests.support.lab import Lab


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"trials": 6000, "machines": 5, "faults": 1000, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--trial-s", type=float, default=0.1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Lab(folder) as lab:
        chaos = Chaos(lab, options.trials, options.machines, options.seed, options.trial_s, True)
        chaos.run(options.faults)
        findings = chaos.audit()
        print("faults:", ", ".join(f"{count} {kind}" for kind, count in chaos.delivered.items()))
        print(f"{len(lab.rows('--all'))} trials stored, of {len(lab.executions())} started")
    for finding, count in findings.items():
        print(f"{finding}: {count}")
    sys.exit(any(findings.values()))


if __name__ == "__main__":
    main()
