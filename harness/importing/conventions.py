"""What the columns of a table mean that another tool, or a script, wrote in its own way."""

import re
from dataclasses import dataclass

from harness.formats.numbers import readings
from harness.formats.tables import TextTable
from harness.formats.tools.google_benchmark import AGGREGATE
from harness.formats.units import is_rate, per_second, unit_in

MISSING = frozenset(("", "-", "na", "n/a", "#n/a", "nan", "null", "none"))

_SURE_STATISTICS = "mean|median|average|avg|stddev|stdev|std_dev|variance|stderr|iqr|score_error"
_STATISTICS = rf"{_SURE_STATISTICS}|std|sd|sem|cv|min|max|error|err|user|system|p\d\d+|q[13]"
_EXIT_CODES = ("exit_code", "exitcode", "exit_status", "return_code", "returncode")
_FAILURES = {
    **dict.fromkeys(("error_occurred", "failed", "crashed"), ("true", "1", "yes")),
    **dict.fromkeys(("success", "succeeded", "passed", "ok"), ("false", "0", "no")),
    "timed_out": ("true", "1", "yes"),
}
_TRUTHS = {"true", "false", "1", "0", "yes", "no", ""}


@dataclass(frozen=True)
class KnownHeader:
    """The CSV of a benchmark tool."""

    columns: tuple[str, ...] = ()
    """Those that tell it from other files."""
    time: str | None = None
    others: tuple[str, ...] = ()
    """Neither options nor the time."""
    prefix: str = ""
    """A regex for what starts the column of a parameter."""
    has_means: bool = True
    summary_rows: re.Pattern[str] | None = None
    """Matches the `name` of a row of statistics."""


_KNOWN_HEADERS = (
    KnownHeader(  # hyperfine
        ("command", "mean", "stddev", "median", "user", "system", "min", "max"),
        "mean",
        ("mean", "stddev", "median", "user", "system", "min", "max"),
        "parameter[_ ]",
    ),
    KnownHeader(  # Google Benchmark
        ("name", "iterations", "real_time", "time_unit"),
        "real_time",
        (
            *("iterations", "real_time", "cpu_time", "bytes_per_second", "items_per_second"),
            *("label", "error_message"),
        ),
        has_means=False,
        summary_rows=AGGREGATE,
    ),
    KnownHeader(  # JMH
        ("Mode", "Threads", "Samples", "Score", "Unit"), "Score", ("Samples",), "param: "
    ),
    KnownHeader(  # pytest-benchmark
        ("name", "mean", "stddev", "rounds", "iterations"),
        "mean",
        ("outliers", "ops", "rounds", "iterations"),
        "param:",
    ),
)


@dataclass(frozen=True)
class FailureMark:
    """A column that says, in place of `status`, which rows failed."""

    column: int
    words: tuple[str, ...]
    """Those of a failure. With none, it is an exit code."""
    status: str

    def applies(self, cells: list[str]) -> bool:
        text = cells[self.column].strip().lower()
        return text in self.words if self.words else text not in {*MISSING, "0", "0.0"}


def known_header(table: TextTable) -> KnownHeader:
    names = set(map(_words, table.header))
    fitting = (each for each in _KNOWN_HEADERS if names >= set(map(_words, each.columns)))
    return next(fitting, KnownHeader(has_means=False))


def unit_column(table: TextTable, time: int, free: list[int]) -> int | None:
    """The column that gives each row's unit of time."""
    if unit_in(table.header[time]):
        return None
    names = ("unit", "units", "time_unit", "timeunit", f"{_words(table.header[time])}_unit")
    for column in free:
        if _words(table.header[column]) in names and any(
            per_second(cell) or is_rate(cell) for cell in table.sample(column)
        ):
            return column
    return None


def failure_marks(table: TextTable, free: list[int]) -> list[FailureMark]:
    marks = []
    for column in free:
        name = _words(table.header[column])
        if name in _EXIT_CODES:
            marks.append(FailureMark(column, (), "failed"))
        elif name in _FAILURES and {cell.lower() for cell in table.sample(column)} <= _TRUTHS:
            status = "timeout" if name == "timed_out" else "failed"
            marks.append(FailureMark(column, _FAILURES[name], status))
    return marks


def statistics_columns(table: TextTable, free: list[int]) -> list[int]:
    """`max` and `system` also name options, so they count only beside a mean, and as fractions."""

    def is_named(column: int, kinds: str) -> bool:
        name = _words(table.header[column])
        name = name.removesuffix(f"_{unit_in(name)}")
        return bool(re.fullmatch(rf"((wall_|real_|run)?time_)?({kinds})(_time|_[\d_]+)?", name))

    def is_statistic(column: int) -> bool:
        cells = [cell for cell in table.sample(column) if cell.lower() not in MISSING]
        if not is_named(column, _STATISTICS) or not all(map(readings, cells)):
            return False
        return is_named(column, _SURE_STATISTICS) or not all(map(str.isdecimal, cells))

    if not any(is_named(column, _SURE_STATISTICS) for column in range(len(table.header))):
        return []
    return list(filter(is_statistic, free))


def _words(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", name.lower()))
