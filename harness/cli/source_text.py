"""Says how much of the source code was read. It loads no model, so `metrics` starts quickly."""

from dataclasses import asdict
from typing import Any

from harness.cli.output import progress, say, warn
from harness.platform.observer import PlatformObserver
from harness.platform.source.survey import Survey
from harness.text import counted, some

_REASONS_SHOWN = 8


def coverage_record(result: Survey) -> dict[str, Any]:
    return {
        "files": result.files,
        "failed_files": result.failed_files,
        "functions": len(result.rows),
        "with_graph_metrics": result.with_graph_metrics,
        "expanded": result.expanded,
        "doubtful": len(result.doubts),
        "doubts": [asdict(doubt) for doubt in result.doubts],
        "unread": sorted(result.unread),
        "not_found": sorted(result.lost),
        "guessed_include_folders": sorted(result.guessed_folders),
        "gaps": [
            {"reason": reason, "functions": gap.functions, "files": sorted(gap.files)}
            for reason, gap in result.largest_gaps
        ],
    }


def _say_coverage(result: Survey) -> None:
    share = result.with_graph_metrics / max(len(result.rows), 1)
    line = (
        f"{counted(len(result.rows), 'function')} in {counted(result.files, 'file')}; "
        f"{result.with_graph_metrics:,} ({share:.0%}) have graph metrics"
    )
    if result.expanded:
        line += f"; {result.expanded:,} were counted after expanding macros"
    if result.doubts:
        line += f"; {len(result.doubts):,} doubtful"
    say(line)
    gaps = result.largest_gaps
    for reason, gap in gaps[:_REASONS_SHOWN]:
        say(f"  {counted(gap.functions, 'function')} in {some(sorted(gap.files), 1)}: {reason}")
    if len(gaps) > _REASONS_SHOWN:
        say(f"  and {len(gaps) - _REASONS_SHOWN} more, which `platform metrics --json` lists")
    if result.guessed_folders:
        folders = some(sorted(result.guessed_folders), 5)
        say(f"headers that no flag led to were taken from {folders}")
    if result.failed_files:
        say(
            f"{counted(result.failed_files, 'file')} could not be read or compiled; "
            "--cflags can name include folders and macros"
        )
    if result.doubts:
        first = result.doubts[0]
        warn(
            f"the metrics of {counted(len(result.doubts), 'function')} may be wrong, and are "
            f"marked doubtful. One is {first.function} at {first.file}:{first.line}: {first.reason}"
        )
    if result.unread:
        warn(
            f"a function may be missing in {counted(len(result.unread), 'place')}, such as "
            f"{min(result.unread)}: the code there belongs to none that was found"
        )
    if result.lost:
        warn(
            f"no source was found for {counted(len(result.lost), 'function')} that gcc "
            f"compiled, such as {min(result.lost)}"
        )


PRINTING = PlatformObserver(say, warn, _say_coverage, progress)
