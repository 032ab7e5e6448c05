"""A question for `recommend`, and what it means once the benchmark's objective fills it in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from harness.analysis.preconditions import check_metric
from harness.analysis.results import Results
from harness.benchmark.columns import MEASUREMENTS
from harness.benchmark.metric import Metric
from harness.config.locate import Data
from harness.errors import InputError
from models.limits import Limit, parse_limits


@dataclass(frozen=True)
class Question:
    data: Data
    benchmark: str | None = None
    machine: str | None = None
    metric: str | None = None
    front: str | None = None
    """Metrics, with commas between. A single one is set against `metric`."""
    maximize: list[str] = field(default_factory=list)
    minimize: list[str] = field(default_factory=list)
    where: list[str] = field(default_factory=list)
    keeps_limits: bool = True
    """Whether the objective's limits hold too, but for those on a name that `where` has."""
    settings: list[str] = field(default_factory=list)
    levels: Mapping[str, object] = field(default_factory=dict)
    """More settings, as Python values: a level or several for each option."""
    count: int = 5
    seed: int = 0


@dataclass(frozen=True)
class Aim:
    metrics: list[str]
    maximize: list[str]
    where: list[str]


def aim_of(question: Question, results: Results) -> Aim:
    objective = results.objective
    metrics = [question.metric or objective.metric]
    if question.front is not None:
        named = [name.strip() for name in question.front.split(",")]
        metrics = named if len(named) > 1 else [*metrics, *named]
    for name in metrics:
        check_metric(results, name)
    for flag, names in ("--maximize", question.maximize), ("--minimize", question.minimize):
        for name in names:
            check_metric(results, name)
            if name not in metrics:
                raise InputError(f"{flag} {name}: it is not ranked; add --metric {name}")
            if name in question.maximize and name in question.minimize:
                raise InputError(f"{name} is given to both --maximize and --minimize; keep one")

    def is_maximized(name: str) -> bool:
        if name in question.maximize or name in question.minimize:
            return name in question.maximize
        return objective.maximize if name == objective.metric else Metric.named(name).maximize

    return Aim(metrics, list(filter(is_maximized, metrics)), _limits(question, results))


def limited_by(where: Sequence[str], results: Results) -> set[str]:
    """The options and metrics that these limits name."""
    return {limit.name for limit in parse_limits(where, _names(results))}


def _names(results: Results) -> list[str]:
    return [*results.options, *MEASUREMENTS, *results.metrics]


def _limits(question: Question, results: Results) -> list[str]:
    replaced = limited_by(question.where, results)
    kept: list[str] = []
    for text in results.objective.where if question.keeps_limits else ():
        limits = parse_limits(text, _names(results))
        left = [limit for limit in limits if limit.name not in replaced]
        kept += [text] if left == limits else map(_written, left)
    return [*kept, *question.where]


def _written(limit: Limit) -> str:
    """As a text that reads back as the same limit."""
    if limit.value.replace(".", "").isalnum():
        return str(limit)
    quote = '"' if "'" in limit.value else "'"
    return f"{limit.name} {limit.sign} {quote}{limit.value}{quote}"
