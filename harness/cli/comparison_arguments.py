"""Arguments that `compare`, `time` and `bisect` share."""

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
Direction = Annotated[
    bool | None,
    typer.Option(
        "--maximize/--minimize",
        show_default=False,
        help="Whether more is better. Default: as for the objective, or for a throughput.",
    ),
]
