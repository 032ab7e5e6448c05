"""Signs that a table's rows or columns are not what they were taken for."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from harness.benchmark.metric import Metric
from harness.text import counted, some

_SUMMARY = re.compile(r"total|sum|average|avg|mean|median|min|max|std", re.IGNORECASE)
_SPREAD = re.compile(r"(.*[\W_])?(stddev|stdev|bigo)|(grand )?total:?", re.IGNORECASE)
_LONG_FRACTION = re.compile(r"(\d*\.\d{3,}|\d{2,}\.\d\d|\d{3,}\.\d)(e[-+]?\d+)?", re.IGNORECASE)
_COUNTER = re.compile(
    r"(run|rep|repeat|repetition|trial|iteration|sample)(.?(id|no|nr))?", re.IGNORECASE
)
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

    def doubts(self, is_time: bool) -> Iterator[str]:
        highest, second = self._highest, self._second
        if second <= 0 and not self._counts["-1"]:
            return
        is_round = highest % 10 == 0 and second % 1 != 0 and self._at_highest > 1
        is_huge = highest >= 1e9 and highest > 1e6 * second
        found = {}
        if (_STAND_IN.fullmatch(f"{highest:.15g}") and highest > 2 * second > 0) or (
            is_time and (is_round or is_huge)
        ):
            found[f"{highest:.15g}"] = self._at_highest
        if self._counts["-1"] and not self._counts["negative"] and highest > 0:
            found["-1"] = self._counts["-1"]
        for value, count in found.items():
            yield (
                f"{self.name} is {value} in {counted(count, 'row')}, taken as measured. "
                "If it stands for a failure or a timeout, say so in a column named status, "
                "and import under another name"
            )


def level_doubts(name: str, levels: Collection[str], rows: int) -> Iterator[str]:
    """`levels` is those of one option."""
    words = [level for level in levels if not level.replace(".", "").isdecimal() and level]
    are_among_numbers = len(words) < len(levels) - 1 and all(map(_SUMMARY.fullmatch, words))
    if found := sorted(words if are_among_numbers else filter(_SPREAD.fullmatch, levels)):
        yield (
            f"{name} has the levels {some(found)}. If those rows are statistics of other rows, "
            "remove them, and import under another name"
        )
    elif _COUNTER.fullmatch(name) and len(levels) > 1 and not words:
        yield (
            f"{name} is taken as an option, but looks like a count of repeats. If it is one, "
            "name the real options with --options, and import under another name"
        )
    elif len(levels) == rows > 2 and (
        all(map(_LONG_FRACTION.fullmatch, levels)) or (Metric.named(name).maximize and not words)
    ):
        yield (
            f"{name} is taken as an option, but looks like a measurement. If it is one, "
            "name it with --metrics, and import under another name"
        )
