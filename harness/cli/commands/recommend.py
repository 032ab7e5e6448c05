"""`harness recommend`."""

from typing import Annotated

import typer

from harness.cli.arguments import AsJson, BenchmarkName, Data, Seed
from harness.cli.model_arguments import one_target


def register(app: typer.Typer) -> None:
    app.command()(recommend)


def recommend(
    data: Data,
    benchmark: BenchmarkName = None,
    targets: Annotated[
        list[str] | None,
        typer.Option("--target", "--machine", metavar="M", help="Default: the whole lab."),
    ] = None,
    metric: Annotated[
        str, typer.Option("--metric", metavar="NAME", help="What to make lowest.")
    ] = "time_s",
    maximize: Annotated[
        list[str] | None,
        typer.Option("--maximize", metavar="NAME", help="More is better in this metric."),
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option("--where", metavar="LIMIT", help="Such as 'size_bytes < 2e6'. Repeatable."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="OPTION=LEVEL", help="Only this level. Repeatable."),
    ] = None,
    front: Annotated[
        str | None,
        typer.Option("--front", metavar="[A,]B", help="The trade-off between two metrics."),
    ] = None,
    top: Annotated[
        int, typer.Option("--top", "-n", min=1, max=1000, metavar="N", help="How many picks.")
    ] = 5,
    verify: Annotated[
        bool, typer.Option("--verify", help="Measure the top picks; DATA must be an inventory.")
    ] = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Name the best configuration and machine under limits, and the options that matter."""
    from harness.cli.advice import Question, advise
    from harness.cli.advice_text import advice_record, print_advice
    from harness.cli.output import print_json, warn
    from harness.cli.verifying import check_verifiable, verified
    from harness.errors import InputError

    if verify:
        check_verifiable(data)
    against = None
    if front is not None:
        *first, against = (name.strip() for name in front.split(","))
        if len(first) > 1:
            raise InputError(f"--front {front}: name one metric or two, such as time_s,size_bytes")
        metric = first[0] if first else metric
    question = Question(
        data=data,
        benchmark=benchmark,
        machine=one_target(targets) if targets else None,
        metric=metric,
        against=against,
        maximize=maximize or [],
        where=where or [],
        settings=settings or [],
        count=top,
        seed=seed,
    )
    advice, status = advise(question), 0
    if verify:
        advice, status = verified(question, advice)
    if as_json:
        print_json(advice_record(question, advice))
    else:
        print_advice(question, advice)
    for doubt in advice.warnings:
        warn(doubt)
    raise typer.Exit(status)
