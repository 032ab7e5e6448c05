"""`harness.compare`, and its `--measure`: interleaved pairs until the verdicts are clear."""

from dataclasses import replace

from harness.analysis.compare.next_pairs import default_budget, next_pairs
from harness.analysis.compare.question import CompareRequest, contrast_of
from harness.analysis.compare.records import Comparison
from harness.analysis.compare.remedies import Remedies, remedies_for
from harness.analysis.compare.stored import compare_results
from harness.analysis.compare.wording import roughly
from harness.analysis.question import GivenLevels, ask
from harness.campaign.events import Observer, OnEvent
from harness.campaign.stepwise import Stepwise
from harness.config.locate import Data
from harness.errors import InputError, NotMeasuredError
from harness.text import counted

_LARGER = 4
"""Four times the trials halve an interval."""


def compare(
    data: Data,
    benchmark: str | None = None,
    *,
    base: GivenLevels = None,
    new: GivenLevels = None,
    metric: str | None = None,
    maximize: bool | None = None,
    threshold: float | str = 0.02,
    settings: GivenLevels = None,
    measure: bool = False,
    budget: int | None = None,
    on_event: OnEvent = None,
) -> Comparison:
    """Whether `new` is worse than `base`, and where, as `harness compare` finds it.

    `threshold` is text such as "5%", or a number such as 0.05 for the same. `settings` is `--set`.
    """
    asked = CompareRequest(base, new, metric, maximize, threshold, settings)
    return answer(data, benchmark, asked, measure, budget, Observer.of(on_event))[0]


def answer(
    data: Data,
    benchmark: str | None,
    asked: CompareRequest,
    measure: bool,
    budget: int | None,
    observer: Observer,
) -> tuple[Comparison, Remedies, int]:
    """The comparison, what would add to it, and the exit status of measuring for it."""
    if budget is not None and not (measure and budget >= 2):
        raise InputError(
            "--budget is the most trials that --measure may add: give both, and 2 or more"
        )
    if measure:
        return _measured(
            data, Stepwise(asked.question(data, benchmark), "--measure", observer), asked, budget
        )
    topic = ask(asked.question(data, benchmark), by_plan=True)
    results, warnings = topic.results, topic.warnings
    if topic.is_outdated:
        raise NotMeasuredError("; ".join(warnings))
    contrast, remedies = contrast_of(results, asked), remedies_for(data, results, asked)
    try:
        comparison = compare_results(results, contrast, remedies=remedies)
    except NotMeasuredError as error:
        raise NotMeasuredError("\n".join([str(error), *warnings])) from None
    return replace(comparison, warnings=[*warnings, *comparison.warnings]), remedies, 0


def _measured(
    data: Data, lab: Stepwise, asked: CompareRequest, budget: int | None
) -> tuple[Comparison, Remedies, int]:
    results = lab.results()
    contrast = contrast_of(results, asked, lab.machines)
    planned = [lab.benchmark.space.named(each) for each in lab.benchmark.configurations]
    budget, look = budget or default_budget(results, contrast, planned, lab.machines), 1
    while wanted := next_pairs(results, contrast, planned, lab.machines, look, budget - lab.spent):
        if not lab.add(wanted):
            break
        results, look = lab.results(), look + 1
    lab.refuse_if_idle(results)
    is_spent = lab.spent >= budget - 1
    remedies = remedies_for(data, results, asked)
    comparison = compare_results(results, contrast, remedies=remedies)
    warnings = [*lab.problems, *comparison.warnings]
    verdicts = [each.verdict for each in (comparison, *comparison.measured)]
    if is_spent and "unclear" in verdicts:
        warnings.append(f"spent the budget of {counted(budget, 'trial')}; give a larger --budget")
        needed = max(comparison.more_trials, sum(row.more_trials for row in comparison.measured))
        remedies = remedies_for(data, results, asked, max(_LARGER * budget, roughly(needed)))
    return replace(comparison, warnings=warnings), remedies, lab.exit_status
