"""What `harness predict` says beneath its table."""

from math import isnan

from harness.analysis.prediction import PredictedSpace
from harness.text import some
from models.accuracy import worst
from models.lab.grid import OTHER_BENCHMARKS

_MOST_CASES = 20


def summary(found: PredictedSpace, method: str) -> list[str]:
    origin = f" from {some(found.sources, 3)}" if found.sources else ""
    noun = "configurations"
    if len(found.accuracies) > 1:
        noun = "combinations of a configuration and a case"
    lines = [
        f"{found.benchmark}: {found.metric} on {found.machine}, by {method}{origin}; "
        f"{found.measured:,} of {found.total:,} {noun} are measured there."
    ]
    if found.rests_on:
        lines.append(f"Where the basis is {OTHER_BENCHMARKS}, it rests on {found.rests_on}.")
    stated = [(c, a) for c, a in found.accuracies.items() if a.unmeasured or not isnan(a.error)]
    for case, accuracy in stated[:_MOST_CASES]:
        under = f" with {case.given}" if case.levels else ""
        lines.append(f"Expected error{under}: {accuracy.figure}.")
    if more := [accuracy for _, accuracy in stated[_MOST_CASES:]]:
        lines.append(f"Expected error in the other {len(more):,}: at most {worst(more).figure}.")
    lines.append("low and high bound a 90% interval.")
    if found.advice:
        lines.append(f"{found.advice[0].upper()}{found.advice[1:]}.")
    return lines
