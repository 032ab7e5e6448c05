"""The sources and targets of an evaluation, where a benchmark may have conditions."""

from collections.abc import Sequence

from harness.analysis.question import check_machine
from harness.analysis.results import Results
from harness.errors import InputError
from harness.text import closest
from models.conditions import Case, Folded


def named_cases(results: Results, folded: Folded, texts: Sequence[str]) -> list[str]:
    """A text is a machine, a condition's level, or one case in full."""
    by_text: dict[str, list[str]] = {}
    for name, case in folded.cases.items():
        levels = [text for c, level in case.levels for text in (f"{c}={level}", level)]
        own = [text for text in levels if text not in results.machines.index]
        for text in dict.fromkeys([name, case.machine, *own]):
            by_text.setdefault(text, []).append(name)
    for text in texts:
        if not folded.conditions:
            check_machine(results, text)
        elif text not in by_text:
            known = [text for text in by_text if text not in folded.cases]
            raise InputError(
                f"{results.benchmark} has no trial on or with '{text}'; {closest(text, known)}"
            )
    return list(dict.fromkeys(name for text in texts for name in by_text[text]))


def comparable(folded: Folded, pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """For each target, the sources that differ from it least: a machine or an input, not both."""
    steps = [_differences(folded.cases[source], folded.cases[target]) for source, target in pairs]
    fewest: dict[str, int] = {}
    for (_, target), step in zip(pairs, steps, strict=True):
        fewest[target] = min(step, fewest.get(target, step))
    return [
        pair for pair, step in zip(pairs, steps, strict=True) if step <= max(fewest[pair[1]], 1)
    ]


def _differences(first: Case, second: Case) -> int:
    return (first.machine != second.machine) + len(set(first.levels) - set(second.levels))
