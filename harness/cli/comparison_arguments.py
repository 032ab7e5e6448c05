"""Arguments that `compare`, `time`, `bisect` and `history` share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.files import check_replaceable, replacing
from harness.errors import HarnessError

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
AllowMissing = Annotated[
    bool, typer.Option("--allow-missing", help="Accept rows that only the base has.")
]
Markdown = Annotated[
    Path | None,
    typer.Option("--markdown", metavar="FILE", help="Write a summary for a pull request or a job."),
]


@contextmanager
def summary_file(path: Path | None) -> Iterator[Callable[[str], None]]:
    """Yields what writes the file of --markdown. After a refusal, the file says why."""
    from harness.cli.comparison_text import refusal_as_markdown
    from models.errors import ModelError

    def write(text: str) -> None:
        if path:
            with replacing(path) as file:
                file.write(text.encode(errors="backslashreplace"))

    if path:
        check_replaceable(path)
    try:
        yield write
    except (HarnessError, ModelError) as error:
        write(refusal_as_markdown(str(error)))
        raise
