"""How the data and this page were made."""

import platform
import re
from collections import defaultdict
from importlib.metadata import version

from harness.reporting.content import Block, Column, Facts, Section, Table
from harness.reporting.styled import StyledStudy
from harness.reporting.wording import counts, level
from harness.text import command, some
from harness.version import VERSION

_LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn", "matplotlib")
_TITLES = {
    "imported": "Imported from",
    "version": "Imported by harness",
    "harness": "Measured by harness",
    "definition": "Workload digest",
    "seed": "Seed of the run",
}
_MOST = 20


def section(study: StyledStudy) -> Section:
    blocks: list[Block] = [Facts("The data", _data(study))]
    if study.results.options:
        levels = [list(map(level, study.levels_of(name))) for name in study.results.options]
        columns = [
            Column("Option", study.results.options, "level"),
            counts("Levels", map(len, levels)),
            Column("Which", [some(each, _MOST, prose=True) for each in levels], "prose"),
        ]
        blocks.append(Table("The options", columns, folded=True))
    libraries = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    page = {
        "Command": _command(study),
        "Seed": str(study.focus.seed),
        "Software": f"harness {VERSION}, Python {platform.python_version()}, {libraries}",
        "Every trial": study.command("export"),
    }
    return Section([*blocks, Facts("This page", page)])


def _command(study: StyledStudy) -> str:
    """What makes the same report again."""
    focus = study.focus
    flags = [
        *(("-b", name) for name in study.chosen),
        *(("--maximize", name) for name in focus.maximize),
        ("--metric", focus.metric),
        *(("--source", focus.source), ("--target", focus.target), ("--seed", str(focus.seed))),
    ]
    return command("report", study.data, *(word for flag in flags if flag[1] for word in flag))


def _data(study: StyledStudy) -> dict[str, str]:
    results = study.results
    params = results.provenance["params"]
    facts = {
        "Benchmark command": results.provenance["command"],
        "Ranked by": " and ".join(
            [
                f"the {'highest' if study.maximize else 'lowest'} {study.metric}",
                *study.results.objective.where,
            ]
        ),
        "Conditions": ", ".join(study.results.conditions),
        "Params": " ".join(f"{name}={value}" for name, value in params.items()),
    }
    tools = results.machines.groupby("spec.version").groups
    facts["Tool version"] = "\n".join(
        f"{name}" + (f" on {some(machines, 3, prose=True)}" if len(tools) > 1 else "")
        for name, machines in tools.items()
    )
    if len(started := results.trials["started_at"].dropna()):
        facts["Measured"] = re.sub(r"(:\d\d)\.\d+", r"\1", f"{started.min()} to {started.max()}")
    origins: dict[str, dict[str, None]] = defaultdict(dict)
    for origin in results.provenance["origins"]:
        for key, value in origin.items():
            if key not in ("metric_rules", "disk", "is_suite"):
                origins[key][_plain(value)] = None
    for key, values in origins.items():
        title = _TITLES.get(key, key.replace("_", " ").capitalize())
        facts[title] = some(values, _MOST, prose=True)
    return {"Read from": study.data} | {name: text for name, text in facts.items() if text}


def _plain(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {text}" for key in value if (text := _plain(value[key])))
    if isinstance(value, list):
        return ", ".join(map(_plain, value))
    return "" if value is None else str(value)
