"""Reads and works a page in a browser."""

import re

import pandas as pd

CELLS = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"


def table(page, title):
    return page.locator(".table", has=page.locator("h3", has_text=title)).first


def rows(block):
    """The visible rows, by their columns' headings."""
    names = block.locator("th").all_text_contents()
    return pd.DataFrame(block.locator("tbody tr:not([hidden])").evaluate_all(CELLS), columns=names)


def numbers(cells):
    return [float(re.sub("[,%]", "", cell)) for cell in cells]


def choose(page, levels):
    for name, level in levels.items():
        label = page.locator(".explorer label", has=page.get_by_text(name, exact=True))
        label.locator("select").select_option(label=str(level))
