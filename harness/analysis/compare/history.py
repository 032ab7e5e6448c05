"""The objective over all the revisions of a benchmark."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from harness.analysis.compare.matching import match
from harness.analysis.compare.question import CompareRequest, Contrast, known_levels, standard_of
from harness.analysis.compare.records import Change, RevisionStep
from harness.analysis.results import Results
from models.compare.judgement import judge
from models.compare.pace import FINAL_RISK

_UNCHANGED = Change(1.0, 1.0, 1.0, "same", 0)


def over_revisions(results: Results) -> list[RevisionStep]:
    """On each machine, each revision that can be compared with earlier ones, oldest first."""
    known = known_levels(results)
    revisions = known.pop("revision", [])
    if len(revisions) < 2:
        return []
    contrast = Contrast({}, {}, *standard_of(results, CompareRequest()), known)
    machines = results.trials.groupby("machine", sort=False)
    # A chart of many steps must not show a false `worse` either.
    risk = FINAL_RISK / max(machines.ngroups * (len(revisions) - 1), 1)
    return [step for _, own in machines for step in _steps(own, revisions, contrast, risk)]


def _steps(
    trials: pd.DataFrame, revisions: list[str], contrast: Contrast, risk: float
) -> Iterator[RevisionStep]:
    def change(base: str, new: str) -> Change | None:
        between = replace(contrast, base={"revision": base}, new={"revision": new})
        matched = match(trials[trials["revision"].isin([base, new])], between)
        if matched.keys.empty:
            return None
        return Change(*judge(matched.sides, matched.factors, contrast.standard, risk, False).whole)

    worked = set(trials.loc[trials["status"] == "ok", "revision"])
    earlier: list[str] = []
    for revision in revisions:
        if earlier:
            since_first = change(earlier[0], revision)
            since_previous = change(earlier[-1], revision) if earlier[1:] else since_first
        else:
            since_first = since_previous = _UNCHANGED if revision in worked else None
        if since_first and since_previous:
            yield RevisionStep(trials["machine"].iloc[0], revision, since_first, since_previous)
            earlier += [revision] if revision in worked else []
