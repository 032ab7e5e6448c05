"""A benchmark's trials along its revisions, and the changes that the detector finds in them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from harness.analysis.compare.matching import having
from harness.analysis.compare.places import factors_of, levels_at, readings_at
from harness.analysis.compare.question import (
    CompareRequest,
    known_levels,
    levels_named,
    standard_of,
)
from harness.analysis.history.records import History, HistoryChange, Revision
from harness.analysis.history.wording import note_on
from harness.analysis.results import Results
from harness.benchmark.columns import HARDWARE, SPEC_COLUMNS
from harness.errors import InputError
from models.arrays import Flags
from models.compare.causes import matching
from models.compare.estimates import UNCLEAR
from models.history.changes import find_changes
from models.history.records import Shift, Timeline
from models.history.undoing import mark_undone

_UNSTEADY = ("cpu_mhz", "ram_bytes")
"""These differ a little between two starts of one machine."""
_MOST_NAMED = 50


class Course:
    def __init__(
        self,
        results: Results,
        asked: CompareRequest,
        planned: pd.DataFrame | None = None,
        machines: Sequence[str] = (),
        since: Callable[[list[Revision]], int] = lambda _: 0,
    ) -> None:
        """`planned` has rows that count even without a trial. `machines` are the inventory's.

        `since` picks the revision after which changes count.
        """
        self.results, known = results, known_levels(results, machines)
        if "revision" not in known:
            raise InputError(
                f"{results.benchmark} has no revisions; list them under `revisions`, "
                "or import each file with --set revision=NAME"
            )
        self.metric, self.standard = standard_of(results, asked)
        within = known | (wanted := levels_named("--set", asked.settings, known, results))
        chosen = set(within.pop("revision"))
        self.revisions = _described(results, [each for each in known["revision"] if each in chosen])
        self.since = since(self.revisions)
        wanted.pop("revision", None)
        # A level that the inventory no longer has can neither be measured nor be mended.
        wanted = wanted if results.is_imported else within

        trials = results.trials
        by_name = {each.name: at for at, each in enumerate(self.revisions)}
        position = trials["revision"].map(by_name)
        if (is_unlisted := results.is_from_bisect).any():
            by_commit = {each.commit: at for at, each in enumerate(self.revisions) if each.commit}
            position = position.mask(is_unlisted, trials["trial.commit"].map(by_commit))
        counts = having(trials, wanted) & position.notna() & ~trials["trial.cut_short"].astype(bool)
        if machines and asked.allows_missing:
            has_newest = trials["machine"][position == len(self.revisions) - 1]
            counts &= trials["machine"].isin({*machines, *has_newest})
        self.trials = trials if counts.all() else trials[counts]
        self.varied = [name for name, levels in within.items() if len(levels) > 1]

        keys = self.trials[list(within)]
        if planned is not None:
            planned = planned.loc[having(planned, wanted), list(within)]
            keys = pd.concat([planned, keys], ignore_index=True)
        self.planned = 0 if planned is None else len(planned)
        """How many of the first places are planned."""
        place = keys.groupby(list(within), sort=False, dropna=False).ngroup().to_numpy()
        self.places = keys.iloc[np.unique(place, return_index=True)[1]].reset_index(drop=True)
        self.factors = factors_of(self.places)
        at = position[counts].to_numpy().astype(np.intp)
        self.readings = readings_at(
            self.trials, place[self.planned :].astype(np.intp), at, self.metric
        )

    @cached_property
    def timeline(self) -> Timeline | None:
        """None while no trial has a value."""
        readings = self.readings
        value = np.where(readings.is_timeout, np.nan, readings.value)
        if np.isnan(value).all():
            return None
        readings = readings._replace(value=value)
        measured_from = None if self.results.is_imported else self.since
        return find_changes(readings, self.factors, self.standard, self._is_machines, measured_from)

    @cached_property
    def never_works(self) -> Flags:
        """The rows that were tried, and work at no revision."""
        is_tried = np.bincount(self.readings.place, minlength=len(self.places)) > 0
        return is_tried & ~self.timeline.has_value if self.timeline else is_tried

    def _is_machines(self, shift: Shift) -> bool:
        """Where both sides can be measured in one run, nothing less will blame a commit."""
        if not shift.may_be_machine or not self.results.is_imported:
            return shift.may_be_machine
        machine = levels_at(self.places, shift.rows[0])["machine"]
        return not set(self._new_specs(shift, machine)).isdisjoint(HARDWARE)

    def history(self) -> History:
        changes, undecided, timeline = list[HistoryChange](), list[HistoryChange](), self.timeline
        since, ends = self.since, timeline.ends if timeline else ()
        every = (*timeline.changes, *timeline.undecided) if timeline else ()
        shifts = list(filter(None, map(self._part_since, every)))
        if not set(shifts) <= set(every):
            # Less of a creep takes less to undo.
            mark_undone(shifts := list(map(replace, shifts)), self.standard, self._is_machines)
        for shift in shifts:
            change = self.change(shift)
            is_open = change.may_be_machine and not self.results.is_imported
            is_decided = shift.finding.verdict != UNCLEAR and not is_open
            if self._is_machines(shift):
                change = replace(change, verdict=UNCLEAR)
            (changes if is_decided else undecided).append(
                replace(change, note=note_on(self.metric, change))
            )
        commit = self.readings.commit[self.readings.commit >= since]
        unseen = max((each.unseen for each in ends), default=0)
        return History(
            *(self.results.benchmark, self.metric, self.standard.maximize, self.standard.threshold),
            *(self.revisions[since].name, self.revisions[-1].name, len(self.revisions) - since),
            *(len(np.unique(commit)), len(self.places), len(self.trials)),
            changes=changes,
            undecided=undecided,
            unseen=math.exp(self.standard.worse_way * unseen) if ends else None,
        )

    def _part_since(self, shift: Shift) -> Shift | None:
        """Of a creep that began earlier, only the rest counts."""
        if shift.revision > self.since:
            return shift
        if shift.progress is None or not self.timeline:
            return None
        share = 1 - float(np.interp(self.since, self.timeline.revisions, shift.progress))
        ratio, low, high = (each and each**share for each in shift.finding[:3])
        if share <= 0 or (ratio and not self.standard.is_beyond(math.log(ratio))):
            return None
        found = shift.finding._replace(ratio=ratio, low=low, high=high)
        sizes = shift.sizes and shift.sizes._replace(size=share * shift.sizes.size)
        return replace(shift, revision=self.since + 1, after=self.since, finding=found, sizes=sizes)

    def levels(self, row: int) -> dict[str, str]:
        """Those that tell the row from others, and its `machine`."""
        every = levels_at(self.places, row)
        return {name: every[name] for name in every if name in self.varied or name == "machine"}

    def change(self, shift: Shift) -> HistoryChange:
        revision, clearest = self.revisions[shift.revision], levels_at(self.places, shift.rows[0])
        names = [str(self.places.columns[factor]) for factor, _ in sorted(shift.rule)]
        levels = {name: clearest[name] for name in names}
        until, undone_at = (
            None if at is None else self.revisions[at].name for at in (shift.until, shift.undone_at)
        )
        has_levels = matching(self.factors, shift.rule) & ~self.never_works
        others = int(has_levels.sum()) - len(shift.rows)
        is_blurred = shift.kind == "step" and shift.bracket != (shift.after, shift.revision)
        return HistoryChange(
            *(revision.name, revision.commit, revision.subject, revision.date),
            self.revisions[shift.after].name,
            *shift.finding[:4],
            holds=shift.undone_at is None,
            machine=levels.pop("machine", None),
            levels=levels,
            kind=shift.kind,
            rows=len(shift.rows),
            unmeasured_rows=0 if shift.is_scattered else max(others, 0),
            clearest=clearest,
            among=list(map(self.levels, shift.rows[:_MOST_NAMED])) if shift.is_scattered else [],
            until=until,
            undone_at=undone_at,
            remaining_ratio=shift.remains and shift.remains[0],
            remaining_rows=shift.remains and shift.remains[1],
            skipped=shift.revision - shift.after - 1,
            within=[self.revisions[at].name for at in shift.bracket] if is_blurred else [],
            may_be_machine=shift.may_be_machine,
            new_specs=self._new_specs(shift, clearest["machine"]),
        )

    def _new_specs(self, shift: Shift, machine: str) -> list[str]:
        own = self._specs.loc[machine]
        before, after = (own[own.index <= at].tail(1) for at in shift.bracket)
        both = pd.concat([before, after]).dropna(axis=1)
        return [str(name) for name in both if both[name].nunique() > 1]

    @cached_property
    def _specs(self) -> pd.DataFrame:
        """By machine and revision, from its first trial there."""
        key = self.factors[self.readings.place, -1] * len(self.revisions) + self.readings.commit
        first = np.unique(key, return_index=True)[1]
        names = [name for name in SPEC_COLUMNS if name not in _UNSTEADY]
        rows = self.trials.iloc[first].assign(at=self.readings.commit[first])
        return rows.set_index(["machine", "at"])[names].sort_index()


def _described(results: Results, names: list[str]) -> list[Revision]:
    notes = results.definition.commits if results.definition else {}
    dates = results.definition.revision_dates if results.definition else {}
    first = results.trials[["revision", "trial.commit"]].dropna().drop_duplicates("revision")
    commits = dict(zip(first["revision"], first["trial.commit"], strict=True))

    def described(name: str) -> Revision:
        note, date = notes.get(name, {}), dates.get(name, {})
        day = note.get("date") or date.get("committed") or date.get("measured")
        return Revision(name, note.get("commit") or commits.get(name), note.get("subject"), day)

    return list(map(described, names))
