"""Run times and sources from the user's own store: a benchmark is a program."""

from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean

import pandas as pd

from harness.analysis.results import Results, benchmark_names, load
from harness.config.locate import is_inventory
from harness.errors import InputError
from harness.platform.listings import Listed
from harness.platform.source.units import SUFFIXES, files_under


def is_store(path: Path) -> bool:
    if is_inventory(path) or path.suffix == ".db":
        return True
    if path.is_fifo():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def read_benchmarks(data: Path) -> list[Results]:
    benchmarks = [load(data, name) for name in benchmark_names(data)]
    if not any(len(results.table) for results in benchmarks):
        raise InputError(f"{data} has no successful trials yet; `harness run` measures them")
    return benchmarks


def runtimes(benchmarks: Sequence[Results], machines: Sequence[str] | None) -> pd.DataFrame:
    """The geometric mean over the configurations that all the chosen machines measured."""
    measured = {machine for results in benchmarks for machine in results.table["machine"]}
    chosen = sorted(measured if machines is None else set(machines))
    if unknown := [machine for machine in chosen if machine not in measured]:
        known = ", ".join(sorted(measured)) or "none"
        raise InputError(f"no run times on {', '.join(unknown)}; the machines are {known}")
    rows = []
    for results in benchmarks:
        table = results.table
        keys = [table[option] for option in results.options] or [pd.Series(0, table.index)]
        means = table["time_s"].groupby([*keys, table["machine"]], dropna=False).mean()
        common = means[means > 0].unstack("machine").reindex(columns=chosen).dropna()
        if len(common):
            rows += [(results.benchmark, name, geometric_mean(common[name])) for name in chosen]
    if not rows:
        raise InputError(
            f"no benchmark has a configuration that was measured on all of {', '.join(chosen)}; "
            "--platforms A,B chooses fewer machines"
        )
    return pd.DataFrame(rows, columns=["program", "platform", "seconds"])


def sources(benchmarks: Sequence[Results], data: Path) -> list[Listed]:
    """Benchmarks with the same source are one group, so that none is tested on its twin."""
    benchmarks = [results for results in benchmarks if results.sources]
    if not benchmarks:
        raise InputError(
            f"no benchmark in {data} names its `source:`; add that to the benchmark files and "
            "run again, or give --metrics FILE"
        )
    groups: dict[frozenset[Path], str] = {}
    programs = []
    for results in benchmarks:
        for path in results.sources:
            if not path.exists():
                raise InputError(
                    f"{path}, the source of {results.benchmark}, is gone; run the inventory "
                    "again from where it is now, or give --metrics FILE"
                )
        paths = [path for path in results.sources if path.is_dir() or path.suffix in SUFFIXES]
        group = groups.setdefault(frozenset(paths), results.benchmark)
        programs.append(Listed(results.benchmark, paths or results.sources, group))
    return programs


def edited_since(benchmarks: Sequence[Results]) -> list[str]:
    """The benchmarks whose source may no longer be the program that was timed."""
    edited = []
    for results in benchmarks:
        last_trial = pd.to_datetime(results.trials["started_at"], utc=True).max()
        files = (
            file
            for path in results.sources
            for file in (files_under(path) if path.is_dir() else [path])
            if file.exists()
        )
        if pd.notna(last_trial) and any(f.stat().st_mtime > last_trial.timestamp() for f in files):
            edited.append(results.benchmark)
    return edited
