"""Finds the store and the benchmark that a command's DATA and -b stand for."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from harness.config.data import Data as Data
from harness.config.data import label as label
from harness.errors import InputError, refuse_if_hidden

Found = TypeVar("Found")


def is_inventory(data: Data) -> bool:
    return isinstance(data, Mapping) or Path(data).suffix.lower() in (".yaml", ".yml")


def store_path(data: Data) -> Path:
    path = Path(label(data))
    if path.suffix.lower() in (".csv", ".tsv", ".jsonl", ".json", ".parquet"):
        raise InputError(f"{path} is not a store; `harness import` takes it into one")
    if not is_inventory(data):
        return path
    refuse_if_hidden("models")
    from harness.config.inventory import store_of

    return store_of(data)


def pick(benchmarks: Mapping[str, Found], name: str | None, data: Data) -> Found:
    data = label(data)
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
