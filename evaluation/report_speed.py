"""Times `harness report` on the transfer paper's x264 data and on a made-up lab of 200 machines.

    python -m evaluation.report_speed DATA [--keep FOLDER]

DATA holds x264.csv in icpe2017/tidy (means) and icpe2017/raw (trials). Each time is also given as a
multiple of `harness predict` on the same store in the same run, which depends less on the machine.
Exits with 1 if an x264 report takes 30 s or 5 MB, or if a page refers to anything outside itself.
"""

import argparse
import itertools
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

MOST_S, MOST_MB = 30, 5
OUTSIDE = re.compile(r"""<[^>]*(?:src|href)="(?!#|data:)|url\((?!#)|@import""")
RAW_FLAGS = (
    *("--machine-column", "worker_id", "--time-column", "time", "--metrics", "size"),
    "--options",
    "NO_ASM,NO_8X8DCT,NO_CABAC,NO_DEBLOCK,NO_FAST_PSKIP,NO_MBTREE,NO_MIXED_REFS,NO_WEIGHTB,"
    "RC_LOOKAHEAD,REF",
    *("--column", "arch=hw_cpu_arch,cpus=hw_num_cpus,cpu_mhz=hw_cpu_mhz,ram_kib=hw_ram_sz"),
)


def made_up_lab(machines: int = 200, each: int = 40, repeats: int = 3) -> pd.DataFrame:
    """Four kinds of machine that weigh the options differently, and some failed trials."""
    random = np.random.default_rng(0)
    levels = {"level": [1, 3, 6, 9], "threads": [1, 2, 4], "window": [16, 20, 24], "simd": [0, 1]}
    space = pd.DataFrame(itertools.product(*levels.values()), columns=list(levels))
    parts = []
    for number in range(machines):
        kind = number % 4
        rows = space.sample(each, random_state=random).iloc[np.repeat(range(each), repeats)]
        work = rows["level"] ** 0.6 * (1 + rows["window"] / 60) * (1 - 0.1 * kind * rows["simd"])
        speed = random.lognormal(0.3 * kind, 0.25) * rows["threads"] ** (0.3 + 0.15 * kind)
        fails = (rows["window"] == 24) & (rows["threads"] == 4) & (number % 10 == 0)
        trials: dict[str, Any] = {
            "machine": f"rack{number // 40 + 1}-node{number % 40 + 1:02}",
            "time_s": work / speed * random.lognormal(0, 0.01 * (1 + kind), len(rows)),
            "size_bytes": (4e6 / rows["level"] ** 0.2 / rows["window"] ** 0.1).round(),
            "status": np.where(fails, "failed", "ok"),
            "trial.error": np.where(fails, "cannot allocate the window: out of memory", ""),
            "trial.disturbance": np.where(random.random(len(rows)) < 0.01, "load", ""),
            "cpu_model": f"Made-up CPU {kind + 1}",
            "cpus": 4 << kind,
        }
        parts.append(rows.assign(**trials))
    return pd.concat(parts)


def timed(*arguments: object) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", "harness", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def measure(name: str, file: Path, folder: Path, *flags: str) -> tuple[float, float, int]:
    store, page = folder / f"{name}.db", folder / f"{name}.html"
    timed("import", file, "--store", store, "-b", name, *flags)
    machine = pd.read_csv(file, nrows=1).filter(["machine", "worker_id"]).iloc[0, 0]
    predict_s = timed("predict", store, "--target", machine)
    report_s = timed("report", store, "-o", page)
    size_mb, outside = page.stat().st_size / 1e6, len(OUTSIDE.findall(page.read_text("utf-8")))
    print(
        f"{name}: {report_s:.1f} s ({report_s / predict_s:.1f} times a prediction), "
        f"{size_mb:.1f} MB, {outside} outside references"
    )
    return report_s, size_mb, outside


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder for the stores and the pages")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        paper = arguments.data / "icpe2017"
        means = measure("x264", paper / "tidy/x264.csv", folder)
        trials = measure("x264-trials", paper / "raw/x264.csv", folder, *RAW_FLAGS)
        report_s, size_mb, outside = map(max, means, trials)
        made_up_lab().to_csv(lab := folder / "lab200.csv", index=False)
        outside += measure("lab200", lab, folder, "--metrics", "size_bytes")[2]
    return int(report_s >= MOST_S or size_mb >= MOST_MB or outside > 0)


if __name__ == "__main__":
    sys.exit(main())
