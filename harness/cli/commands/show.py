"""`harness show`."""

from dataclasses import asdict
from itertools import compress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from harness.cli.arguments import AsJson, BenchmarkName, Data, MachineNames
from harness.cli.output import print_json, print_table, print_text, warn
from harness.text import counted, some

if TYPE_CHECKING:
    from harness.analysis.overview import ConfigurationSummary, Overview

_FEW_ROWS = 8
_MOST_ROWS = 50
_MOST_JSON_ROWS = 20_000
_MOST_ERRORS = 3
_MOST_WARNINGS = 12
_SHOWN = ("mean", "median", "min", "max")
_TIME_KEYS = ("time.median_s", "time.mean_s", "time.min_s", "time.max_s", "time.spread")


def register(app: typer.Typer) -> None:
    app.command()(show)


def show(
    data: Data,
    benchmark: BenchmarkName = None,
    machines: MachineNames = None,
    metric: Annotated[
        str | None, typer.Option("--metric", help="Default: the benchmark's objective.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="List every configuration, however many.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show the machines, the coverage, and the best configurations with their spread."""
    from harness.analysis.overview import read_overviews
    from harness.analysis.question import Question
    from harness.cli.specs import print_specs

    most, few = (_MOST_JSON_ROWS, _MOST_JSON_ROWS // 2) if as_json else (_MOST_ROWS, _FEW_ROWS)
    overviews = read_overviews(
        Question(data, benchmark, metric=metric), machines, None if everything else most, few
    )
    warn(*(text for overview in overviews for text in overview.warnings))
    specs = {name: each for overview in overviews for name, each in overview.specs.items()}
    if as_json:
        listed = [{"machine": name, **_hardware(each)} for name, each in specs.items()]
        print_json({"machines": listed, "benchmarks": list(map(_record, overviews))})
        return
    print_specs({name: each for name, each in specs.items() if any(each.values())})
    for overview in overviews:
        _print_coverage(overview)
        _print_remarks(overview)
        _print_configurations(overview)


def _hardware(specs: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in specs.items() if key not in ("version", "node")}


def _record(overview: "Overview") -> dict[str, Any]:
    return {
        "benchmark": overview.name,
        "options": overview.options,
        "conditions": overview.conditions,
        "objective": asdict(overview.objective),
        "space": {name: getattr(overview.extent, name) for name in ("configurations", "cases")},
        "space_size": overview.extent.combinations,
        "not_current": overview.not_current,
        "coverage": [
            {
                "machine": each.machine,
                "configurations": each.configurations,
                **each.counts,
                **dict(
                    zip(("fastest_s", "median_s", "slowest_s", "spread"), each.time, strict=True)
                ),
                "objective": each.objective._asdict(),
                "version": overview.specs[each.machine].get("version"),
            }
            for each in overview.coverage
        ],
        "errors": [each._asdict() for each in overview.failures[:100]],
        "warnings": [each._asdict() for each in overview.trial_warnings[:100]],
        "configurations": [
            {
                "machine": each.machine,
                **dict(zip(overview.options, each.levels, strict=True)),
                **{f"trials.{name}": count for name, count in each.counts.items()},
                **dict(zip(_TIME_KEYS, each.time, strict=True)),
                **{f"objective.{name}": value for name, value in each.objective._asdict().items()},
                "space.member": each.is_in_space,
                "trials.work": each.works,
                "objective.broken_limits": each.broken_limits,
            }
            for each in overview.configurations
        ],
        "configurations_left_out": overview.left_out,
    }


def _print_coverage(overview: "Overview") -> None:
    objective = overview.objective
    title = f"\n{overview.name}: a space of {overview.extent}"
    if not overview.configurations:
        print_text(f"{title}; no current trial")
        return
    ends = ["fastest", "median", "slowest"]
    if (objective.metric, objective.maximize) != ("time_s", False):
        ends = ["best", "median", "worst"]
        title += f"; {objective.metric}, {'higher' if objective.maximize else 'lower'} is better"
    counts = ["ok", "failed", "cut_short", "disturbed", "outliers"]
    if not any(each.counts["cut_short"] for each in overview.coverage):
        counts.remove("cut_short")
    step = -1 if objective.maximize else 1
    rows = (
        [
            each.machine,
            f"{each.configurations:,}/{overview.extent.combinations:,}",
            *(f"{each.counts[name]:,}" for name in counts),
            *(overview.metric.text(value) for value in each.objective[:3][::step]),
            _percent(each.objective.spread),
        ]
        for each in overview.coverage
    )
    names = (name.replace("_", " ") for name in counts)
    print_table(["machine", "measured", *names, *ends, "spread"], rows, title)


def _print_remarks(overview: "Overview") -> None:
    failures = overview.failures
    for step in dict.fromkeys(each.step for each in failures):
        own = [each for each in failures if each.step == step]
        failed = f"failed in {step}" if step else "failed"
        for each in own[:_MOST_ERRORS]:
            error = " / ".join(each.error.splitlines()[-3:])
            print_text(f"{counted(each.trials, 'trial')} {failed}: {error}")
        if rest := sum(each.trials for each in own[_MOST_ERRORS:]):
            print_text(f"{counted(rest, 'more trial')} {failed}; `export` has each error")
    warnings = overview.trial_warnings
    for text, count in warnings[:_MOST_WARNINGS]:
        print_text(f"warning in {counted(count, 'trial')}: {text}")
    if rest := len(warnings[_MOST_WARNINGS:]):
        print_text(f"{counted(rest, 'more kind')} of warning; `export` has each")
    if overview.not_current:
        print_text(f"{counted(overview.not_current, 'older trial')} left out; see `export --all`")


def _print_configurations(overview: "Overview") -> None:
    objective = overview.objective
    rows = [
        [
            *(each.machine, *each.levels, each.counts["ok"]),
            *(overview.metric.text(getattr(each.objective, name)) for name in _SHOWN),
            _percent(each.objective.spread),
            _notes(each),
        ]
        for each in overview.configurations
    ]
    if not rows:
        return
    print_text()
    print_table(["machine", *overview.options, "trials", *_SHOWN, "spread", "notes"], rows)
    if overview.left_out:
        best = "fastest" if objective.metric == "time_s" and not objective.maximize else "best"
        total = len(rows) + overview.left_out
        print_text(f"The {best} and the least steady of {total:,}; --all lists all.")
    given = [name in overview.conditions for name in overview.options]
    cases = {tuple(compress(each.levels, given)) for each in overview.configurations}
    if len(cases) > 1 and not all(given):
        conditions = some(overview.conditions, prose=True)
        print_text(f"Each {conditions} is ranked by itself; `recommend` gives one pick.")


def _notes(row: "ConfigurationSummary") -> str:
    counts = row.counts
    notes = {
        counted(counts["outliers"], "outlier"): counts["outliers"],
        f"breaks {' and '.join(row.broken_limits)}": row.broken_limits,
        "fails too often": not row.works and counts["ok"] and counts["failed"],
        "no longer in the space": not row.is_in_space,
        f"{counts['disturbed']} disturbed": counts["disturbed"],
        f"{counts['failed']} failed": counts["failed"],
        f"{counts['cut_short']} cut short": counts["cut_short"],
    }
    return ", ".join(note for note, applies in notes.items() if applies)


def _percent(share: float) -> str:
    return "-" if share != share else f"{share:.1%}"
