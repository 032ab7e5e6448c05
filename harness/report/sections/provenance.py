"""How the data and this page were made."""

import platform
import re
import shlex
from collections import defaultdict
from importlib.metadata import version

from harness.report.content import Block, Column, Facts, Section, Table
from harness.report.study import Study
from harness.report.wording import counts, joined, level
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


def section(study: Study) -> Section:
    blocks: list[Block] = [Facts("The data", _data(study))]
    if study.options:
        levels = [list(map(level, study.space[name].unique())) for name in study.options]
        columns = [
            Column("Option", study.options, "level"),
            counts("Levels", map(len, levels)),
            Column("Which", [joined(each, _MOST) for each in levels], "prose"),
        ]
        blocks.append(Table("The options", columns, folded=True))
    request = study.request
    libraries = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    page = {
        "Command": shlex.join(["harness", "report", request.data, *request.arguments]),
        "Seed": str(request.seed),
        "Software": f"harness {VERSION}, Python {platform.python_version()}, {libraries}",
        "Every trial": study.command("export"),
    }
    return Section([*blocks, Facts("This page", page)])


def _data(study: Study) -> dict[str, str]:
    results = study.results
    params = results.provenance["params"]
    facts = {
        "Benchmark command": results.provenance["command"],
        "Params": " ".join(f"{name}={value}" for name, value in params.items()),
    }
    tools = results.machines.groupby("spec.version").groups
    facts["Tool version"] = "\n".join(
        f"{name}" + f" on {joined(list(machines))}" * (len(tools) > 1)
        for name, machines in tools.items()
    )
    if len(started := results.trials["started_at"].dropna()):
        facts["Measured"] = re.sub(r"(:\d\d)\.\d+", r"\1", f"{started.min()} to {started.max()}")
    origins: dict[str, dict[str, None]] = defaultdict(dict)
    for origin in results.provenance["origins"]:
        for key, value in origin.items():
            if key != "metric_rules":
                origins[key][_plain(value)] = None
    for key, values in origins.items():
        facts[_TITLES.get(key, key.replace("_", " ").capitalize())] = joined(list(values), _MOST)
    return {"Read from": study.request.data} | {name: text for name, text in facts.items() if text}


def _plain(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {text}" for key in value if (text := _plain(value[key])))
    if isinstance(value, list):
        return ", ".join(map(_plain, value))
    return "" if value is None else str(value)
