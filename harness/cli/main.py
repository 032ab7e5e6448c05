"""The `harness` command: finds the subcommands, and turns errors into exit statuses."""

import gc
import importlib
import io
import os
import pkgutil
import sys

import typer

from harness.cli import commands
from harness.cli.output import say
from harness.errors import HarnessError, InputError
from models.errors import ModelError

WORKFLOW = (
    *("init", "check", "run", "status", "stop", "clean", "show", "export", "import_"),
    *("predict", "suggest", "evaluate", "recommend", "report", "platform"),
)


def build_app() -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    found = (module.name for module in pkgutil.iter_modules(commands.__path__))
    for name in sorted(found, key=WORKFLOW.index):
        importlib.import_module(f"{commands.__name__}.{name}").register(app)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from harness.version import VERSION

        print(VERSION)
        raise typer.Exit


def _root(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Print the version."
    ),
) -> None:
    """Measure a program's options on every machine of a lab, and predict the rest."""


def main() -> None:
    # Imports and large stores make millions of objects that live on; searching them is in vain.
    gc.set_threshold(200_000, 100)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        build_app()(prog_name="harness")
    except HarnessError as error:
        say(f"error: {error}")
        sys.exit(error.exit_status)
    except ModelError as error:
        say(f"error: {error}")
        sys.exit(InputError.exit_status)
    except OSError as error:
        # Output that cannot be written must not fail once more when Python flushes it at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        place = f"{error.filename}: " if error.filename else ""
        say(f"error: {place}{error.strerror or error}")
        wrong_path = FileNotFoundError | IsADirectoryError | NotADirectoryError | PermissionError
        sys.exit((InputError if isinstance(error, wrong_path) else HarnessError).exit_status)
