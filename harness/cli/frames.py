"""Prints or saves a DataFrame of results."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from harness.cli.files import check_replaceable, replacing
from harness.cli.output import data_output, json_text, print_json, print_table, say
from harness.errors import InputError
from harness.formats.cells import csv_cell


def emit(frame: pd.DataFrame, what: str, output: Path | None, as_json: bool) -> None:
    """Write the rows to `output` (CSV on standard output for `-`), or else print them."""
    if output is None:
        print_json(_records(frame)) if as_json else print_frame(frame, {})
    elif is_stdout(output):
        data_output().write(_json(frame) if as_json else csv_bytes(frame))
    else:
        ending = output.suffix.lower()
        with replacing(output) as file:
            is_json = ending == ".json" or (as_json and ending != ".csv")
            file.write(_json(frame) if is_json else csv_bytes(frame))
        if as_json:
            print_json(_records(frame))
        say(f"wrote {len(frame):,} {what} to {output}")


def check_output(output: Path | None) -> None:
    """Refuse a file that cannot be written before the work, which may be long."""
    if output is None:
        return
    if output.suffix.lower() in (".tsv", ".jsonl", ".parquet", ".xlsx"):
        raise InputError(f"{output}: this command writes .csv or .json; name such a file")
    check_replaceable(output)


def is_stdout(output: Path | None) -> bool:
    return str(output) == "-"


def print_frame(frame: pd.DataFrame, formats: Mapping[str, str], title: str = "") -> None:
    """`formats` has a format specification for some columns; other numbers get four digits."""
    rows = [
        [_cell(value, formats.get(name)) for name, value in row.items()] for row in _records(frame)
    ]
    print_table(list(frame.columns), rows, title)


def _cell(value: object, specification: str | None) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value)
    return format(value, specification or (".0f" if abs(value) >= 1000 else "#.4g"))


def _records(frame: pd.DataFrame) -> list[dict[str, object]]:
    names, cells = list(frame.columns), frame.astype(object).where(frame.notna(), None)
    return [dict(zip(names, row, strict=True)) for row in cells.to_numpy().tolist()]


def _json(frame: pd.DataFrame) -> bytes:
    return (json_text(_records(frame)) + "\n").encode()


def csv_bytes(frame: pd.DataFrame) -> bytes:
    rows: list[Iterable[object]] = [frame.columns, *(row.values() for row in _records(frame))]
    # A lone empty level would make a blank line, which readers skip.
    return "".join((",".join(map(csv_cell, row)) or '""') + "\n" for row in rows).encode()
