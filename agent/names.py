"""Names that the controller and the agent must agree on."""

PYTHON_MARK = "\0"
"""Stands for the agent's interpreter in a word of a command. No level can hold it."""

PYTHON_VARIABLE = "HARNESS_PYTHON"
"""Holds the agent's interpreter for shell commands."""

HARDWARE = ("cpu_model", "arch", "cpus", "ram_gib")
"""The specs that tell one kind of machine from another."""
