"""`harness bisect`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.arguments import AsJson, BenchmarkName, InventoryPath, MachineNames
from harness.cli.comparison_arguments import (
    AskWhy,
    ComparedMetric,
    Direction,
    Stacks,
    Threshold,
    WhyFor,
)
from harness.cli.model_arguments import LevelSettings
from harness.cli.output import print_json, print_text, warn
from harness.text import command, counted, percent, some

if TYPE_CHECKING:
    from harness.campaign.bisecting import Bisection

_MOST_SUSPECTS = 20
_SHORT = 10


def register(app: typer.Typer) -> None:
    app.command()(bisect)


def bisect(
    path: InventoryPath,
    span: Annotated[
        str, typer.Argument(metavar="GOOD..BAD", help="The two ends, such as v1.0..HEAD.")
    ],
    benchmark: BenchmarkName = None,
    settings: LevelSettings = None,
    machines: MachineNames = None,
    threshold: Threshold = "2%",
    metric: ComparedMetric = None,
    maximize: Direction = None,
    why: AskWhy = False,
    why_for: WhyFor = None,
    stacks: Stacks = None,
    as_json: AsJson = False,
) -> None:
    """Find the commit that changed the objective. It leaves your checkout alone."""
    from harness.analysis.compare.question import CompareRequest
    from harness.campaign import bisecting
    from harness.campaign.explaining import WhyRequest
    from harness.cli.step_terminal import StepTerminal
    from harness.cli.why_text import print_why

    asked = CompareRequest(None, None, metric, maximize, threshold, settings)
    explaining = WhyRequest.of(why, why_for, stacks)
    found = bisecting.answer(
        path, span, benchmark, asked, machines or None, StepTerminal(), explaining
    )
    if as_json:
        print_json(asdict(found))
    else:
        _print_bisection(found, command("show", path))
        print_why(found.why)
    warn(*found.warnings)
    raise typer.Exit(0 if found.commit else 1)


def _print_bisection(found: "Bisection", show: str) -> None:
    from harness.analysis.compare.records import Change
    from harness.analysis.compare.wording import interval, ratio_text, where

    def size(change: Change) -> str:
        if change.ratio is None:
            return "an amount that has no ratio, as with a timeout"
        return f"a ratio of {ratio_text(change.ratio)} ({interval(change)})"

    place = where(found.levels, found.machine)
    step = size(Change(found.ratio, found.low, found.high, "", 0))
    ends = size(found.ends) if found.ends else ""
    effect = f"made {found.metric} {found.verdict} {place}, by {step}"
    if found.breaks:
        effect, ends = f"broke the limit {found.breaks} {place}", f"the limit {found.breaks}"
    sentences = {
        "found": f"Commit {(found.commit or '')[:_SHORT]} {effect}.",
        "ambiguous": f"One of {len(found.suspects):,} commits {effect}. "
        "Failing commits hide which one.",
        "gradual": f"The change is gradual. The ends differ {place}, by {ends}, "
        "but no one commit accounts for much of that.",
        "noisy": f"The ends differ {place}, by {ends}, but noise hides the commit. "
        "Try a quieter machine, or longer trials.",
        "alike": f"The ends do not differ clearly in {found.metric}. "
        f"They come closest to it {place}, with {ends}.",
        "broken": f"No configuration gives {found.metric} at both ends; `{show}` says why.",
    }
    print_text(sentences[found.outcome])
    for commit, subject in list(found.suspects.items())[:_MOST_SUSPECTS]:
        print_text(f"  {commit} {subject}")
    if found.share:
        rest = "Other commits account for the rest."
        print_text(f"That is {percent(found.share)} of the change between the ends. {rest}")
    if found.skipped:
        names = some(commit[:_SHORT] for commit in found.skipped)
        print_text(f"Skipped {counted(len(found.skipped), 'commit')} that failed: {names}.")
    print_text(
        f"The search took {counted(found.trials, 'trial')}, {found.new_trials:,} of them now."
    )
