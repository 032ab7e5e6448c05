"""What is compared with what: checks the request, and fills in what it leaves out."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harness.analysis.compare.threshold import threshold_of
from harness.analysis.question import GivenLevels, Question, setting_texts
from harness.analysis.results import Results
from harness.benchmark.settings import Settings, parse_settings
from harness.config.locate import Data
from harness.errors import InputError
from harness.text import some
from models.compare.estimates import Standard
from models.limits import Limit, parse_limits


@dataclass(frozen=True)
class CompareRequest:
    base: GivenLevels = None
    new: GivenLevels = None
    metric: str | None = None
    maximize: bool | None = None
    threshold: float | str = 0.02
    settings: GivenLevels = None
    is_gate: bool = False
    allows_missing: bool = False

    def question(self, data: Data, benchmark: str | None) -> Question:
        """Without the settings, which may name machines too."""
        return Question(data, benchmark, metric=self.metric, higher_is_better=self.maximize)

    @staticmethod
    def check_budget(measure: bool, budget: int | None) -> None:
        if budget is not None and not (measure and budget >= 2):
            raise InputError(
                "--budget is the most trials that --measure may add: give both, and 2 or more"
            )


@dataclass(frozen=True)
class Contrast:
    base: dict[str, str]
    new: dict[str, str]
    metric: str
    standard: Standard
    within: dict[str, list[str]]
    """The levels that count, of `machine` and of each option that is not compared."""
    limits: Sequence[Limit] = ()

    @property
    def options(self) -> list[str]:
        return [name for name in self.within if name != "machine"]


def contrast_of(results: Results, asked: CompareRequest, machines: Sequence[str] = ()) -> Contrast:
    """`machines` are known too, though they may have no trial yet."""
    known = known_levels(results, machines)
    metric, standard = standard_of(results, asked)
    base, new = (_side(flag, given, known, results) for flag, given in _flags(asked))
    if not base and not new:
        if len(revisions := known.get("revision", [])) < 2:
            raise InputError(_no_default(results.benchmark, known))
        new = {"revision": revisions[-1]}
    base = base or {name: _other("--base", name, level, known) for name, level in new.items()}
    new = new or {name: _other("--new", name, level, known) for name, level in base.items()}
    if base.keys() != new.keys():
        raise InputError(
            f"--base names {some(base, prose=True)}, and --new {some(new, prose=True)}; "
            "give each a level of the same option"
        )
    if base == new:
        raise InputError("--base and --new are the same; give them different levels")
    wanted = levels_named("--set", asked.settings, known, results)
    for name in wanted.keys() & base.keys():
        raise InputError(f"--set {name}: it is what is compared; use --base and --new")
    within = {name: wanted.get(name, levels) for name, levels in known.items() if name not in base}
    return Contrast(base, new, metric, standard, within, limits_of(results))


def limits_of(results: Results) -> list[Limit]:
    """Those of the objective that are on a metric."""
    limits = parse_limits(results.objective.where, None)
    return [each for each in limits if each.name not in (*results.options, "machine")]


def known_levels(results: Results, machines: Sequence[str] = ()) -> dict[str, list[str]]:
    """The commits that `bisect` measured are not among these."""
    listed = results.definition.options if results.definition else {}
    known = {
        name: listed.get(name) or list(results.trials[name].unique()) for name in results.options
    }
    return known | {"machine": list(dict.fromkeys([*results.machines.index, *machines]))}


def standard_of(results: Results, asked: CompareRequest) -> tuple[str, Standard]:
    objective, metric = results.objective, results.metric
    if asked.is_gate and (doubt := unknown_direction(results)):
        raise InputError(doubt)
    is_exact = metric is not None and metric.is_exact
    return objective.metric, Standard(threshold_of(asked.threshold), objective.maximize, is_exact)


def unknown_direction(results: Results) -> str:
    """Empty if it is known."""
    if not results.metric or results.metric.higher_is_better is not None:
        return ""
    return (
        f"nothing says whether more {results.metric.name} is better; give --maximize or --minimize"
    )


def levels_named(
    flag: str, given: GivenLevels, known: Mapping[str, list[str]], results: Results
) -> Settings:
    texts = setting_texts(given, known)
    if "revision" in known:
        levels = [*known["revision"], *results.revisions_named(texts)]
        known = {**known, "revision": list(dict.fromkeys(levels))}
    return parse_settings(texts, known, flag, lambda: results.commits)


def _flags(asked: CompareRequest) -> list[tuple[str, GivenLevels]]:
    return [("--base", asked.base), ("--new", asked.new)]


def _side(
    flag: str, given: GivenLevels, known: dict[str, list[str]], results: Results
) -> dict[str, str]:
    named = levels_named(flag, given, known, results)
    for name, levels in named.items():
        if len(levels) > 1:
            raise InputError(f"{flag} names {len(levels)} levels of {name}; give it one")
    return {name: levels[0] for name, levels in named.items()}


def _other(flag: str, name: str, level: str, known: Mapping[str, list[str]]) -> str:
    """The side that was left out: the newest revision, the one before, or the only other level."""
    levels = known[name]
    others = [each for each in levels if each != level]
    if name == "revision" and level in levels:
        position = levels.index(level)
        others = levels[position + 1 :][-1:] if flag == "--new" else levels[:position][-1:]
    if len(others) != 1:
        raise InputError(f"say what to compare {name}={level} with: add {flag} {name}=LEVEL")
    return others[0]


def _no_default(benchmark: str, known: Mapping[str, list[str]]) -> str:
    start = f"{benchmark} does not have two revisions"
    for name, levels in known.items():
        if len(levels) > 1:
            example = shlex.join(["--base", f"{name}={levels[0]}", "--new", f"{name}={levels[1]}"])
            return f"{start}; say what to compare, as with {example}"
    return f"{start}, and nothing else to compare; list them under `revisions`"
