"""`--why`: runs the two sides of one change again, under a profiler. Nothing of it is stored."""

import secrets
import time
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from agent.records import PlannedStudy, StudiedSide
from harness.analysis.compare.records import Why
from harness.benchmark.space import Configuration
from harness.campaign.events import Observer
from harness.campaign.running import INTERRUPTED, measure
from harness.config.inventory import Inventory, read_inventory
from harness.config.locate import Data, is_inventory
from harness.designs.given import Given
from harness.errors import HarnessError, InputError

if TYPE_CHECKING:
    from harness.analysis.compare.why import Subject

_LEAST_S = 10.0
_FOR_RUNS = 0.7
"""The share of the time that the machine gets. The rest is for logging in and for judging."""


@dataclass(frozen=True)
class WhyRequest:
    seconds: float | None = None
    stacks: Path | None = None
    started_s: float = field(default_factory=time.monotonic)
    """Make the request before the comparison, whose length is the default for `seconds`."""

    @classmethod
    def of(
        cls, why: bool, seconds: float | None = None, stacks: Path | str | None = None
    ) -> "WhyRequest | None":
        """Each of the three asks for it."""
        if seconds is not None and not 0 < seconds < 10**6:
            raise InputError("--why-for: expected a number of seconds above 0, such as 30")
        if stacks is not None:
            nearest = next(each for each in (Path(stacks), *Path(stacks).parents) if each.exists())
            if not nearest.is_dir():
                raise InputError(f"--stacks {stacks}: {nearest} is a file; name a folder")
        is_asked = why or seconds is not None or stacks is not None
        return cls(seconds, None if stacks is None else Path(stacks)) if is_asked else None


def explain(
    data: Data | Inventory,
    benchmark: str,
    subject: "Subject | None",
    asked: WhyRequest,
    observer: Observer,
) -> Why | None:
    """What goes wrong is in the note, so that it changes no verdict and no status."""
    from harness.analysis.compare.why import explained, sides_of

    if subject is None or subject.problem:
        return subject.answer(subject.problem) if subject else None
    if not isinstance(data, Inventory) and not is_inventory(data):
        return subject.answer("To run both sides again, give the inventory in place of the store.")
    sides = subject.base, subject.new
    try:
        inventory = data if isinstance(data, Inventory) else read_inventory(data, only=[benchmark])
        inventory = inventory.select([side["machine"] for side in sides], [benchmark])
    except InputError as error:
        return subject.answer(f"The inventory cannot run both sides again: {error}.")
    options = inventory.benchmarks[0].space.options
    picks: dict[str, list[Configuration]] = defaultdict(list)
    for side in sides:
        picks[side["machine"]].append(tuple(side[name] for name in options))

    took_s = max(time.monotonic() - asked.started_s, subject.measured_s)
    study = PlannedStudy(secrets.token_hex(8), _FOR_RUNS * (asked.seconds or max(took_s, _LEAST_S)))
    studied = replace(inventory.benchmarks[0], design=Given(picks), study=study)
    observer.tell("running both sides again, to see why")
    try:
        outcome = measure(replace(inventory, benchmarks=[studied]), observer)
    except HarnessError as error:
        return subject.answer(f"The inventory cannot run both sides again: {error}.")
    if outcome.exit_status == INTERRUPTED:
        raise KeyboardInterrupt
    for state in outcome.states:
        if study.id not in state.studies:
            problem = state.error or "; ".join(state.skipped.values())
            return subject.answer(f"{state.name} could not run it again: {problem}")
    lines = {state.name: state.studies[study.id] for state in outcome.states}
    why = explained(subject, lines)
    try:
        if asked.stacks:
            _keep_stacks(asked.stacks, sides_of(subject, lines))
    except OSError as error:
        note = f"The stacks could not be written to {asked.stacks}: {error.strerror}."
        return replace(why, note=f"{why.note} {note}".lstrip())
    return why


def _keep_stacks(folder: Path, sides: list[StudiedSide]) -> None:
    for name, side in zip(("base", "new"), sides, strict=True):
        path = folder / f"{name}.folded"
        if side.stacks:
            folder.mkdir(parents=True, exist_ok=True)
            rows = (f"{stack} {count}\n" for stack, count in sorted(side.stacks.items()))
            path.write_text("".join(rows), encoding="utf-8")
        else:
            # An earlier answer's file would pass for this one's.
            path.unlink(missing_ok=True)
