"""Compares the trials that a store holds."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from harness.analysis.compare.failures import new_failure, with_lost_metrics
from harness.analysis.compare.findings import doubts, measured_rows
from harness.analysis.compare.limits import with_breaches
from harness.analysis.compare.matching import Matched, having, match
from harness.analysis.compare.predicted import predicted_rows
from harness.analysis.compare.question import (
    CompareRequest,
    Contrast,
    contrast_of,
)
from harness.analysis.compare.records import Cause, Comparison, Row, spelled
from harness.analysis.compare.remedies import Remedies, remedies_for
from harness.analysis.results import Results, warned_trials
from harness.config.locate import Data
from harness.errors import InputError, NotMeasuredError
from harness.text import counted, some
from models.arrays import Floats
from models.compare.causes import matching
from models.compare.judgement import Judgement, judge
from models.compare.pace import FINAL_RISK
from models.evidence import DRIFT
from models.measurements import clean


def compare_results(
    results: Results,
    contrast: Contrast,
    risk: float = FINAL_RISK,
    predict: bool = True,
    remedies: Remedies | None = None,
) -> Comparison:
    remedies = remedies or Remedies()
    trials = with_lost_metrics(results.trials, contrast)
    matched = match(trials, contrast)
    if matched.keys.empty:
        raise NotMeasuredError(_nothing_in_common(results, contrast, matched, remedies))
    drift = _drift(results, contrast.metric, matched)
    judgement = judge(matched.sides, matched.factors, contrast.standard, risk, drift=drift)
    keys = [
        {str(name): level for name, level in key.items()} for key in matched.keys.to_dict("records")
    ]
    rows = with_breaches(results, trials, contrast, measured_rows(judgement, keys))
    warnings = doubts(judgement, "" if "machine" in contrast.new else remedies.measure)
    failure = new_failure(trials, contrast, rows)
    trials = results.table[having(results.table, contrast.within)]
    warnings += warned_trials(trials[having(trials, contrast.base) | having(trials, contrast.new)])
    if matched.one_sided:
        warnings.append(
            f"left out {counted(matched.one_sided, 'row')} with trials on one side only"
        )
    if len(matched.hopeless):
        warnings.append(
            f"left out {counted(len(matched.hopeless), 'row')} in which both sides fail"
        )
    if predict:
        rows += predicted_rows(results, contrast, matched, judgement)
    whole = judgement.whole
    if any(row.breaks and row.verdict == "worse" for row in rows):
        whole = whole._replace(verdict="worse", more_trials=0)
    return Comparison(
        *whole,
        benchmark=results.benchmark,
        metric=contrast.metric,
        maximize=contrast.standard.maximize,
        threshold=contrast.standard.threshold,
        base=contrast.base,
        new=contrast.new,
        rows=rows,
        causes=list(_causes(judgement, matched, rows)),
        warnings=warnings,
        failure=failure,
    )


def latest_comparison(results: Results, data: Data) -> Comparison | None:
    """Of the objective in the last two revisions; None unless they have something in common."""
    asked = CompareRequest()
    try:
        contrast = contrast_of(results, asked)
        return compare_results(results, contrast, remedies=remedies_for(data, results, asked))
    except InputError:
        return None


def _drift(results: Results, metric: str, matched: Matched) -> Floats:
    """Of each pair's machine. All its trials tell it, whatever is compared."""
    trials = results.table[np.isfinite(results.table[metric])]
    data = clean(trials, results.space[:0], metric)
    drift = dict(zip(data.machine.tolist(), data.evidence.drift, strict=True))
    own = {
        name: drift.get(data.machines.code(name), DRIFT) for name in set(matched.keys["machine"])
    }
    return matched.keys["machine"].map(own).to_numpy(dtype=float)


def _causes(judgement: Judgement, matched: Matched, rows: list[Row]) -> Iterator[Cause]:
    for rule, found, count in judgement.causes:
        levels = {}
        for factor, code in sorted(rule):
            example = int((matched.factors[:, factor] == code).argmax())
            levels[str(matched.keys.columns[factor])] = str(matched.keys.iat[example, factor])
        own = compress(rows, matching(matched.factors, rule)) if found.ratio is None else ()
        note = next((row.note for row in own if row.verdict == found.verdict), "")
        yield Cause(*found, levels.pop("machine", None), levels, count, note)


def _nothing_in_common(
    results: Results, contrast: Contrast, matched: Matched, remedies: Remedies
) -> str:
    start = f"nothing of {results.benchmark} can be compared"
    if len(matched.hopeless):
        return f"{start}: both sides only fail; {remedies.show} says why"
    fix = f"{remedies.measure} measures" if remedies.measure else "import"
    sides = []
    for side in (contrast.base, contrast.new):
        own = results.trials[having(results.trials, contrast.within | side)]
        if own.empty:
            return f"{start}: there is no trial with {spelled(side)}; {fix} some"
        if own[contrast.metric].isna().all() and (own["status"] == "ok").any():
            return f"{start}: no trial with {spelled(side)} has {contrast.metric}"
        sides.append(own)
    machines = [list(own["machine"].unique()) for own in sides]
    base, new = spelled(contrast.base), spelled(contrast.new)
    if "machine" in contrast.new:
        return f"{start}: no configuration was measured with both {base} and {new}; {fix} some"
    if set(machines[0]).isdisjoint(machines[1]):
        same = "if that is one machine, import both into a new store with the same --machine NAME"
        return (
            f"{start}: {base} was measured on {some(machines[0], prose=True)}, "
            f"and {new} on {some(machines[1], prose=True)}; "
            + (same if results.is_imported else f"{fix} both on each machine")
        )
    levels = {name: [list(own[name].unique()) for own in sides] for name in contrast.options}
    apart = "".join(
        f"{name} is {some(old)} in one and {some(now)} in the other; "
        for name, (old, now) in levels.items()
        if set(old).isdisjoint(now)
    )
    return (
        f"{start}: no configuration was measured on one machine with both {base} and {new}; "
        f"{apart}{fix} some"
    )
