"""The columns of a result row. Options and metrics may not take these names, or have a dot."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

Columns = dict[str, Sequence[Any]]
"""Some rows, column by column."""

ColumnTypes = dict[str, type]
"""int, float, str or bool, by column. Any cell may also be None."""


class TrialField(NamedTuple):
    name: str | None
    """In the journal and the store. None if the column is worked out from others."""
    column: str
    type: type


TRIAL_FIELDS = (
    TrialField("repeat", "repeat", int),
    TrialField("status", "status", str),
    TrialField("time_s", "time_s", float),
    TrialField("user_s", "user_s", float),
    TrialField("system_s", "system_s", float),
    TrialField("max_rss_bytes", "max_rss_bytes", int),
    TrialField("started_at", "started_at", str),
    TrialField("exit_code", "trial.exit_code", int),
    TrialField("error", "trial.error", str),
    TrialField(None, "trial.disturbed", bool),
    TrialField("disturbance", "trial.disturbance", str),
    TrialField("environment_size", "trial.environment_size", int),
    TrialField("aslr", "trial.aslr", str),
    TrialField(None, "trial.node", str),
    TrialField(None, "trial.pass", int),
    TrialField(None, "trial.workload", str),
    TrialField(None, "trial.current", bool),
    TrialField("run", "trial.run", str),
    TrialField("step", "trial.step", str),
    TrialField("warning", "trial.warning", str),
    TrialField("is_cut_short", "trial.cut_short", bool),
    TrialField("build_s", "trial.build_s", float),
    TrialField("commit_hash", "trial.commit", str),
    TrialField("service_cpu_s", "trial.service_cpu_s", float),
    TrialField("service_max_rss_bytes", "trial.service_max_rss_bytes", int),
)
"""Exports, DataFrames and imports follow from this table. A new column starts with `trial.`."""

STORED_FIELDS = {field.name: field for field in TRIAL_FIELDS if field.name}
MEASUREMENTS = ("time_s", "user_s", "system_s", "max_rss_bytes")
TEST_NAMES = ("name", "pkg", "param")
"""The conditions that name a test of an imported suite."""
EXPORT_COLUMNS = tuple(
    f"export.{name}"
    for name in ("options", "metrics", "conditions", "revisions", "objective", "better", "exact")
)
"""What an export says of a row's benchmark, as JSON, so that it imports back unchanged."""
REVISION_COLUMN = "export.revision"
"""The same of a row's revision: its `place` from the oldest, and its dates."""

SPECS = {"cpu_model": str, "arch": str, "cpus": int, "cpu_mhz": float, "ram_bytes": int}
FURTHER_SPECS = {
    **dict.fromkeys(("physical_cores", "l1d_bytes", "l1i_bytes", "l2_bytes", "l3_bytes"), int),
    **dict.fromkeys(("kernel", "os", "virtualisation", "filesystem", "python", "version"), str),
}
HARDWARE = ("cpu_model", "arch", "cpus")
"""The specs that make a machine another one."""
SPEC_COLUMNS = SPECS | {f"spec.{name}": kind for name, kind in FURTHER_SPECS.items()}


def column_types(options: Iterable[str] = (), metrics: Iterable[str] = ()) -> ColumnTypes:
    """In the order of an export."""
    fields = {field.column: field.type for field in TRIAL_FIELDS}
    return {
        **dict.fromkeys(("benchmark", "machine", *options), str),
        **{name: fields.pop(name) for name in ("repeat", "status", *MEASUREMENTS)},
        **dict.fromkeys(metrics, float),
        "started_at": fields.pop("started_at"),
        **SPEC_COLUMNS,
        **fields,
    }


RESERVED = frozenset(
    name for name in (*column_types(), "predicted", "low", "high", "measured") if "." not in name
)
