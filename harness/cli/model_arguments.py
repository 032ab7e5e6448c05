"""Arguments that the commands with a model share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from harness.errors import InputError


class ModelMethod(StrEnum):
    joint = "joint"
    cart = "cart"


MethodName = Annotated[
    ModelMethod,
    typer.Option(
        "--method",
        case_sensitive=False,
        help="joint: one model of all machines. cart: the paper's tree and line.",
    ),
]
Target = Annotated[list[str], typer.Option("--target", metavar="M", help="The machine to predict.")]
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
ModelledMetric = Annotated[
    str | None,
    typer.Option("--metric", metavar="NAME", help="A result column. Default: the objective's."),
]
LevelSettings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="OPTION=LEVEL", help="Only this level. Repeatable."),
]
OutputFile = Annotated[
    Path | None,
    typer.Option(
        "--output", "-o", metavar="FILE", help="Write CSV, or JSON if FILE ends in .json."
    ),
]


def one_target(names: list[str]) -> str:
    """`evaluate` takes several targets, so a second one here must not be dropped in silence."""
    if len(set(names)) > 1:
        raise InputError("--target names one machine here; run the command once for each")
    return names[0]
