"""Times one `harness import` of a year of nightly pytest-benchmark files, and of a quarter of them.

    python -m evaluation.nightly_import [--nights 365] [--tests 500] [--rounds 3]

Each file has its own commit and date, and they are named out of order. Exits with 1 if a file costs
over 1.5 times as much CPU time in the year as in the quarter, or if the revisions are out of order,
or if `harness history` takes over three times as long as `harness export`.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from harness.store.database import Store
from harness.store.definitions import read_definitions

MOST_GROWTH = 1.5


def write_night(folder: Path, night: int, tests: int, rounds: int) -> Path:
    chance = random.Random(night)
    # Every tenth test slows down on some night, and the machine changes once.
    speeds = [(1.2 if n % 10 == 0 and night > n * 7 % 365 else 1) for n in range(tests)]
    speeds = [each * (1 + n) * (1.1 if night >= 200 else 1) for n, each in enumerate(speeds)]
    times = [[each * chance.gauss(1e-3, 2e-5) for _ in range(rounds)] for each in speeds]
    document = {
        "machine_info": {"node": "ci", "cpu": {"brand_raw": f"CPU {night // 200}"}},
        "commit_info": {"id": f"{night:040x}"},
        "datetime": (datetime(2025, 1, 1, tzinfo=UTC) + timedelta(night)).isoformat(),
        "benchmarks": [
            {
                "fullname": f"test_all.py::test_{n}",
                "stats": {"mean": sum(own) / rounds, "data": own},
            }
            for n, own in enumerate(times)
        ],
    }
    (path := folder / f"{chance.getrandbits(64):x}.json").write_text(json.dumps(document))
    return path


def cpu_seconds(*words: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [sys.executable, "-m", "harness", *map(str, words)], check=True, capture_output=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in ("nights", 365), ("tests", 500), ("rounds", 3):
        parser.add_argument(f"--{name}", type=int, default=default)
    asked, each = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = [write_night(folder, n, asked.tests, asked.rounds) for n in range(asked.nights)]
        for count in asked.nights // 4, asked.nights:
            path = folder / f"{count}.db"
            flags = "--store", path, "-b", "suite"
            each.append(cpu_seconds("import", *sorted(files[:count]), *flags) / count)
            print(f"{count} files: {each[-1] * count:.1f} s of CPU, {each[-1] * 1000:.0f} ms each")
            export = cpu_seconds("export", path, "-o", folder / f"{count}.csv")
            history = cpu_seconds("history", path)
            print(f"  history {history:.1f} s, export {export:.1f} s: {history / export:.2f} times")
        with Store(path) as store:
            revisions = read_definitions(store)["suite"].options["revision"]
    is_ordered = revisions == [f"{night:040x}" for night in range(asked.nights)]
    print(f"growth of a file's cost: {each[1] / each[0]:.2f}; revisions in order: {is_ordered}")
    return int(each[1] > MOST_GROWTH * each[0] or not is_ordered or history > 3 * export)


if __name__ == "__main__":
    sys.exit(main())
