"""Arguments that the commands with a model share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Method(StrEnum):
    joint = "joint"
    cart = "cart"


class Validation(StrEnum):
    holdout = "holdout"
    loo = "loo"


class Analysis(StrEnum):
    accuracy = "accuracy"
    distributions = "distributions"
    correlations = "correlations"
    options = "options"
    fits = "fits"
    curves = "curves"
    average_curves = "average-curves"


MethodName = Annotated[
    Method,
    typer.Option(
        "--method",
        case_sensitive=False,
        help="joint: one model of all machines. cart: the paper's tree and line.",
    ),
]
Target = Annotated[str, typer.Option("--target", metavar="M", help="The machine to predict.")]
Source = Annotated[
    str | None,
    typer.Option(
        "--source",
        metavar="M",
        help="For cart: the tree's machine. Default: the one with the most configurations.",
    ),
]
Metric = Annotated[
    str, typer.Option("--metric", metavar="NAME", help="Any result column with positive values.")
]
OutputFile = Annotated[
    Path | None,
    typer.Option(
        "--output", "-o", metavar="FILE", help="Write CSV, or JSON if FILE ends in .json."
    ),
]
