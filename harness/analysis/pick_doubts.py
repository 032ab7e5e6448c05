"""Reasons to doubt a recommendation that the model's own warnings do not cover."""

from harness.analysis.results import Results, warned_trials
from harness.text import counted, number, some
from models.recommend import Advisor
from models.recommend.picks import Pick

_MOST_CAUSES = 3
_FAR = 0.1


def trial_doubts(results: Results, advisor: Advisor) -> list[str]:
    doubts, trials = [], results.trials
    if failures := advisor.risks.failures:
        doubts += [
            f"{cause.failed:,} of {counted(cause.tried, 'configuration')} with {cause.text} failed"
            + (", so others like them are not picked" if 2 * cause.failed > cause.tried else "")
            for cause in failures.causes[:_MOST_CAUSES]
        ]
        if failures.unexplained:
            doubts.append(
                f"no level explains why {counted(failures.unexplained, 'configuration')} failed, "
                "so a predicted pick may fail too"
            )
    is_slow = trials["status"] == "timeout"
    if failed := results.left_out - int(is_slow.sum()):
        doubts.append(f"left out {counted(failed, 'trial')} that failed")
    if slow := int((is_slow & ~trials["trial.cut_short"]).sum()):
        doubts.append(
            f"{counted(slow, 'trial')} timed out, so configurations like theirs count as too slow"
        )
    return [*doubts, *warned_trials(results.table)]


def extrapolation(advisor: Advisor, first: Pick, metric: str) -> list[str]:
    """Intervals are checked against the measured values, and may not hold far beyond them."""
    if not (own := first.predicted.get(metric)):
        return []
    means = advisor.model(metric).response(first.machine).mean
    nearest = float(min(max(own.value, means.min()), means.max()))
    if abs(own.value - nearest) <= _FAR * abs(nearest):
        return []
    return [
        f"the first pick's {metric} is far beyond any measured on {first.machine} (the nearest is "
        f"{number(nearest)}), so it may be off by more than its interval; --verify measures it"
    ]


def lacking_cases(advisor: Advisor, metric: str) -> list[str]:
    if not advisor.scope.conditions:
        return []
    model, cases = advisor.model(metric), advisor.scope.cases
    lacking = [
        machine
        for machine in model.data.machines.texts
        if len(cases.merge(model.tried(machine)[list(cases)].drop_duplicates())) < len(cases)
    ]
    if not lacking:
        return []
    conditions = some(advisor.scope.conditions, prose=True)
    return [f"left out {some(lacking)}, which did not measure every {conditions} of this answer"]
