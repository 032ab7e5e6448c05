"""Names that the controller and the agent must agree on."""

from typing import Any, Dict

Record = Dict[str, Any]
"""A JSON object: a request, a reply, a part of a plan, or a line of a journal."""

PYTHON_MARK = "\0"
"""Stands for the agent's interpreter in a word of a command. No level can hold it."""

PYTHON_VARIABLE = "HARNESS_PYTHON"
"""Holds the agent's interpreter for shell commands."""

LOCALE_VARIABLE = "HARNESS_LC_ALL"
"""Holds the login's LC_ALL, while the agent itself runs in a UTF-8 locale."""

ENV_VARIABLE = "HARNESS_ENV"
"""Carries the users' `env` to the runner, so that no file holds a secret among them."""

INIT_VARIABLE = "HARNESS_INIT"
"""Carries the machine's `init`, for the same reason."""


class AgentError(Exception):
    """Something that the user must mend on the machine."""


class Wiped(Exception):
    """The agent's files were removed under it. A new start mends that."""
