"""Arguments that `compare`, `time` and `bisect` share."""

from pathlib import Path
from typing import Annotated

import typer

Threshold = Annotated[
    str, typer.Option("--threshold", metavar="PERCENT", help="The least change that matters.")
]
ComparedMetric = Annotated[
    str | None, typer.Option("--metric", metavar="NAME", help="Default: the objective.")
]
FailIfWorse = Annotated[
    bool,
    typer.Option(
        "--fail-if-worse", help="Exit with status 4 if anything is worse, or 5 if it cannot tell."
    ),
]
AskWhy = Annotated[
    bool,
    typer.Option("--why", help="Run the most changed row again, and say where its time went."),
]
WhyFor = Annotated[
    float | None,
    typer.Option(
        "--why-for",
        metavar="SECONDS",
        help="The time that --why may add. Default: as long as the comparison took, or 10.",
    ),
]
Stacks = Annotated[
    Path | None,
    typer.Option("--stacks", metavar="DIR", help="Keep the stacks of --why, for flame graphs."),
]
Direction = Annotated[
    bool | None,
    typer.Option(
        "--maximize/--minimize",
        show_default=False,
        help="Whether more is better. Default: as for the objective, or for a throughput.",
    ),
]
