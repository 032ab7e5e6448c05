"""Keeps users' text from running as a formula when a spreadsheet opens a CSV file."""

import re
from collections.abc import Collection
from typing import Any

_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[-=+@])")
_PLAIN = re.compile(r"[0-9A-Za-z][-+.:_0-9A-Za-z]*(?:,[0-9A-Za-z][-+.:_0-9A-Za-z]*)*")
_NUMBER = re.compile(r"[-+](?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")


def protect(text: str) -> str:
    """Put an apostrophe before a would-be formula. Numbers such as -9 stay as they are."""
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unprotect(text: str) -> str:
    """The reverse of `protect`."""
    return text[1:] if text.startswith("'") and protect(text[1:]) == text else text


def csv_cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else repr(value)
    text = protect(value)
    # Spreadsheets of many locales split at semicolons, which would set a formula free.
    if '"' in text or "," in text or ";" in text or not text.isprintable():
        return '"' + text.replace('"', '""') + '"'
    return text


def are_plain(values: Collection[Any]) -> bool:
    """Whether all are words that `csv_cell` leaves alone; quicker than asking it of each."""
    try:
        joined = ",".join(values)
    except TypeError:
        return False
    return joined.count(",") == len(values) - 1 and bool(_PLAIN.fullmatch(joined))
