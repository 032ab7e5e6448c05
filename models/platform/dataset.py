"""Joins functions' metrics with programs' run times, and cleans the metrics as the paper does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from models.errors import ModelError
from models.platform import metrics as names

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

MOST_MISSING = 0.95


@dataclass(frozen=True)
class Functions:
    """A row per function. `program` numbers the programs from 0."""

    metrics: tuple[str, ...]
    values: Floats
    calls: Floats
    program: Indices

    @classmethod
    def from_table(cls, table: pd.DataFrame, metrics: Sequence[str], program: Indices) -> Self:
        """A metric that the table lacks is missing. A function without an estimate has one call."""
        values = table.reindex(columns=[*metrics, names.CALL_FREQUENCY]).to_numpy(dtype=float)
        return cls(tuple(metrics), values[:, :-1], np.nan_to_num(values[:, -1], nan=1.0), program)

    def of_programs(self, chosen: NDArray[np.bool_]) -> Self:
        rows = chosen[self.program]
        return replace(
            self, values=self.values[rows], calls=self.calls[rows], program=self.program[rows]
        )

    def without(self, unwanted: Sequence[str]) -> Self:
        kept = [at for at, name in enumerate(self.metrics) if name not in unwanted]
        metrics = tuple(self.metrics[at] for at in kept)
        return replace(self, metrics=metrics, values=self.values[:, kept])


@dataclass(frozen=True)
class Dataset:
    """`seconds` has a row per program and a column per platform."""

    programs: tuple[str, ...]
    platforms: tuple[str, ...]
    seconds: Floats
    group: Indices
    functions: Functions
    left_out: dict[str, list[str]]

    @property
    def winners(self) -> Indices:
        return np.asarray(self.seconds.argmin(axis=1))

    @property
    def wins(self) -> Indices:
        return np.bincount(self.winners, minlength=len(self.platforms))

    def without(self, unwanted: Sequence[str]) -> Self:
        return replace(self, functions=self.functions.without(unwanted))


@dataclass(frozen=True)
class Cleaning:
    """The metrics worth learning from, and the medians that stand in for their missing values."""

    medians: dict[str, float]

    @classmethod
    def learn(cls, functions: Functions) -> Self:
        values = functions.values
        gaps = np.isnan(values).mean(axis=0)
        useful = (gaps <= MOST_MISSING) & (np.fmax.reduce(values) > np.fmin.reduce(values))
        kept = [name for name, keep in zip(functions.metrics, useful, strict=True) if keep]
        medians = np.nanmedian(values[:, useful], axis=0).tolist() if kept else []
        return cls(dict(zip(kept, medians, strict=True)))

    def apply(self, functions: Functions) -> NDArray[np.float32]:
        """Single precision, because the trees' thresholds were chosen in it."""
        values = functions.values[:, [functions.metrics.index(name) for name in self.medians]]
        filled = np.where(np.isnan(values), list(self.medians.values()), values)
        return np.ascontiguousarray(filled, dtype=np.float32)


def mean_times(runtimes: pd.DataFrame, platforms: Sequence[str] | None = None) -> pd.DataFrame:
    """Mean seconds by program and platform, from the columns program, platform and seconds."""
    if not (np.isfinite(runtimes["seconds"]) & (runtimes["seconds"] > 0)).all():
        raise ModelError("run times must be positive numbers")
    table = runtimes.pivot_table(index="program", columns="platform", values="seconds")
    chosen = sorted(set(table.columns if platforms is None else platforms))
    if unknown := [name for name in chosen if name not in table.columns]:
        known = ", ".join(table.columns)
        raise ModelError(f"no run times on {', '.join(unknown)}; the platforms are {known}")
    if len(chosen) < 2:
        raise ModelError(f"a choice needs two platforms or more, not {', '.join(chosen) or 'none'}")
    return table[chosen]


def join(
    metrics: pd.DataFrame, runtimes: pd.DataFrame, platforms: Sequence[str] | None = None
) -> Dataset:
    """The programs that have both functions and a time on every platform."""
    times = mean_times(runtimes, platforms)
    with_source, timed = set(metrics["program"]), set(times.dropna().index)
    if not timed:
        counts = ", ".join(f"{name} has {count}" for name, count in times.count().items())
        raise ModelError(
            f"none of the {len(times)} programs has a run time on every platform ({counts}); "
            "check how the platforms are spelt, or choose fewer"
        )
    programs = sorted(with_source & timed)
    if not programs:
        raise ModelError(
            "no program has both metrics and a run time on every platform; the names must match: "
            f"the metrics have {_some(with_source)}, the complete run times {_some(timed)}"
        )
    left_out = {
        "no run time on every platform": sorted(with_source - timed),
        "no metrics": sorted(timed - with_source),
    }
    table = metrics[metrics["program"].isin(programs)]
    known = [name for name in names.ALL if name in table.columns]
    if not known:
        raise ModelError("the table has none of the metrics that `harness platform metrics` writes")
    program = pd.Index(programs).get_indexer(pd.Index(table["program"]))
    return Dataset(
        programs=tuple(programs),
        platforms=tuple(times.columns),
        seconds=times.loc[programs].to_numpy(dtype=float),
        group=_groups(table, programs),
        functions=Functions.from_table(table, known, program),
        left_out={reason: listed for reason, listed in left_out.items() if listed},
    )


def _groups(table: pd.DataFrame, programs: list[str]) -> Indices:
    """A program without a group is in the group of its own name."""
    named: dict[str, str] = {}
    if "group" in table.columns:
        for program, group in table[["program", "group"]].dropna().drop_duplicates().to_numpy():
            if group != "" and named.setdefault(program, str(group)) != str(group):
                raise ModelError(f"{program} is in two groups: {named[program]} and {group}")
    return np.unique([named.get(name, name) for name in programs], return_inverse=True)[1]


def _some(programs: set[str]) -> str:
    return ", ".join(sorted(programs)[:3]) + (", ..." if len(programs) > 3 else "") or "none"
