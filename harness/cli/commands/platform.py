"""`harness platform`: the fastest platform for a program, from its source code alone."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.arguments import AsJson, Seed


class Method(StrEnum):
    tree = "tree"
    forest = "forest"


class Vote(StrEnum):
    majority = "majority"
    calls = "calls"


MODEL_FILE = Path("platform-model.json")

Paths = Annotated[
    list[Path] | None,
    typer.Argument(metavar="PATH...", help="C or C++ files, folders, or compile_commands.json."),
]
CompileCommands = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Take each file's flags from this database.")
]
Cflags = Annotated[str, typer.Option(metavar="FLAGS", help="Flags for gcc, such as '-Iinc -DN=8'.")]
GccProgram = Annotated[str, typer.Option("--gcc", metavar="PROGRAM", help="The gcc to run.")]
NoGcc = Annotated[bool, typer.Option("--no-gcc", help="Use source metrics only.")]
Jobs = Annotated[
    int | None, typer.Option("--jobs", "-j", min=1, help="Processes; by default one a core.")
]
Store = Annotated[
    Path | None,
    typer.Argument(metavar="[DATA]", help="A store or inventory whose benchmarks have `source:`."),
]
Metrics = Annotated[
    Path | None, typer.Option(metavar="FILE", help="What `harness platform metrics` wrote.")
]
Runtimes = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A CSV of program, platform and seconds, or a store."),
]
Platforms = Annotated[
    str | None, typer.Option(metavar="A,B", help="The platforms to choose from; by default all.")
]
MethodName = Annotated[Method, typer.Option(help="The classifier of functions.")]
VoteName = Annotated[
    Vote, typer.Option(help="One vote a function, or one for each estimated call of it.")
]
Repeats = Annotated[int, typer.Option(min=1, help="Repeats of the two-fold cross-validation.")]
Permutations = Annotated[
    int,
    typer.Option(min=19, help="The most shuffles of the labels; under 19 cannot show p <= 0.05."),
]


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    for command in (metrics, evaluate, train, predict):
        group.command()(command)
    app.add_typer(group, name="platform", help="Choose the fastest platform from source code.")


def metrics(
    paths: Paths = None,
    sources: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A CSV of program, file and optionally group."),
    ] = None,
    root: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder that holds the files and their headers."),
    ] = None,
    program: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Take all paths as one program, not one each."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the CSV here.")
    ] = None,
    compile_commands: CompileCommands = None,
    cflags: Cflags = "",
    gcc: GccProgram = "gcc",
    no_gcc: NoGcc = False,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Write a row of metrics for each function. The program and its build are never run."""
    from harness.cli.platform_sources import Reader, write_metrics

    reader = Reader(cflags, compile_commands, None if no_gcc else gcc, jobs)
    programs = reader.programs(paths or [], sources, root, program)
    write_metrics(reader, programs, output, [sources, *(paths or [])], as_json)


def evaluate(
    data: Store = None,
    metrics: Metrics = None,
    runtimes: Runtimes = None,
    platforms: Platforms = None,
    method: MethodName = Method.tree,
    vote: VoteName = Vote.majority,
    repeats: Repeats = 20,
    permutations: Permutations = 99,
    compare: Annotated[
        bool,
        typer.Option("--compare", help="Add other classifiers, votes and sets of metrics."),
    ] = False,
    cflags: Cflags = "",
    gcc: GccProgram = "gcc",
    no_gcc: NoGcc = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Cross-validate by program, and say whether the method beats guessing."""
    from harness.cli.output import progress
    from harness.cli.platform_results import print_evaluation
    from harness.cli.platform_sources import Reader
    from harness.cli.platform_training import load_dataset
    from models.platform import evaluation

    reader = Reader(cflags, None, None if no_gcc else gcc, jobs)
    dataset = load_dataset(data, metrics, runtimes, platforms, reader)
    with progress("validating") as report:
        result = evaluation.evaluate(
            dataset, method.value, vote.value, repeats, permutations, seed, jobs, report
        )
    variants = []
    if compare:
        with progress("comparing") as report:
            variants = evaluation.compare(dataset, repeats, seed, jobs, report)
    print_evaluation(dataset, method.value, vote.value, repeats, result, variants, as_json)


def train(
    data: Store = None,
    metrics: Metrics = None,
    runtimes: Runtimes = None,
    platforms: Platforms = None,
    method: MethodName = Method.tree,
    vote: VoteName = Vote.majority,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="Write the model here.")
    ] = MODEL_FILE,
    repeats: Repeats = 20,
    permutations: Permutations = 99,
    cflags: Cflags = "",
    gcc: GccProgram = "gcc",
    no_gcc: NoGcc = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Learn from programs that were timed on several platforms, and save the model."""
    from harness.cli.files import replacing
    from harness.cli.output import progress, say
    from harness.cli.platform_results import print_evaluation
    from harness.cli.platform_sources import Reader, refuse_overwriting
    from harness.cli.platform_training import load_dataset
    from harness.platforms.model_file import model_bytes
    from models.platform import model

    refuse_overwriting(output, [data, metrics, runtimes])
    reader = Reader(cflags, None, None if no_gcc else gcc, jobs)
    dataset = load_dataset(data, metrics, runtimes, platforms, reader)
    with replacing(output) as file, progress("training") as report:
        trained = model.train(
            dataset, method.value, vote.value, repeats, permutations, seed, jobs, report
        )
        file.write(model_bytes(trained))
    say(f"wrote {output}")
    validation = trained.usual.evaluation
    print_evaluation(dataset, method.value, vote.value, repeats, validation, [], as_json)


def predict(
    paths: Paths = None,
    model: Annotated[
        Path, typer.Option(metavar="FILE", help="What `harness platform train` wrote.")
    ] = MODEL_FILE,
    root: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Look for missing headers under this folder.")
    ] = None,
    compile_commands: CompileCommands = None,
    cflags: Cflags = "",
    gcc: GccProgram = "gcc",
    no_gcc: NoGcc = False,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Say which platform suits the program that the paths make up."""
    import pandas as pd

    from harness.cli.platform_results import print_prediction
    from harness.cli.platform_sources import Reader
    from harness.platforms.model_file import read_model
    from models.platform.model import predict as choose

    trained = read_model(model)
    with_gcc = trained.usual.needs_graphs and not no_gcc
    reader = Reader(cflags, compile_commands, gcc if with_gcc else None, jobs)
    table = pd.DataFrame(reader.read(reader.programs(paths or [], None, root, "program")).rows)
    print_prediction(trained, choose(trained, table), len(table), as_json)
