"""Names that the controller and the agent must agree on."""

from typing import Any, Dict

Json = Dict[str, Any]
"""A JSON object: a request, a reply, or facts that have no fixed set of names."""

PYTHON_MARK = "\0"
"""Stands for the agent's interpreter in a word of a command. No level can hold it."""

PORT_MARK = "harness_port_5be1c07d"
"""Stands for a trial's free port in any text. Like the number, it needs no quotes."""

PYTHON_VARIABLE = "HARNESS_PYTHON"
"""Holds the agent's interpreter for shell commands."""

LOCALE_VARIABLE = "HARNESS_LC_ALL"
"""Holds the login's LC_ALL, while the agent itself runs in a UTF-8 locale."""

ENV_VARIABLE = "HARNESS_ENV"
"""Carries the users' `env` to the runner, so that no file holds a secret among them."""

INIT_VARIABLE = "HARNESS_INIT"
"""Carries the machine's `init`, for the same reason."""

FUNCTIONS_VARIABLE = "HARNESS_FUNCTIONS"
"""Carries bash's exported functions past `sh`, which may drop them. \\1 ends each."""

LOGIN_VARIABLE = "HARNESS_LOGIN"
"""`WORKDIR_HASH:PID` of a login that has an `init`."""

FROM_INIT_VARIABLE = "HARNESS_FROM_INIT"
"""The workdir's hash, in the environment of what `init` starts."""


class AgentError(Exception):
    """Something that the user must mend on the machine."""


class Wiped(Exception):
    """The agent's files were removed under it. A new start mends that."""
