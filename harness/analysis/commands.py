"""A pick as commands that can be pasted into a shell."""

from collections.abc import Mapping

from harness.analysis.results import Results
from harness.benchmark.recipe import PickCommands
from harness.store.definitions import Definition
from harness.text import some


def pick_commands(results: Results, levels: Mapping[str, str]) -> PickCommands | None:
    """None if the store does not say how the benchmark is run, as for imported data.

    A condition that `levels` lacks gets its first level, and `revision` its newest.
    """
    if not (definition := results.definition) or not definition.recipe:
        return None
    return definition.recipe.commands(_completed(definition, levels))


def preparations(results: Results, levels: Mapping[str, str]) -> dict[str, str]:
    """The benchmark's scripts that come before the commands, each under when to run it."""
    if not (definition := results.definition) or not (recipe := definition.recipe):
        return {}
    scripts = {"first, run its setup once": recipe.setup, "before each run": recipe.prepare}
    levels = _completed(definition, levels)
    return {when: recipe.script(text, levels) for when, text in scripts.items() if text}


def _completed(definition: Definition, levels: Mapping[str, str]) -> dict[str, str]:
    usual = {name: own[-1 if name == "revision" else 0] for name, own in definition.options.items()}
    return {**usual, **levels}


def command_needs(results: Results, given: Mapping[str, str]) -> list[str]:
    """What a trial has around it, and a user who pastes the commands must supply."""
    if not (definition := results.definition) or not definition.recipe:
        return []
    needs = []
    if any(name.startswith("revision ") for name in definition.files):
        revision = given.get("revision", definition.options["revision"][-1])
        needs.append(f"run it in a checkout of the revision {revision}")
    if files := [name for name in definition.files if not name.startswith(("revision ", "input "))]:
        origin = f", from {folder}" if (folder := definition.recipe.folder) else ""
        needs.append(f"run it in a folder with a copy of {some(files, 6, prose=True)}{origin}")
    if definition.recipe.service:
        needs.append("start the command once the server is ready, and stop the server afterwards")
    if any(name.startswith("input ") for name in definition.files):
        needs.append("`input` stands for your input file or folder")
    if names := definition.recipe.fixed_env:
        needs.append(f"the benchmark also sets {some(names, 8, prose=True)}")
    return needs
