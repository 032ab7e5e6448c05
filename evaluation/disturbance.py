"""How many trials are marked as disturbed on an idle machine, and beside a CPU hog.

python -m evaluation.disturbance
"""

import contextlib
import subprocess
import tempfile

from tests.support.lab import Lab

BENCHMARKS = [
    {"name": "true", "command": "true", "repeats": 1000},
    {"name": "sleep", "command": "sleep 0.03", "repeats": 100},
    {"use": "xz", "design": {"random": 20}},
    {"use": "sqlite", "design": {"random": 20}},
]


@contextlib.contextmanager
def hog():
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as process:
        try:
            yield
        finally:
            process.kill()


def shares(company):
    with tempfile.TemporaryDirectory() as folder, Lab(folder) as lab:
        lab.server("a")
        lab.write(BENCHMARKS)
        with company():
            lab.do()
        tallies = lab.json("status")[0]["benchmarks"]
    return {name: tally["disturbed"] / tally["ok"] for name, tally in tallies.items()}


def main():
    idle, loaded = shares(contextlib.nullcontext), shares(hog)
    print(f"{'benchmark':10}{'idle':>8}{'hog':>8}")
    for name in idle:
        print(f"{name:10}{idle[name]:8.1%}{loaded[name]:8.1%}")


if __name__ == "__main__":
    main()
