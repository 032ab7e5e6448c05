"""Keeps an import from mixing what must stay apart: options, workloads and hardware."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from harness.benchmark.space import Configuration
from harness.benchmark.workload import Workload
from harness.errors import InputError
from harness.importing.staging import StagedMachine
from harness.store.definitions import Definition
from harness.store.view import View

_APART = "Import it under another name with -b"


def spelled_as(names: Iterable[str], known: Iterable[str]) -> list[str]:
    """The names in the letter case that the benchmark already uses."""
    names, known = list(names), list(known)
    spelling = {name.casefold(): name for name in known if name not in names}
    return [name if name in known else spelling.get(name.casefold(), name) for name in names]


def lookalikes(names: Iterable[str]) -> list[str]:
    """The first names that differ only in letter case, encoding or a spreadsheet's ".0"."""
    spellings = defaultdict(list)
    for name in dict.fromkeys(names):
        spellings[unicodedata.normalize("NFKC", name).casefold().removesuffix(".0")].append(name)
    return next((found for found in spellings.values() if len(found) > 1), [])


def check_columns(definition: Definition, options: Sequence[str], metrics: Sequence[str]) -> None:
    problems = []
    if lacking := [name for name in definition.options if name not in options]:
        problems.append(f"the file lacks {', '.join(lacking)}")
    if extra := [name for name in options if name not in definition.options]:
        problems.append(f"the file also has {', '.join(extra)}")
    if problems:
        raise InputError(
            f"{definition.name} has the options {', '.join(definition.options) or '(none)'}, but "
            f"{' and '.join(problems)}. {_APART}, or sort its columns with --options and --metrics"
            + (f". --set {lacking[0]}=LEVEL gives all rows a level" if lacking else "")
        )
    for name in definition.options.keys() & set(metrics):
        raise InputError(f"'{name}' is an option of {definition.name}, not a metric. {_APART}")


def check_workloads(
    definition: Definition,
    incoming: Iterable[tuple[Configuration, str]],
    stored: Iterable[tuple[Configuration | None, str]],
    workload: Workload | None,
) -> bool:
    """Refuse another workload. Says whether the stored trials gave a basis for the comparison.

    A stored configuration of None is no longer current.
    """
    current: dict[Configuration, set[str]] = defaultdict(set)
    outdated: set[str] = set()
    for configuration, fingerprint in stored:
        if fingerprint:
            (outdated if configuration is None else current[configuration]).add(fingerprint)
    outdated.difference_update(*current.values())
    measured = set(current)
    compared = []
    for configuration, fingerprint in incoming:
        if not fingerprint:
            continue
        levels = dict(zip(definition.options, configuration, strict=True))
        if (
            fingerprint not in current.setdefault(configuration, {fingerprint})
            or (definition.space and fingerprint in outdated)
            or (workload and workload.recognise(levels, fingerprint) is None)
        ):
            named = ", ".join(f"{name}={level}" for name, level in levels.items())
            which = f" ({named})" if named else ""
            raise InputError(
                f"the file measured {definition.name}{which} with another "
                f"workload than its other trials: the command, inputs or params differ. {_APART}"
            )
        compared.append(configuration in measured)
    return bool(workload or not measured or not compared or any(compared))


def check_command(
    view: View,
    provenance: Mapping[str, Any],
    groups: Iterable[StagedMachine],
    levels: Sequence[Mapping[str, str]],
) -> list[str]:
    """Refuse a sweep of another command. On another machine its path may differ, so only warn."""
    if not (command := provenance.get("command")):
        return []
    options = view.definition.options
    stored = (dict(zip(options, each, strict=True)) for each in view.configurations.values())
    examples, machines, warnings = [*levels, *stored], {group.machine for group in groups}, []
    for context in view.contexts.values():
        other = context.provenance.get("command")
        if not other or context.provenance.get("labels") != provenance.get("labels"):
            continue
        # From a single level, one cannot tell which 1 in a command was the parameter.
        if not any(_filled(command, each) == _filled(other, each) for each in examples):
            problem = f"the file timed '{command}', but {context.machine} timed '{other}'"
            if context.machine in machines:
                raise InputError(
                    f"{problem} in the store. {_APART}, or give each file a level of its own, "
                    "as with --set program=NAME"
                )
            warnings = [f"{problem}; they count as the same work"]
    return warnings


def _filled(command: str, levels: Mapping[str, str]) -> str:
    for name, level in levels.items():
        command = command.replace(f"{{{name.removeprefix('parameter_')}}}", level)
    return command


def check_machines(
    groups: Iterable[StagedMachine], stored: Iterable[tuple[str, Mapping[str, Any]]]
) -> None:
    seen: dict[tuple[str, str], dict[Any, str]] = defaultdict(dict)
    for machine, specs in stored:
        for name, value in _identity(specs).items():
            seen[machine, name][value] = "in the store"
    for group in groups:
        for name, value in _identity(group.specs).items():
            others = seen[group.machine, name]
            if others and value not in others:
                other, where = next(iter(others.items()))
                fix = (
                    f"Give the file's machine another name with --rename {group.machine}=NEW"
                    if where == "in the store"
                    else "Give each machine its own name, or, if the column is an option, "
                    f"name it in --options as NEW_NAME={name}"
                )
                raise InputError(
                    f"{group.place}: machine {group.machine} has {name} {value}, "
                    f"but {other} {where}. {fix}"
                )
            others.setdefault(value, "in an earlier row")


def _identity(specs: Mapping[str, Any]) -> dict[str, Any]:
    identity = {name: specs.get(name) for name in ("cpu_model", "arch", "cpus", "version")}
    if specs.get("ram_bytes"):
        identity["ram_bytes"] = f"{round(specs['ram_bytes'] / 2**30)} GiB"
    return {name: value for name, value in identity.items() if value}
