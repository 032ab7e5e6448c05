"""What the columns of a table mean that another tool, or a script, wrote in its own way."""

import re
from dataclasses import dataclass
from itertools import chain, repeat

from harness.formats.numbers import readings
from harness.formats.tables import TextTable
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
_OUTCOMES = ("result", "outcome", "verdict", "pass_fail")
_GOOD = ("pass", "passed", "ok", "success")
_BAD = ("fail", "failed", "failure", "error", "crash", "crashed", "timeout")
_REPEATS = r"(run|rep|repeat|repetition|replicate|trial)(_?(id|no|nr|num|number|index|idx))?"
_ORDINAL = re.compile(r"^(r|run|rep|repeat|trial|#)[-_ #]?(?=\d)", re.IGNORECASE)
_COMMITS = r"git_commit|(git|commit|git_commit)_(id|sha|hash|rev)"
_COUNTS = r"n|iterations|count|(n_?|num_)?(runs|rounds|samples|repeats|repetitions|reps|trials)"
_DATES = ("date", "datetime", "timestamp", "commit_date", "commit_time")
_TRUTHS = {"true", "false", "1", "0", "yes", "no", ""}


@dataclass(frozen=True)
class Spread:
    """The columns that say how many trials a row's mean stands for, and how they varied."""

    deviation: int
    count: int
    per_second: float | None
    """If the deviation has a unit of its own."""
    is_percent: bool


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


def repeat_counters(table: TextTable, free: list[int]) -> list[int]:
    return [
        column
        for column in free
        if re.fullmatch(_REPEATS, _words(table.header[column]))
        and _are_whole([_ORDINAL.sub("", cell) for cell in table.sample(column)])
    ]


def is_commit(table: TextTable, column: int) -> bool:
    """A database's `commit` may be a switch, and its `commit_id` a counter."""
    name, cells = _words(table.header[column]), {c.lower() for c in table.sample(column)} - {""}
    if name == "commit":
        return not cells <= {*_TRUTHS, "on", "off"}
    are_hashes = bool(cells) and all(re.fullmatch(r"[0-9a-f]{7,64}", cell) for cell in cells)
    return are_hashes and bool(re.fullmatch(_COMMITS, name))


def date_column(table: TextTable, free: list[int]) -> int | None:
    for column in free:
        cells = _words(table.header[column]) in _DATES and set(table.sample(column)) - {""}
        if cells and all(re.search(r"\d.*\d.*\d.*\d", cell) for cell in cells):
            return column
    return None


def deviation_column(table: TextTable, time: int, free: list[int]) -> int | None:
    """The standard deviation of the times, under a name such as `stddev` or `time_sd`."""
    stem = re.sub(r"_?(mean|average|avg)_?", "", _without_unit(table.header[time]))
    names = rf"(({stem}|time)_)?(stddev|stdev|std_dev|std|sd)(_({stem}|time))?"
    return next((c for c in free if re.fullmatch(names, _without_unit(table.header[c]))), None)


def count_columns(table: TextTable, free: list[int], keys: list[int]) -> list[int]:
    """Those named like a count of trials. One that tells rows apart, given `keys`, is an option."""
    found = []
    for column in free:
        if re.fullmatch(_COUNTS, _words(table.header[column])):
            rows = zip(*(table.sample(c) for c in keys if c != column), strict=False)
            counts = table.sample(column)
            pairs = set(zip(chain(rows, repeat(())), counts, strict=False))
            if _are_whole(counts) and len(pairs) == len({row for row, _ in pairs}):
                found.append(column)
    return found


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
        elif name in _OUTCOMES:
            cells = {cell.strip().lower() for cell in table.sample(column)} - MISSING
            if cells and cells <= {*_GOOD, *_BAD}:
                marks.append(FailureMark(column, _BAD, "failed"))
    return marks


def statistics_columns(table: TextTable, free: list[int]) -> list[int]:
    """`max` and `system` also name options, so they count only beside a mean, and as fractions."""

    def is_named(column: int, kinds: str) -> bool:
        name = _without_unit(table.header[column])
        return bool(re.fullmatch(rf"((wall_|real_|run)?time_)?({kinds})(_time|_[\d_]+)?", name))

    def is_statistic(column: int) -> bool:
        cells = [cell for cell in table.sample(column) if cell.lower() not in MISSING]
        if not is_named(column, _STATISTICS) or not all(map(readings, cells)):
            return False
        return is_named(column, _SURE_STATISTICS) or not all(map(str.isdecimal, cells))

    if not any(is_named(column, _SURE_STATISTICS) for column in range(len(table.header))):
        return []
    return list(filter(is_statistic, free))


def _are_whole(cells: list[str]) -> bool:
    return all(re.fullmatch(r"\d+([.,]0)?", cell) or cell.lower() in MISSING for cell in cells)


def _without_unit(name: str) -> str:
    return _words(name).removesuffix(f"_{unit_in(_words(name))}")


def _words(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", name.lower()))
