"""Gathers the metrics and run times that `platform evaluate` and `train` learn from."""

from pathlib import Path

import pandas as pd

from harness.errors import InputError
from harness.platform import lab
from harness.platform.reading import SourceReader
from harness.platform.tables import read_metrics, read_runtimes
from harness.text import some
from models.platform.dataset import Dataset, join, mean_times


def load_dataset(
    data: Path | None,
    metrics: Path | None,
    runtimes: Path | None,
    platforms: str | None,
    reader: SourceReader,
) -> Dataset:
    timed = data or runtimes
    if timed is None or (data and runtimes):
        raise InputError("give the run times once: a store, or --runtimes FILE")
    chosen = [name.strip() for name in platforms.split(",") if name.strip()] if platforms else None
    if lab.is_store(timed):
        benchmarks = lab.read_benchmarks(timed)
        times = lab.runtimes(benchmarks, chosen)
        if failed := sum(results.left_out for results in benchmarks):
            reader.observer.warn(f"left out {failed:,} trials that failed or timed out")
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
            reader.observer.warn(
                f"the source of {some(sorted(edited), 5)} was saved after its last trial; "
                "if it changed, run the inventory again"
            )
        programs = [
            reader.program(listed.name, listed.paths, group=listed.group)
            for listed in lab.sources(benchmarks, timed)
        ]
        table = pd.DataFrame(reader.read(programs).rows)
    dataset = join(table, times, chosen)
    for reason, names in dataset.left_out.items():
        reader.observer.warn(f"left out, with {reason}: {some(sorted(names), 5)}")
    return dataset
