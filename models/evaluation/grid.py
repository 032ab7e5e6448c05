"""The paper's experiment: every source, target, sample size and transfer size, over many draws."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from models.arrays import as_list
from models.errors import ModelError, whole_number
from models.evaluation.pairs import Pairs, Panel, Size
from models.evaluation.scoring import Scorer, SplitScore
from models.evaluation.splits import Draw
from models.levels import as_text
from models.measurements import clean
from models.methods import DEFAULT_METHOD, method_module

COLUMNS = [
    *("method", "source", "target", "sample", "picks", "validation", "sample_size", "picks_used"),
    *("draws", "tested", "mre_pct", "sd_pct", "ci_low_pct", "ci_high_pct", "added_pct"),
    *("fit_ms", "fit_sd_ms", "note"),
]
VALIDATIONS = ("holdout", "loo")
_PAIRS_PER_TASK = 128
_WORTH_WORKERS_S = 4
_RESAMPLES = 1000


@dataclass(frozen=True)
class _Plan:
    methods: list[str]
    samples: dict[str, int | None]
    picks: dict[str, int | None]
    validation: str
    seed: int

    @property
    def is_quick(self) -> bool:
        return self.methods == ["cart"]


@dataclass
class _Outcome:
    """One method's scores in one cell, each with its draw and the unit that is resampled."""

    scores: list[tuple[int, int, SplitScore]] = field(default_factory=list)
    note: str = ""


_Cell = tuple[int, int, str, str]  # source, target, sample, picks
_Outcomes = dict[tuple[_Cell, str], _Outcome]


def _most_held_out(methods: list[str]) -> int:
    """How many configurations one draw of leave-one-out validation tests, at most."""
    return 200 if methods == ["cart"] else 40


def evaluate(
    table: pd.DataFrame,
    space: pd.DataFrame,
    method: str | Iterable[str] = DEFAULT_METHOD,
    *,
    pairs: Pairs | None = None,
    samples: Size | Iterable[Size] = "3N",
    picks: Size | Iterable[Size] = 10,
    draws: int = 10,
    validation: str = "holdout",
    metric: str = "time_s",
    seed: int = 0,
    jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> pd.DataFrame:
    """A row per method, pair, sample size and number of picks. All methods get the same draws.

    `pairs` defaults to every ordered pair of different machines, or to a lone machine with itself.
    A cell that the data cannot fill has no draws, and a `note` that says why. `jobs` defaults to
    all cores, if there is enough work for them. `progress` is called with (done, total).
    """
    panel = Panel(clean(table, space, metric))
    plan = _Plan(
        methods=list(dict.fromkeys(map(str, as_list(method)))),
        samples={as_text(size): panel.count(as_text(size)) for size in as_list(samples)},
        picks={as_text(size): panel.count(as_text(size)) for size in as_list(picks)},
        validation=validation,
        seed=whole_number("seed", seed),
    )
    if not (plan.methods and plan.samples and plan.picks):
        raise ModelError("give at least one method, one sample size and one number of picks")
    for name in plan.methods:
        method_module(name)
    if validation not in VALIDATIONS:
        raise ModelError(f"there is no validation {validation!r}; use {' or '.join(VALIDATIONS)}")
    draws = whole_number("draws", draws, least=1)
    chosen = [(0, 0)] if pairs is None and len(panel.names) == 1 else panel.pairs(pairs)

    step = _PAIRS_PER_TASK if plan.is_quick and validation == "holdout" else 1
    groups = [chosen[start : start + step] for start in range(0, len(chosen), step)]
    tasks = (delayed(_run)(panel, plan, *task) for task in product(groups, range(draws)))
    workers = _workers(plan, len(chosen) * draws) if jobs is None else whole_number("jobs", jobs, 1)
    rows: list[dict[str, Any]] = []
    gathered: _Outcomes = defaultdict(_Outcome)
    for done, outcomes in enumerate(Parallel(workers, return_as="generator")(tasks), start=1):
        for key, outcome in outcomes.items():
            gathered[key].scores += outcome.scores
            gathered[key].note = gathered[key].note or outcome.note
        if done % draws == 0:
            rows += (_row(panel, plan, gathered, *key) for key in list(gathered))
            gathered.clear()
        if progress:
            progress(done, len(groups) * draws)
    return pd.DataFrame(rows, columns=COLUMNS)


def _workers(plan: _Plan, pair_draws: int) -> int:
    """Starting workers takes seconds, which a small job would not win back."""
    splits = pair_draws * len(plan.samples) * len(plan.picks)
    if plan.validation == "loo":
        splits *= _most_held_out(plan.methods)
    return -1 if splits * (0.0006 if plan.is_quick else 0.2) > _WORTH_WORKERS_S else 1


def _run(panel: Panel, plan: _Plan, pairs: list[tuple[int, int]], number: int) -> _Outcomes:
    """One draw of every cell of these pairs."""
    draw = Draw(panel, plan.seed, number)
    scorers = {method: Scorer(panel, method, draw.seed) for method in plan.methods}
    outcomes: _Outcomes = {}
    for (source, target), (label, size) in product(pairs, plan.samples.items()):
        sample = draw.sample(source, size)
        for picks, count in plan.picks.items():
            note = f"no configuration on {panel.names[target]} is left to test"
            if size is not None and len(sample) < size:
                splits = []
                note = f"{panel.names[source]} has only {len(sample)} of {size} configurations"
            elif plan.validation == "holdout":
                splits = list(draw.holdout(sample, target, count))
            else:
                splits = list(
                    draw.leave_one_out(sample, target, count, _most_held_out(plan.methods))
                )
            for method, scorer in scorers.items():
                outcome = outcomes[(source, target, label, picks), method] = _Outcome(note=note)
                for split in splits:
                    unit = number if plan.validation == "holdout" else int(split.test[0])
                    try:
                        outcome.scores.append((number, unit, scorer.score(split)))
                    except ModelError as error:
                        outcome.note = str(error)
    return outcomes


def _row(
    panel: Panel, plan: _Plan, outcomes: _Outcomes, cell: _Cell, method: str
) -> dict[str, Any]:
    source, target, sample, picks = cell
    row = {
        "method": method,
        "source": panel.names[source],
        "target": panel.names[target],
        "sample": sample,
        "picks": picks,
        "validation": plan.validation,
        "sample_size": plan.samples[sample] or len(panel.rows(source)),
    }
    # A split that one method could not use is dropped for the others too, unless it could use none.
    scores = outcomes[cell, method].scores
    for other in plan.methods:
        if usable := {scored[:2] for scored in outcomes[cell, other].scores}:
            scores = [scored for scored in scores if scored[:2] in usable]
    if not scores:
        return {**row, "draws": 0, "tested": 0, "note": outcomes[cell, method].note}
    return {**row, **_statistics(scores, plan.seed), "note": ""}


def _statistics(scored: list[tuple[int, int, SplitScore]], seed: int) -> dict[str, float]:
    numbers, units, scores = zip(*scored, strict=True)
    errors = np.array([score.error for score in scores])
    # Errors within a draw share a model, so whole draws are resampled; in leave-one-out, each
    # configuration with all its draws.
    unit = np.unique(units, return_inverse=True)[1]
    means = np.bincount(unit, errors) / np.bincount(unit)
    low = high = np.nan
    if len(means) > 1:
        resampled = np.random.default_rng(seed).choice(means, (_RESAMPLES, len(means)))
        low, high = np.percentile(resampled.mean(axis=1), [2.5, 97.5])
    variance = np.mean([score.squared_error for score in scores]) - errors.mean() ** 2
    added = [score.added_error for score in scores if not np.isnan(score.added_error)]
    fit_ms = [1000 * score.fit_s for score in scores]
    return {
        "picks_used": float(np.mean([score.picked for score in scores])),
        "draws": len(set(numbers)),
        "tested": sum(score.tested for score in scores),
        "mre_pct": 100 * means.mean(),
        "sd_pct": 100 * np.sqrt(max(variance, 0)),
        "ci_low_pct": 100 * low,
        "ci_high_pct": 100 * high,
        "added_pct": 100 * float(np.mean(added)) if added else np.nan,
        "fit_ms": float(np.mean(fit_ms)),
        "fit_sd_ms": float(np.std(fit_ms)),
    }
