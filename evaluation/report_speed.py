"""Times `harness report` on the transfer paper's x264 data and on a made-up lab of 200 machines.

    python -m evaluation.report_speed DATA [--release CHECKOUT] [--rounds N] [--keep FOLDER]

DATA holds x264.csv in icpe2017/tidy (means) and icpe2017/raw (trials). With CHECKOUT, a folder with
another version of the source, the two versions take turns, each on a store that it imported itself.
Exits with 1 if a page has 3 MB or refers to anything outside itself, or if the large lab takes over
half of the other version's time. With Chromium, it also times the typing of a filter.
"""

import argparse
import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

MOST_SHARE, MOST_MB = 0.5, 3
HERE = Path(__file__).resolve().parents[1]
OUTSIDE = re.compile(r"""<[^>]*(?:src|href)="(?!#|data:)|url\((?!#)|@import""")
LAB_FLAGS = ("--metrics", "size_bytes")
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


def timed(source: Path, folder: Path, *arguments: object) -> tuple[float, float]:
    """The wall time and the CPU time of a command of the version in `source`."""
    # Both versions keep their bytecode, as installed ones do, even in a read-only checkout.
    settings = {"PYTHONPATH": str(source), "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    settings["PYTHONDONTWRITEBYTECODE"] = ""
    command = [sys.executable, "-m", "harness", *map(str, arguments)]
    start, cpu = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run(command, cwd=folder, env=os.environ | settings, check=True, capture_output=True)
    return time.perf_counter() - start, sum(os.times()[2:4]) - cpu


def typing(chromium: str, page: Path) -> str:
    """What 16 keys take in the filter of the table of measured configurations.

    The time includes that of the program which presses them. The CPU time is the page's own.
    """
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        tab.goto(page.as_uri())
        table = tab.locator("details.table", has_text="Every measured configuration")
        table.locator("summary").click()
        table.locator("input").focus()
        session = tab.context.new_cdp_session(tab)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        start = time.perf_counter()
        for key in "ref=1 no_mbtree=":
            tab.keyboard.type(key)
            tab.evaluate("document.body.offsetHeight")
        wall, metrics = time.perf_counter() - start, session.send("Performance.getMetrics")
        (cpu,) = (each["value"] for each in metrics["metrics"] if each["name"] == "TaskDuration")
        return f"{wall:.2f} s, {cpu:.2f} s of the page's CPU"


def measure(
    name: str, file: Path, flags: Sequence[str], sources: list[Path], folder: Path, rounds: int
) -> bool:
    """Whether the first version's page meets the targets."""
    stems = [f"{name}-{number}" for number in range(len(sources))]
    for source, stem in zip(sources, stems, strict=True):
        timed(source, folder, "import", file, "--store", f"{stem}.db", "-b", name, *flags)
    turns = [
        [
            timed(source, folder, "report", f"{stem}.db", "-o", f"{stem}.html")
            for source, stem in zip(sources, stems, strict=True)
        ]
        for _ in range(rounds)
    ]
    (wall, cpu), *others = np.median(turns, axis=0)
    page = folder / f"{stems[0]}.html"
    size_mb, outside = page.stat().st_size / 1e6, len(OUTSIDE.findall(page.read_text("utf-8")))
    print(
        f"{name}: {wall:.1f} s, {cpu:.1f} s of CPU, {size_mb:.1f} MB, {outside} outside references"
    )
    for old_wall, old_cpu in others:
        shares = f"{wall / old_wall:.2f} of its time, {cpu / old_cpu:.2f} of its CPU"
        print(f"  the release: {old_wall:.1f} s, {old_cpu:.1f} s of CPU; this takes {shares}")
    is_quick = all(wall <= MOST_SHARE * old_wall for old_wall, _ in others)
    if name == "x264" and (chromium := shutil.which("chromium")):
        times = (typing(chromium, folder / f"{stem}.html") for stem in stems)
        print(f"  typing a filter: {'; in the release '.join(times)}")
    return not outside and (is_quick or name != "lab200") and size_mb < MOST_MB


def warm_up(sources: list[Path], folder: Path) -> None:
    """A small report makes each version's bytecode, which would otherwise count as its time."""
    made_up_lab(2, 8, 1).to_csv(folder / "small.csv", index=False)
    for number, source in enumerate(sources):
        store = f"small-{number}.db"
        timed(source, folder, "import", "small.csv", "--store", store, "-b", "small", *LAB_FLAGS)
        timed(source, folder, "report", store, "-o", "small.html")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--release", type=Path, help="a checkout of the version to compare with")
    parser.add_argument("--rounds", type=int, default=3, help="the median of these is printed")
    parser.add_argument("--only", choices=["x264", "x264-trials", "lab200"])
    parser.add_argument("--keep", type=Path, help="a folder for the stores and the pages")
    arguments = parser.parse_args()
    if arguments.release and not (arguments.release / "harness/__main__.py").is_file():
        parser.error(f"{arguments.release} is no checkout of this project")
    sources = [HERE, *([arguments.release.resolve()] if arguments.release else [])]
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        paper = arguments.data.resolve() / "icpe2017"
        made_up_lab().to_csv(lab := folder / "lab200.csv", index=False)
        cases = {
            "x264": (paper / "tidy/x264.csv", ()),
            "x264-trials": (paper / "raw/x264.csv", RAW_FLAGS),
            "lab200": (lab, LAB_FLAGS),
        }
        warm_up(sources, folder)
        met = [
            measure(name, *cases[name], sources, folder, arguments.rounds)
            for name in ([arguments.only] if arguments.only else cases)
        ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
