"""Runs a guide's commands, and writes their standard output into its console blocks.

Use a quiet machine: python -m evaluation.guide_output docs/tutorial.md
"""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.support.guides import Reader


def refreshed(page, folder):
    text, place = page.read_text(), 0
    for block, command, shown, done in Reader(folder).follow(page):
        print(f"$ {command}\n{done.stdout}{done.stderr}", file=sys.stderr)
        if block.language == "console":
            lines = done.stdout.rstrip().splitlines()
            # An output that the page cuts short is cut at the same length again.
            if shown.endswith("...\n"):
                lines = [*lines[: shown.count("\n") - 1], "..."]
            output = "".join(f"{line}\n" for line in lines)
            start = text.index(f"$ {command}\n{shown}", place) + len(f"$ {command}\n")
            text, place = text[:start] + output + text[start + len(shown) :], start
    return text


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="+", type=Path)
    for page in parser.parse_args().pages:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
            page.write_text(refreshed(page, Path(folder)))


if __name__ == "__main__":
    main()
