"""hyperfine's commands as typed are worked out from its results. From a single level, one cannot
tell which 1 in a command was the parameter, so two files may name one command differently."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from harness.formats.tools.hyperfine import template_of

Levels = Mapping[str, str]


def filled(command: str, levels: Levels) -> str:
    for name, level in levels.items():
        command = command.replace(f"{{{name.removeprefix('parameter_')}}}", level)
    return command


def common_templates(
    incoming: Sequence[Levels], stored: Sequence[Levels], labels: Collection[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """New names for commands of the file, and for stored ones: those that fit the runs of both."""
    new, old = _sweeps(incoming, labels), _sweeps(stored, labels)
    in_file: dict[str, str] = {}
    in_store: dict[str, str] = {}
    for name in [each for each in new if each not in old]:
        for other in [each for each in old if each not in new and each not in in_store]:
            if common := template_of([*new[name], *old[other]]):
                in_file[name] = in_store[other] = common
                break
    return in_file, {name: common for name, common in in_store.items() if name != common}


def _sweeps(rows: Iterable[Levels], labels: Collection[str]) -> dict[str, list[tuple[str, Levels]]]:
    found: dict[str, list[tuple[str, Levels]]] = defaultdict(list)
    for levels in rows:
        own = {
            name.removeprefix("parameter_"): level
            for name, level in levels.items()
            if name != "command" and name not in labels
        }
        found[levels["command"]].append((filled(levels["command"], own), own))
    return found
