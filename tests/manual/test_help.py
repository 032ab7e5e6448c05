import inspect
import subprocess
import sys

import pytest
import typer

from harness.cli.help import SECTIONS
from harness.cli.main import build_app
from tests.support.inline import harness


@pytest.mark.parametrize("path", [[], ["platform"]])
def test_help_lists_every_command_with_its_whole_description(path):
    group = typer.main.get_command(build_app())
    for name in path:
        group = group.commands[name]
    text = " ".join(harness(*path, "--help").stdout.split())
    for name, command in group.commands.items():
        summary = inspect.cleandoc(command.help).split("\n\n")[0]
        assert " ".join([name, *summary.split()]) in text


def test_help_groups_the_commands_and_imports_no_large_library():
    command = [sys.executable, "-X", "importtime", "-m", "harness", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    for heading, names in SECTIONS.items():
        assert f"\n{heading}:\n  {names[0]} " in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "paramiko", "pydantic", "scipy", "yaml"}


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("harness re", ["recommend", "report"]),
        ("harness platform tr", ["train"]),
        ("harness predict lab.db --top 1 --top 2 --ex", ["--explain"]),
    ],
)
def test_bash_completes_commands_and_flags(tmp_path, typed, offered):
    # The shell is detected from the parent process, so bash itself must ask for the script.
    script = f"""
        printf '#!/bin/sh\\nexec "%s" -m harness "$@"\\n' "$0" > harness; chmod +x harness
        PATH=$PWD:$PATH
        eval "$(harness --show-completion)"
        COMP_WORDS=({typed}); COMP_CWORD={typed.count(" ")}
        _harness_completion harness; echo "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(
        ["bash", "-c", script, sys.executable], cwd=tmp_path, capture_output=True, text=True
    )
    assert (sorted(done.stdout.split()), done.stderr) == (offered, "")
