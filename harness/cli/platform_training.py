"""Gathers the metrics and run times that `platform evaluate` and `train` learn from."""

from pathlib import Path

import pandas as pd

from harness.cli.output import warn
from harness.cli.platform_sources import Reader, first_few
from harness.errors import InputError
from harness.platforms import lab
from harness.platforms.tables import read_metrics, read_runtimes
from models.platform.dataset import Dataset, join, mean_times


def load_dataset(
    data: Path | None,
    metrics: Path | None,
    runtimes: Path | None,
    platforms: str | None,
    reader: Reader,
) -> Dataset:
    timed = data or runtimes
    if timed is None or (data and runtimes):
        raise InputError("give the run times once: a store, or --runtimes FILE")
    chosen = [name.strip() for name in platforms.split(",") if name.strip()] if platforms else None
    if lab.is_store(timed):
        benchmarks = lab.read_benchmarks(timed)
        times = lab.runtimes(benchmarks, chosen)
        if failed := sum(results.left_out for results in benchmarks):
            warn(f"left out {failed:,} trials that failed or timed out")
    elif metrics is None:
        raise InputError(f"{timed} is not a store, so it names no source; add --metrics FILE")
    else:
        times = read_runtimes(timed)
    # A mistyped platform should not cost a compilation.
    mean_times(times, chosen)
    if metrics:
        table = read_metrics(metrics)
    else:
        if edited := lab.edited_since(benchmarks):
            warn(
                f"the source of {first_few(edited)} was saved after its last trial; "
                "if it changed, run the inventory again"
            )
        programs = [
            reader.program(listed.name, listed.paths, group=listed.group)
            for listed in lab.sources(benchmarks, timed)
        ]
        table = pd.DataFrame(reader.read(programs).rows)
    dataset = join(table, times, chosen)
    for reason, names in dataset.left_out.items():
        warn(f"left out, with {reason}: {first_few(names)}")
    return dataset
