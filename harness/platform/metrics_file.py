"""Writes the table of metrics. Reading it needs pandas, so that is in `tables`."""

import csv
import io
from collections.abc import Iterable

from harness.formats.cells import protect
from harness.platform.source.survey import COLUMNS, Row


def metrics_bytes(rows: Iterable[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for row in rows:
        cells = (row.get(column, "") for column in COLUMNS)
        writer.writerow(protect(cell) if isinstance(cell, str) else cell for cell in cells)
    return text.getvalue().encode(errors="backslashreplace")
