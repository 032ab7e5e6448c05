"""Finds the store and the benchmark that a command's DATA and -b stand for."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from harness.errors import InputError

Found = TypeVar("Found")


def is_inventory(data: Path) -> bool:
    return data.suffix.lower() in (".yaml", ".yml")


def store_path(data: Path) -> Path:
    if data.suffix.lower() in (".csv", ".tsv", ".jsonl", ".json", ".parquet"):
        raise InputError(f"{data} is not a store; `harness import` takes it into one")
    if not is_inventory(data):
        return data
    from harness.config.inventory import store_of

    return store_of(data)


def pick(benchmarks: Mapping[str, Found], name: str | None, data: Path) -> Found:
    if not benchmarks:
        raise InputError(
            f"{data} holds no benchmark yet; `harness run` or `harness import` adds one"
        )
    if name is None and len(benchmarks) == 1:
        return next(iter(benchmarks.values()))
    if name is None:
        raise InputError(f"{data} holds {', '.join(benchmarks)}; name one with -b")
    if name not in benchmarks:
        raise InputError(f"{data} has no benchmark '{name}'; it holds {', '.join(benchmarks)}")
    return benchmarks[name]
