"""`harness.compare`, and its `--measure`: interleaved pairs until the verdicts are clear."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness.analysis.compare.coverage import (
    Demand,
    Named,
    broken_newcomers,
    expected_rows,
    gaps_in,
    lacking_rows,
    other_hardware,
    pooled_commits,
)
from harness.analysis.compare.failures import with_lost_metrics
from harness.analysis.compare.gate import cannot_tell, gated
from harness.analysis.compare.matching import having, match
from harness.analysis.compare.next_pairs import default_budget, next_pairs
from harness.analysis.compare.question import (
    CompareRequest,
    Contrast,
    contrast_of,
    unknown_direction,
)
from harness.analysis.compare.records import Comparison
from harness.analysis.compare.remedies import Remedies, inventory_of, remedies_for
from harness.analysis.compare.stored import compare_results
from harness.analysis.compare.why import most_changed
from harness.analysis.compare.wording import needed_trials
from harness.analysis.question import GivenLevels, ask
from harness.analysis.results import Results
from harness.campaign.events import Observer, OnEvent
from harness.campaign.explaining import WhyRequest, explain
from harness.campaign.noise import disturbances
from harness.campaign.running import INTERRUPTED
from harness.campaign.stepwise import Stepwise
from harness.config.benchmark import Benchmark
from harness.config.inventory import read_inventory
from harness.config.locate import Data, is_inventory
from harness.errors import InputError, NotMeasuredError
from harness.store.database import Store
from harness.store.definitions import Definition, read_definitions
from harness.text import counted, some
from models.compare.pace import FIRST_REPEATS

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
    fail_if_worse: bool = False,
    allow_missing: bool = False,
    on_event: OnEvent = None,
    why: bool = False,
    why_for: float | None = None,
    stacks: Path | str | None = None,
) -> Comparison:
    """Whether `new` is worse than `base`, and where, as `harness compare` finds it.

    `threshold` is text such as "5%", or a number such as 0.05 for the same. `settings` is `--set`.
    `fail_if_worse` makes it a gate, whose answer is the `status` and the `reason`.
    """
    asked = CompareRequest(
        base, new, metric, maximize, threshold, settings, fail_if_worse, allow_missing
    )
    explaining = WhyRequest.of(why, why_for, stacks)
    return answer(data, benchmark, asked, measure, budget, Observer.of(on_event), explaining)[0]


def answer(
    data: Data,
    benchmark: str | None,
    asked: CompareRequest,
    measure: bool,
    budget: int | None,
    observer: Observer,
    why: WhyRequest | None = None,
) -> tuple[Comparison, Remedies, int]:
    """The comparison, what would add to it, and the exit status of measuring for it."""
    comparison, remedies, status = _compared(data, benchmark, asked, measure, budget, observer)
    if why and status != INTERRUPTED:
        found = explain(data, comparison.benchmark, most_changed(comparison), why, observer)
        comparison = replace(comparison, why=found)
    return comparison, remedies, status


def _compared(
    data: Data,
    benchmark: str | None,
    asked: CompareRequest,
    measure: bool,
    budget: int | None,
    observer: Observer,
) -> tuple[Comparison, Remedies, int]:
    asked.check_budget(measure, budget)
    if measure:
        return _measured(
            data, Stepwise(asked.question(data, benchmark), "--measure", observer), asked, budget
        )
    topic = ask(asked.question(data, benchmark), by_plan=True)
    results, warnings = topic.results, topic.warnings
    if topic.is_outdated and not asked.is_gate:
        raise NotMeasuredError("; ".join(warnings))
    remedies = remedies_for(data, results, asked)
    demand, moved, gaps = _as_planned(data, results)
    contrast = contrast_of(results, asked, demand.machines)
    used = contrast.within.get("revision") or [
        contrast.base.get("revision", ""),
        contrast.new.get("revision", ""),
    ]
    if is_inventory(data):
        # There a name has the trials of its present commit, which another name may have had.
        moved = [name for name in moved if not (results.trials["revision"] == name).any()]
    if moved := [name for name in moved if name in used]:
        gaps.append(
            f"{some(moved, prose=True)} moved since the last run; "
            f"{remedies.measure} measures the present commits"
        )
    expected = expected_rows(results, contrast, demand)
    return _judged(results, contrast, asked, expected, remedies, warnings, gaps), remedies, 0


def _as_planned(data: Data, results: Results) -> tuple[Demand, list[str], list[str]]:
    """What the inventory asks for, the revisions that have moved, and why it cannot be read."""
    if results.is_imported or not results.definition or not (path := inventory_of(data)):
        return Demand(), [], []
    try:
        inventory = read_inventory(path, only=[results.benchmark])
    except InputError as error:
        gap = f"the trials may be out of date, because of {error}"
        return Demand(), [], [gap] if is_inventory(data) else []
    for each in inventory.benchmarks:
        if each.name == results.benchmark:
            is_same = each.definition.digest == results.definition.digest
            demand = _demand(each, [machine.name for machine in inventory.machines])
            return demand if is_same else Demand(), _moved(each.definition, inventory.store), []
    return Demand(), [], []


def _moved(now: Definition, path: Path) -> list[str]:
    """The revisions that stand for other files than in the last run."""
    if not path.exists():
        return []
    with Store(path) as store:
        then = read_definitions(store).get(now.name, now)
    changed = {name for name, held in now.files.items() if then.files.get(name, held) != held}
    return [name for name in now.options.get("revision", ()) if f"revision {name}" in changed]


def _demand(benchmark: Benchmark, machines: Sequence[str]) -> Demand:
    # A transfer fixes only the source's sample.
    fixed = [] if benchmark.design_keys.transfer else benchmark.configurations
    return Demand([benchmark.space.named(each) for each in fixed], list(machines))


def _measured(
    data: Data, lab: Stepwise, asked: CompareRequest, budget: int | None
) -> tuple[Comparison, Remedies, int]:
    results, demand = lab.results(), _demand(lab.benchmark, lab.machines)
    contrast = contrast_of(results, asked, lab.machines)
    expected = expected_rows(results, contrast, demand)
    budget, look, goes_on = budget or default_budget(len(expected)), 1, True
    while goes_on and (
        wanted := next_pairs(
            results, contrast, asked, expected, lab.machines, look, budget - lab.spent
        )
    ):
        goes_on = lab.add(wanted)
        results, look = lab.results(), look + 1
    lab.refuse_if_idle(results)
    if lab.exit_status == INTERRUPTED and match(results.trials, contrast).keys.empty:
        raise KeyboardInterrupt
    is_spent, larger = (
        lab.spent >= budget - 1,
        max(_LARGER * budget, 2 * FIRST_REPEATS * len(expected)),
    )
    remedies = remedies_for(data, results, asked, larger if is_spent else None)
    comparison = _judged(results, contrast, asked, expected, remedies, lab.problems)
    is_open = any(each.verdict == "unclear" for each in (comparison, *comparison.measured))
    if is_spent and is_open and (needed := needed_trials(comparison)):
        spent = f"spent the budget of {counted(budget, 'trial')}; give a larger --budget"
        comparison = replace(comparison, warnings=[*comparison.warnings, spent])
        remedies = remedies_for(data, results, asked, max(larger, needed))
    return comparison, remedies, lab.exit_status


def _judged(
    results: Results,
    contrast: Contrast,
    asked: CompareRequest,
    expected: Sequence[Named],
    remedies: Remedies,
    warnings: Sequence[str],
    stale: Sequence[str] = (),
) -> Comparison:
    """Each of `stale` says why the trials may not be of what was asked about."""
    try:
        comparison = compare_results(results, contrast, remedies=remedies)
    except NotMeasuredError as error:
        if not asked.is_gate:
            raise NotMeasuredError("\n".join([str(error), *warnings])) from None
        standard = contrast.standard
        comparison = Comparison(
            *(None, None, None, "unclear", 0, results.benchmark, contrast.metric),
            *(standard.maximize, standard.threshold, contrast.base, contrast.new, [], []),
            warnings=list(warnings),
        )
        return gated(comparison, remedies.measure, stale or [str(error)])
    warnings = [*warnings, *comparison.warnings, *_disturbances(results, contrast)]
    comparison = replace(comparison, warnings=warnings)
    # With any of these, not even a `worse` is about the change.
    mixed = *other_hardware(results, contrast), *pooled_commits(results, contrast)
    doubts = *stale, *mixed, unknown_direction(results)
    if voids := [*filter(None, doubts)]:
        return cannot_tell(comparison, voids)
    matched = match(with_lost_metrics(results.trials, contrast), contrast)
    missing, unmeasured = lacking_rows(expected, matched)
    lacks = gaps_in(contrast, [] if asked.allows_missing else missing, unmeasured, remedies.measure)
    return gated(comparison, remedies.measure, [*lacks, *broken_newcomers(matched)])


def _disturbances(results: Results, contrast: Contrast) -> list[str]:
    trials = results.table[having(results.table, contrast.within)]
    trials = trials[having(trials, contrast.base) | having(trials, contrast.new)]
    return disturbances(trials)
