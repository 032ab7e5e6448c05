"""The conditions, the objective and the metrics' directions that an import gives its benchmark."""

from dataclasses import replace

from harness.benchmark.columns import TEST_NAMES
from harness.benchmark.metric import UNSTATED, Metric
from harness.benchmark.objective import Objective
from harness.errors import InputError
from harness.importing.checks import spelled_as
from harness.importing.request import ImportRequest
from harness.importing.staging import StagedRows
from harness.store.definitions import Definition
from harness.text import closest


def with_roles(
    definition: Definition, request: ImportRequest, part: StagedRows, is_new: bool
) -> tuple[Definition, list[str]]:
    """Also gives warnings. Flags outrank the store, and the store outranks the file."""
    declared, options = part.layout.declared, definition.options
    typed = spelled_as(request.conditions, options)
    for name in typed:
        if name not in options:
            raise InputError(f"--conditions: no option '{name}'; {closest(name, options)}")
    given = {*definition.conditions, *typed, *(declared.conditions or ())}
    given.update({"revision"} & request.labels.keys())
    given.update(spelled_as(_by_name(part), options))
    conditions = [name for name in options if name in given]
    better = definition.better | (declared.better or {})
    exact = list(dict.fromkeys([*definition.exact, *(declared.exact or ())]))
    objective, warnings = definition.objective, []
    measured = spelled_as(part.measured(), definition.metrics)
    if request.objective:
        (metric,) = spelled_as([request.objective.metric], definition.metrics)
        objective = replace(request.objective, metric=metric, where=objective.where)
        if better.get(metric) == UNSTATED:
            del better[metric]
    elif definition.better.get(objective.metric) == UNSTATED:
        objective = replace(objective, maximize=better[objective.metric] == "higher")
    elif is_new and declared.objective:
        objective = declared.objective
    elif is_new and measured and measured[0] != "time_s":
        way = better.get(measured[0])
        maximize = way == "higher" if way else Metric.named(measured[0]).maximize
        objective = Objective(measured[0], maximize)
        if not way and Metric.named(measured[0]).higher_is_better is None:
            better[measured[0]] = UNSTATED
        if not (way or maximize) or len(measured) > 1:
            warnings.append(
                f"the file has no time, so the objective is to {goal(objective)}. "
                "To change that, import it again with --maximize METRIC or --minimize METRIC"
            )
    if definition.space:
        if objective != definition.objective or not set(typed) <= set(definition.conditions):
            warnings.append("its benchmark file sets the conditions and the objective; they stay")
        conditions, objective = definition.conditions, definition.objective
        better, exact = definition.better, definition.exact
    if measured and objective.metric not in {*measured, *part.layout.fields}:
        warnings.append(f"the file lacks {objective.metric}, which is the benchmark's objective")
    roles = replace(definition, conditions=conditions, objective=objective)
    return replace(roles, better=better, exact=exact), warnings


def goal(objective: Objective) -> str:
    return f"{'maximize' if objective.maximize else 'minimize'} {objective.metric}"


def _by_name(part: StagedRows) -> set[str]:
    """A revision or a test is never recommended, nor is a way of measuring."""
    if part.is_export:
        return set()
    if not part.tool or not part.tool.is_suite:
        return {"revision"}
    modes = {result.levels.get("mode") for result in part.tool.results}
    return {"revision", *TEST_NAMES, *(["mode"] if len(modes) > 1 else [])}
