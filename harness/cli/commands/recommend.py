"""`harness recommend`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from harness.cli.arguments import AsJson, BenchmarkName, Data, Seed
from harness.cli.model_arguments import LevelSettings, one_target
from harness.cli.output import print_json, say, warn
from harness.cli.stages import stages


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
        str | None,
        typer.Option("--metric", metavar="NAME", help="What to rank by. Default: the objective."),
    ] = None,
    maximize: Annotated[
        list[str] | None,
        typer.Option("--maximize", metavar="NAME", help="More is better in this metric."),
    ] = None,
    minimize: Annotated[
        list[str] | None,
        typer.Option("--minimize", metavar="NAME", help="Less is better in this metric."),
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option("--where", metavar="LIMIT", help="Such as 'size_bytes < 2e6'. Repeatable."),
    ] = None,
    no_limits: Annotated[
        bool, typer.Option("--no-limits", help="Drop the objective's limits.")
    ] = False,
    settings: LevelSettings = None,
    front: Annotated[
        str | None,
        typer.Option("--front", metavar="[A,]B[,C...]", help="The trade-off between metrics."),
    ] = None,
    top: Annotated[
        int, typer.Option("--top", "-n", min=1, max=1000, metavar="N", help="How many picks.")
    ] = 5,
    verify: Annotated[
        bool, typer.Option("--verify", help="Measure the top picks; DATA must be an inventory.")
    ] = False,
    as_command: Annotated[
        bool, typer.Option("--command", help="Print the first pick's build and command.")
    ] = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Name the best configuration and machine under limits, and the options that matter."""
    from harness.analysis.advice import Advice
    from harness.analysis.question import Question
    from harness.analysis.recommendation import advise
    from harness.cli.recommendation_text import advice_record, print_advice, print_commands
    from models.recommend.picks import Pick

    def ask(question: Question, earlier: Sequence[Pick] = ()) -> Advice:
        with stages() as progress:
            return advise(question, earlier, progress)

    question = Question(
        data=data,
        benchmark=benchmark,
        machine=one_target(targets) if targets else None,
        metric=metric,
        front=front,
        maximize=maximize or [],
        minimize=minimize or [],
        where=where or [],
        keeps_limits=not no_limits,
        settings=settings or [],
        count=top,
        seed=seed,
    )
    if verify:
        from harness.campaign import verification
        from harness.cli.terminal import Terminal

        advice, status = verification.verify(question, Terminal(), ask)
    else:
        advice, status = ask(question), 0
    warn(*advice.space_warnings)
    if verify and not advice.verified:
        say("nothing to verify: no top pick rests on a prediction")
    if as_json:
        print_json(advice_record(advice))
    elif as_command:
        print_commands(question, advice)
    else:
        print_advice(question, advice)
    warn(*advice.warnings)
    raise typer.Exit(status)
