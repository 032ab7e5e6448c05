"""The units that programs printed after their metrics' numbers, outside the patterns' groups."""

from collections.abc import Mapping

from agent.quantities import scale_of
from harness.store.database import Store
from harness.store.schema import migrate
from harness.store.view import View


def add_units(store: Store, context: int, configuration: int, units: Mapping[str, str]) -> None:
    with store.transaction() as connection:
        migrate(connection)
        rows = [(context, configuration, *pair) for pair in units.items()]
        connection.executemany("INSERT OR IGNORE INTO units VALUES (?, ?, ?, ?)", rows)


def mixed_units(view: View) -> dict[str, str]:
    """By metric, why the numbers of the current trials cannot be set side by side."""
    if not view.store.value("SELECT 1 FROM sqlite_master WHERE name = 'units'"):
        return {}
    found: dict[str, dict[object, str]] = {}
    sql = "SELECT configuration, metric, unit FROM units WHERE context = ? ORDER BY unit"
    for key, context in view.contexts.items():
        sought = context.metrics_sought(view.definition) if context.is_current else ()
        for configuration, metric, unit in view.store.query(sql, [key]) if sought else ():
            if metric in sought and configuration in view.configurations:
                found.setdefault(metric, {}).setdefault(scale_of(unit) or unit, unit)
    return {
        metric: f"{view.definition.name}: metric {metric} is printed in "
        f"{' and '.join(sorted(units.values()))}, so its numbers cannot be compared; let the "
        r"regex's group take the unit too, as ([\d.]+ ?\w+) does, and run with --fresh"
        for metric, units in found.items()
        if len(units) > 1
    }
