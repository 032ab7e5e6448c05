"""Reasons to doubt a recommendation that the model's own warnings do not cover."""

from collections.abc import Sequence

from harness.analysis.results import Results, warned_trials
from harness.text import counted, number, some
from models.joint.cases import CaseModel
from models.lab.grid import OTHER_BENCHMARKS
from models.recommend import Advisor
from models.recommend.picks import Pick
from models.recommend.scope import Scope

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
    if not (own := first.predicted.get(metric)) or own.basis == OTHER_BENCHMARKS:
        return []
    means = advisor.model(metric).response(first.machine).mean
    nearest = float(min(max(own.value, means.min()), means.max()))
    if abs(own.value - nearest) <= _FAR * abs(nearest):
        return []
    return [
        f"the first pick's {metric} is far beyond any measured on {first.machine} (the nearest is "
        f"{number(nearest)}), so it may be off by more than its interval; --verify measures it"
    ]


def lacking_cases(advisor: Advisor, metric: str, where: Sequence[str] = ()) -> list[str]:
    """Machines that have some of what an answer needs, and are left out for lack of the rest."""
    model, scope, doubts = advisor.model(metric), advisor.scope, []
    lacking = [
        name for name in model.machines if scope.conditions and not _knows(model, scope, name)
    ]
    if lacking:
        conditions = some(scope.conditions, prose=True)
        doubts.append(
            f"left out {some(lacking)}, which did not measure every {conditions} of this answer"
        )
    borrowed = [name for name in model.machines[len(model.data.machines) :] if name not in lacking]
    for limited in advisor.limited(where) if borrowed else ():
        if unknown := [name for name in borrowed if name not in advisor.model(limited).machines]:
            doubts.append(f"left out {some(unknown)}: no other benchmark tells of {limited} there")
    return doubts


def _knows(model: CaseModel, scope: Scope, machine: str) -> bool:
    cases = (case for case, _ in model.folded.split(scope.cases, machine))
    measured = set(model.cases(machine))
    return all(case in measured or model.is_borrowed(case) for case in cases)
