"""Signs that a table's rows or columns are not what they seem. A flag settles each."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import pairwise

from harness.benchmark.metric import Metric
from harness.text import counted, some

_SUMMARY = re.compile(r"total|sum|average|avg|mean|median|min|max|std", re.IGNORECASE)
_SPREAD = re.compile(r"(.*[\W_])?(stddev|stdev|bigo)|(grand )?total:?", re.IGNORECASE)
_SUFFIX = re.compile(r"[\W_](mean|median|cv|rms|stddev|stdev|bigo)$", re.IGNORECASE)
_LONG_FRACTION = re.compile(
    r"(?=0*\.?0*[1-9](\.?\d){2})(\d*\.\d{3,}|\d{2,}\.\d\d|\d{3,}\.\d)(e[-+]?\d+)?", re.IGNORECASE
)
_COUNTER = re.compile(r"(iteration|iter|sample|round|attempt)(.?(id|no|nr))?", re.IGNORECASE)
_EXIT_CODE = re.compile(r"rc|ret|retcode|retval|exit", re.IGNORECASE)
_OUTCOME = re.compile(r"speed.?up|slow.?down|score|accuracy|error", re.IGNORECASE)
_MOST_LEVELS = 50
_STAND_IN = re.compile(r"9{4,}(\.9+)?|2147483647|4294967295|9\.22337\d*e\+18|1\.79769\d*e\+308")


class Extremes:
    """Follows one column for values that stand in for a failure, such as -1, 9999 or a timeout."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._highest, self._at_highest, self._second = -float("inf"), 0, -float("inf")
        self._counts: Counter[str] = Counter()

    def add(self, value: float) -> None:
        if value > self._highest:
            self._second, self._highest, self._at_highest = self._highest, value, 1
        elif value == self._highest:
            self._at_highest += 1
        elif value > self._second:
            self._second = value
        if value < 0:
            self._counts["-1" if value == -1 else "negative"] += 1

    def doubts(self, is_time: bool, kept: Collection[float]) -> Iterator[str]:
        highest, second = self._highest, self._second
        # Beside 9.5, a time of 10 is no rounder than the clock is.
        is_odd = second % 1 != 0 and (round(second, 1) != second or highest > 2 * second)
        is_round = highest % 10 == 0 and is_odd and self._at_highest > 1
        is_huge = highest >= 1e9 and highest > 1e6 * second
        is_known = _STAND_IN.fullmatch(f"{highest:.15g}") and highest > 2 * second
        found = {}
        if second > 0 and (is_known or (is_time and (is_round or is_huge))):
            found[highest] = self._at_highest
        if self._counts["-1"] and not self._counts["negative"] and highest > 0:
            found[-1] = self._counts["-1"]
        for value, count in found.items():
            if value not in kept:
                text = repr(value).removesuffix(".0")
                yield (
                    f"{self.name} is {text} in {counted(count, 'row')}. If that stands for a "
                    f"failure or a timeout, add --failed={text}; if it was measured, --keep={text}"
                )


def row_doubts(name: str, levels: Collection[str], kept: Collection[str]) -> Iterator[str]:
    """`levels` is those of one option."""
    words = [level for level in levels if not level.replace(".", "").isdecimal() and level]
    found = list(filter(_SPREAD.fullmatch, levels))
    if len(words) < len(levels) - 1 and all(map(_SUMMARY.fullmatch, words)):
        found = words
    elif found:
        stems = {_SUFFIX.sub("", level) for level in found} & set(levels)
        found += [each for each in levels if each not in stems and _SUFFIX.sub("", each) in stems]
    if found := sorted(set(found).difference(kept)):
        patterns = {f"*{end[0]}" if (end := _SUFFIX.search(each)) else each for each in found}
        skip, keep = (
            " ".join(shlex.quote(f"{flag}={each}") for each in sorted(patterns))
            for flag in ("--skip", "--keep")
        )
        yield (
            f"{name} has the levels {some(found)}. If those rows are statistics of other rows, "
            f"add {skip}; if they were measured, {keep}"
        )


def column_doubts(
    name: str, levels: Collection[str], rows: int, options: list[str], first: list[str]
) -> Iterator[str]:
    """Of a column that is an option only for lack of another use. `first` has its first cells."""
    are_whole = all(level.isdecimal() for level in levels if level)
    every, others = (
        shlex.quote(f"--options={','.join(names)}")
        for names in (options, [each for each in options if each != name])
    )
    numbers = [
        level for level in levels if re.fullmatch(r"[\d.]+(e[-+]?\d+)?", level, re.IGNORECASE)
    ]
    is_varied = len(numbers) > min(max(2, 0.9 * rows), _MOST_LEVELS)
    words = "_".join(re.findall(r"[\w/]+", name))
    direction = bool(_OUTCOME.fullmatch(words)) or Metric.named(words).higher_is_better
    are_apart = any(first[:1]) and not any(map(all, pairwise(first)))
    # A size may be an option too, but then its levels are round, or it is the only one.
    looks = _is_uneven if direction is False and options[1:] else _LONG_FRACTION.fullmatch
    measured = sum(bool(looks(level)) for level in numbers)
    if _COUNTER.fullmatch(name) and len(levels) > 1 and are_whole:
        yield f"{name} may count repeats. If so, add {others}; if it is an option, {every}"
    elif _EXIT_CODE.fullmatch(name) and are_whole and {"0"} < set(levels):
        code = shlex.quote(f"--column=trial.exit_code={name}")
        yield f"{name} may be an exit code. If so, add {code}; if it is an option, {every}"
    elif are_apart and len(set(first) - {""}) > 1:
        yield (
            f"{name} is empty below each level, as merged cells are. If so, fill those cells; "
            f"if empty is a level, add {every}"
        )
    elif is_varied and (direction or measured > 0.75 * len(numbers)):
        metric = shlex.quote(f"--metrics={name}")
        yield f"{name} looks like a measurement. If so, add {metric}; if it is an option, {every}"


def _is_uneven(number: str) -> bool:
    """Of three or more digits that count, and no multiple of 64."""
    digits = number.replace(".", "").strip("0")
    return len(digits) > 2 and not (number.isdecimal() and int(number[-6:]) % 64 == 0)
