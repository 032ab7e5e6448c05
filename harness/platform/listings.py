"""Reads the table that lists each program's files."""

from dataclasses import dataclass
from pathlib import Path

from harness.errors import InputError
from harness.formats.tables import TextTable, open_table


@dataclass
class Listed:
    name: str
    paths: list[Path]
    group: str = ""


def filled(table: TextTable, line: int, cells: list[str], column: int) -> str:
    if not cells[column]:
        raise table.error(line, f"{table.header[column]} is empty")
    return cells[column]


def read_sources(path: Path, root: Path) -> list[Listed]:
    programs: dict[str, Listed] = {}
    with open_table(path, ["program", "file", "group"]) as table:
        program, file, group = table.column("program"), table.column("file"), table.find("group")
        if group == len(table.header) - 1:
            table.least_cells -= 1
        for line, cells in table:
            if not any(cells):
                continue
            name = filled(table, line, cells, program)
            source = root / filled(table, line, cells, file).replace("\\", "/")
            if not source.exists():
                raise table.error(line, f"there is no {source}; files are relative to --root")
            listed = programs.setdefault(name, Listed(name, []))
            listed.paths.append(source)
            if group is not None and cells[group]:
                if listed.group not in ("", cells[group]):
                    raise table.error(line, f"{name} is already in the group {listed.group}")
                listed.group = cells[group]
    if not programs:
        raise InputError(f"{path} lists no files")
    return list(programs.values())
