"""Keeps an import from mixing what must stay apart: options, workloads and hardware."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from harness.benchmark.space import Configuration
from harness.benchmark.workload import Workload
from harness.config.options import MOST_OPTIONS
from harness.errors import InputError
from harness.importing.staging import Occasion, StagedMachine
from harness.importing.templates import filled
from harness.store.definitions import Definition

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
    if len(options) > MOST_OPTIONS:
        raise InputError(
            f"{definition.name} would have {len(options):,} options, and the limit is "
            f"{MOST_OPTIONS}; name those that matter with --options"
        )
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


class Workloads:
    def __init__(self, stored: Iterable[tuple[Configuration | None, str]]) -> None:
        """A stored configuration of None is no longer current."""
        self._current: dict[Configuration, set[str]] = defaultdict(set)
        self._outdated: set[str] = set()
        for configuration, fingerprint in stored:
            if fingerprint and configuration is None:
                self._outdated.add(fingerprint)
            elif fingerprint and configuration is not None:
                self._current[configuration].add(fingerprint)
        self._outdated.difference_update(*self._current.values())

    def check(
        self,
        definition: Definition,
        incoming: Iterable[tuple[Configuration, str]],
        workload: Workload | None,
    ) -> bool:
        """Refuse another workload. Says whether the stored trials had any to compare it with."""
        pairs = [pair for pair in incoming if pair[1]]
        is_shared = not self._current or any(each in self._current for each, _ in pairs)
        for configuration, fingerprint in pairs:
            levels = dict(zip(definition.options, configuration, strict=True))
            if (
                fingerprint not in self._current.setdefault(configuration, {fingerprint})
                or (definition.space and fingerprint in self._outdated)
                or (workload and workload.recognise(levels, fingerprint) is None)
            ):
                named = ", ".join(f"{name}={level}" for name, level in levels.items())
                which = f" ({named})" if named else ""
                raise InputError(
                    f"the file measured {definition.name}{which} with another workload than "
                    f"its other trials: the command, inputs or params differ. {_APART}"
                )
        return bool(workload or is_shared or not pairs)


class Sweeps:
    """What the sweeps of a single command have timed."""

    def __init__(self) -> None:
        self._timed: dict[str, dict[tuple[str, str], None]] = defaultdict(dict)

    def add(self, machine: str, provenance: Mapping[str, Any]) -> None:
        if command := provenance.get("command"):
            self._of(provenance)[machine, command] = None

    def check(
        self,
        provenance: Mapping[str, Any],
        groups: Iterable[StagedMachine],
        levels: Sequence[Mapping[str, str]],
        stored: Iterable[Mapping[str, str]],
    ) -> list[str]:
        """Refuse another command. On another machine its path may differ, so only warn."""
        command = provenance.get("command")
        others = [each for each in self._of(provenance) if each[1] != command]
        if not command or not others:
            return []
        examples, machines, warnings = [*levels, *stored], {group.machine for group in groups}, []
        for machine, other in others:
            if not any(filled(command, each) == filled(other, each) for each in examples):
                problem = f"the file timed '{command}', but {machine} timed '{other}'"
                if machine in machines:
                    raise InputError(
                        f"{problem} in the store. {_APART}, or give each file a level of its own, "
                        "as with --set program=NAME"
                    )
                warnings = [f"{problem}; they count as the same work"]
        return warnings

    def _of(self, provenance: Mapping[str, Any]) -> dict[tuple[str, str], None]:
        return self._timed[repr(sorted(provenance.get("labels", {}).items()))]


class Machines:
    """Hardware may change in the course of a history. Otherwise, a namesake is another machine."""

    def __init__(self) -> None:
        self.names: dict[str, None] = {}
        self._seen: dict[tuple[str, str, Occasion | None], dict[Any, str]] = defaultdict(dict)

    def add(self, machine: str, specs: Mapping[str, Any], occasion: Occasion, where: str) -> None:
        self.names[machine] = None
        for name, value in _identity(specs).items():
            for when in None, occasion:
                self._seen[machine, name, when].setdefault(value, where)

    def check(self, groups: Iterable[StagedMachine]) -> list[str]:
        """Also adds them, and gives warnings."""
        warnings = []
        for group in groups:
            for name, value in _identity(group.specs).items():
                ever = self._seen[group.machine, name, None]
                others = self._seen[group.machine, name, group.occasion] if group.is_dated else ever
                if others and value not in others:
                    raise _namesake(group, name, value, *next(iter(others.items())))
                if ever and value not in ever:
                    warnings.append(
                        f"machine {group.machine} has {name} {value} at revision "
                        f"{group.occasion[0][:12]}, but {next(iter(ever))} elsewhere; "
                        "a difference between those revisions may be the machine's"
                    )
            self.add(group.machine, group.specs, group.occasion, "in an earlier row")
        return warnings


def _namesake(group: StagedMachine, name: str, value: Any, other: Any, where: str) -> InputError:
    fix = (
        f"Give the file's machine another name with --rename {group.machine}=NEW"
        if where == "in the store"
        else "Give each machine its own name, or, if the column is an option, "
        f"name it in --options as NEW_NAME={name}"
    )
    return InputError(
        f"{group.place}: machine {group.machine} has {name} {value}, but {other} {where}. {fix}"
    )


def _identity(specs: Mapping[str, Any]) -> dict[str, Any]:
    identity = {name: specs.get(name) for name in ("cpu_model", "arch", "cpus", "version")}
    if specs.get("ram_bytes"):
        identity["ram_bytes"] = f"{round(specs['ram_bytes'] / 2**30)} GiB"
    return {name: value for name, value in identity.items() if value}
