"""The `harness` command: finds the subcommands, and turns errors into exit statuses."""

import atexit
import gc
import importlib
import io
import os
import pkgutil
import sys

import typer

from harness.cli import commands
from harness.cli.arguments import Commands
from harness.cli.help import SECTIONS, Listing
from harness.cli.output import replace_closed_streams, say
from harness.errors import HarnessError, InputError
from models.errors import ModelError


class Harness(Commands, Listing):
    def sections(self) -> dict[str, tuple[str, ...]]:
        return SECTIONS


def build_app(first_word: str = "") -> typer.Typer:
    """If the word names a command, it gets only that one: building all of them takes long."""
    app = typer.Typer(
        cls=Harness,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [name for name in names if name.rstrip("_") == first_word] or names:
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
    """Measure a program's options on every machine of a lab, and predict the rest.

    Start with `harness init`. `harness COMMAND --help` explains a command.
    """


def main() -> None:
    # Imports and large stores make millions of objects that live on; searching them is in vain.
    gc.set_threshold(200_000, 100)
    # Nor need they be searched on the way out.
    atexit.register(gc.freeze)
    replace_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            build_app(*sys.argv[1:2])(prog_name="harness")
        finally:
            sys.stdout.flush()
    except HarnessError as error:
        say(f"error: {error}")
        sys.exit(error.exit_status)
    except ModelError as error:
        say(f"error: {error}")
        sys.exit(InputError.exit_status)
    except OSError as error:
        # Output that cannot be written must not fail once more when Python flushes it at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            sys.exit(1)  # as when the reader leaves before the last write
        place = f"{error.filename}: " if error.filename else ""
        say(f"error: {place}{error.strerror or error}")
        wrong_path = FileNotFoundError | IsADirectoryError | NotADirectoryError | PermissionError
        sys.exit((InputError if isinstance(error, wrong_path) else HarnessError).exit_status)
