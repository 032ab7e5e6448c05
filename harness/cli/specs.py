"""The table of machines that `check` and `show` print."""

from collections.abc import Mapping
from typing import Any

from harness.cli.output import print_table
from harness.text import size, some


def print_specs(machines: Mapping[str, Mapping[str, Any]]) -> None:
    """In a large lab, machines of one kind share a row."""
    rows: dict[tuple[str, ...], list[str]] = {}
    for name, specs in machines.items():
        mhz = specs.get("cpu_mhz")
        row = (
            *(specs.get(key) or "-" for key in ("cpu_model", "arch")),
            str(specs.get("cpus") or "-"),
            f"{mhz / 1000:.1f} GHz" if mhz else "-",
            size(specs.get("ram_bytes")),
            *(specs.get(key) or "-" for key in ("os", "virtualisation", "filesystem")),
        )
        rows.setdefault((name if len(machines) <= 30 else "", *row), []).append(name)
    header = ["machine", "CPU", "arch", "cores", "clock", "RAM", "OS", "virtual", "filesystem"]
    if rows:
        print_table(header, ([some(names, 2), *row[1:]] for row, names in rows.items()))
