"""What `harness predict` says beneath its table."""

from harness.analysis.prediction import PredictedSpace
from harness.text import some


def summary(found: PredictedSpace, method: str) -> list[str]:
    origin = f" from {some(found.sources, 3)}" if found.sources else ""
    lines = [
        f"{found.benchmark}: {found.metric} on {found.machine}, by {method}{origin}; "
        f"{found.measured:,} of {found.total:,} configurations are measured there."
    ]
    for case, accuracy in found.accuracies.items():
        under = f" with {case.given}" if case.levels else ""
        lines.append(f"Expected error{under}: {accuracy.figure}.")
    lines.append("low and high bound a 90% interval.")
    if found.advice:
        lines.append(f"{found.advice[0].upper()}{found.advice[1:]}.")
    return lines
