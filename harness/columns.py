"""The columns of a result row. Options and metrics may not take these names, or have a dot."""

MEASUREMENTS = ("time_s", "user_s", "system_s", "max_rss_bytes")
SPECS = ("cpu_model", "arch", "cpus", "cpu_mhz", "ram_bytes")
RESERVED = frozenset(
    (
        *("benchmark", "machine", "repeat", "status", *MEASUREMENTS, "started_at", *SPECS),
        *("predicted", "low", "high", "measured"),
    )
)

FURTHER_SPECS = (
    *("physical_cores", "l1d_bytes", "l1i_bytes", "l2_bytes", "l3_bytes", "kernel", "os"),
    *("virtualisation", "filesystem", "python", "version"),
)
"""Exported as `spec.NAME`."""

TRIAL_DETAILS = (
    *("exit_code", "error", "disturbed", "disturbance", "environment_size", "aslr"),
    *("node", "pass", "workload", "current"),
)
"""Exported as `trial.NAME`."""
