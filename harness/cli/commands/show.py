"""`harness show`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from harness.cli.arguments import AsJson, BenchmarkName, Data, MachineNames
from harness.cli.output import print_json, print_table, print_text
from harness.cli.units import counted, some, timing
from harness.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from harness.overview import Overview

_FEW_ROWS = 8
_MOST_ROWS = 50
_MOST_JSON_ROWS = 20_000


def register(app: typer.Typer) -> None:
    app.command()(show)


def show(
    data: Data,
    benchmark: BenchmarkName = None,
    machines: MachineNames = None,
    everything: Annotated[
        bool, typer.Option("--all", help="List every configuration, however many.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show the machines, the coverage, and the timings with their spread."""
    from harness.cli.specs import print_specs
    from harness.overview import read_overview
    from harness.store.database import Store
    from harness.store.definitions import read_definitions
    from harness.store.locate import pick, store_path
    from harness.store.view import View

    with Store(store_path(data)) as store:
        stored = read_definitions(store)
        chosen = stored.values() if stored and not benchmark else [pick(stored, benchmark, data)]
        overviews = [read_overview(View(store, definition), machines) for definition in chosen]
    specs = {name: each for overview in overviews for name, each in overview.specs.items()}
    if unknown := [name for name in machines or () if name not in specs]:
        raise InputError(f"{data} has no current trial on {some(unknown)}; leave --machine out")
    if as_json:
        listed = [{"machine": name, **_hardware(each)} for name, each in specs.items()]
        benchmarks = [_record(overview, everything) for overview in overviews]
        return print_json({"machines": listed, "benchmarks": benchmarks})
    print_specs({name: each for name, each in specs.items() if any(each.values())})
    for overview in overviews:
        _print_coverage(overview)
        _print_configurations(overview, everything)
    return None


def _hardware(specs: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in specs.items() if key not in ("version", "node")}


def _record(overview: "Overview", everything: bool) -> dict[str, Any]:
    rows = _chosen(overview.rows, None if everything else _MOST_JSON_ROWS, _MOST_JSON_ROWS // 2)
    coverage = [
        {**each, "version": overview.specs[each["machine"]].get("version")}
        for each in overview.coverage()
    ]
    return {
        "benchmark": overview.name,
        "options": overview.options,
        "space_size": overview.space_size,
        "not_current": overview.not_current,
        "coverage": coverage,
        "errors": [{"error": text, "trials": n} for text, n in overview.errors.most_common(100)],
        "configurations": overview.records(rows),
        "configurations_left_out": len(overview.rows) - len(rows),
    }


def _chosen(rows: "pd.DataFrame", most: int | None, few: int) -> "pd.DataFrame":
    """All, or else each machine's fastest and those whose repeats agree least."""
    rows = rows.sort_values(["machine", "time.median_s"])
    if most is None or len(rows) <= most:
        return rows
    fastest = rows.groupby("machine", observed=True).head(max(1, few // rows["machine"].nunique()))
    doubtful = rows[(rows["trials.outliers"] > 0) | (rows["time.spread"] > 0.05)]
    worst = doubtful.nlargest(few, ["trials.outliers", "time.spread"])
    return rows[rows.index.isin([*fastest.index[:few], *worst.index])]


def _print_coverage(overview: "Overview") -> None:
    title = f"\n{overview.name}: a space of {counted(overview.space_size, 'configuration')}"
    if overview.rows.empty:
        print_text(f"{title}; no current trial")
    else:
        counts = ("ok", "failed", "disturbed", "outliers")
        times = ("fastest", "median", "slowest")
        rows = (
            [
                each["machine"],
                f"{each['configurations']:,}/{overview.space_size:,}",
                *(f"{each[name]:,}" for name in counts),
                *(timing(each[f"{name}_s"]) for name in times),
                _percent(each["spread"]),
            ]
            for each in overview.coverage()
        )
        print_table(["machine", "measured", *counts, *times, "spread"], rows, title)
    for error, count in overview.errors.most_common(3):
        print_text(f"{counted(count, 'trial')} failed: {' / '.join(error.splitlines()[-3:])}")
    if overview.not_current:
        print_text(f"{counted(overview.not_current, 'older trial')} left out; see `export --all`")


def _print_configurations(overview: "Overview", everything: bool) -> None:
    rows = _chosen(overview.rows, None if everything else _MOST_ROWS, _FEW_ROWS)
    if rows.empty:
        return
    times = ("median", "min", "max")
    table = [
        [
            *(each[name] for name in ("machine", *overview.options, "trials.ok")),
            *(timing(each[f"time.{name}_s"]) for name in times),
            _percent(each["time.spread"]),
            _marks(each),
        ]
        for each in overview.records(rows)
    ]
    print_text()
    print_table(["machine", *overview.options, "trials", *times, "spread", "notes"], table)
    if len(rows) < len(overview.rows):
        print_text(f"The fastest and the least steady of {len(overview.rows):,}; --all lists all.")


def _marks(row: dict[str, Any]) -> str:
    marks = [counted(row["trials.outliers"], "outlier")] if row["trials.outliers"] else []
    marks += ["no longer in the space"] * (not row["space.member"])
    kinds = (kind for kind in ("disturbed", "failed") if row[f"trials.{kind}"])
    return ", ".join([*marks, *(f"{row[f'trials.{kind}']} {kind}" for kind in kinds)])


def _percent(share: float) -> str:
    return "-" if share != share else f"{share:.1%}"
