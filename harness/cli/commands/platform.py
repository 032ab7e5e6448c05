"""`harness platform`: the fastest platform for a program, from its source code alone."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.arguments import AsJson, Seed
from harness.cli.files import replacing
from harness.cli.help import Listing
from harness.cli.output import print_json, say

if TYPE_CHECKING:
    from harness.platform.reading import SourceReader


class ClassifierKind(StrEnum):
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
MethodName = Annotated[ClassifierKind, typer.Option(help="The classifier of functions.")]
VoteName = Annotated[
    Vote, typer.Option(help="One vote a function, or one for each estimated call of it.")
]
Repeats = Annotated[int, typer.Option(min=1, help="Repeats of the two-fold cross-validation.")]
Permutations = Annotated[
    int,
    typer.Option(min=19, help="The most shuffles of the labels; under 19 cannot show p <= 0.05."),
]


def register(app: typer.Typer) -> None:
    group = typer.Typer(cls=Listing, no_args_is_help=True, rich_markup_mode=None)
    for command in (metrics, evaluate, train, predict):
        group.command()(command)
    app.add_typer(group, name="platform", help="Choose the fastest platform from source code.")


def _reader(
    cflags: str, database: Path | None, gcc: str, no_gcc: bool, jobs: int | None
) -> "SourceReader":
    from harness.cli.source_text import PRINTING
    from harness.platform.reading import SourceReader

    return SourceReader(cflags, database, None if no_gcc else gcc, jobs, PRINTING)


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
    from harness.cli.source_text import coverage_record
    from harness.platform.metrics_file import metrics_bytes
    from harness.platform.reading import refuse_overwriting
    from harness.platform.source.survey import COLUMNS

    reader = _reader(cflags, compile_commands, gcc, no_gcc, jobs)
    programs = reader.programs(paths or [], sources, root, program)
    if output:
        refuse_overwriting(output, [sources, *(paths or [])])
        with replacing(output) as file:
            result = reader.read(programs)
            file.write(metrics_bytes(result.rows))
        say(f"wrote {output}")
        if as_json:
            print_json(coverage_record(result))
    elif as_json:
        result = reader.read(programs)
        rows = [{column: row.get(column) for column in COLUMNS} for row in result.rows]
        print_json(coverage_record(result) | {"rows": rows})
    else:
        sys.stdout.buffer.write(metrics_bytes(reader.read(programs).rows))
        sys.stdout.buffer.flush()


def evaluate(
    data: Store = None,
    metrics: Metrics = None,
    runtimes: Runtimes = None,
    platforms: Platforms = None,
    method: MethodName = ClassifierKind.tree,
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
    from harness.cli.platform_text import print_evaluation
    from harness.platform.choice import Training
    from harness.platform.training import load_dataset

    reader = _reader(cflags, None, gcc, no_gcc, jobs)
    dataset = load_dataset(data, metrics, runtimes, platforms, reader)
    training = Training(
        dataset, method.value, vote.value, repeats, permutations, seed, jobs, reader.observer
    )
    print_evaluation(training, training.evaluate(), training.compare() if compare else [], as_json)


def train(
    data: Store = None,
    metrics: Metrics = None,
    runtimes: Runtimes = None,
    platforms: Platforms = None,
    method: MethodName = ClassifierKind.tree,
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
    from harness.cli.platform_text import print_evaluation
    from harness.platform.choice import Training
    from harness.platform.model_file import model_bytes
    from harness.platform.reading import refuse_overwriting
    from harness.platform.training import load_dataset

    refuse_overwriting(output, [data, metrics, runtimes])
    reader = _reader(cflags, None, gcc, no_gcc, jobs)
    dataset = load_dataset(data, metrics, runtimes, platforms, reader)
    training = Training(
        dataset, method.value, vote.value, repeats, permutations, seed, jobs, reader.observer
    )
    with replacing(output) as file:
        trained = training.train()
        file.write(model_bytes(trained))
    say(f"wrote {output}")
    print_evaluation(training, trained.usual.evaluation, [], as_json)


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
    from harness.cli.platform_text import print_prediction
    from harness.platform import choice
    from harness.platform.model_file import read_model

    trained = read_model(model)
    reader = _reader(cflags, compile_commands, gcc, no_gcc, jobs)
    print_prediction(trained, *choice.predict(trained, reader, paths or [], root), as_json)
