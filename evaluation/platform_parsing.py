"""The speed of the source metrics on one core, and their cyclomatic complexity against lizard's.

    python -m evaluation.platform_parsing FOLDER

It only reads the C and C++ files under FOLDER. Times are CPU seconds of one process. The exit
status is 1 below 20,000 lines a second.
"""

import argparse
import re
import sys
from collections import Counter
from pathlib import Path
from time import process_time

import lizard  # type: ignore[import-untyped]

from harness.platform.source.flags import Flags
from harness.platform.source.survey import Row, survey
from harness.platform.source.units import gather

LEAST_LINES_PER_S = 20_000
_CONDITIONAL = re.compile(r"^\s*#\s*(?:if|ifdef|elif)\b", re.MULTILINE)
_EXAMPLES = 10


def agreement(ours: Row, theirs: int, text: str) -> str:
    """lizard does not count goto, and does count #if, #ifdef and #elif."""
    cyclomatic = float(ours["cyclomatic_complexity"])
    if cyclomatic == theirs:
        return "equal"
    if cyclomatic - float(ours["goto_count"]) + len(_CONDITIONAL.findall(text)) == theirs:
        return "equal but for goto and #if"
    return "different"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    start = process_time()
    program = gather("program", [parser.parse_args().folder], Flags())
    rows = survey([program], gcc=None, jobs=1).rows
    ours_s, lizard_s = process_time() - start, 0.0

    unmatched = {(program.root / str(row["file"]), row["line"]): row for row in rows}
    counts: Counter[str] = Counter()
    total_lines = 0
    for unit in program.units:
        text = unit.path.read_text(errors="replace")
        lines = text.split("\n")
        total_lines += text.count("\n")
        start = process_time()
        analysed = lizard.analyze_file.analyze_source_code(unit.path.name, text)
        lizard_s += process_time() - start
        for function in analysed.function_list:
            ours = unmatched.pop((unit.path, function.start_line), None)
            body = "\n".join(lines[function.start_line - 1 : function.end_line])
            theirs = function.cyclomatic_complexity
            outcome = agreement(ours, theirs, body) if ours else "found by lizard alone"
            counts[outcome] += 1
            if not outcome.startswith("equal") and counts[outcome] <= _EXAMPLES:
                print(f"{unit.path}:{function.start_line}: {outcome}", file=sys.stderr)
    counts["not found by lizard"] = len(unmatched)

    speed = total_lines / ours_s
    print(f"{total_lines:,} lines, {speed:,.0f} a second, {lizard_s / ours_s:.1f} times lizard's")
    for outcome, count in counts.most_common():
        print(f"{count:7,} {outcome}")
    sys.exit(speed < LEAST_LINES_PER_S)


if __name__ == "__main__":
    main()
