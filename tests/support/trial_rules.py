"""One benchmark that leans on the rules of a trial, for each way to reach a machine."""

SECRET = "made-up-0123456789"

BENCHMARK = {
    "name": "rules",
    "env": {"TOKEN": SECRET},
    "options": {"n": [1, 2], "end": ["true", "false"]},
    "setup": "pwd -P > home",
    "build": 'echo {n} > "$(cat home)/made"',
    "shell": True,
    "command": 'echo "$TOKEN" >&2; {end} | cat\ncat "$(cat home)/made" >> seen; echo $(cat seen)ms',
    "metrics": {"took": {"regex": r"(.+)"}},
}


def assert_rules_held(lab):
    """After a run with two repeats."""
    rows = lab.rows()
    took = sorted((row["n"], float(row["took"])) for row in rows if row["status"] == "ok")
    assert took == [("1", 0.001)] * 2 + [("2", 0.002)] * 2
    (error,) = {row["trial.error"] for row in rows if row["end"] == "false"}
    assert "at line 1, in `false`" in error and error.endswith("${TOKEN}")
    assert SECRET.encode() not in lab.store.read_bytes()
